#include "ir/ops/resize.hpp"

#include <algorithm>

#include "plugins/gpu/family.hpp"

namespace tannin::gpu {
namespace {

constexpr size_t resize_axes = 5;

class ResizeKernel final : public FusedKernel {
 public:
  ResizeKernel(const ir::Node& node, Workshop& workshop)
      : FusedKernel(node, workshop), program_(workshop.order(start_source("resize", node).include("resize.cl"))) {}

 private:
  void plan(const runtime::Operands& operands, Task& task) const override {
    std::vector<std::optional<ir::AxisFilter>> filters = ir::filters_of(operands.call);
    if (operands.call.node().channels_last) std::rotate(filters.begin() + 1, filters.begin() + 2, filters.end());
    const runtime::View& x = *operands.inputs[0];
    ir::Ints padded = x.sizes;
    padded.at(padded.size() - 1) = x.row_stride;
    const ir::Ints strides = ir::dense_strides(padded);

    Arguments arguments;
    for (size_t axis = filters.size(); axis < resize_axes; ++axis) arguments.add(Filter{divisor(1), 0, 0, 0});
    std::vector<int32_t> indices;
    std::vector<float> weights;
    double taps = 1;
    for (size_t axis = 0; axis < filters.size(); ++axis) {
      const std::optional<ir::AxisFilter>& filter = filters[axis];
      arguments.add(Filter{divisor(operands.outputs[0]->sizes[axis]), narrow(strides[axis]),
                           filter ? narrow(filter->taps) : 0, narrow(std::ssize(indices))});
      if (!filter) continue;
      indices.append_range(filter->indices);
      weights.append_range(filter->weights);
      taps *= static_cast<double>(filter->taps);
    }
    task.describe("resize");
    task.launch(*program_, "resize", quad_grid(operands, 1 + taps / 2),
                {arguments, task.table(indices), task.table(weights), x, output().arguments(operands)});
  }

  std::shared_ptr<const Program> program_;
};

bool supports(const ir::Node& node) {
  if (!node.is("Interpolate") || !has_float_inputs(node, 1)) return false;
  const size_t rank = node.inputs[0].fact().dims().size();
  return rank >= 1 && rank <= resize_axes;
}

}  // namespace

const Family resize_family{supports, make_kernel<ResizeKernel>, Layout::either};

}  // namespace tannin::gpu
