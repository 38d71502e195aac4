#pragma once

// Facts whose contents are known.

#include "ir/graph.hpp"

namespace tannin::ir {

/// It shares the constant, of which `Fact(const Constant&)` takes a copy.
Fact known_fact(std::shared_ptr<const Constant> contents);

/// Runs a node's reference on the contents of its inputs. `inferred` is what inference gives for those inputs.
Facts compute_contents(const Node& node, std::span<const Fact* const> inputs, const Facts& inferred);

}  // namespace tannin::ir
