#include "plugins/gpu/lines.hpp"

namespace tannin::gpu {
namespace {

// Each element of the result takes a pass over the line. Past this many, sorting on the host is quicker.
constexpr int64_t largest_k = 64;

int64_t axis_of(const ir::Node& node) {
  return ir::normalize_axis(node.attributes.integer("axis"), node.inputs[0].fact().rank());
}

class TopKKernel final : public Kernel {
 public:
  TopKKernel(const ir::Node& node, Workshop& workshop) : Kernel(workshop), axis_(axis_of(node)) {
    Source source("top_k");
    source.tensor("x", node.inputs[0].fact().type).tensor("indices", node.attributes.type("index_element_type"));
    source.define("SMALLEST", !node.attributes.choice<bool>("mode", {"min", "max"}));
    program_ = workshop.order(source.include("formulas.cl").include("lines.cl").include("top_k.cl"));
  }

  bool takes_row_strides() const override { return false; }

 private:
  void plan(const runtime::Operands& operands, Task& task) const override {
    const runtime::View& x = *operands.inputs[0];
    const int64_t k = operands.outputs[0]->sizes[axis_];
    LinePlan plan(context().hardware(), ir::extents_of(x.sizes, {axis_, axis_ + 1}), false);
    plan.grid.operations *= static_cast<double>(k);
    task.describe("top k");
    task.launch(*program_, "top_k", plan.grid,
                {plan.lines, k, x, *operands.outputs[0],
                 operands.outputs.size() > 1 ? Memory(*operands.outputs[1]) : Memory()});
  }

  int64_t axis_;
  std::shared_ptr<const Program> program_;
};

bool supports(const ir::Node& node) {
  if (!node.is("TopK") || !has_float_inputs(node, 1)) return false;
  const bool is_by_index = node.attributes.choice<int>("sort", {"index", "value", "none"}) == 0;
  return node.outputs[0].fact.dims()[axis_of(node)].max() <= (is_by_index ? 1 : largest_k);
}

}  // namespace

const Family top_k_family{supports, make_kernel<TopKKernel>, Layout::plain, false};

}  // namespace tannin::gpu
