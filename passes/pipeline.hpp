#pragma once

#include "ir/graph.hpp"

namespace tannin::passes {

/// What the passes need to know of a device.
class Target {
 public:
  virtual ~Target() = default;

  /// Whether the device has a kernel for the node, going by the graph's facts and ignoring its epilogue.
  /// Convolutions, pooling and Interpolate are asked about with `channels_last` set, and element-wise nodes as a Chain.
  virtual bool supports(const ir::Node& node) const = 0;
  /// Whether the kernel of a supported node could apply `epilogue` to its first output, in place of the node's own.
  virtual bool supports_epilogue(const ir::Node& node, const ir::Chain& epilogue) const = 0;
};

/// Rewrites a model into the form that devices run, and leaves it sorted and inferred:
/// fold and clean; recognise; assign precision; decompose what the target declines; assign layout; fuse.
/// Parameters and results keep their order, types and shapes.
void optimize(ir::Graph& graph, const Target& target);

}  // namespace tannin::passes
