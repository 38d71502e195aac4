#include "plugins/gpu/lines.hpp"
#include "plugins/gpu/sort.hpp"

namespace tannin::gpu {
namespace {

// Each element of the result takes a pass over the line. Past this many, sorting it is quicker.
constexpr int64_t most_passes = 16;

class TopKKernel final : public Kernel {
 public:
  TopKKernel(const ir::Node& node, Workshop& workshop)
      : Kernel(workshop),
        axis_(ir::normalize_axis(node.attributes.integer("axis"), node.inputs[0].fact().rank())),
        is_by_index_(node.attributes.choice<int>("sort", {"index", "value", "none"}) == 0) {
    Source source("top_k");
    source.tensor("x", node.inputs[0].fact().type).tensor("indices", node.attributes.type("index_element_type"));
    source.define("SMALLEST", !node.attributes.choice<bool>("mode", {"min", "max"}));
    program_ = workshop.order(source.include("formulas.cl").include("lines.cl").include("sort.cl").include("top_k.cl"));
  }

  bool takes_row_strides() const override { return false; }

 private:
  void plan(const runtime::Operands& operands, Task& task) const override {
    const runtime::View& x = *operands.inputs[0];
    const runtime::View& values = *operands.outputs[0];
    const Arguments tensors{x, values, operands.outputs.size() > 1 ? Memory(*operands.outputs[1]) : Memory()};
    const ir::Extents extents = ir::extents_of(x.sizes, {axis_, axis_ + 1});
    const int64_t k = values.sizes[axis_];
    if (k <= (is_by_index_ ? 1 : most_passes)) {
      LinePlan plan(context().hardware(), extents, false);
      plan.grid.operations *= static_cast<double>(k);
      task.describe("top k");
      return task.launch(*program_, "top_k", plan.grid, {plan.lines, k, tensors});
    }
    const auto [outer, middle, inner] = extents;
    KeyLines lines(task, *program_, outer * inner, middle);
    task.describe("sorted top k");
    task.launch(*program_, "make_keys", Grid::of_items(x.count(), 4 * operations_per_access),
                {x.count(), divisor(middle), divisor(inner), x, lines.keys()});
    lines.sort(k);
    if (is_by_index_) lines.sort(k, KeyLines::By::low_half);
    task.launch(*program_, "take_sorted", Grid::of_items(values.count(), 8 * operations_per_access),
                {values.count(), middle, divisor(inner), divisor(k), lines.keys(), tensors});
  }

  int64_t axis_;
  bool is_by_index_;
  std::shared_ptr<const Program> program_;
};

bool supports(const ir::Node& node) { return node.is("TopK") && has_float_inputs(node, 1); }

}  // namespace

const Family top_k_family{supports, make_kernel<TopKKernel>, Layout::plain, false};

}  // namespace tannin::gpu
