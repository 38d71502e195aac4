#pragma once

// Lets tensors share memory, so that copies fall away: the inputs of a concat are written inside its output, a slice is
// read inside its input, and an output overwrites an input that nothing else needs.

#include <vector>

#include "runtime/execution/planner.hpp"
#include "runtime/execution/shapes.hpp"

namespace tannin::runtime {

struct Aliases {
  struct Place {
    /// The slot whose memory holds the tensor.
    int block = 0;
    /// In bytes.
    size_t offset = 0;
    /// 0 if the tensor is dense.
    int64_t row_stride = 0;
  };

  /// By slot.
  std::vector<Place> places;
  /// By slot. That of a block covers all that it holds.
  std::vector<Lifetime> lifetimes;
  /// By step: the positions of the regions that need no copy.
  std::vector<std::vector<size_t>> needless;
};

/// Unless the backend optimizes, only views share memory.
Aliases find_aliases(const Segment& segment, const Shapes& shapes, const Backend& backend);

/// A walk that an op gave for a dense tensor, through that tensor as it lies.
ir::Walk placed_walk(const ir::Walk& walk, const ir::Fact& fact, const Aliases::Place& place);

}  // namespace tannin::runtime
