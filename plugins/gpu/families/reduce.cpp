#include "plugins/gpu/lines.hpp"
#include "system/error.hpp"

namespace tannin::gpu {
namespace {

using Kind = ir::Reduction::Kind;

/// The macros of reduce.cl, over quads x and y.
struct Recipe {
  std::string_view identity = "0";
  std::string_view combine = "x + y";
  std::string_view term = "x";
  std::string_view finish = "x";
};

std::optional<Recipe> recipe_of(Kind kind, element::Type type) {
  if (type == element::boolean) {
    if (kind == Kind::all) return Recipe{"1", "x & y", "min(x, (uchar4)1)"};
    if (kind == Kind::any) return Recipe{"0", "x | y", "min(x, (uchar4)1)"};
    return std::nullopt;
  }
  if (!is_summable(type)) return std::nullopt;
  const bool is_real = is_float(type);
  const bool is_long = type == element::i64;
  switch (kind) {
    case Kind::sum: return Recipe{};
    case Kind::mean: return Recipe{.finish = is_real ? "x / (float)length" : "x / (head_value)max(length, 1)"};
    case Kind::product: return Recipe{"1", "x * y"};
    case Kind::min: return Recipe{is_real ? "INFINITY" : is_long ? "LONG_MAX" : "INT_MAX", "LESSER(x, y)"};
    case Kind::max: return Recipe{is_real ? "-INFINITY" : is_long ? "LONG_MIN" : "INT_MIN", "GREATER(x, y)"};
    case Kind::l1: return Recipe{.term = is_real ? "fabs(x)" : "max(x, -x)"};
    case Kind::l2: return is_real ? std::optional(Recipe{.term = "x * x", .finish = "sqrt(x)"}) : std::nullopt;
    default: return std::nullopt;
  }
}

element::Type total_type(const ir::Node& node) {
  const element::Type type = node.inputs[0].fact().type;
  return is_float(type) ? element::f32 : type;
}

class ReduceKernel final : public FusedKernel {
 public:
  ReduceKernel(const ir::Node& node, Workshop& workshop)
      : FusedKernel(node, workshop, Quads::any, total_type(node)),
        reduction_(*ir::reduction_of(ir::Call(node))),
        total_bytes_(total_type(node).size()) {
    const Recipe recipe = *recipe_of(reduction_.kind, total_type(node));
    Source source = start_source("reduce", node);
    source.append(
        fmt::format("#define IDENTITY ({})\n#define COMBINE(x, y) ({})\n#define TERM(x) ({})\n#define FINISH(x) ({})\n",
                    recipe.identity, recipe.combine, recipe.term, recipe.finish));
    program_ = workshop.order(source.include("lines.cl").include("reduce.cl"));
  }

  bool takes_row_strides() const override { return false; }

 private:
  void plan(const runtime::Operands& operands, Task& task) const override {
    const runtime::View& x = *operands.inputs[0];
    const ir::Extents extents = ir::extents_of(x.sizes, reduction_.axes);
    const LinePlan first(context().hardware(), extents, true);
    const bool is_sliced = first.slices() > 1;
    const Memory parts =
        is_sliced ? task.reserve(extents.outer * first.slices() * extents.inner * total_bytes_) : Memory();
    const Arguments result = output().arguments(operands);
    task.describe(is_sliced ? "reduce in slices" : "reduce");
    task.launch(*program_, "reduce", first.grid, {first.lines, x, parts, false, extents.middle, result});
    if (!is_sliced) return;
    const LinePlan second(context().hardware(), {extents.outer, first.slices(), extents.inner}, false);
    task.launch(*program_, "reduce", second.grid, {second.lines, x, parts, true, extents.middle, result});
  }

  ir::Reduction reduction_;
  size_t total_bytes_;
  std::shared_ptr<const Program> program_;
};

bool supports(const ir::Node& node) {
  const std::optional<ir::Reduction> reduction = ir::reduction_of(ir::Call(node));
  return reduction && recipe_of(reduction->kind, total_type(node));
}

}  // namespace

const Family reduce_family{supports, make_kernel<ReduceKernel>};

}  // namespace tannin::gpu
