#include "passes/precision/roles.hpp"

#include <algorithm>
#include <cmath>

#include "ir/ops/window.hpp"

namespace tannin::passes {
namespace {

std::optional<int> zero_point_within(Value value, int steps) {
  const Node& node = *value.node;
  if (value.fact().type != element::f32 || steps == 0) return std::nullopt;
  if (node.is("RoundTo")) return node.attributes.type("type") == element::u8 ? std::optional(0) : std::nullopt;
  if (node.is("Convert")) return node.inputs[0].fact().type == element::u8 ? std::optional(0) : std::nullopt;
  if (!node.is("Subtract") && !is_carrier(node)) return std::nullopt;
  const std::optional<int> first = zero_point_within(node.inputs[0], steps - 1);
  if (first && node.is("Subtract")) {
    const double zero = *first + scalar_of(node.inputs[1]).value_or(NAN);
    const bool is_code = zero >= 0 && zero <= 255 && zero == std::floor(zero) && same_shape(node.inputs[0], value);
    return is_code ? std::optional(static_cast<int>(zero)) : std::nullopt;
  }
  for (size_t i = 1; first && i < node.inputs.size(); ++i) {
    if (carries(node, i) && zero_point_within(node.inputs[i], steps / 2) != first) return std::nullopt;
  }
  return first;
}

}  // namespace

bool is_product(const Node& node) {
  const auto has_rank = [](Value input) { return input.fact().shape.has_value(); };
  if (node.op->evaluate == nullptr || node.outputs[0].fact.type != element::f32) return false;
  return std::ranges::all_of(node.inputs, has_rank) && (node.is("MatMul") || convolution_of(ir::Call(node)));
}

bool is_depthwise(const Node& node) {
  const std::optional<ir::Convolution> convolution = convolution_of(ir::Call(node));
  return convolution && convolution->inputs == 1 && convolution->groups > 1;
}

bool is_streaming(const Node& node) {
  return node.is("Normalize") || node.is("AvgPool") || node.is("Interpolate") || node.is("ReduceMean") ||
         node.is("ReduceMax") || node.is("GridSample") || node.is("ROIAlign");
}

bool is_carrier(const Node& node) {
  if (node.is("MaxPool")) return node.outputs.size() == 1;
  return node.op->is_view || node.is("Gather") || (node.op->regions != nullptr && !node.is("Pad"));
}

bool carries(const Node& node, size_t input) {
  return input == 0 || (node.op->regions != nullptr && !node.op->host_inputs.contains(input));
}

std::optional<int> zero_point_of(Value value) {
  // Each further input of a concat gets half the steps, which bounds the walk.
  constexpr int most_steps = 64;
  return zero_point_within(value, most_steps);
}

bool is_byte_weight(Value value) { return is_constant(value) && value.fact().constant->stored_type() == element::i8; }

Value add_for(Graph& graph, const Node& owner, std::string_view op, Values inputs, ir::Attributes attributes) {
  const Value value = graph.add(op, std::move(inputs), std::move(attributes));
  value.node->name = owner.name;
  value.node->origins = owner.origins;
  return value;
}

}  // namespace tannin::passes
