#include "plugins/gpu/family.hpp"

namespace tannin::gpu {
namespace {

class ChainKernel final : public FusedKernel {
 public:
  ChainKernel(const ir::Node& node, Workshop& workshop)
      : FusedKernel(node, workshop, quads_in_rows(node.outputs[0].fact)) {
    Source source("chain");
    output().add_to(source);
    program_ = workshop.order(source.include("chain.cl"));
  }

  bool may_overwrite(int /*index*/) const override { return true; }

 private:
  void plan(const runtime::Operands& operands, Task& task) const override {
    task.describe("chain");
    task.launch(*program_, "chain", quad_grid(operands, 1.0 + operands.inputs.size()), output().arguments(operands));
  }

  std::shared_ptr<const Program> program_;
};

bool supports(const ir::Node& node) { return node.is("Chain") && Output::can_apply(node, node.epilogue); }

}  // namespace

const Family chain_family{supports, make_kernel<ChainKernel>, Layout::plain, false};

}  // namespace tannin::gpu
