#include "plugins/gpu/lines.hpp"

namespace tannin::gpu {
namespace {

Quads quads_in_groups(const ir::Node& node) {
  return quads_in(floor_div(node.inputs[0].fact().dims().back(), node.attributes.integer("groups")));
}

class NormalizeKernel final : public FusedKernel {
 public:
  NormalizeKernel(const ir::Node& node, Workshop& workshop) : FusedKernel(node, workshop, quads_in_groups(node)) {
    const ir::Dims& dims = node.inputs[0].fact().dims();
    const int64_t first = ir::normalize_axis(node.attributes.integer("first_axis"), std::ssize(dims));
    is_within_rows_ = ir::product(std::span(dims).subspan(first, dims.size() - 1 - first)).is(1);
    Source source = start_source("normalize", node, quads_in_groups(node));
    program_ =
        workshop.order(source.define("WITHIN_ROWS", is_within_rows_).include("lines.cl").include("normalize.cl"));
  }

  bool may_overwrite(int /*index*/) const override { return true; }

 private:
  void plan(const runtime::Operands& operands, Task& task) const override {
    const ir::Normalization p = ir::normalization_of(operands.call);
    const Norm norm{divisor(p.groups), divisor(p.group_size), p.subtract_mean, p.eps_inside_sqrt,
                    static_cast<float>(p.eps)};
    const runtime::View& x = *operands.inputs[0];
    const Hardware& hardware = context().hardware();
    if (is_within_rows_) {
      const LinePlan rows(hardware, {p.outer * p.groups, p.group_size, 1}, false);
      task.describe("normalize rows");
      return task.launch(*program_, "normalize_rows", rows.grid,
                         {rows.lines, norm, x, x.row_stride, output().arguments(operands)});
    }
    const LinePlan channels(hardware, {p.outer, p.middle, x.row_length()}, true);
    const LinePlan groups(hardware, {p.outer * p.groups, channels.slices() * p.group_size, 1}, false);
    const size_t measured_bytes = p.outer * channels.slices() * x.row_length() * sizeof(float);
    const Memory means = task.reserve(measured_bytes);
    const Memory squares = task.reserve(measured_bytes);
    const Memory statistics = task.reserve(p.outer * p.groups * 2 * sizeof(float));
    task.describe(channels.slices() > 1 ? "normalize in slices" : "normalize");
    task.launch(*program_, "measure_slices", channels.grid, {channels.lines, x, x.row_stride, means, squares});
    task.launch(*program_, "combine_slices", groups.grid,
                {groups.lines, channels.lines, norm, means, squares, statistics});
    task.launch(*program_, "apply_statistics", quad_grid(operands, 2),
                {norm, divisor(p.middle), statistics, x, x.row_stride, output().arguments(operands)});
  }

  bool is_within_rows_;
  std::shared_ptr<const Program> program_;
};

bool supports(const ir::Node& node) { return node.is("Normalize") && has_float_inputs(node, 1); }

}  // namespace

const Family normalize_family{supports, make_kernel<NormalizeKernel>};

}  // namespace tannin::gpu
