#pragma once

// Questions that many passes ask about a value or a node.

#include <optional>

#include "ir/graph.hpp"

namespace tannin::passes {

using ir::Dim;
using ir::Dims;
using ir::Graph;
using ir::Ints;
using ir::Node;
using ir::Value;
using ir::Values;

/// Both throw UnknownRank, which makes a rule decline.
inline const Dims& dims_of(Value value) { return value.fact().dims(); }
inline int64_t rank_of(Value value) { return value.fact().rank(); }

inline bool is_constant(Value value) { return value.fact().constant != nullptr; }
/// A constant with one element, of any rank.
inline bool is_scalar_constant(Value value) { return is_constant(value) && value.fact().constant->count() == 1; }
std::optional<double> scalar_of(Value value);
/// Whether the value is a small constant whose elements all equal `number`.
bool is_filled_with(Value value, double number);

inline bool has_one_use(Value value) { return value.output().uses.size() == 1; }
inline bool is_elementwise(const ir::Op& op) { return op.chain != nullptr; }
bool has_subgraph(const Node& node);

/// Whether the two have one shape in every run.
bool same_shape(Value a, Value b);
/// Whether `operand` has a unit axis, or none, where `result` is not known to have one.
bool is_broadcast(Value operand, Value result);
/// Whether every value of the type `narrow` is also one of `wide`.
bool holds_exactly(element::Type wide, element::Type narrow);

/// The contents of a constant list of axes, each made non-negative.
std::optional<Ints> axes_of(Value axes, int64_t rank);
/// The order of a Transpose, if it is known; nothing for any other node.
std::optional<Ints> order_of(const Node& node);

/// Positions [begin, end) along one axis of `whole`.
struct Part {
  Value whole;
  int64_t axis;
  int64_t begin;
  int64_t end;
};

/// Nothing unless the value is such a part, cut by a Slice or a split from an axis of known size.
std::optional<Part> part_of(Value value);

}  // namespace tannin::passes
