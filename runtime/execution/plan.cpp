#include "runtime/execution/plan.hpp"

#include <algorithm>

#include "runtime/execution/working_memory.hpp"
#include "system/error.hpp"

namespace tannin::runtime {

Plan::Plan(const Routine& routine, const Segment& segment, std::span<const SharedFact> known, const Plan* before,
           bool is_rehearsal)
    : routine_(routine),
      segment_(segment),
      shapes_(with_working_memory(
          routine, [&] { return infer_shapes(segment, known, before != nullptr ? &before->shapes_ : nullptr); })),
      aliases_(find_aliases(segment, shapes_, routine.backend())),
      guard_(routine.is_guarded() ? guard_bytes : 0),
      starts_(segment.slots.size()),
      scratch_starts_(segment.steps.size()),
      launches_(segment.steps.size()) {
  for (size_t slot = 0; slot < segment.slots.size(); ++slot) {
    if (!segment.slots[slot].is_on_device) continue;
    routine.check_size(segment.slots[slot].value, *fact(slot), aliases_.lifetimes[slot].bytes);
  }
  // A kernel's tables may be as large as its output, which has yet to be held against the limit.
  with_working_memory(routine, [&] {
    for (size_t position = 0; position < segment.steps.size(); ++position) {
      if (segment.steps[position].kernel == nullptr) continue;
      launches_[position] = before != nullptr && may_reuse(*before, position) ? before->launches_[position]
                                                                              : prepare(position, is_rehearsal);
    }
  });
  lay_out();
}

bool Plan::suits(std::span<const SharedFact> known) const {
  return std::ranges::all_of(segment_.entries,
                             [&](int slot) { return same_fact(fact(slot), known[segment_.slots[slot].id]); });
}

int64_t Plan::row_stride_of(int slot) const {
  const int64_t stride = aliases_.places[slot].row_stride;
  return stride != 0 ? stride : row_length_of(*fact(slot));
}

bool Plan::may_reuse(const Plan& before, size_t position) const {
  const Launch& launch = *before.launches_[position];
  return shapes_.agree(before.shapes_, segment_.steps[position].inputs) &&
         launch.needless_regions == aliases_.needless[position] &&
         std::ranges::equal(
             launch.slots, launch.views, {}, [&](int slot) { return row_stride_of(slot); }, &View::row_stride);
}

std::shared_ptr<Launch> Plan::prepare(size_t position, bool is_rehearsal) const {
  const Step& step = segment_.steps[position];
  auto launch = std::make_shared<Launch>();
  launch->needless_regions = aliases_.needless[position];
  const size_t operand_count = step.inputs.size() + step.outputs.size();
  launch->slots.reserve(operand_count);
  launch->views.reserve(operand_count);
  const auto add_view = [&](int slot) {
    launch->slots.push_back(slot);
    return &launch->views.emplace_back(View{fact(slot)->type, fact(slot)->sizes(), row_stride_of(slot)});
  };
  std::vector<const ir::Fact*> facts(step.inputs.size());
  std::vector<const View*> views(operand_count);
  for (size_t i = 0; i < step.inputs.size(); ++i) {
    facts[i] = fact(step.inputs[i]).get();
    if (step.reads[i]) views[i] = add_view(step.inputs[i]);
  }
  const std::span<const View*> outputs = std::span(views).last(step.outputs.size());
  std::ranges::transform(step.outputs, outputs.begin(), add_view);
  if (std::ranges::all_of(outputs, [](const View* view) { return view->count() == 0; })) return launch;

  ir::Regions regions;
  if (const auto& all = shapes_.regions[position]) {
    const auto placed = [&](const ir::Walk& walk, int slot) {
      return placed_walk(walk, *fact(slot), aliases_.places[slot]);
    };
    for (size_t index = 0; index < all->size(); ++index) {
      const auto& [sizes, source, destination] = (*all)[index];
      if (ir::product(sizes) == 0 || std::ranges::binary_search(launch->needless_regions, index)) continue;
      regions.push_back(ir::collapsed(
          {sizes, placed(source, step.inputs[source.tensor]), placed(destination, step.outputs[destination.tensor])}));
    }
    if (regions.empty()) return launch;
  }
  launch->task =
      with_context([&] { return step.node->to_string(); },
                   [&] {
                     return step.kernel->prepare(
                         {{*step.node, facts}, std::span(views).first(facts.size()), outputs, regions, is_rehearsal});
                   });
  return launch;
}

void Plan::lay_out() {
  const Backend& backend = routine_.backend();
  for (int index = 0; index < std::ssize(segment_.slots); ++index) {
    const Slot& slot = segment_.slots[index];
    if (!slot.is_on_device || block_of(index) != index) continue;
    const Lifetime& lifetime = aliases_.lifetimes[index];
    // An empty tensor needs no memory, but a kernel may expect it to have a buffer.
    if (slot.home == Home::arena || lifetime.bytes == 0 || (slot.home == Home::outside && !routine_.shares_memory())) {
      blocks_.push_back({index, lifetime});
    } else if (slot.home == Home::constant) {
      starts_[index] = {slot.constant};
    } else if (slot.home == Home::table) {
      const size_t offset = ir::round_up(static_cast<int64_t>(table_bytes_), ArenaLayout::alignment);
      tabled_.emplace_back(index, offset);
      table_bytes_ = offset + lifetime.bytes;
    } else {
      foreign_blocks_.push_back(index);
    }
  }

  for (int position = 0; position < std::ssize(launches_); ++position) {
    const size_t bytes = launch(position) != nullptr ? launch(position)->task->scratch_bytes() : 0;
    if (bytes > backend.largest_buffer()) {
      fail(
          "{}: It needs {} bytes of working memory, but the largest buffer on this device has {}. Use a smaller input "
          "or batch, or another device.",
          *segment_.steps[position].node, bytes, backend.largest_buffer());
    }
    if (bytes != 0) blocks_.push_back({scratch, {bytes, position, position}});
  }
  layout_ = routine_.is_sanitized() ? plan_apart(lifetimes()) : plan_memory(lifetimes(), backend.largest_buffer());
}

std::vector<Lifetime> Plan::lifetimes() const {
  std::vector<Lifetime> all;
  all.reserve(blocks_.size());
  for (const auto& [slot, lifetime] : blocks_)
    all.push_back({lifetime.bytes + 2 * guard_, lifetime.first, lifetime.last});
  return all;
}

Purpose Plan::purpose_of(const Block& block) const {
  if (block.slot == scratch) return Purpose::scratch;
  const auto is_it = [&](const Segment::Delivery& delivery) { return block_of(delivery.slot) == block.slot; };
  const bool is_port =
      segment_.slots[block.slot].value.node->is("Parameter") ||
      (block.lifetime.last == std::ssize(segment_.steps) && std::ranges::any_of(segment_.deliveries, is_it));
  return is_port && routine_.ports() == Ports::on_host ? Purpose::ports : Purpose::activations;
}

Usage Plan::arena_usage() const {
  Usage usage;
  size_t left = layout_.total();
  const int busiest = peak().step;
  for (const Block& block : blocks_) {
    const Purpose purpose = purpose_of(block);
    if (purpose == Purpose::activations || (purpose == Purpose::scratch && block.lifetime.first != busiest)) continue;
    const size_t bytes = std::min(block.lifetime.bytes, left);
    usage[purpose] += bytes;
    left -= bytes;
  }
  usage[Purpose::activations] = left;
  return usage;
}

void Plan::write_table(Queue& queue) {
  std::vector<std::byte> contents(table_bytes_);
  const Address start = table_.reserve(routine_.backend(), table_bytes_, Purpose::activations, true);
  for (const auto& [slot, offset] : tabled_) {
    fact(slot)->constant->read_stored(0, std::span(contents).subspan(offset, aliases_.lifetimes[slot].bytes));
    starts_[slot] = start + offset;
  }
  queue.write(*start.buffer, 0, contents);
  queue.finish();
  tabled_.clear();
}

Address Plan::address(const Block& block) const {
  return block.slot == scratch ? scratch_starts_[block.lifetime.first] : starts_[block.slot];
}

std::optional<int> Plan::block_filled_by(int slot, Home home) const {
  const int block = block_of(slot);
  const bool is_whole =
      aliases_.lifetimes[block].bytes == bytes_of(*fact(slot)) && row_stride_of(slot) == row_length_of(*fact(slot));
  return is_whole && guard_ == 0 && segment_.slots[block].home == home ? std::optional(block) : std::nullopt;
}

void Plan::bind(std::span<const Allocation> arena, std::span<const Address> foreign, std::span<const StandIn> stand_ins,
                Queue& queue) {
  if (!tabled_.empty()) write_table(queue);
  for (size_t i = 0; i < blocks_.size(); ++i) {
    const auto& [slot, lifetime] = blocks_[i];
    const auto& [buffer, offset] = layout_.spots[i];
    (slot == scratch ? scratch_starts_[lifetime.first] : starts_[slot]) = arena[buffer].address() + (offset + guard_);
  }
  for (size_t i = 0; i < foreign.size(); ++i) starts_[foreign_blocks_[i]] = foreign[i];
  for (const auto& [block, address] : stand_ins) starts_[block] = address;

  for (size_t position = 0; position < launches_.size(); ++position) {
    if (launch(position) == nullptr) continue;
    auto& [slots, views, needless, bound, task] = *launches_[position];
    const Address& own = scratch_starts_[position];
    bool has_moved = bound.empty() || bound.back() != own;
    for (size_t i = 0; i < slots.size() && !has_moved; ++i) has_moved = bound[i] != address(slots[i]);
    if (!has_moved) continue;
    // If the task throws, it counts as unbound.
    bound.clear();
    for (size_t i = 0; i < slots.size(); ++i) {
      views[i].buffer = address(slots[i]).buffer;
      views[i].offset = address(slots[i]).offset;
    }
    task->bind(own.buffer, own.offset);
    bound.reserve(slots.size() + 1);
    for (const int slot : slots) bound.push_back(address(slot));
    bound.push_back(own);
  }
}

}  // namespace tannin::runtime
