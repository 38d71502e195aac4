#include "runtime/execution/guards.hpp"

#include <algorithm>

#include "system/error.hpp"

namespace tannin::runtime {
namespace {

using Bytes = std::vector<std::byte>;

// All ones is NaN in every floating-point type.
constexpr std::byte poison{0xFF};

size_t guarded_size(const Plan::Block& block) { return block.lifetime.bytes + 2 * Plan::guard_bytes; }

// The block and its guards, with zeros where the step may write.
Bytes snapshot(const Plan& plan, const Plan::Block& block, const Step& step, const Launch& launch, Queue& queue) {
  const Address start = plan.address(block);
  const size_t origin = start.offset - Plan::guard_bytes;
  Bytes bytes(guarded_size(block));
  queue.read(*start.buffer, origin, bytes);
  queue.finish();
  if (block.slot == Plan::scratch) std::fill_n(bytes.begin() + Plan::guard_bytes, block.lifetime.bytes, std::byte{});
  for (size_t i = launch.slots.size() - step.outputs.size(); i < launch.slots.size(); ++i) {
    const View& view = launch.views[i];
    if (plan.block_of(launch.slots[i]) != block.slot) continue;
    const int64_t length = view.is_dense() ? view.count() : view.row_length();
    for (int64_t row = 0; row * length < view.count(); ++row) {
      std::fill_n(bytes.begin() + (view.offset - origin + ir::byte_size(view.type, row * view.row_stride)),
                  ir::byte_size(view.type, length), std::byte{});
    }
  }
  return bytes;
}

}  // namespace

void poison_new_blocks(const Plan& plan, int step, Queue& queue) {
  for (const Plan::Block& block : plan.blocks()) {
    if (block.lifetime.first != step) continue;
    const Bytes bytes(guarded_size(block), poison);
    queue.write(*plan.address(block).buffer, plan.address(block).offset - Plan::guard_bytes, bytes);
    queue.finish();
  }
}

void run_guarded(const Plan& plan, const Step& step, int position, std::span<std::chrono::nanoseconds> time,
                 Queue& queue) {
  const Launch& launch = *plan.launch(position);
  std::vector<std::pair<const Plan::Block*, Bytes>> watched;
  for (const Plan::Block& block : plan.blocks()) {
    const bool is_used =
        block.slot == Plan::scratch
            ? block.lifetime.first == position
            : std::ranges::any_of(launch.slots, [&](int slot) { return plan.block_of(slot) == block.slot; });
    if (is_used) watched.emplace_back(&block, snapshot(plan, block, step, launch, queue));
  }
  Task* const task = launch.task.get();
  queue.run({&task, 1}, time);
  for (const auto& [block, before] : watched) {
    const Bytes after = snapshot(plan, *block, step, launch, queue);
    if (after == before) continue;
    const int64_t offset = std::ranges::mismatch(before, after).in1 - before.begin() - int64_t{Plan::guard_bytes};
    fail("{}: Its kernel '{}' wrote outside its outputs, at byte {} of {} of {} bytes.", *step.node, task->algorithm(),
         offset, block->slot == Plan::scratch ? "its scratch" : "a block", block->lifetime.bytes);
  }
}

}  // namespace tannin::runtime
