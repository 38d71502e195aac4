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

}  // namespace tannin::ir
