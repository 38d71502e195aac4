// Convolution of every kind but depthwise, as an implicit matrix product.

#include <algorithm>

#include "plugins/gpu/trials.hpp"
#include "plugins/gpu/winograd.hpp"

namespace tannin::gpu {
namespace {

// Each phase has a row in a table, however small the input.
constexpr int64_t most_phases = 1 << 16;

/// The taps in the order of their phases. A forward convolution has one phase.
struct Taps {
  explicit Taps(const ir::Convolution& c) : slots(c.taps()) {
    const std::array<int64_t, 3> period = c.transposed ? c.strides : std::array<int64_t, 3>{1, 1, 1};
    std::array<int64_t, 3> at{};
    do {
      phases.push_back({narrow(at[0]), narrow(at[1]), narrow(at[2]), 0, 0});
    } while (ir::advance(at, period));

    // Transposed: output + pad_begin = input * stride + reach, so input = (output + pad_begin) / stride - reach /
    // stride.
    std::vector<std::vector<std::pair<int64_t, std::array<int, 4>>>> members(phases.size());
    for (int64_t tap = 0; tap < c.taps(); ++tap, ir::advance(at, c.kernel)) {
      int64_t phase = 0;
      std::array<int, 4> offset{};
      for (size_t axis = 0; axis < 3; ++axis) {
        const int64_t reach = at[axis] * c.dilations[axis];
        phase = phase * period[axis] + reach % period[axis];
        offset[2 - axis] = narrow(c.transposed ? -(reach / period[axis]) : reach);
      }
      members[phase].emplace_back(tap, offset);
    }
    for (size_t phase = 0; phase < phases.size(); ++phase) {
      phases[phase].first_tap = narrow(std::ssize(offsets));
      phases[phase].taps = narrow(std::ssize(members[phase]));
      for (const auto& [tap, offset] : members[phase]) {
        slots[tap] = std::ssize(offsets);
        offsets.push_back(offset);
      }
    }
  }

  std::vector<Phase> phases;
  /// Along x, y and z, and a zero.
  std::vector<std::array<int, 4>> offsets;
  /// The position in `offsets` of each tap of the weights.
  ir::Ints slots;
};

int64_t weights_stride(const ir::Convolution& c) { return ir::round_up(c.outputs, packed_run); }

/// As [group][tap][input][output].
Packing packing_of(const ir::Convolution& c, const Taps& taps) {
  const int64_t stride = weights_stride(c);
  const int64_t group_size = c.taps() * c.inputs * stride;
  Packing packing{.size = c.groups * group_size};
  for (int64_t group = 0; group < c.groups; ++group) {
    for (int64_t major = 0; major < (c.transposed ? c.inputs : c.outputs); ++major) {
      packing.rows.push_back(narrow(group * group_size + (c.transposed ? major * stride : major)));
    }
  }
  for (int64_t minor = 0; minor < (c.transposed ? c.outputs : c.inputs); ++minor) {
    for (const int64_t slot : taps.slots) {
      packing.columns.push_back(narrow(slot * c.inputs * stride + (c.transposed ? minor : minor * stride)));
    }
  }
  return packing;
}

/// Whether each output pixel is a product with the same input pixel, so that the image is a plain matrix.
bool is_pointwise(const ir::Node& node, const ir::Convolution& c) {
  const auto is_zero = [&](std::string_view pads) {
    return std::ranges::all_of(node.attributes.ints(pads), [](int64_t pad) { return pad == 0; });
  };
  return !c.transposed && c.groups == 1 && c.taps() == 1 && ir::product(c.strides) == 1 && is_zero("pads_begin") &&
         is_zero("pads_end");
}

/// The sizes at their bounds, or else as large as they commonly get.
ir::Ints largest_sizes(const ir::Dims& dims) {
  ir::Ints sizes;
  for (const ir::Dim& dim : dims) sizes.push_back(std::max(dim.min(), std::min<int64_t>(dim.max(), 256)));
  return sizes;
}

class ConvolutionKernel final : public FusedKernel {
 public:
  ConvolutionKernel(const ir::Node& node, Workshop& workshop)
      : ConvolutionKernel(node, workshop, Taps(*ir::convolution_of(ir::Call(node)))) {}

  bool keeps_input(int index) const override { return index == 1 && weights_.is_constant(); }

 private:
  ConvolutionKernel(const ir::Node& node, Workshop& workshop, const Taps& taps)
      : FusedKernel(node, workshop),
        c_(*ir::convolution_of(ir::Call(node))),
        weights_(node, packing_of(c_, taps), workshop),
        problems_(c_.groups * std::ssize(taps.phases)),
        depth_(std::ranges::max(taps.phases, {}, &Phase::taps).taps * c_.inputs) {
    const ir::Dims& dims = node.outputs[0].fact.dims();
    const element::Type factors = factor_type(node);
    // Winograd's product is in f32, which a matrix unit outruns.
    if (dims.size() == 4 && !workshop.settings().accuracy && winograd_pays(largest_sizes(dims)) &&
        checked_unit(workshop, factors).speedup == 1) {
      winograd_.emplace(start_source("winograd", node).tensor("w", weights_.type()), c_, dims, workshop);
      if (ir::is_static(dims)) return;
    }
    ir::Dim rows = floor_div(ir::product(std::span(dims).first(dims.size() - 1)), std::ssize(taps.phases));
    // An image of unknown size is not worth programs for a few pixels.
    if (!ir::is_static(std::span(dims).subspan(1))) rows = maximum(rows, 256);
    const GemmBounds bounds{problems_, rows, c_.outputs, depth_};
    if (is_pointwise(node, c_)) {
      product_.emplace(with_matrices(start_source("matmul", node), weights_.form()), bounds, factors, workshop);
      return;
    }
    phases_ = context().copy_of(std::as_bytes(std::span(taps.phases)), runtime::Purpose::weights);
    offsets_ = context().copy_of(std::as_bytes(std::span(taps.offsets)), runtime::Purpose::weights);
    Source source = start_source("convolution", node);
    weights_.form().add_to(source);
    source.define("TRANSPOSED", c_.transposed).define("RAGGED", c_.inputs % 4 != 0).define("VOLUME", dims.size() == 5);
    product_.emplace(source.include("convolution.cl"), bounds, factors, workshop);
  }

  bool winograd_pays(const ir::Ints& output) const {
    return Winograd::pays(context().hardware(), c_, output[0], output[1], output[2]);
  }

  void plan(const runtime::Operands& operands, Task& task) const override {
    const runtime::View& x = *operands.inputs[0];
    const Memory weights = weights_.locate(operands, task);
    Window window = gpu::window_of(ir::window_of(operands.call));
    const Arguments result = output().arguments(operands);
    if (winograd_ && winograd_pays(operands.outputs[0]->sizes))
      return winograd_->launch(task, window, x, weights, result);

    int64_t rows = x.sizes[0];
    for (Slide* slide : {&window.z, &window.y, &window.x}) {
      if (c_.transposed) slide->positions = divisor(ir::ceil_div(slide->output, slide->stride.value));
      rows *= slide->positions.value;
    }
    const GemmSizes sizes{problems_, rows, c_.outputs, depth_};
    if (offsets_) {
      const Arguments image{window, divisor(c_.inputs), c_.outputs, divisor(c_.groups), x, x.row_stride};
      task.describe((c_.transposed ? "phased " : "implicit ") +
                    product_->launch(task, sizes, {image, weights, weights_stride(c_), *phases_, *offsets_, result}));
    } else {
      const Arguments matrix{rows, depth_, x, x.row_stride, evenly_spaced(0)};
      task.describe(product_->launch(task, sizes, {matrix, weights, weights_stride(c_), evenly_spaced(0), result}));
    }
  }

  ir::Convolution c_;
  Weights weights_;
  int64_t problems_;
  /// The k of the phase with the most taps.
  int64_t depth_;
  /// Null for a pointwise convolution.
  BufferPointer phases_;
  BufferPointer offsets_;
  std::optional<Product> product_;
  std::optional<Winograd> winograd_;
};

bool supports(const ir::Node& node) {
  if (!has_float_inputs(node, 2)) return false;
  const std::optional<ir::Convolution> c = ir::convolution_of(ir::Call(node));
  return c && c->inputs > 0 && (!c->transposed || 1.0 * c->strides[0] * c->strides[1] * c->strides[2] <= most_phases);
}

}  // namespace

const Family convolution_family{supports, make_kernel<ConvolutionKernel>, Layout::channels_last};

}  // namespace tannin::gpu
