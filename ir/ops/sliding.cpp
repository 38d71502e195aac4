#include "ir/ops/sliding.hpp"

#include <algorithm>

#include "ir/ops/signature.hpp"
#include "system/error.hpp"

namespace tannin::ir {

Ints spatial_attribute(const Call& call, std::string_view name, size_t axes, int64_t least, int64_t fallback) {
  const Ints& values = call.attributes().ints(name);
  if (values.empty()) return Ints(axes, fallback);
  const auto fits = [&](int64_t value) { return least <= value && value <= largest_attribute; };
  if (values.size() != axes || !std::ranges::all_of(values, fits)) {
    fail("{} is {}, but must hold a value from {} to {} for each of the {} spatial axes", name, to_string(values),
         least, largest_attribute, axes);
  }
  return values;
}

Attributes sliding_attributes(const Attributes& others) {
  Attributes all{{"strides", Ints{}},
                 {"dilations", Ints{}},
                 {"pads_begin", Ints{}},
                 {"pads_end", Ints{}},
                 {"auto_pad", std::string("explicit")}};
  for (const Attribute& other : others) all.set(other.name, other.value);
  return all;
}

Sliding::Sliding(const Call& call, size_t axes)
    : strides_(spatial_attribute(call, "strides", axes, 1, 1)),
      dilations_(spatial_attribute(call, "dilations", axes, 1, 1)),
      pads_begin_(axes),
      pads_end_(axes),
      output_padding_(axes) {
  require(axes >= 1 && axes <= 3, "the input is {}, but must have a batch, channels and one to three spatial axes",
          call.input(0));
  const Attributes& attributes = call.attributes();
  // The last two are other names for the first two.
  const int padding =
      attributes.choice<int>("auto_pad", {"explicit", "same_upper", "same_lower", "valid", "notset", "auto"});
  padding_ = static_cast<Padding>(padding % 4);
  const bool is_pooling = attributes.find("rounding_type") != nullptr;
  if (is_pooling) rounding_ = attributes.choice<Rounding>("rounding_type", {"floor", "ceil", "ceil_torch"});
  if (padding_ == Padding::given) {
    const int64_t least = is_pooling ? 0 : -largest_attribute;
    pads_begin_ = spatial_attribute(call, "pads_begin", axes, least, 0);
    pads_end_ = spatial_attribute(call, "pads_end", axes, least, 0);
  }
  if (attributes.find("output_padding") != nullptr) {
    output_padding_ = spatial_attribute(call, "output_padding", axes, 0, 0);
  }
}

Dim Sliding::slack(size_t axis, const Dim& kernel) const {
  const int64_t stride = strides_[axis];
  const Dim span = reach(axis, kernel);
  // "Same" pads are never negative, so rounding up adds a window where the windows leave gaps.
  if (is_same()) return rounding_ == Rounding::ceil ? maximum(stride - span, 0) + (stride - 1) : Dim(stride - 1);

  const Dim down = pads_begin_[axis] + pads_end_[axis] + stride - span;
  if (rounding_ == Rounding::floor) return down;
  const Dim up = down + (stride - 1);
  if (rounding_ == Rounding::ceil) return up;
  // The last window is dropped if it would start in the padding at the end.
  return maximum(up - stride, minimum(up, pads_begin_[axis] + stride - 1));
}

Dims Sliding::output(std::span<const Dim> input, std::span<const Dim> kernel) const {
  Dims output;
  for (size_t axis = 0; axis < input.size(); ++axis) {
    require(!kernel[axis].is(0), "the kernel is empty along spatial axis {}", axis);
    const Dim size = floor_div(input[axis] + slack(axis, kernel[axis]), strides_[axis]);
    if (size.max() < (is_same() ? 0 : 1)) {
      fail(
          "the window spans {} along spatial axis {}, but the input has only {} there, with pads of {} and {}. Use a "
          "larger input",
          reach(axis, kernel[axis]), axis, input[axis], pads_begin_[axis], pads_end_[axis]);
    }
    output.push_back(size.as_size());
  }
  return output;
}

Dims Sliding::transposed_output(std::span<const Dim> input, std::span<const Dim> kernel) const {
  Dims output;
  for (size_t axis = 0; axis < input.size(); ++axis) {
    require(!kernel[axis].is(0), "the kernel is empty along spatial axis {}", axis);
    const int64_t trimmed = strides_[axis] + pads_begin_[axis] + pads_end_[axis] - output_padding_[axis];
    const Dim size = input[axis] * strides_[axis] + (reach(axis, kernel[axis]) - trimmed);
    require(size.max() >= 0,
            "pads of {} and {} leave nothing of the output along spatial axis {}, where the input has {}",
            pads_begin_[axis], pads_end_[axis], axis, input[axis]);
    output.push_back(size.as_size());
  }
  return output;
}

Window Sliding::with_given_pads(std::span<const Dim> input, std::span<const Dim> kernel, const Ints& output) const {
  Window window;
  for (size_t axis = 0; axis < input.size(); ++axis) {
    window[window.size() - input.size() + axis] = {.input = input[axis].value(),
                                                   .output = output[axis],
                                                   .kernel = kernel[axis].value(),
                                                   .stride = strides_[axis],
                                                   .dilation = dilations_[axis],
                                                   .pad_begin = pads_begin_[axis],
                                                   .pad_end = pads_end_[axis]};
  }
  return window;
}

Window Sliding::window(std::span<const Dim> input, std::span<const Dim> kernel) const {
  Window window = with_given_pads(input, kernel, to_ints(output(input, kernel)));
  if (!is_same()) return window;
  for (WindowAxis& axis : window) {
    const int64_t covered =
        (ceil_div(axis.input, axis.stride) - 1) * axis.stride + (axis.kernel - 1) * axis.dilation + 1;
    const int64_t total = std::max<int64_t>(covered - axis.input, 0);
    axis.pad_begin = padding_ == Padding::same_upper ? total / 2 : total - total / 2;
    axis.pad_end = total - axis.pad_begin;
  }
  return window;
}

Window Sliding::transposed_window(std::span<const Dim> input, std::span<const Dim> kernel,
                                  const std::optional<Ints>& requested) const {
  Window window = with_given_pads(input, kernel, requested ? *requested : to_ints(transposed_output(input, kernel)));
  for (size_t i = 0; i < input.size(); ++i) {
    WindowAxis& axis = window[window.size() - input.size() + i];
    const int64_t excess = ((input[i] - 1) * axis.stride + reach(i, kernel[i]) - axis.output).value();
    if (requested && is_same()) {
      // The odd element goes to the opposite end from that of a forward window.
      const int64_t total = std::max<int64_t>(excess + output_padding_[i], 0);
      axis.pad_begin = padding_ == Padding::same_upper ? total - total / 2 : total / 2;
    }
    axis.pad_end = excess - axis.pad_begin;
  }
  return window;
}

Interval steps_inside(int64_t start, int64_t step, int64_t count, int64_t size) {
  const int64_t first = std::min(count, start < 0 ? ceil_div(-start, step) : 0);
  return {first, std::clamp(start < size ? ceil_div(size - start, step) : 0, first, count)};
}

Window window_of(const Call& call) {
  return call.attributes().find("kernel") != nullptr ? pooling_window(call) : convolution_window(call);
}

}  // namespace tannin::ir
