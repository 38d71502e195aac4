#include "plugins/gpu/family.hpp"

#include <algorithm>

#include "ir/ops/matmul.hpp"

namespace tannin::gpu {

std::unique_ptr<runtime::Task> Kernel::prepare(const runtime::Operands& operands) const {
  auto task = std::make_unique<Task>(context_, operands.is_rehearsal);
  plan(operands, *task);
  return task;
}

Source FusedKernel::start_source(std::string name, const ir::Node& node, Quads read) const {
  Source source(std::move(name));
  output_.add_to(source);
  source.tensor("x", node.inputs[0].fact().type, read);
  return source;
}

Grid FusedKernel::quad_grid(const runtime::Operands& operands, double accesses_per_element) {
  const Plane output = plane_of(*operands.outputs[0]);
  return Grid::of_items(int64_t{output.rows} * output.quads.value, 4 * accesses_per_element * operations_per_access);
}

bool has_float_inputs(const ir::Node& node, int count) {
  return std::ssize(node.inputs) >= count && node.outputs[0].fact.shape &&
         std::all_of(node.inputs.begin(), node.inputs.begin() + count,
                     [](ir::Value input) { return input.fact().shape && is_float(input.fact().type); });
}

Arguments evenly_spaced(int64_t step) { return {Memory(), step}; }

Arguments places(Task& task, const ir::Ints& batch, const ir::Ints& operand_batch, int64_t step) {
  if (ir::product(operand_batch) == 1) return evenly_spaced(0);
  if (ir::product(operand_batch) == ir::product(batch)) return evenly_spaced(step);
  std::vector<int> starts;
  for (const int64_t position : ir::broadcast_positions(batch, operand_batch))
    starts.push_back(narrow(position * step));
  return {task.table(starts), 0};
}

const Family* family_of(const ir::Node& node) {
  // A special case stands before its general family.
  for (const Family* family :
       {&chain_family, &copy_family, &depthwise_family, &convolution_family, &matmul_family, &attention_family,
        &pooling_family, &reduce_family, &softmax_family, &normalize_family, &resize_family, &gather_family,
        &grid_sample_family, &top_k_family, &gather_blocks_family, &scatter_family, &scan_family, &roi_align_family}) {
    const bool fits =
        family->layout == Layout::either || node.channels_last == (family->layout == Layout::channels_last);
    if (fits && !node.outputs.empty() && family->supports(node)) return family;
  }
  return nullptr;
}

}  // namespace tannin::gpu
