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

/// How far floats may be rounded.
struct Precision {
  /// What products read: f32, f16 or bf16.
  element::Type type = element::f32;
  /// Keep every tensor in f32 memory, as if the device had no narrow kernel.
  bool is_emulated = false;
  /// Layers that compute in f32 all the same: their names, in which * stands for any text and ? for one character.
  std::vector<std::string> kept;
  /// Above 1, f16 tensors are held this many times smaller than they are.
  double activations_scale = 0;
};

/// Rewrites a model into the form that devices run, and leaves it sorted and inferred:
/// fold and clean; recognise; decompose what the target declines; assign layout; assign precision; fuse.
/// Parameters and results keep their order, types and shapes.
void optimize(ir::Graph& graph, const Target& target, const Precision& precision = {});

}  // namespace tannin::passes
