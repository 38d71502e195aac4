#pragma once

#include "ir/op.hpp"

namespace tannin::ir {

/// Sets the `values` of small outputs from what is known of the inputs' values, through views, movement, Gather and
/// integer arithmetic. That is how a Reshape learns [batch, 12, 64] from ShapeOf, Gather and Concat.
void propagate_values(const Call& call, Facts& outputs);

}  // namespace tannin::ir
