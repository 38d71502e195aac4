// MaxPool and AvgPool, and their adaptive forms, whose windows follow from the output's size.

#include <cmath>

#include "ir/graph.hpp"
#include "ir/ops/signature.hpp"
#include "ir/ops/sliding.hpp"
#include "ir/ops/table.hpp"
#include "system/error.hpp"

namespace tannin::ir {
namespace {

Dims kernel_of(const Call& call) {
  const size_t axes = call.attributes().ints("kernel").size();
  require(axes > 0, "the attribute kernel is missing");
  return to_dims(spatial_attribute(call, "kernel", axes, 1, 1));
}

/// The pooled values, and their indices if the node has a second output.
Facts pooled(const Call& call, const std::optional<Dims>& output) {
  require(call.output_count() <= 2, "a pooling layer has at most 2 outputs, but this one has {}", call.output_count());
  Facts facts{{call.input(0).type, output}};
  if (call.output_count() == 2) facts.emplace_back(index_type(call, "index_element_type"), output);
  return facts;
}

Facts infer_pool(const Call& call) {
  const Dims kernel = kernel_of(call);
  const Dims data = dims_of_rank(call, 0, std::ssize(kernel) + 2, "the data");
  // Kernels may visit every tap, also those in the padding.
  constexpr int64_t most_overhang = 1 << 12;
  for (size_t axis = 0; axis < kernel.size(); ++axis) {
    require(kernel[axis].value() - most_overhang <= data[axis + 2].max(),
            "the kernel has {} taps where the input has {}; the limit is {} more than the input", kernel[axis],
            data[axis + 2], most_overhang);
  }
  Dims output = Sliding(call, kernel.size()).output(std::span(data).subspan(2), kernel);
  output.insert(output.begin(), {data[0], data[1]});
  if (call.output_count() == 2) normalize_axis(call.attributes().integer("axis"), std::ssize(data));
  return pooled(call, output);
}

Facts infer_adaptive_pool(const Call& call) {
  if (!call.input(0).shape) return pooled(call, std::nullopt);
  const Dims& data = call.input(0).dims();
  const int64_t axes = std::ssize(data) - 2;
  require(axes >= 1 && axes <= 3, "the input is {}, but must have rank 3, 4 or 5", call.input(0));
  require_integers(call, 1, "output_shape");
  dims_like(call, 1, {axes}, "output_shape");
  Dims output{data[0], data[1]};
  for (const Dim& size : call.input(1).partial_ints().value_or(Dims(axes, Dim::any_size()))) {
    output.push_back(size.as_size());
  }
  return pooled(call, output);
}

/// Along one axis, one output reads first, first + step, ... before last. An average divides by `divisor`.
struct Taps {
  int64_t first = 0;
  int64_t last = 1;
  int64_t step = 1;
  int64_t divisor = 1;
};

struct PooledAxis {
  int64_t input = 1;
  std::vector<Taps> outputs;
};

using PooledAxes = std::array<PooledAxis, 3>;

PooledAxes sliding_axes(const Window& window, bool counts_pads) {
  PooledAxes axes;
  for (size_t i = 0; i < 3; ++i) {
    const WindowAxis& w = window[i];
    axes[i].input = w.input;
    for (int64_t o = 0; o < w.output; ++o) {
      const int64_t start = o * w.stride - w.pad_begin;
      const Interval read = steps_inside(start, w.dilation, w.kernel, w.input);
      const Interval counted =
          counts_pads ? steps_inside(o * w.stride, w.dilation, w.kernel, w.pad_begin + w.input + w.pad_end) : read;
      axes[i].outputs.push_back(
          {start + read.first * w.dilation, start + read.last * w.dilation, w.dilation, counted.last - counted.first});
    }
  }
  return axes;
}

// Output o reads [floor(o * input / output), ceil((o + 1) * input / output)).
PooledAxes adaptive_axes(Ints input, Ints output) {
  input.insert(input.begin() + 2, 5 - input.size(), 1);
  output.insert(output.begin() + 2, 5 - output.size(), 1);
  PooledAxes axes;
  for (size_t i = 0; i < 3; ++i) {
    const int64_t size = axes[i].input = input[i + 2];
    for (int64_t o = 0; o < output[i + 2]; ++o) {
      const int64_t first = o * size / output[i + 2];
      const int64_t last = ceil_div((o + 1) * size, output[i + 2]);
      axes[i].outputs.push_back({first, last, 1, last - first});
    }
  }
  return axes;
}

struct Summary {
  double sum = 0;
  double max = -HUGE_VAL;
  /// Where the first maximum lies in the channel.
  int64_t position = -1;
};

Summary summarize(const double* channel, const PooledAxes& axes, const Taps& d, const Taps& h, const Taps& w) {
  Summary summary;
  for (int64_t z = d.first; z < d.last; z += d.step) {
    for (int64_t y = h.first; y < h.last; y += h.step) {
      for (int64_t x = w.first; x < w.last; x += w.step) {
        const int64_t position = (z * axes[1].input + y) * axes[2].input + x;
        const double value = channel[position];
        summary.sum += value;
        if (summary.position < 0 || value > summary.max || std::isnan(value)) {
          summary.max = value;
          summary.position = position;
        }
      }
    }
  }
  return summary;
}

/// Indices count through the input's axes from `index_axis` on.
void pool(const Tensor& input, const PooledAxes& axes, bool is_max, int64_t index_axis, std::span<Tensor> outputs) {
  const Ints sizes = sizes_of(input);
  const int64_t channel_size = product(std::span(sizes).subspan(2));
  const int64_t index_period = std::max<int64_t>(product(std::span(sizes).subspan(index_axis)), 1);
  const bool rounds = input.get_element_type().is_integral();
  const Reals x = to_reals(input);
  Reals values;
  Ints indices;
  for (int64_t channel = 0; channel < sizes[0] * sizes[1]; ++channel) {
    for (const Taps& d : axes[0].outputs) {
      for (const Taps& h : axes[1].outputs) {
        for (const Taps& w : axes[2].outputs) {
          const Summary summary = summarize(x.data() + channel * channel_size, axes, d, h, w);
          const double mean = summary.sum / std::max(1.0 * d.divisor * h.divisor * w.divisor, 1.0);
          values.push_back(is_max ? summary.max : rounds ? std::nearbyint(mean) : mean);
          indices.push_back((channel * channel_size + std::max<int64_t>(summary.position, 0)) % index_period);
        }
      }
    }
  }
  assign(outputs[0], values);
  if (outputs.size() == 2) assign(outputs[1], indices);
}

void evaluate_pool(const Call& call, std::span<const Tensor> inputs, std::span<Tensor> outputs) {
  if (outputs[0].get_size() == 0) return;
  const int64_t index_axis =
      outputs.size() == 2 ? normalize_axis(call.attributes().integer("axis"), call.input(0).rank()) : 0;
  pool(inputs[0], sliding_axes(window_of(call), pooling_of(call) == Pooling::average_with_pads),
       call.node().is("MaxPool"), index_axis, outputs);
}

void evaluate_adaptive_pool(const Call& call, std::span<const Tensor> inputs, std::span<Tensor> outputs) {
  if (outputs[0].get_size() == 0) return;
  // The mean of nothing, as ReduceMean and PyTorch give it.
  if (inputs[0].get_size() == 0 && call.node().is("AdaptiveAvgPool"))
    return assign(outputs[0], Reals(outputs[0].get_size(), NAN));
  pool(inputs[0], adaptive_axes(sizes_of(inputs[0]), sizes_of(outputs[0])), call.node().is("AdaptiveMaxPool"), 2,
       outputs);
}

const Rows rows{
    {.name = "MaxPool",
     .attributes = sliding_attributes({{"kernel", Ints{}},
                                       {"rounding_type", std::string("floor")},
                                       {"index_element_type", element::i64},
                                       {"axis", int64_t{0}}}),
     .infer = infer_pool,
     .evaluate = evaluate_pool},
    {.name = "AvgPool",
     .attributes =
         sliding_attributes({{"kernel", Ints{}}, {"rounding_type", std::string("floor")}, {"exclude-pad", true}}),
     .infer = infer_pool,
     .evaluate = evaluate_pool},
    {.name = "AdaptiveMaxPool",
     .inputs = {2},
     .outputs = 2,
     .attributes = {{"index_element_type", element::i64}},
     .host_inputs = {1},
     .infer = infer_adaptive_pool,
     .evaluate = evaluate_adaptive_pool},
    {.name = "AdaptiveAvgPool",
     .inputs = {2},
     .host_inputs = {1},
     .infer = infer_adaptive_pool,
     .evaluate = evaluate_adaptive_pool},
};

}  // namespace

Window pooling_window(const Call& call) {
  const Dims kernel = kernel_of(call);
  return Sliding(call, kernel.size()).window(std::span(call.input(0).dims()).subspan(2), kernel);
}

std::optional<Pooling> pooling_of(const Call& call) {
  if (call.node().is("MaxPool") && call.output_count() == 1) return Pooling::max;
  if (!call.node().is("AvgPool")) return std::nullopt;
  return call.attributes().flag("exclude-pad") ? Pooling::average : Pooling::average_with_pads;
}

}  // namespace tannin::ir
