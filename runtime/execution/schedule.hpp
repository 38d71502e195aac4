#pragma once

// Decides, from the graph alone, how each node is computed and in which segment.

#include <vector>

#include "runtime/program.hpp"

namespace tannin::runtime {

struct Assignment {
  Placement placement = Placement::boundary;
  /// The sizes of its outputs are only known once it has run.
  bool sizes_itself = false;
  /// For each output, whether planning needs its contents.
  std::vector<bool> is_planned_from;
  /// The first in which all that it is planned from is known. All shapes in a segment are known before it starts.
  int segment = 0;

  /// Whether the node is planned from the contents of this input, and not only from its shape.
  bool needs_contents(const ir::Node& node, size_t input) const;
};

/// One for each node of a sorted graph, by id.
std::vector<Assignment> schedule(const ir::Graph& graph, const passes::Target& target);

}  // namespace tannin::runtime
