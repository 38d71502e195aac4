#pragma once

#include <cstdint>

#include "ir/ops/window.hpp"
#include "runtime/buffer.hpp"

namespace tannin::gpu {

#include "plugins/gpu/kernels/parameters.cl"

/// Zero counts as one: nothing is divided by the size of an empty axis.
Divisor divisor(int64_t value);
Plane plane(int64_t rows, int64_t columns, int64_t row_stride);
Plane plane_of(const runtime::View& view);
/// With a position for each output.
Window window_of(const ir::Window& window);

}  // namespace tannin::gpu
