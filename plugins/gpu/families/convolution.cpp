// Convolution of every kind but depthwise, as an implicit matrix product.

#include <algorithm>

#include "ir/ops/taps.hpp"
#include "plugins/gpu/trials.hpp"
#include "plugins/gpu/winograd.hpp"

namespace tannin::gpu {
namespace {

// Each phase has a row in a table, however small the input.
constexpr int64_t most_phases = 1 << 16;

/// The tables of convolution.cl, and the order of the weights that goes with them.
struct Taps {
  explicit Taps(const ir::Convolution& c) : packing{c.groups, c.inputs, c.outputs, !c.transposed, {}} {
    std::array<int64_t, 3> at{};
    do {
      phases.push_back({narrow(at[0]), narrow(at[1]), narrow(at[2]), 0, 0});
    } while (c.transposed && ir::advance(at, c.strides));
    for (const auto& [index, phase, offset] : ir::taps_in_order(c)) {
      if (phases[phase].taps++ == 0) phases[phase].first_tap = narrow(std::ssize(offsets));
      offsets.push_back({narrow(offset[2]), narrow(offset[1]), narrow(offset[0]), 0});
      packing.taps.push_back(narrow(index));
    }
  }

  std::vector<Phase> phases;
  /// Along x, y and z, and a zero.
  std::vector<std::array<int, 4>> offsets;
  Packing packing;
};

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
      : FusedKernel(node, workshop, quads_in(taps.packing.outputs)),
        c_(*ir::convolution_of(ir::Call(node))),
        weights_(node, taps.packing, workshop),
        problems_(c_.groups * std::ssize(taps.phases)),
        depth_(std::ranges::max(taps.phases, {}, &Phase::taps).taps * c_.inputs),
        is_pointwise_(is_pointwise(node, c_)),
        forces_winograd_(setting(workshop.settings(), forced_algorithm, "") == "winograd") {
    const ir::Dims& dims = node.outputs[0].fact.dims();
    const element::Type factors = factor_type(node);
    // Winograd's product is in f32, which a matrix unit outruns.
    if (dims.size() == 4 && !workshop.settings().accuracy && Winograd::fits(c_) && winograd_pays(largest_sizes(dims)) &&
        checked_unit(workshop, factors).speedup == 1) {
      winograd_.emplace(start_source("winograd", node).tensor("w", weights_.type()), c_, dims, workshop);
      if (ir::is_static(dims)) return;
    }
    ir::Dim rows = floor_div(ir::product(std::span(dims).first(dims.size() - 1)), std::ssize(taps.phases));
    // An image of unknown size is not worth programs for a few pixels.
    if (!ir::is_static(std::span(dims).subspan(1))) rows = maximum(rows, 256);
    const GemmBounds bounds{problems_, rows, c_.outputs, depth_};
    if (is_pointwise_) {
      product_.emplace(with_matrices(start_source("matmul", node, quads_in(c_.inputs)), depth_, weights_.form()),
                       bounds, factors, workshop);
      return;
    }
    if (c_.transposed) {
      phases_ = context().copy_of(std::as_bytes(std::span(taps.phases)), runtime::Purpose::weights);
      offsets_ = context().copy_of(std::as_bytes(std::span(taps.offsets)), runtime::Purpose::weights);
    }
    Source source = start_source("convolution", node, quads_in(c_.inputs));
    source.define("A_HAS_RUNS", c_.inputs % packed_run == 0);
    weights_.form().add_to(source);
    source.define("TRANSPOSED", c_.transposed).define("RAGGED", c_.inputs % 4 != 0).define("VOLUME", dims.size() == 5);
    product_.emplace(source.include("convolution.cl"), bounds, factors, workshop);
  }

  bool winograd_pays(const ir::Ints& output) const {
    return forces_winograd_ || Winograd::pays(context().hardware(), c_, output[0], output[1], output[2]);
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
    if (!is_pointwise_) {
      const Arguments tables = c_.transposed ? Arguments{*phases_, *offsets_} : Arguments{Memory(), Memory()};
      const Arguments image{window, divisor(c_.inputs), c_.outputs, divisor(c_.groups), x, x.row_stride};
      task.describe((c_.transposed ? "phased " : "implicit ") +
                    product_->launch(task, sizes, {image, weights, weights_.stride(), tables, result}));
    } else {
      const Arguments matrix{rows, depth_, x, x.row_stride, evenly_spaced(0)};
      task.describe(product_->launch(task, sizes, {matrix, weights, weights_.stride(), evenly_spaced(0), result}));
    }
  }

  ir::Convolution c_;
  Weights weights_;
  int64_t problems_;
  /// The k of the phase with the most taps.
  int64_t depth_;
  bool is_pointwise_;
  bool forces_winograd_;
  /// Null unless it is transposed.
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
