#pragma once

#include "ir/graph.hpp"

namespace tannin::ir {

/// What a node must do by its definition, whichever algorithm computes it.
struct Work {
  /// A multiply-add counts as two. An op that is no product counts one for each element, and one that moves data none.
  uint64_t flops = 0;
  /// Of all inputs and outputs, with constants as they are stored.
  uint64_t bytes = 0;
};

/// Takes a fact for each input and output. Gives nothing unless all are static.
Work work_of(const Node& node, std::span<const Fact* const> inputs, std::span<const Fact* const> outputs);
/// With the facts that the graph holds.
Work work_of(const Node& node);

}  // namespace tannin::ir
