#include "ir/ops/sampling.hpp"
#include "plugins/gpu/family.hpp"
#include "system/error.hpp"

namespace tannin::gpu {
namespace {

class RoiAlignKernel final : public FusedKernel {
 public:
  RoiAlignKernel(const ir::Node& node, Workshop& workshop) : FusedKernel(node, workshop) {
    Source source = start_source("roi_align", node);
    source.tensor("boxes", node.inputs[1].fact().type).tensor("images", node.inputs[2].fact().type);
    source.define("MODE", node.attributes.choice<int>("mode", {"avg", "max", "max_corner"}));
    program_ = workshop.order(source.include("roi_align.cl"));
  }

 private:
  void plan(const runtime::Operands& operands, Task& task) const override {
    const ir::RegionSampling how = ir::region_sampling_of(operands.call);
    const runtime::View& x = *operands.inputs[0];
    const runtime::View& boxes = *operands.inputs[1];
    const ir::Ints& bins = operands.outputs[0]->sizes;
    const Regions regions{.images = narrow(x.sizes[0]),
                          .height = narrow(x.sizes[1]),
                          .width = narrow(x.sizes[2]),
                          .bins_down = divisor(bins[1]),
                          .bins_across = divisor(bins[2]),
                          .scale = static_cast<float>(how.scale),
                          .shift = static_cast<float>(how.shift),
                          .least_length = static_cast<float>(how.least_length),
                          .ratio = narrow(how.ratio),
                          .most_samples = static_cast<int>(ir::RegionSampling::most_samples)};
    const Memory fault = task.fault(fmt::format(
        "{}: a region lies in none of the batch's {} images, or a bin takes more than {} samples along a side",
        operands.call.node(), regions.images, regions.most_samples));
    // As if each region were the whole image.
    const double samples =
        how.samples_in(1.0 * regions.height / bins[1]) * how.samples_in(1.0 * regions.width / bins[2]);
    task.describe("roi align");
    task.launch(
        *program_, "roi_align", quad_grid(operands, 1 + samples),
        {regions, x, x.row_stride, boxes, boxes.row_stride, *operands.inputs[2], fault, output().arguments(operands)});
  }

  std::shared_ptr<const Program> program_;
};

bool supports(const ir::Node& node) {
  return node.is("ROIAlign") && has_float_inputs(node, 2) && !value_type(node.inputs[2].fact().type).empty();
}

}  // namespace

const Family roi_align_family{supports, make_kernel<RoiAlignKernel>, Layout::channels_last};

}  // namespace tannin::gpu
