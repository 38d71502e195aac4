#pragma once

// For the references that take any element type: reals are computed as double, and integers exactly.

#include "ir/formula.hpp"
#include "ir/op.hpp"

namespace tannin::ir {

/// What an op's `evaluate` is given.
using Inputs = std::span<const Tensor>;
using Outputs = std::span<Tensor>;

/// Calls `action` with the elements of `tensor`, as Reals or as Ints.
template <typename Action>
void with_elements(const Tensor& tensor, const Action& action) {
  if (tensor.get_element_type().is_real()) return action(to_reals(tensor));
  action(to_ints(tensor));
}

/// The elements of `tensor`, in the same kind of vector as the first argument.
inline Reals elements_like(const Reals& /*kind*/, const Tensor& tensor) { return to_reals(tensor); }
inline Ints elements_like(const Ints& /*kind*/, const Tensor& tensor) { return to_ints(tensor); }

inline double applied(Formula formula, double x, double y) { return definition_of(formula).on_reals(x, y, 0); }
inline int64_t applied(Formula formula, int64_t x, int64_t y) {
  return static_cast<int64_t>(definition_of(formula).on_integers(x, y, 0));
}

/// Sizes and fills an output whose size depends on data. An output that the node lacks is skipped.
template <typename Wide>
void give(Outputs outputs, size_t index, const Ints& sizes, const std::vector<Wide>& values) {
  if (index >= outputs.size()) return;
  outputs[index].set_shape(to_shape(sizes));
  assign(outputs[index], values);
}

/// The first element of an optional input.
inline double scalar_or(Inputs inputs, size_t index, double otherwise) {
  return index < inputs.size() && inputs[index].get_size() > 0 ? to_reals(inputs[index])[0] : otherwise;
}

}  // namespace tannin::ir
