#pragma once

// Builds the internal op Normalize over a set of axes.

#include "passes/queries.hpp"

namespace tannin::passes {

/// Nothing unless the axes are the last ones, or lie just before the last. `attributes` gives the formula.
Value normalize_in_place(Graph& graph, Value x, Ints axes, ir::Attributes attributes);
/// Over any axes, between transposes if need be.
Value normalize(Graph& graph, Value x, const Ints& axes, const ir::Attributes& attributes);
/// The axes that a Normalize takes its statistics over; nothing if it takes only a part of the last.
std::optional<Ints> normalized_axes(const Node& node);

}  // namespace tannin::passes
