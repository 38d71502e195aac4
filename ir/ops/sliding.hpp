#pragma once

// How the attributes of a sliding-window op become output sizes and pads. Only the op table needs this;
// devices get the result through window.hpp.

#include "ir/ops/window.hpp"

namespace tannin::ir {

/// A list attribute with a value of at least `least` for each spatial axis. An empty list gives `fallback` for each.
Ints spatial_attribute(const Call& call, std::string_view name, size_t axes, int64_t least, int64_t fallback);

/// `strides`, `dilations`, `pads_begin`, `pads_end` and `auto_pad` with their defaults, and then `others`.
Attributes sliding_attributes(const Attributes& others = {});

/// Those attributes, checked, with `rounding_type` and `output_padding` where the op has them.
class Sliding {
 public:
  Sliding(const Call& call, size_t axes);

  /// The spatial sizes of the output.
  Dims output(std::span<const Dim> input, std::span<const Dim> kernel) const;
  Dims transposed_output(std::span<const Dim> input, std::span<const Dim> kernel) const;

  Window window(std::span<const Dim> input, std::span<const Dim> kernel) const;
  /// `requested` is the op's output_shape, if it has one.
  Window transposed_window(std::span<const Dim> input, std::span<const Dim> kernel,
                           const std::optional<Ints>& requested) const;

 private:
  enum class Padding { given, same_upper, same_lower, valid };
  enum class Rounding { floor, ceil, ceil_torch };

  bool is_same() const { return padding_ == Padding::same_upper || padding_ == Padding::same_lower; }
  /// The distance from a window's first tap to just past its last.
  Dim reach(size_t axis, const Dim& kernel) const { return (kernel - 1) * dilations_[axis] + 1; }
  /// The c in output = floor((input + c) / stride).
  Dim slack(size_t axis, const Dim& kernel) const;
  Window with_given_pads(std::span<const Dim> input, std::span<const Dim> kernel, const Ints& output) const;

  Ints strides_;
  Ints dilations_;
  Ints pads_begin_;
  Ints pads_end_;
  Ints output_padding_;
  Padding padding_;
  Rounding rounding_ = Rounding::floor;
};

/// The integers [first, last).
struct Interval {
  int64_t first;
  int64_t last;
};

/// The i in [0, count) for which start + i * step lies in [0, size).
Interval steps_inside(int64_t start, int64_t step, int64_t count, int64_t size);

/// The two halves of `window_of`.
Window convolution_window(const Call& call);
Window pooling_window(const Call& call);

}  // namespace tannin::ir
