// GatherElements, GatherND and the three scatters.

#include <algorithm>

#include "ir/ops/reduction.hpp"
#include "plugins/gpu/family.hpp"
#include "plugins/gpu/sort.hpp"
#include "system/error.hpp"

namespace tannin::gpu {
namespace {

bool takes_tuples(const ir::Node& node) { return node.is("GatherND") || node.is("ScatterNDUpdate"); }
bool takes_elements(const ir::Node& node) { return node.is("GatherElements") || node.is("ScatterElementsUpdate"); }

Indexing indexing_of(const ir::Call& call) {
  const ir::Node& node = call.node();
  const ir::Ints data = call.input(0).sizes();
  const ir::Ints indices = call.input(1).sizes();
  Indexing p{.items = narrow(ir::product(indices))};
  const auto add_digit = [&](int64_t size, int64_t stride) {
    p.sizes[p.rank] = divisor(size);
    p.strides[p.rank++] = narrow(stride);
  };
  const auto add_index = [&](int64_t limit, int64_t step) {
    p.limits[p.depth] = narrow(limit);
    p.steps[p.depth++] = narrow(step);
  };

  if (takes_tuples(node)) {
    const int64_t batch = node.is("GatherND") ? node.attributes.integer("batch_dims") : 0;
    const auto named = std::span(data).subspan(batch, indices.back());
    const auto leading = std::span(indices).first(indices.size() - 1);
    p.items = narrow(ir::product(leading));
    p.tuples = divisor(p.items);
    p.length = divisor(ir::product(std::span(data).subspan(batch + indices.back())));
    add_digit(ir::product(leading.subspan(batch)), 0);
    add_digit(ir::product(leading.first(batch)), ir::product(named));
    for (size_t i = 0; i < named.size(); ++i) add_index(named[i], ir::product(named.subspan(i + 1)));
    return p;
  }
  const int64_t given = node.is("GatherElements") ? node.attributes.integer("axis") : call.ints(3)[0];
  const int64_t axis = ir::normalize_axis(given, std::ssize(data));
  p.tuples = divisor(p.items);
  if (takes_elements(node)) {
    const ir::Ints strides = ir::dense_strides(data);
    p.length = divisor(1);
    for (int64_t i = std::ssize(data); i-- > 0;) add_digit(indices[i], i == axis ? 0 : strides[i]);
    add_index(data[axis], strides[axis]);
    return p;
  }
  const auto [outer, size, inner] = ir::extents_of(data, {axis, axis + 1});
  add_digit(p.items, 0);
  add_digit(outer, size);
  add_index(size, 1);
  p.items = narrow(outer * p.items);
  p.length = divisor(inner);
  return p;
}

Source source_for(const ir::Node& node, bool scatters) {
  Source source(scatters ? "scatter" : "gather_blocks");
  source.tensor("x", node.inputs[0].fact().type).tensor("indices", node.inputs[1].fact().type);
  return source.define("SCATTERS", scatters);
}

class GatherKernel final : public Kernel {
 public:
  GatherKernel(const ir::Node& node, Workshop& workshop)
      : Kernel(workshop), program_(workshop.order(source_for(node, false).include("indexing.cl"))) {}

  bool takes_row_strides() const override { return false; }

 private:
  void plan(const runtime::Operands& operands, Task& task) const override {
    const runtime::View& result = *operands.outputs[0];
    task.describe("gather");
    task.launch(*program_, "gather_blocks", Grid::of_items(result.count(), 4 * operations_per_access),
                {indexing_of(operands.call), *operands.inputs[0], *operands.inputs[1], result});
  }

  std::shared_ptr<const Program> program_;
};

std::string reduction_of(const ir::Node& node) {
  return node.is("ScatterUpdate") ? "none" : std::string(node.attributes.text("reduction"));
}

class ScatterKernel final : public Kernel {
 public:
  ScatterKernel(const ir::Node& node, Workshop& workshop) : Kernel(workshop) {
    static const std::map<std::string, std::string_view> combinations{
        {"none", "y"},           {"sum", "x + y"},         {"sub", "x - y"}, {"prod", "x * y"},
        {"min", "LESSER(x, y)"}, {"max", "GREATER(x, y)"}, {"mean", "x + y"}};
    const std::string reduction = reduction_of(node);
    const std::string_view mean = is_float(node.inputs[0].fact().type) ? "x / n" : "x / n - (x % n < 0)";
    Source source = source_for(node, true);
    source.append(fmt::format("#define COMBINE(x, y) ({})\n#define FINISH(x, n) ({})\n", combinations.at(reduction),
                              reduction == "mean" ? mean : "x"));
    source.define("REPLACES", reduction == "none");
    source.define("USES_OLD_VALUE", !takes_elements(node) || node.attributes.flag("use_init_val"));
    program_ = workshop.order(source.include("formulas.cl").include("sort.cl").include("indexing.cl"));
  }

  bool takes_row_strides() const override { return false; }
  bool may_overwrite(int index) const override { return index == 0; }

 private:
  void plan(const runtime::Operands& operands, Task& task) const override {
    const Indexing p = indexing_of(operands.call);
    const runtime::View& result = *operands.outputs[0];
    KeyLines updates(task, *program_, 1, p.items);
    const Memory fault = task.fault(
        fmt::format("{}: an index is out of range for the data {}", operands.call.node(), operands.call.input(0)));
    task.describe("sorted scatter");
    task.launch(*program_, "make_keys", Grid::of_items(p.items, 4 * operations_per_access),
                {p, *operands.inputs[1], updates.keys(), fault});
    updates.sort(p.items);
    task.launch(*program_, "scatter", Grid::of_items(result.count(), 2 * operations_per_access + search_cost(p.items)),
                {p, result.count(), updates.keys(), *operands.inputs[0], *operands.inputs[2], result});
  }

  std::shared_ptr<const Program> program_;
};

bool has_plain_operands(const ir::Node& node) {
  const ir::Fact& data = node.inputs[0].fact();
  return data.shape && data.rank() <= indexing_axes && !value_type(data.type).empty() &&
         !value_type(node.inputs[1].fact().type).empty();
}

bool supports_gather(const ir::Node& node) {
  return (node.is("GatherElements") || node.is("GatherND")) && has_plain_operands(node);
}

bool supports_scatter(const ir::Node& node) {
  if (!node.is("ScatterUpdate") && !node.is("ScatterElementsUpdate") && !node.is("ScatterNDUpdate")) return false;
  return has_plain_operands(node) && (reduction_of(node) == "none" || is_summable(node.inputs[0].fact().type));
}

}  // namespace

const Family gather_blocks_family{supports_gather, make_kernel<GatherKernel>, Layout::plain, false};
const Family scatter_family{supports_scatter, make_kernel<ScatterKernel>, Layout::plain, false};

}  // namespace tannin::gpu
