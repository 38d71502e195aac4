#pragma once

#include "ir/graph.hpp"

namespace tannin::ir {

/// Runs a node's reference, with its layout and epilogue, on dense host tensors. Errors name the node.
/// An output that is an empty handle is allocated, and may then share an input's memory. Any other is filled in place.
void evaluate(const Node& node, std::span<const Tensor> inputs, std::span<Tensor> outputs);
std::vector<Tensor> evaluate(const Node& node, std::span<const Tensor> inputs);

/// Runs just the op, as the table defines it, and adds no name to errors. `facts` are what the call infers.
void evaluate(const Call& call, const Facts& facts, std::span<const Tensor> inputs, std::span<Tensor> outputs);

/// Runs every node's reference in turn: one tensor for each parameter in, one for each result out.
std::vector<Tensor> evaluate(const Graph& graph, std::span<const Tensor> inputs);

}  // namespace tannin::ir
