#pragma once

// The ops that hold graphs. A body sees nothing but its parameters, and its own facts hold for the shapes that it was
// read with; `infer_body` gives those for any others.
//
// If(condition, arguments...) runs `then_body` or `else_body`. Each has one parameter for each argument and one result
// for each output.
//
// Loop(limit, condition, carried..., fixed...) runs `body` while the condition holds, at most `limit` times unless that
// is negative. The attribute `carried` counts the values that one round hands to the next.
//   parameters: the round's number (an i64 scalar), carried..., fixed...
//   results:    the next condition, carried..., scanned...
//   outputs:    the last of each carried value, then each scanned value of all rounds, stacked on a new first axis.
//
// ReadValue(initial) gives the variable `variable_id`, or `initial` after a reset. Assign(value) sets it for the next
// run, and is one of the graph's sinks.

#include "ir/graph.hpp"

namespace tannin::ir {

const Graph& body_of(const Attributes& attributes, std::string_view name);

/// The facts of a body's results, given those of its parameters.
Facts infer_body(const Graph& body, const Facts& parameters);

/// For a Loop: facts of the body's parameters that hold in every round.
Facts loop_parameters(const Call& call);

/// Adds a copy of the body's nodes to `graph`, on `arguments`, and returns its results.
Values inline_body(const Graph& body, Graph& graph, const Values& arguments);

}  // namespace tannin::ir
