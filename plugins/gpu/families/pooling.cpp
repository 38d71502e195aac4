#include "plugins/gpu/family.hpp"

namespace tannin::gpu {
namespace {

class PoolingKernel final : public FusedKernel {
 public:
  PoolingKernel(const ir::Node& node, Workshop& workshop)
      : FusedKernel(node, workshop, quads_in_rows(node.outputs[0].fact)), kind_(*ir::pooling_of(ir::Call(node))) {
    program_ = workshop.order(start_source("pooling", node, quads_in_rows(node.outputs[0].fact))
                                  .define("IS_MAX", kind_ == ir::Pooling::max)
                                  .include("pooling.cl"));
  }

 private:
  void plan(const runtime::Operands& operands, Task& task) const override {
    const runtime::View& x = *operands.inputs[0];
    const Window window = gpu::window_of(ir::window_of(operands.call));
    double taps = 1;
    for (const Slide& slide : {window.z, window.y, window.x}) taps *= std::min(slide.taps.value, slide.input);
    task.describe("pooling");
    task.launch(*program_, "pool", quad_grid(operands, 1 + taps / 2),
                {window, kind_ == ir::Pooling::average_with_pads, x, x.row_stride, output().arguments(operands)});
  }

  ir::Pooling kind_;
  std::shared_ptr<const Program> program_;
};

bool supports(const ir::Node& node) { return has_float_inputs(node, 1) && ir::pooling_of(ir::Call(node)); }

}  // namespace

const Family pooling_family{supports, make_kernel<PoolingKernel>, Layout::channels_last};

}  // namespace tannin::gpu
