#pragma once

#include <vector>

#include "runtime/execution/routine.hpp"

namespace tannin::runtime {

/// The nodes of a routine's graph, producers first, in an order that keeps few bytes alive at once. It is the graph's
/// own unless another is clearly better.
std::vector<ir::Node*> low_peak_order(const Routine& routine);

}  // namespace tannin::runtime
