#pragma once

#include "ir/op.hpp"

namespace tannin::ir {

/// output[batch][outer][i][inner] = data[batch][outer][indices[batch][i]][inner], for i < indices.
/// A negative index counts from `rows`, the size of the gathered axis. One that is still out of range gives zeros.
struct Gather {
  int64_t batch;
  int64_t outer;
  int64_t rows;
  int64_t indices;
  int64_t inner;
};

/// For a concrete call of Gather.
Gather gather_of(const Call& call);

/// output[i] = input[positions[i]], or zero where that is -1.
void take(const Tensor& input, const Ints& positions, const Tensor& output);

/// The element that each index names in a tensor of `sizes`, when it replaces its own position along `axis`; -1 if it
/// is out of range.
Ints element_positions(const Ints& sizes, const Tensor& indices, int64_t axis);

/// The block that each tuple along the last axis of `indices` names in a tensor of `sizes`; -1 if it is out of range.
Ints tuple_positions(const Ints& sizes, const Tensor& indices, int64_t batch_dims);

}  // namespace tannin::ir
