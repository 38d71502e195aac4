#include "runtime/execution/planner.hpp"

#include <algorithm>
#include <numeric>

namespace tannin::runtime {
namespace {

struct Placed {
  size_t begin;
  size_t end;
  int first;
  int last;
};

// `placed` is ordered by offset.
size_t lowest_gap(const std::vector<Placed>& placed, const Lifetime& block) {
  constexpr size_t alignment = ArenaLayout::alignment;
  size_t offset = 0;
  for (const Placed& other : placed) {
    if (other.begin >= offset + block.bytes) break;
    if (other.first <= block.last && block.first <= other.last) {
      offset = std::max(offset, (other.end + alignment - 1) / alignment * alignment);
    }
  }
  return offset;
}

}  // namespace

ArenaLayout plan_memory(std::span<const Lifetime> blocks, size_t largest_buffer) {
  std::vector<size_t> order(blocks.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](size_t index) { return blocks[index].bytes; });

  ArenaLayout layout{.spots = std::vector<ArenaLayout::Spot>(blocks.size())};
  std::vector<std::vector<Placed>> buffers;
  for (const size_t index : order) {
    const Lifetime& block = blocks[index];
    for (size_t buffer = 0;; ++buffer) {
      if (buffer == buffers.size()) {
        buffers.emplace_back();
        layout.buffer_bytes.push_back(1);
      }
      std::vector<Placed>& placed = buffers[buffer];
      const size_t offset = lowest_gap(placed, block);
      const size_t end = offset + block.bytes;
      if (end > largest_buffer && !placed.empty()) continue;
      placed.insert(std::ranges::upper_bound(placed, offset, {}, &Placed::begin),
                    {offset, end, block.first, block.last});
      layout.spots[index] = {buffer, offset};
      layout.buffer_bytes[buffer] = std::max(layout.buffer_bytes[buffer], end);
      break;
    }
  }
  return layout;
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
