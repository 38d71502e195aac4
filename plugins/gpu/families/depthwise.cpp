#include <numeric>

#include "plugins/gpu/weights.hpp"

namespace tannin::gpu {
namespace {

// A line of the weights is held in registers.
constexpr int64_t widest_shared_line = 7;
constexpr int64_t pixels_sharing_a_line = 4;

/// As [tap][channel].
Packing packing_of(const ir::Convolution& c) {
  Packing packing{.outputs = c.groups, .outputs_first = true, .taps = std::vector<int>(narrow(c.taps()))};
  std::ranges::iota(packing.taps, 0);
  return packing;
}

class DepthwiseKernel final : public FusedKernel {
 public:
  DepthwiseKernel(const ir::Node& node, Workshop& workshop)
      : FusedKernel(node, workshop, quads_in_rows(node.outputs[0].fact)),
        c_(*ir::convolution_of(ir::Call(node))),
        weights_(node, packing_of(c_), workshop) {
    Source source = start_source("depthwise", node, quads_in_rows(node.outputs[0].fact));
    if (!c_.transposed && c_.dilations[2] == 1 && c_.strides[2] < c_.kernel[2] && c_.kernel[2] <= widest_shared_line) {
      pixels_ = pixels_sharing_a_line;
      source.define("WIDTH", c_.kernel[2]).define("STRIDE", c_.strides[2]);
    }
    source.tensor("w", weights_.type()).define("PIXELS", pixels_).define("TRANSPOSED", c_.transposed);
    program_ = workshop.order(source.include("depthwise.cl"));
  }

  bool keeps_input(int index) const override { return index == 1 && weights_.is_constant(); }

 private:
  void plan(const runtime::Operands& operands, Task& task) const override {
    const runtime::View& x = *operands.inputs[0];
    const Memory weights = weights_.locate(operands, task);
    Window window = gpu::window_of(ir::window_of(operands.call));
    window.x.positions = divisor(ir::ceil_div(window.x.output, pixels_));
    const int64_t items =
        x.sizes[0] * window.z.output * window.y.output * window.x.positions.value * ir::ceil_div(c_.groups, 4);
    task.describe(pixels_ > 1 ? "depthwise lines" : "depthwise");
    task.launch(*program_, "depthwise",
                Grid::of_items(items, 4.0 * pixels_ * (2 * operations_per_access + 8.0 * c_.taps())),
                {window, x.sizes[0], x, x.row_stride, weights, weights_.stride(), output().arguments(operands)});
  }

  ir::Convolution c_;
  Weights weights_;
  int64_t pixels_ = 1;
  std::shared_ptr<const Program> program_;
};

bool supports(const ir::Node& node) {
  if (!has_float_inputs(node, 2)) return false;
  const std::optional<ir::Convolution> c = ir::convolution_of(ir::Call(node));
  return c && c->is_depthwise();
}

}  // namespace

const Family depthwise_family{supports, make_kernel<DepthwiseKernel>, Layout::channels_last};

}  // namespace tannin::gpu
