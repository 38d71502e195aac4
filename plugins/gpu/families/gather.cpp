#include "ir/ops/gather.hpp"

#include "plugins/gpu/family.hpp"

namespace tannin::gpu {
namespace {

class GatherKernel final : public FusedKernel {
 public:
  GatherKernel(const ir::Node& node, Workshop& workshop)
      : FusedKernel(node, workshop, Quads::any, node.inputs[0].fact().type),
        program_(workshop.order(
            start_source("gather", node).tensor("indices", node.inputs[1].fact().type).include("gather.cl"))) {}

  bool takes_row_strides() const override { return false; }

 private:
  void plan(const runtime::Operands& operands, Task& task) const override {
    const ir::Gather p = ir::gather_of(operands.call);
    const Gather gather{divisor(p.outer), divisor(p.indices), divisor(p.inner), narrow(p.rows)};
    task.describe("gather");
    task.launch(*program_, "gather", quad_grid(operands, 2),
                {gather, *operands.inputs[0], *operands.inputs[1], output().arguments(operands)});
  }

  std::shared_ptr<const Program> program_;
};

bool supports(const ir::Node& node) {
  return node.is("Gather") && !value_type(node.inputs[0].fact().type).empty() &&
         node.inputs[1].fact().type.is_integral() && !value_type(node.inputs[1].fact().type).empty();
}

}  // namespace

const Family gather_family{supports, make_kernel<GatherKernel>};

}  // namespace tannin::gpu
