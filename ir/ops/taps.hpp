#pragma once

#include "ir/ops/window.hpp"

namespace tannin::ir {

/// The outputs of a transposed convolution fall into phases, by the remainders of output + pad_begin by the strides.
/// Each phase is a forward convolution with some of the taps, so no zero is inserted. A forward one has one phase.
struct Tap {
  /// Its place in the model's kernel.
  int64_t index;
  /// Counted in row-major order.
  int64_t phase;
  /// From the input that a position starts at: output * stride - pad_begin, or (output + pad_begin) / stride.
  std::array<int64_t, 3> offset;
};

/// By phase, and within each by rising offset.
std::vector<Tap> taps_in_order(const Convolution& convolution);

}  // namespace tannin::ir
