#include <algorithm>

#include "ir/ops/sampling.hpp"
#include "plugins/gpu/family.hpp"

namespace tannin::gpu {
namespace {

using Padding = ir::GridSampling::Padding;

class GridSampleKernel final : public FusedKernel {
 public:
  GridSampleKernel(const ir::Node& node, Workshop& workshop) : FusedKernel(node, workshop) {
    const ir::GridSampling how = ir::grid_sampling_of(ir::Call(node));
    const int64_t axes = node.inputs[0].fact().rank() - 2;
    const int64_t taps = how.taps_per_axis();
    for (int64_t axis = 0; axis < axes; ++axis) reads_ *= static_cast<double>(taps);
    Source source = start_source("grid_sample", node);
    source.tensor("grid", node.inputs[1].fact().type).define("AXES", axes).define("TAPS", taps);
    source.define("PADS_WITH_PIXELS", how.padding != Padding::zeros)
        .define("REFLECTS", how.padding == Padding::reflection);
    program_ = workshop.order(source.define("ALIGNS_CORNERS", how.align_corners).include("grid_sample.cl"));
  }

 private:
  void plan(const runtime::Operands& operands, Task& task) const override {
    const runtime::View& x = *operands.inputs[0];
    const runtime::View& grid = *operands.inputs[1];
    std::array<int64_t, 3> space{1, 1, 1};
    for (size_t axis = 1; axis + 1 < x.sizes.size(); ++axis) space.at(axis + 4 - x.sizes.size()) = x.sizes[axis];
    const Divisor points = divisor(grid.count() / grid.row_length() / grid.sizes[0]);
    task.describe("grid sample");
    task.launch(
        *program_, "grid_sample", quad_grid(operands, 1 + reads_),
        {points, space[0], space[1], space[2], x, x.row_stride, grid, grid.row_stride, output().arguments(operands)});
  }

  double reads_ = 1;
  std::shared_ptr<const Program> program_;
};

bool supports(const ir::Node& node) { return node.is("GridSample") && has_float_inputs(node, 2); }

}  // namespace

const Family grid_sample_family{supports, make_kernel<GridSampleKernel>, Layout::channels_last};

}  // namespace tannin::gpu
