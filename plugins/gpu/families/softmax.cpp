#include "plugins/gpu/lines.hpp"

namespace tannin::gpu {
namespace {

class SoftmaxKernel final : public FusedKernel {
 public:
  SoftmaxKernel(const ir::Node& node, Workshop& workshop)
      : FusedKernel(node, workshop), softmax_(*ir::softmax_of(ir::Call(node))) {
    Source source = start_source("softmax", node);
    program_ =
        workshop.order(source.define("LOGARITHMIC", softmax_.logarithmic).include("lines.cl").include("softmax.cl"));
  }

  bool takes_row_strides() const override { return false; }
  bool may_overwrite(int /*index*/) const override { return true; }

 private:
  void plan(const runtime::Operands& operands, Task& task) const override {
    const runtime::View& x = *operands.inputs[0];
    const LinePlan plan(context().hardware(), ir::extents_of(x.sizes, softmax_.axes), false);
    task.describe("softmax");
    task.launch(*program_, "softmax", plan.grid, {plan.lines, x, output().arguments(operands)});
  }

  ir::Softmax softmax_;
  std::shared_ptr<const Program> program_;
};

bool supports(const ir::Node& node) { return has_float_inputs(node, 1) && ir::softmax_of(ir::Call(node)); }

}  // namespace

const Family softmax_family{supports, make_kernel<SoftmaxKernel>};

}  // namespace tannin::gpu
