#include "runtime/execution/variables.hpp"

#include <algorithm>

#include "runtime/execution/host_tensors.hpp"
#include "system/error.hpp"

namespace tannin::runtime {
namespace {

// Kernels were created for what the variable declares.
void check_fit(const Variable& variable, const ir::Fact& fact) {
  const ir::Fact& declared = variable.read->outputs[0].fact;
  require(fact.type == declared.type && (!declared.shape || merge(*fact.shape, *declared.shape)),
          "The variable '{}' is {}, so it cannot hold {}.", variable.name, declared, fact);
}

// Before the first run, only a constant initial value is known. Otherwise it is zeros, of the least sizes allowed.
Tensor initial_value(const Variable& variable) {
  const ir::Fact& initial = variable.read->inputs[0].fact();
  if (initial.constant) return copy_of(initial.constant->tensor());
  ir::Ints sizes;
  for (const ir::Dim& dim : initial.shape.value_or(ir::Dims{0})) sizes.push_back(dim.min());
  const Tensor zeros = ir::make_tensor(initial.type, sizes);
  std::ranges::fill(memory_of(zeros), std::byte{});
  return zeros;
}

}  // namespace

Variables::Variables(const Routine& routine, Queue& queue)
    : routine_(routine), queue_(queue), current_(routine.variables().size()), next_(current_.size()) {
  for (size_t i = 0; i < current_.size(); ++i) current_[i].purpose = next_[i].purpose = Purpose::state;
}

Resident Variables::read(const ir::Node& node, const Resident& initial) {
  const std::vector<Variable>& all = routine_.variables();
  const auto variable = std::ranges::find(all, node.attributes.text("variable_id"), &Variable::name);
  Holder& value = current_[variable - all.begin()];
  if (!value.fact) {
    check_fit(*variable, *initial.fact);
    value.assign(routine_, initial, queue_);
  }
  return value.resident();
}

void Variables::commit() {
  const std::vector<Variable>& all = routine_.variables();
  for (size_t i = 0; i < all.size(); ++i) {
    if (all[i].assign != nullptr) check_fit(all[i], *next_[i].fact);
  }
  for (size_t i = 0; i < all.size(); ++i) {
    if (all[i].assign != nullptr) std::swap(current_[i], next_[i]);
  }
}

void Variables::take(Variables& other) {
  for (size_t i = 0; i < current_.size(); ++i) {
    if (other.current_[i].fact) current_[i] = std::move(other.current_[i]);
  }
}

Tensor Variables::get(size_t index) const {
  const Holder& value = current_.at(index);
  if (!value.fact) return initial_value(routine_.variables()[index]);
  const Tensor tensor = tensor_for(*value.fact);
  if (tensor.get_size() != 0) queue_.read(*value.memory.address().buffer, 0, memory_of(tensor));
  queue_.finish();
  return tensor;
}

void Variables::set(size_t index, const Tensor& tensor) {
  SharedFact fact = std::make_shared<const ir::Fact>(fact_of(tensor));
  check_fit(routine_.variables().at(index), *fact);
  Holder& value = next_[index];
  value.resize(routine_, std::move(fact));
  if (tensor.get_size() != 0) queue_.write(*value.memory.address().buffer, 0, memory_of(tensor));
  queue_.finish();
  std::swap(current_[index], value);
}

}  // namespace tannin::runtime
