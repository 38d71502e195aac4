#include "plugins/gpu/parameters.hpp"

#include <algorithm>
#include <bit>

#include "plugins/gpu/driver/task.hpp"

namespace tannin::gpu {
namespace {

Slide slide_of(const ir::WindowAxis& axis) {
  // No coordinate that a kernel computes is further from zero than this.
  narrow(std::max(axis.input, axis.output) + std::abs(axis.pad_begin) + std::abs(axis.pad_end) +
         axis.kernel * axis.dilation + axis.stride);
  return {.positions = divisor(axis.output),
          .stride = divisor(axis.stride),
          .taps = divisor(axis.kernel),
          .input = narrow(axis.input),
          .output = narrow(axis.output),
          .dilation = narrow(axis.dilation),
          .pad_begin = narrow(axis.pad_begin),
          .pad_end = narrow(axis.pad_end)};
}

}  // namespace

// Granlund and Montgomery, "Division by invariant integers using multiplication".
Divisor divisor(int64_t value) {
  const uint64_t d = std::max(narrow(value), 1);
  const unsigned shift = std::bit_width(d - 1);
  return {static_cast<int>(d), static_cast<unsigned>((((uint64_t{1} << shift) - d) << 32) / d + 1), shift};
}

Plane plane(int64_t rows, int64_t columns, int64_t row_stride) {
  narrow(rows * row_stride);
  return {narrow(rows), narrow(row_stride), divisor(columns), divisor(ir::ceil_div(columns, 4))};
}

Plane plane_of(const runtime::View& view) {
  return plane(view.count() / std::max<int64_t>(view.row_length(), 1), view.row_length(), view.row_stride);
}

Window window_of(const ir::Window& window) { return {slide_of(window[0]), slide_of(window[1]), slide_of(window[2])}; }

}  // namespace tannin::gpu
