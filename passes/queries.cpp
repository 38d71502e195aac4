#include "passes/queries.hpp"

#include <algorithm>

#include "passes/axes.hpp"

namespace tannin::passes {
namespace {

// The binary digits of a type's significand, or of an integer's magnitude.
size_t precision_of(element::Type type) {
  if (type == element::boolean) return 1;
  if (type.is_integral()) return type.bitwidth() - (type.is_signed() ? 1 : 0);
  return type == element::f64    ? 53
         : type == element::f32  ? 24
         : type == element::f16  ? 11
         : type == element::bf16 ? 8
                                 : 0;
}

std::optional<Part> part_of_slice(const Node& slice) {
  const Value whole = slice.inputs[0];
  const std::optional<double> start = scalar_of(slice.inputs[1]);
  const std::optional<Ints> axes = slice.inputs.size() > 4 ? axes_of(slice.inputs[4], rank_of(whole)) : Ints{0};
  if (!start || scalar_of(slice.inputs[3]) != 1 || !axes || axes->size() != 1) return std::nullopt;
  const int64_t axis = axes->front();
  const Dim size = dims_of(whole)[axis];
  const Dim length = slice.outputs[0].fact.dims()[axis];
  if (!size.is_static() || !length.is_static()) return std::nullopt;
  const auto limit = static_cast<double>(size.value());
  const auto begin = static_cast<int64_t>(std::clamp(*start < 0 ? *start + limit : *start, 0.0, limit));
  return Part{whole, axis, begin, begin + length.value()};
}

std::optional<Part> part_of_split(const Node& split, int index) {
  const std::optional<Ints> axes = axes_of(split.inputs[1], rank_of(split.inputs[0]));
  if (!axes) return std::nullopt;
  Part part{split.inputs[0], axes->front(), 0, 0};
  for (int i = 0; i <= index; ++i) {
    const Dim length = split.outputs[i].fact.dims()[part.axis];
    if (!length.is_static()) return std::nullopt;
    part.begin = part.end;
    part.end += length.value();
  }
  return part;
}

}  // namespace

std::optional<double> scalar_of(Value value) {
  return is_scalar_constant(value) ? std::optional(value.fact().reals()->front()) : std::nullopt;
}

bool is_filled_with(Value value, double number) {
  if (!is_constant(value) || value.fact().constant->count() > ir::small_tensor_elements) return false;
  return std::ranges::all_of(*value.fact().reals(), [&](double element) { return element == number; });
}

bool has_subgraph(const Node& node) {
  return std::ranges::any_of(node.attributes, [](const ir::Attribute& attribute) {
    return std::holds_alternative<std::shared_ptr<const Graph>>(attribute.value);
  });
}

bool same_shape(Value a, Value b) { return a.fact().shape && b.fact().shape && same(dims_of(a), dims_of(b)); }

bool is_broadcast(Value operand, Value result) {
  if (!operand.fact().shape || !result.fact().shape) return operand.fact().is_static();
  const Dims& own = dims_of(operand);
  const Dims& full = dims_of(result);
  for (size_t back = 1; back <= full.size(); ++back) {
    if ((back > own.size() || own[own.size() - back].is(1)) && !full[full.size() - back].is(1)) return true;
  }
  return false;
}

bool holds_exactly(element::Type wide, element::Type narrow) {
  if (wide == narrow) return true;
  if (wide.is_dynamic() || narrow.is_dynamic() || wide == element::boolean) return false;
  if (narrow.is_real()) return (wide == element::f32 || wide == element::f64) && narrow.bitwidth() < wide.bitwidth();
  return (wide.is_signed() || !narrow.is_signed()) && precision_of(narrow) <= precision_of(wide);
}

std::optional<Ints> axes_of(Value axes, int64_t rank) {
  std::optional<Ints> list = axes.fact().ints();
  if (!list) return std::nullopt;
  for (int64_t& axis : *list) axis = ir::normalize_axis(axis, rank);
  return list;
}

std::optional<Ints> order_of(const Node& node) {
  if (!node.is("Transpose") || !node.inputs[0].fact().shape) return std::nullopt;
  const int64_t rank = rank_of(node.inputs[0]);
  std::optional<Ints> order = axes_of(node.inputs[1], rank);
  if (order && order->empty()) {
    order = ir::ints_between(0, rank);
    std::ranges::reverse(*order);
  }
  return order;
}

std::optional<Part> part_of(Value value) {
  const Node& node = *value.node;
  if (node.is("Slice")) return part_of_slice(node);
  if (node.is("Split") || node.is("VariadicSplit")) return part_of_split(node, value.index);
  return std::nullopt;
}

}  // namespace tannin::passes
