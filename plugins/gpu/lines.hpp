#pragma once

#include "ir/ops/reduction.hpp"
#include "plugins/gpu/family.hpp"

namespace tannin::gpu {

/// How the work along the lines of a tensor is shared out; see lines.cl.
struct LinePlan {
  /// With `may_slice`, a few long lines are cut up so that they fill the device, and their results need combining.
  LinePlan(const Hardware& hardware, const ir::Extents& extents, bool may_slice);

  int64_t slices() const { return lines.slices.value; }

  Lines lines;
  Grid grid;
};

}  // namespace tannin::gpu
