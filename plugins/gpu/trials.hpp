#pragma once

// Small models that the plugin runs by itself while compiling: to check a matrix unit, and to time tiles.

#include "plugins/gpu/family.hpp"

namespace tannin::gpu {

/// The best unit for factors of `type` that builds on the device, and whose product and attention agree with the
/// portable tile's. Each is tried once for a context. The workshop gets a notice if the best one fails.
MatrixUnit checked_unit(Workshop& workshop, element::Type type);

/// With GPU_TUNING, the fastest of the likely tilings for plain matrices of these sizes. It is measured once for a
/// context, and kept in the cache folder. Absent where the cost model is to choose.
std::optional<Tiling> tuned_tiling(Workshop& workshop, const MatrixUnit& unit, element::Type type,
                                   const GemmSizes& sizes);

}  // namespace tannin::gpu
