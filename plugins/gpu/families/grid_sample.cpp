#include "ir/ops/sampling.hpp"
#include "plugins/gpu/family.hpp"

namespace tannin::gpu {
namespace {

using Mode = ir::GridSampling::Mode;
using Padding = ir::GridSampling::Padding;

class GridSampleKernel final : public FusedKernel {
 public:
  GridSampleKernel(const ir::Node& node, Workshop& workshop) : FusedKernel(node, workshop) {
    const ir::GridSampling how = ir::grid_sampling_of(ir::Call(node));
    const int64_t axes = node.inputs[0].fact().rank() - 2;
    const int64_t taps = how.mode == Mode::nearest ? 1 : how.mode == Mode::linear ? 2 : 4;
    for (int64_t axis = 0; axis < axes; ++axis) reads_ *= static_cast<double>(taps);
    Source source = start_source("grid_sample", node);
    source.tensor("grid", node.inputs[1].fact().type).define("AXES", axes).define("TAPS", taps);
    source.define("PADS_WITH_PIXELS", how.padding != Padding::zeros)
        .define("REFLECTS", how.padding == Padding::reflection);
    program_ = workshop.order(source.define("ALIGNS_CORNERS", how.align_corners).include("grid_sample.cl"));
  }

  bool takes_row_strides() const override { return false; }

 private:
  void plan(const runtime::Operands& operands, Task& task) const override {
    const runtime::View& x = *operands.inputs[0];
    const int64_t points = ir::product(std::span(operands.outputs[0]->sizes).subspan(2));
    const int64_t blocks = ir::ceil_div(x.sizes[1], sampled_channels);
    Arguments arguments{x.sizes[0], x.sizes[1], divisor(blocks), divisor(points)};
    for (size_t back = 3; back > 0; --back)
      arguments.add(back + 2 <= x.sizes.size() ? x.sizes[x.sizes.size() - back] : 1);
    task.describe("grid sample");
    task.launch(*program_, "grid_sample",
                Grid::of_items(x.sizes[0] * blocks * points, sampled_channels * (1 + reads_) * operations_per_access),
                {arguments, x, *operands.inputs[1], output().arguments(operands)});
  }

  double reads_ = 1;
  std::shared_ptr<const Program> program_;
};

bool supports(const ir::Node& node) { return node.is("GridSample") && has_float_inputs(node, 2); }

}  // namespace

const Family grid_sample_family{supports, make_kernel<GridSampleKernel>};

}  // namespace tannin::gpu
