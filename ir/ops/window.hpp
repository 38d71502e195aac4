#pragma once

// The parameters of the sliding-window ops, which inference, the references and every device share.

#include <array>

#include "ir/op.hpp"

namespace tannin::ir {

/// A window along one spatial axis, with auto_pad, rounding and output padding already resolved.
/// Forward: output o reads input o * stride + k * dilation - pad_begin for each k < kernel, where that exists.
/// Transposed: input i adds to output i * stride + k * dilation - pad_begin, where that exists; pads may be negative.
struct WindowAxis {
  int64_t input = 1;
  int64_t output = 1;
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad_begin = 0;
  int64_t pad_end = 0;
};

/// Depth, height and width. An op with fewer spatial axes has unit axes in front.
using Window = std::array<WindowAxis, 3>;

/// The window of a concrete call of a convolution or pooling op with at most three spatial axes.
Window window_of(const Call& call);

/// What a (Group)Convolution or (Group)ConvolutionBackpropData is, whatever its input's size.
/// Its weights lie as [groups][outputs][inputs][kernel...], or if transposed as [groups][inputs][outputs][kernel...].
struct Convolution {
  bool transposed = false;
  int64_t groups = 1;
  /// Channels in each group.
  int64_t inputs = 0;
  int64_t outputs = 0;
  std::array<int64_t, 3> kernel{1, 1, 1};
  std::array<int64_t, 3> strides{1, 1, 1};
  std::array<int64_t, 3> dilations{1, 1, 1};

  int64_t taps() const { return kernel[0] * kernel[1] * kernel[2]; }
  bool is_depthwise() const { return inputs == 1 && outputs == 1; }
};

/// Nothing unless the call is one of those four ops, with weights of static shape and at most three spatial axes.
std::optional<Convolution> convolution_of(const Call& call);

/// NaN propagates. A window with no tap inside the input gives minus infinity as its max, and 0 as its average.
enum class Pooling {
  max,
  /// The divisor counts the taps inside the input.
  average,
  /// The divisor counts the taps inside the input and its pads, [-pad_begin, input + pad_end).
  average_with_pads,
};

/// Nothing unless the call is an AvgPool, or a MaxPool with only its first output, over at most three spatial axes.
std::optional<Pooling> pooling_of(const Call& call);

}  // namespace tannin::ir
