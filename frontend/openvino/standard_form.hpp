#pragma once

#include "ir/graph.hpp"

namespace tannin::frontend::openvino {

/// The op table accepts more than the IR's specification does, and the ONNX reader makes use of that. This rewrites
/// such nodes to what the specification allows, or throws and names the layer. It leaves the graph sorted.
void to_standard_form(ir::Graph& graph);

}  // namespace tannin::frontend::openvino
