#include "passes/precision/quantized.hpp"

#include "passes/precision/roles.hpp"

namespace tannin::passes {
namespace {

// Steps from x op constant to x, and returns the constant.
Value peel(Value& value, std::string_view op) {
  const Node& node = *value.node;
  for (int side = 0; side < 2 && node.is(op); ++side) {
    if (!is_constant(node.inputs[1 - side]) || !same_shape(node.inputs[side], value)) continue;
    value = node.inputs[side];
    return node.inputs[1 - side];
  }
  return {};
}

}  // namespace

Dequantized Dequantized::uncentred() const {
  const Node& node = *centred.node;
  if (!node.is("Subtract") || !zero_point_of(centred)) return *this;
  return {node.inputs[0], step, offset - step * *scalar_of(node.inputs[1])};
}

Value Dequantized::add_to(Graph& graph) const { return affine(graph, centred, step, offset); }

std::optional<Dequantized> dequantized_of(Value value) {
  const Value offset = peel(value, "Add");
  const Value step = peel(value, "Multiply");
  if (!zero_point_of(value)) return std::nullopt;
  const Dequantized found{value, step ? Table(step) : 1, offset ? Table(offset) : 0};
  return found.step.least() > 0 ? std::optional(found) : std::nullopt;
}

Value affine(Graph& graph, Value x, const Table& factor, const Table& term) {
  if (!factor.is_near(1, 0)) x = graph.add("Multiply", {x, factor.add_to(graph)});
  return term.is_near(0, 0) ? x : graph.add("Add", {x, term.add_to(graph)});
}

}  // namespace tannin::passes
