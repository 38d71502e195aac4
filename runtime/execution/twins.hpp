#pragma once

// Models repeat their layers. A step that does what an earlier one does, to tensors of the same shapes, takes that
// one's facts, which saves most of the inference for a new shape.

#include "runtime/execution/shapes.hpp"

namespace tannin::runtime {

/// Sets `Step::twin`.
void find_twins(Segment& segment);

/// Whether a step with a twin has inputs that lead to the same facts. `facts` are by slot.
bool matches_twin(const Segment& segment, const Step& step, std::span<const SharedFact> facts);

}  // namespace tannin::runtime
