// Convolution and transposed convolution, with and without groups.

#include <algorithm>

#include "ir/graph.hpp"
#include "ir/ops/signature.hpp"
#include "ir/ops/sliding.hpp"
#include "ir/ops/table.hpp"
#include "system/error.hpp"

namespace tannin::ir {
namespace {

bool is_transposed(const Node& node) {
  return node.is("ConvolutionBackpropData") || node.is("GroupConvolutionBackpropData");
}

bool is_grouped(const Node& node) { return node.is("GroupConvolution") || node.is("GroupConvolutionBackpropData"); }

struct Weights {
  Dim groups;
  Dim inputs;
  Dim outputs;
  Dims kernel;
};

/// The rank of the data, which the weights give too.
int64_t data_rank(const Call& call) {
  const int64_t rank =
      call.input(0).shape ? call.input(0).rank() : call.input(1).rank() - (is_grouped(call.node()) ? 1 : 0);
  require(rank >= 3, "the input is {}, but must have a batch, channels and a spatial axis", call.input(0));
  return rank;
}

Weights weights_of(const Call& call) {
  const bool grouped = is_grouped(call.node());
  Dims dims = dims_of_rank(call, 1, data_rank(call) + (grouped ? 1 : 0), "the weights");
  if (!grouped) dims.insert(dims.begin(), 1);
  if (is_transposed(call.node())) std::swap(dims[1], dims[2]);
  return {.groups = dims[0], .inputs = dims[2], .outputs = dims[1], .kernel = Dims(dims.begin() + 3, dims.end())};
}

Dims requested_output(const Call& call, size_t axes) {
  require_integers(call, 2, "output_shape");
  dims_like(call, 2, {static_cast<int64_t>(axes)}, "output_shape");
  Dims sizes = call.input(2).partial_ints().value_or(Dims(axes, Dim::any_size()));
  for (Dim& size : sizes) size = size.as_size();
  return sizes;
}

Facts infer_convolution(const Call& call) {
  const Weights weights = weights_of(call);
  const Dims data = dims_of_rank(call, 0, data_rank(call), "the data");
  const Dim channels = weights.groups * weights.inputs;
  require(merge(data[1], channels).has_value(), "the input {} has {} channels, but the weights {} are for {}",
          call.input(0), data[1], call.input(1), channels);
  require(!weights.groups.is(0), "the weights {} have no groups", call.input(1));

  require(!product(weights.kernel).is(0), "the weights {} have an empty kernel", call.input(1));

  const auto space = std::span(data).subspan(2);
  const Sliding sliding(call, space.size());
  Dims output = call.input_count() == 3      ? requested_output(call, space.size())
                : is_transposed(call.node()) ? sliding.transposed_output(space, weights.kernel)
                                             : sliding.output(space, weights.kernel);
  output.insert(output.begin(), {data[0], weights.groups * weights.outputs});
  return {{shared_type(call, {0, 1}), std::move(output)}};
}

/// Adds one input channel, through its kernel, to one output channel. Each tap pairs the position p on the side that
/// the window counts (the output, or the input if transposed) with p * stride + k * dilation - pad_begin on the other.
void accumulate(const Window& window, bool transposed, const double* input, const double* kernel, double* output) {
  std::array<int64_t, 3> counted{}, strided{}, start{};
  std::array<Interval, 3> inside{};
  for (size_t i = 0; i < 3; ++i) {
    counted[i] = transposed ? window[i].input : window[i].output;
    strided[i] = transposed ? window[i].output : window[i].input;
  }
  const std::array taps{window[0].kernel, window[1].kernel, window[2].kernel};
  std::array<int64_t, 3> tap{};
  do {
    const double weight = *kernel++;
    for (size_t i = 0; i < 3; ++i) {
      start[i] = tap[i] * window[i].dilation - window[i].pad_begin;
      inside[i] = steps_inside(start[i], window[i].stride, counted[i], strided[i]);
    }
    for (int64_t z = inside[0].first; z < inside[0].last; ++z) {
      for (int64_t y = inside[1].first; y < inside[1].last; ++y) {
        const int64_t row = (z * counted[1] + y) * counted[2];
        const int64_t line = (z * window[0].stride + start[0]) * strided[1] + y * window[1].stride + start[1];
        for (int64_t x = inside[2].first; x < inside[2].last; ++x) {
          const int64_t other = line * strided[2] + x * window[2].stride + start[2];
          output[transposed ? other : row + x] += weight * input[transposed ? row + x : other];
        }
      }
    }
  } while (advance(tap, taps));
}

// y[n][g][o][p] = sum over i and k of w[g][o][i][k] * x[n][g][i][p * stride + k * dilation - pad_begin]
// Transposed: y[n][g][o][p * stride + k * dilation - pad_begin] += w[g][i][o][k] * x[n][g][i][p]
void evaluate_convolution(const Call& call, std::span<const Tensor> inputs, std::span<Tensor> outputs) {
  const Convolution c = *convolution_of(call);
  const Window window = window_of(call);
  const int64_t input_size = window[0].input * window[1].input * window[2].input;
  const int64_t output_size = window[0].output * window[1].output * window[2].output;
  const Reals x = to_reals(inputs[0]);
  const Reals w = to_reals(inputs[1]);
  Reals y(outputs[0].get_size());
  if (y.empty()) return;
  const int64_t images = call.input(0).sizes()[0] * c.groups;
  for (int64_t image = 0; image < images; ++image) {
    for (int64_t o = 0; o < c.outputs; ++o) {
      for (int64_t i = 0; i < c.inputs; ++i) {
        const int64_t kernel =
            image % c.groups * c.inputs * c.outputs + (c.transposed ? i * c.outputs + o : o * c.inputs + i);
        accumulate(window, c.transposed, x.data() + (image * c.inputs + i) * input_size, w.data() + kernel * c.taps(),
                   y.data() + (image * c.outputs + o) * output_size);
      }
    }
  }
  assign(outputs[0], y);
}

Op convolution(std::string_view name) {
  return {.name = name,
          .inputs = {2},
          .attributes = sliding_attributes(),
          .infer = infer_convolution,
          .evaluate = evaluate_convolution};
}

Op transposed_convolution(std::string_view name) {
  Op op = convolution(name);
  op.inputs = {2, 3};
  op.attributes.set("output_padding", Ints{});
  op.host_inputs = {2};
  return op;
}

const Rows rows{
    convolution("Convolution"),
    convolution("GroupConvolution"),
    transposed_convolution("ConvolutionBackpropData"),
    transposed_convolution("GroupConvolutionBackpropData"),
};

}  // namespace

Window convolution_window(const Call& call) {
  const auto space = std::span(call.input(0).dims()).subspan(2);
  const Sliding sliding(call, space.size());
  const Dims kernel = weights_of(call).kernel;
  if (!is_transposed(call.node())) return sliding.window(space, kernel);
  return sliding.transposed_window(space, kernel, call.input_count() == 3 ? std::optional(call.ints(2)) : std::nullopt);
}

std::optional<Convolution> convolution_of(const Call& call) {
  const Node& node = call.node();
  if (node.op->infer != infer_convolution || !call.input(1).is_static()) return std::nullopt;
  const Weights weights = weights_of(call);
  Convolution result{.transposed = is_transposed(node),
                     .groups = weights.groups.value(),
                     .inputs = weights.inputs.value(),
                     .outputs = weights.outputs.value()};
  const size_t axes = weights.kernel.size();
  const auto end_with = [](std::array<int64_t, 3>& all, const Ints& last) {
    for (size_t i = 0; i < last.size(); ++i) all.at(all.size() - last.size() + i) = last[i];
  };
  end_with(result.kernel, to_ints(weights.kernel));
  end_with(result.strides, spatial_attribute(call, "strides", axes, 1, 1));
  end_with(result.dilations, spatial_attribute(call, "dilations", axes, 1, 1));
  return result;
}

}  // namespace tannin::ir
