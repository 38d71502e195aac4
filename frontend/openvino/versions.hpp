#pragma once

// Every spelling and version of an op that a file may hold, mapped onto the op table's one form.

#include <string_view>

#include "frontend/openvino/network.hpp"
#include "ir/graph.hpp"

namespace tannin::frontend::openvino {

constexpr int newest_opset = 17;
/// A TensorIterator is read as a Loop of this opset, which no real Loop has.
constexpr int iterator_opset = 0;

struct Version {
  /// Null if the op or the version is unknown.
  const ir::Op* op = nullptr;
  int opset = 0;
};

/// Looks up a layer's `type` and `version`.
Version find_version(std::string_view type, std::string_view version);

/// The attributes of a layer whose op is known, without those that its version lacks.
ir::Attributes attributes_of(const Layer& layer);

/// Adds the nodes that compute a layer, and returns its outputs. One that the layer's users do not read may be missing:
/// `used_outputs` counts up to the last that they do.
ir::Values add_layer(ir::Graph& graph, const Layer& layer, ir::Values inputs, ir::Attributes attributes,
                     int used_outputs);

}  // namespace tannin::frontend::openvino
