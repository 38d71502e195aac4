#include "runtime/execution/planner.hpp"

#include <algorithm>
#include <numeric>

#include "runtime/execution/occupancy.hpp"

namespace tannin::runtime {
namespace {

// A layout is good enough if it wastes no more than this share of what is alive at once, or than some pages.
constexpr size_t tolerated_share = 50;
constexpr size_t tolerated_bytes = 64 << 10;
// Retries stop when they have placed this many blocks in all: some milliseconds.
constexpr size_t most_retried_blocks = 1 << 14;
constexpr size_t most_retries = 24;

size_t aligned(size_t bytes) {
  return (bytes + ArenaLayout::alignment - 1) / ArenaLayout::alignment * ArenaLayout::alignment;
}

int count_steps(std::span<const Lifetime> blocks) {
  return blocks.empty() ? 1 : std::ranges::max(blocks, {}, &Lifetime::last).last + 1;
}

ArenaLayout place_in_order(std::span<const Lifetime> blocks, std::span<const size_t> order, size_t largest_buffer) {
  ArenaLayout layout{.spots = std::vector<ArenaLayout::Spot>(blocks.size())};
  std::vector<Occupancy> buffers;
  for (const size_t index : order) {
    const auto& [bytes, first, last] = blocks[index];
    for (size_t buffer = 0;; ++buffer) {
      if (buffer == buffers.size()) {
        buffers.emplace_back(count_steps(blocks));
        layout.buffer_bytes.push_back(1);
      }
      const size_t offset = buffers[buffer].lowest_gap(bytes, first, last);
      if (offset != 0 && offset + bytes > largest_buffer) continue;
      buffers[buffer].add({offset, offset + aligned(bytes), first, last});
      layout.spots[index] = {buffer, offset};
      layout.buffer_bytes[buffer] = std::max(layout.buffer_bytes[buffer], offset + bytes);
      break;
    }
  }
  return layout;
}

}  // namespace

size_t ArenaLayout::total() const { return std::reduce(buffer_bytes.begin(), buffer_bytes.end()); }

Peak peak_of(std::span<const Lifetime> blocks) {
  // What comes to life at each step, less what has just died. The differences may wrap round.
  std::vector<size_t> alive(count_steps(blocks) + 1);
  for (const auto& [bytes, first, last] : blocks) {
    alive[first] += bytes;
    alive[last + 1] -= bytes;
  }
  std::partial_sum(alive.begin(), alive.end(), alive.begin());
  const auto most = std::ranges::max_element(alive);
  return {*most, static_cast<int>(most - alive.begin())};
}

ArenaLayout plan_memory(std::span<const Lifetime> blocks, size_t largest_buffer) {
  std::vector<size_t> order(blocks.size());
  std::ranges::iota(order, 0);
  std::ranges::stable_sort(order, std::greater{}, [&](size_t index) { return blocks[index].bytes; });
  ArenaLayout best = place_in_order(blocks, order, largest_buffer);
  if (best.buffer_bytes.size() != 1) return best;

  const size_t least = peak_of(blocks).bytes;
  const size_t goal = least + std::max(least / tolerated_share, tolerated_bytes);
  ArenaLayout latest;
  for (size_t retry = 0; best.total() > goal && retry < std::min(most_retries, most_retried_blocks / order.size());
       ++retry) {
    const ArenaLayout& before = retry == 0 ? best : latest;
    std::ranges::stable_partition(
        order, [&](size_t index) { return before.spots[index].offset + blocks[index].bytes > goal; });
    latest = place_in_order(blocks, order, largest_buffer);
    if (latest.total() < best.total()) best = latest;
  }
  return best;
}

ArenaLayout plan_apart(std::span<const Lifetime> blocks) {
  ArenaLayout layout;
  for (const Lifetime& block : blocks) {
    layout.spots.push_back({layout.buffer_bytes.size(), 0});
    layout.buffer_bytes.push_back(std::max<size_t>(block.bytes, 1));
  }
  return layout;
}

}  // namespace tannin::runtime
