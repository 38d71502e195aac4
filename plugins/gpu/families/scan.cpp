#include <algorithm>
#include <bit>

#include "ir/ops/reduction.hpp"
#include "plugins/gpu/family.hpp"

namespace tannin::gpu {
namespace {

// A member's own stretch is to cost about as much as adding up those before it.
constexpr int64_t shortest_stretch = 8;

class ScanKernel final : public Kernel {
 public:
  ScanKernel(const ir::Node& node, Workshop& workshop) : Kernel(workshop) {
    Source source("scan");
    source.tensor("x", node.inputs[0].fact().type).define("REVERSE", node.attributes.flag("reverse"));
    program_ = workshop.order(source.define("EXCLUSIVE", node.attributes.flag("exclusive")).include("scan.cl"));
  }

  bool takes_row_strides() const override { return false; }

 private:
  void plan(const runtime::Operands& operands, Task& task) const override {
    const runtime::View& x = *operands.inputs[0];
    const int64_t given = operands.call.input_count() > 1 ? operands.call.ints(1)[0] : 0;
    const int64_t axis = ir::normalize_axis(given, std::ssize(x.sizes));
    const auto [outer, middle, inner] = ir::extents_of(x.sizes, {axis, axis + 1});
    const int64_t lines = outer * inner;
    const int64_t wanted = std::min(middle / shortest_stretch, context().hardware().cores * 4 * usual_group / lines);
    const auto team = static_cast<int64_t>(std::bit_floor<uint64_t>(std::clamp<int64_t>(wanted, 1, usual_group)));
    task.describe("scan");
    task.launch(*program_, "scan", Grid::of_items(lines * team, 3.0 * middle / team * operations_per_access),
                {lines, middle, divisor(inner), team, x, *operands.outputs[0]});
  }

  std::shared_ptr<const Program> program_;
};

bool supports(const ir::Node& node) { return node.is("CumSum") && is_summable(node.inputs[0].fact().type); }

}  // namespace

const Family scan_family{supports, make_kernel<ScanKernel>, Layout::plain, false};

}  // namespace tannin::gpu
