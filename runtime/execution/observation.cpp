#include "runtime/execution/observation.hpp"

#include <cstring>

namespace tannin::runtime {
namespace {

// The gaps between the rows belong to other tensors, and are written back as they were read.
void show(ir::Value value, const View& view, const Observer& observer, Queue& queue) {
  const int64_t rows = view.is_dense() ? 1 : view.count() / view.row_length();
  const size_t row_bytes = ir::byte_size(view.type, view.count() / rows);
  const size_t pitch = ir::byte_size(view.type, view.row_stride);
  std::vector<std::byte> spaced((rows - 1) * pitch + row_bytes);
  queue.read(*view.buffer, view.offset, spaced);
  queue.finish();
  const Tensor contents = ir::make_tensor(view.type, view.sizes);
  auto* dense = static_cast<std::byte*>(contents.data());
  for (int64_t row = 0; row < rows; ++row) std::memcpy(dense + row * row_bytes, &spaced[row * pitch], row_bytes);
  if (!observer(value, contents)) return;
  for (int64_t row = 0; row < rows; ++row) std::memcpy(&spaced[row * pitch], dense + row * row_bytes, row_bytes);
  queue.write(*view.buffer, view.offset, spaced);
  queue.finish();
}

}  // namespace

void show_results(const Plan& plan, int position, const Observer& observer, Queue& queue) {
  const Step& step = plan.segment().steps[position];
  const Launch* launch = plan.launch(position);
  if (launch == nullptr && (step.placement != Placement::host || step.sizes_itself)) return;
  for (size_t i = 0; i < step.outputs.size(); ++i) {
    const int slot = step.outputs[i];
    const ir::Value value = plan.segment().slots[slot].value;
    View view{plan.fact(slot)->type, plan.fact(slot)->sizes(), 0, plan.address(slot).buffer, plan.address(slot).offset};
    view.row_stride =
        launch != nullptr ? std::span(launch->views).last(step.outputs.size())[i].row_stride : view.row_length();
    if (!value.output().traces.empty() && view.count() > 0 && view.buffer != nullptr)
      show(value, view, observer, queue);
  }
}

}  // namespace tannin::runtime
