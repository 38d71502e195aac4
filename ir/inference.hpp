#pragma once

#include "ir/graph.hpp"

namespace tannin::ir {

/// The facts of a node's outputs, given one fact for each of its inputs. The same function runs on reading, on
/// reshaping and with concrete sizes while running. It computes small outputs whose inputs are known, and follows
/// partly known shape tensors through movement and arithmetic. Errors name the node.
Facts infer(const Node& node, std::span<const Fact* const> inputs);
/// The same, going by the graph's facts about its inputs.
Facts infer(const Node& node);

/// Whether inference computes the contents of such a tensor.
bool is_small(const Fact& fact);
std::vector<const Fact*> facts_of_inputs(const Node& node);

/// The types and shapes of the op's own outputs: channels first, and before any epilogue.
Facts infer_op(const Call& call);

/// An element-wise node, fused or not, as a chain over its inputs; nothing for any other node.
std::optional<Chain> chain_of(const Node& node);

/// Whether the node's op sees its input `index`, which has this type, as f32.
bool is_widened(const Node& node, size_t index, element::Type type);

}  // namespace tannin::ir
