#pragma once

#include "frontend/openvino/translation.hpp"

namespace tannin::frontend::openvino {

/// Adds an If, Loop or TensorIterator in the op table's form (ir/ops/control.hpp), and returns its outputs.
ir::Values add_layer_with_bodies(ir::Graph& graph, const Layer& layer, const ir::Values& inputs,
                                 const Context& context);

}  // namespace tannin::frontend::openvino
