#include "runtime/execution/cells.hpp"

#include <algorithm>

#include "runtime/execution/host_tensors.hpp"

namespace tannin::runtime {
namespace {

const Slot& owner_of(const Plan& plan, int slot) { return plan.segment().slots[plan.segment().slots[slot].owner]; }

bool is_on_host(Home home) { return home == Home::constant || home == Home::table || home == Home::outside; }

}  // namespace

Cells::Cells(const Routine& routine, Queue& queue) : routine_(routine), queue_(queue), cells_(routine.value_count()) {
  for (int id = 0; id < routine.value_count(); ++id) facts_.push_back(routine.constant_fact(id));
}

void Cells::set(ir::Value value, const Tensor& tensor) {
  cells_[routine_.id_of(value)].tensor = tensor;
  observe(value, tensor);
}

void Cells::set(ir::Value value, const Resident& resident) {
  const auto& [fact, address] = resident;
  const int id = routine_.id_of(value);
  cells_[id].address = address;
  if (!routine_.assignment(*value.node).is_planned_from[value.index]) {
    facts_[id] = fact->constant ? std::make_shared<const ir::Fact>(fact->type, fact->shape) : fact;
  } else if (fact->constant) {
    facts_[id] = fact;
  } else {
    const Tensor& copy = fetched(id, *fact);
    if (copy.get_size() != 0) queue_.read(*address.buffer, address.offset, memory_of(copy));
    wait();
    observe(value, copy);
  }
}

// The fact stays the same object while nothing in it changes.
void Cells::observe(ir::Value value, const Tensor& given) {
  const int id = routine_.id_of(value);
  Cell& cell = cells_[id];
  const bool needs_contents = routine_.assignment(*value.node).is_planned_from[value.index];
  const Tensor& tensor = needs_contents ? on_host(given) : given;
  if (!cell.observed || !has_shape(tensor, *cell.observed) ||
      (needs_contents && !std::ranges::equal(memory_of(tensor), memory_of(cell.contents)))) {
    cell.observed = nullptr;
    if (needs_contents) cell.contents = copy_of(tensor);
    cell.observed =
        std::make_shared<const ir::Fact>(needs_contents ? ir::Fact(ir::Constant(cell.contents)) : fact_of(tensor));
  }
  facts_[id] = cell.observed;
}

const Tensor& Cells::fetched(int id, const ir::Fact& fact) {
  Tensor& copy = cells_[id].fetched;
  if (!copy || !has_shape(copy, fact)) copy = tensor_for(fact);
  return copy;
}

void Cells::conclude(const Plan& plan) {
  const Segment& segment = plan.segment();
  for (const int slot : segment.fetches) read(plan, slot, fetched(segment.slots[slot].id, *plan.fact(slot)));
  wait();
  for (const int slot : segment.fetches) observe(segment.slots[slot].value, cells_[segment.slots[slot].id].fetched);
  for (const int slot : segment.exits) facts_[segment.slots[slot].id] = plan.fact(slot);
}

void Cells::write(const Tensor& source, const Address& destination) {
  if (source.get_size() != 0)
    queue_.write(*destination.buffer, destination.offset, memory_of(in_flight_.emplace_back(source)));
}

void Cells::read(const Plan& plan, int slot, const Tensor& destination) {
  if (destination.get_size() == 0) return;
  const Slot& owner = owner_of(plan, slot);
  if (owner.home == Home::outside) {
    std::ranges::copy(memory_of(on_host(cells_[owner.id].tensor)), memory_of(destination).begin());
  } else if (is_on_host(owner.home)) {
    plan.fact(owner.owner)->constant->read_stored(0, memory_of(destination));
  } else {
    queue_.read(*plan.address(slot).buffer, plan.address(slot).offset, memory_of(destination));
  }
}

void Cells::copy(const Plan& plan, int slot, const Address& destination) {
  if (is_on_host(owner_of(plan, slot).home)) return write(host_tensor(plan, slot), destination);
  queue_copy(plan.address(slot), destination, bytes_of(*plan.fact(slot)), queue_);
}

Tensor Cells::host_tensor(const Plan& plan, int slot) {
  const ir::Fact& fact = *plan.fact(slot);
  const auto over = [&](void* memory) { return Tensor(fact.type, ir::to_shape(fact.sizes()), memory); };
  const Slot& owner = owner_of(plan, slot);
  if (owner.home == Home::outside) {
    const Tensor& tensor = cells_[owner.id].tensor;
    if (tensor.remote_memory() == nullptr) return over(tensor.data());
    Tensor copy = copy_of(tensor);
    copy.set_shape(ir::to_shape(fact.sizes()));
    return copy;
  }
  if (is_on_host(owner.home) && slot == owner.owner) return fact.constant->tensor();
  if (!is_on_host(owner.home) && routine_.shares_memory())
    return over(plan.address(slot).buffer->host() + plan.address(slot).offset);
  read(plan, slot, in_flight_.emplace_back(tensor_for(fact)));
  return in_flight_.back();
}

void Cells::wait() {
  queue_.finish();
  in_flight_.clear();
}

}  // namespace tannin::runtime
