#pragma once

#include "frontend/openvino/network.hpp"
#include "frontend/openvino/weights.hpp"
#include "ir/graph.hpp"

namespace tannin::frontend::openvino {

/// What all the networks of one file share.
struct Context {
  const Weights& weights;
  /// Version 10 has no way to say "stored as f16, computed in f32", so its f16 means just that.
  bool widens_f16;
};

/// Adds the nodes of a network whose ops are all known, and checks their shapes against its ports.
/// The graph's parameters and results are in the order of the file's layers.
ir::Graph translate(const Network& network, const Context& context);

}  // namespace tannin::frontend::openvino
