#pragma once

// The parts that nodes play where tensors are narrow.

#include "passes/queries.hpp"

namespace tannin::passes {

/// A MatMul or a convolution that gives f32.
bool is_product(const Node& node);
/// A convolution whose groups have one input channel each: it has too little arithmetic for narrow operands to speed
/// up.
bool is_depthwise(const Node& node);
/// Whether a node that is no product reads its first input in bulk, and loses little if that is rounded.
bool is_streaming(const Node& node);

/// Whether the node's results are elements of its inputs, so that it may as well come after they are rounded.
bool is_carrier(const Node& node);
/// Whether a carrier takes its results from this input.
bool carries(const Node& node, size_t input);

/// z, if the f32 value is known to hold u8 codes minus z.
std::optional<int> zero_point_of(Value value);
/// A constant that is stored as i8.
bool is_byte_weight(Value value);

/// Adds a node that does part of `owner`'s work.
Value add_for(Graph& graph, const Node& owner, std::string_view op, Values inputs, ir::Attributes attributes = {});

}  // namespace tannin::passes
