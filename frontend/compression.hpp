#pragma once

#include "ir/graph.hpp"

namespace tannin::frontend {

/// Rewrites the weights of products and lookups as codes, scales and zero points, in the form that OpenVINO reads as
/// compressed weights. `type` is i8 or u4. Each `group_size` weights of a channel of a matrix share a scale; with 0,
/// all do. Convolutions, and matrices whose rows do not split into such groups, get i8 and one scale for each channel.
/// The codes are only computed as they are read.
void compress_weights(ir::Graph& graph, element::Type type, int64_t group_size);

}  // namespace tannin::frontend
