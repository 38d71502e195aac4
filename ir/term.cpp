#include "ir/term.hpp"

#include <algorithm>
#include <numeric>

namespace tannin::ir {

Terms Term::apply_all(std::string_view op, Values others, Attributes attributes, int outputs) const {
  others.insert(others.begin(), *this);
  Node& added = graph->add_node(op, std::move(others), std::move(attributes), outputs);
  Terms results;
  for (int i = 0; i < std::ssize(added.outputs); ++i) results.emplace_back(*graph, added.output(i));
  return results;
}

Term Term::apply(std::string_view op, Values others, Attributes attributes) const {
  return apply_all(op, std::move(others), std::move(attributes)).front();
}

Term Term::like(double value) const { return {*graph, graph->add_scalar(type(), value)}; }

Term Term::integer(int64_t value) const {
  return {*graph, graph->add_constant(make_tensor(element::i64, {}, Ints{value}))};
}

Term Term::ints(const Ints& values) const { return {*graph, graph->add_ints(values)}; }

Term Term::shape() const { return apply("ShapeOf"); }

Term Term::sizes(int64_t first, int64_t last) const { return shape().slice(0, first, last); }

Term Term::size(int64_t axis) const { return shape().gather(ints({axis})); }

Term Term::iota() const {
  return integer(0).apply("Range", {to(element::i64).viewed({}), integer(1)}, {{"output_type", element::i64}});
}

Term Term::to(element::Type other) const {
  return type() == other ? *this : apply("Convert", {}, {{"destination_type", other}});
}

Term Term::reshaped(const Terms& target) const { return apply("Reshape", {concat(target)}, {{"special_zero", false}}); }

Term Term::viewed(const Ints& target) const { return apply("Reshape", {ints(target)}, {{"special_zero", true}}); }

Term Term::squeezed(const Ints& axes) const { return axes.empty() ? *this : apply("Squeeze", {ints(axes)}); }

Term Term::unsqueezed(const Ints& axes) const { return axes.empty() ? *this : apply("Unsqueeze", {ints(axes)}); }

Term Term::transposed(const Ints& order) const {
  return order == ints_between(0, std::ssize(order)) ? *this : apply("Transpose", {ints(order)});
}

Term Term::moved(int64_t from, int64_t to) const {
  Ints order = ints_between(0, rank());
  from = normalize_axis(from, rank());
  order.erase(order.begin() + from);
  order.insert(order.begin() + normalize_axis(to, rank()), from);
  return transposed(order);
}

Term Term::slice(int64_t axis, int64_t begin, int64_t end, int64_t step) const {
  return apply("Slice", {ints({begin}), ints({end}), ints({step}), ints({axis})});
}

Term Term::slice(int64_t axis, Value begin, Value end) const {
  return apply("Slice", {begin, end, ints({1}), ints({axis})});
}

Term Term::at(int64_t axis, int64_t position) const { return gather(integer(position), axis); }

Terms Term::split(int64_t axis, int parts) const {
  return apply_all("Split", {integer(axis)}, {{"num_splits", int64_t{parts}}}, parts);
}

Term Term::gather(Value indices, int64_t axis) const { return apply("Gather", {indices, integer(axis)}); }

Term Term::expanded(Value target) const {
  return apply("Broadcast", {target}, {{"mode", std::string("bidirectional")}});
}

Term Term::padded(Value before, Value after, double value) const { return apply("Pad", {before, after, like(value)}); }

Term Term::reduce(std::string_view op, const Ints& axes, bool keep_dims) const {
  return apply(op, {ints(axes)}, {{"keep_dims", keep_dims}});
}

Term Term::matmul(Value other, bool transpose_other) const {
  return apply("MatMul", {other}, {{"transpose_b", transpose_other}});
}

Terms terms_of(Graph& graph, const Values& values) {
  Terms terms;
  for (const Value value : values) terms.emplace_back(graph, value);
  return terms;
}

Term concat(const Terms& parts, int64_t axis) {
  if (parts.size() == 1) return parts[0];
  return parts.at(0).apply("Concat", {parts.begin() + 1, parts.end()}, {{"axis", axis}});
}

Ints ints_between(int64_t first, int64_t last) {
  Ints values(std::max<int64_t>(last - first, 0));
  std::ranges::iota(values, first);
  return values;
}

Term operator+(const Term& a, const Term& b) { return a.apply("Add", {b}); }
Term operator-(const Term& a, const Term& b) { return a.apply("Subtract", {b}); }
Term operator*(const Term& a, const Term& b) { return a.apply("Multiply", {b}); }
Term operator/(const Term& a, const Term& b) { return a.apply("Divide", {b}); }

}  // namespace tannin::ir
