#include "plugins/gpu/winograd.hpp"

#include <algorithm>

namespace tannin::gpu {
namespace {

constexpr int64_t patch_side = 4;
constexpr int64_t patch_places = 36;
// Patches go through in batches, so that the scratch stays within this many floats whatever the image's size.
constexpr int64_t scratch_floats = 8 << 20;
constexpr int64_t fewest_batched_patches = 256;
// It rounds more than a plain sum and the cost model is rough, so a near tie goes to the implicit product.
constexpr double required_share = 0.75;

int64_t largest_batch(int64_t inputs, int64_t outputs) {
  return std::max(scratch_floats / (patch_places * (inputs + outputs)), fewest_batched_patches);
}

Source product_source() {
  Source source("matmul");
  Output().add_to(source);
  return with_matrices(source.tensor("x", element::f32), ir::Dim(), {});
}

GemmBounds product_bounds(const ir::Convolution& c, const ir::Dims& output) {
  const auto patches_along = [](const ir::Dim& size) { return floor_div(size + (patch_side - 1), patch_side); };
  const ir::Dim patches = output[0] * patches_along(output[1]) * patches_along(output[2]);
  // With few patches it seldom pays, so an image of unknown size gets no program for those.
  const ir::Dim rows = patches.is_static() ? patches : maximum(patches, fewest_batched_patches);
  return {patch_places, minimum(rows, largest_batch(c.inputs, c.outputs)), c.outputs, c.inputs};
}

}  // namespace

bool Winograd::fits(const ir::Convolution& c) {
  return !c.transposed && c.groups == 1 && c.kernel == std::array<int64_t, 3>{1, 3, 3} && ir::product(c.strides) == 1 &&
         ir::product(c.dilations) == 1;
}

bool Winograd::pays(const Hardware& hardware, const ir::Convolution& c, int64_t images, int64_t height, int64_t width) {
  const int64_t pixels = images * height * width;
  if (pixels * c.outputs == 0) return false;
  const int64_t patches = images * ir::ceil_div(height, patch_side) * ir::ceil_div(width, patch_side);
  // Whatever is transformed is written and read again.
  const double accesses =
      static_cast<double>(pixels + 2 * patch_places * patches) * static_cast<double>(c.inputs + c.outputs) +
      static_cast<double>((c.taps() + 2 * patch_places) * c.inputs * c.outputs);
  const int64_t launches = 3 * ir::ceil_div(patches, largest_batch(c.inputs, c.outputs));
  const double cost = least_cost(hardware, {patch_places, patches, c.outputs, c.inputs}) + launches * launch_cost +
                      accesses * operations_per_access / static_cast<double>(hardware.cores);
  return cost < required_share * least_cost(hardware, {1, pixels, c.outputs, c.taps() * c.inputs});
}

Winograd::Winograd(Source source, const ir::Convolution& c, const ir::Dims& output, Workshop& workshop)
    : inputs_(c.inputs),
      outputs_(c.outputs),
      transforms_(workshop.order(source.include("winograd.cl"))),
      product_(product_source(), product_bounds(c, output), element::f32, workshop) {}

void Winograd::launch(Task& task, Window window, const runtime::View& x, const Memory& weights,
                      const Arguments& output) const {
  for (Slide* slide : {&window.y, &window.x}) slide->positions = divisor(ir::ceil_div(slide->output, patch_side));
  const int64_t patches = x.sizes[0] * window.y.positions.value * window.x.positions.value;
  const int64_t batch = ir::ceil_div(patches, ir::ceil_div(patches, largest_batch(inputs_, outputs_)));
  const int64_t v_stride = ir::round_up(inputs_, 4);
  const int64_t m_stride = ir::round_up(outputs_, packed_run);
  const int64_t tap_size = inputs_ * m_stride;
  const auto reserve_places = [&](int64_t floats) {
    return task.reserve(narrow(patch_places * floats) * sizeof(float));
  };
  const Memory u = reserve_places(tap_size);
  const Memory v = reserve_places(batch * v_stride);
  const Memory m = reserve_places(batch * m_stride);
  const auto grid = [](int64_t items, int lanes) {
    return Grid::of_items(items, 1.5 * patch_places * lanes * operations_per_access);
  };

  task.describe("winograd");
  task.launch(*transforms_, "transform_weights", grid(tap_size, 1),
              {weights, u, tap_size, divisor(m_stride), outputs_});
  for (int64_t first = 0; first < patches; first += batch) {
    const int64_t count = std::min(batch, patches - first);
    task.launch(*transforms_, "transform_input", grid(count * inputs_, 1),
                {window, first, count, divisor(inputs_), x, x.row_stride, v, v_stride});
    product_.launch(task, {patch_places, count, outputs_, inputs_},
                    {count, inputs_, v, v_stride, evenly_spaced(count * v_stride), u, m_stride, evenly_spaced(tap_size),
                     m, plane(patch_places * count, outputs_, m_stride)});
    task.launch(*transforms_, "transform_output", grid(count * ir::ceil_div(outputs_, 4), 4),
                {window, first, count, m, m_stride, output});
  }
}

}  // namespace tannin::gpu
