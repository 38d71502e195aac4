#include "passes/shaping.hpp"

#include <algorithm>

#include "passes/axes.hpp"

namespace tannin::passes {
namespace {

// Inference cannot always tell again what the caller knows, such as the symbol behind a -1. But a size that it finds to
// be one of the input's is the better name.
Value with_dims(Value value, Dims dims) {
  const std::optional<Dims>& inferred = value.fact().shape;
  for (size_t axis = 0; inferred && axis < dims.size(); ++axis) {
    const Dim& found = (*inferred)[axis];
    const auto is_found = [&](const Dim& own) { return same(own, found); };
    if (std::ranges::any_of(dims_of(value.node->inputs[0]), is_found))
      dims[axis] = merge(found, dims[axis]).value_or(dims[axis]);
  }
  value.output().fact.shape = std::move(dims);
  return value;
}

// The axes of `longer` that must go to leave `shorter`, if they are all unit axes.
std::optional<Ints> extra_unit_axes(const Dims& longer, const Dims& shorter) {
  Ints extra;
  size_t kept = 0;
  for (int64_t axis = 0; axis < std::ssize(longer); ++axis) {
    if (kept < shorter.size() && same(longer[axis], shorter[kept])) {
      ++kept;
    } else if (longer[axis].is(1)) {
      extra.push_back(axis);
    } else {
      return std::nullopt;
    }
  }
  return kept == shorter.size() ? std::optional(extra) : std::nullopt;
}

// A Reshape's target, in which 0 copies the input's size and one -1 takes what is left.
std::optional<Ints> constant_target(const Dims& from, const Dims& to) {
  Ints target;
  for (size_t axis = 0; axis < to.size(); ++axis) {
    if (to[axis].is(0)) return std::nullopt;
    const bool is_copied = axis < from.size() && same(from[axis], to[axis]);
    target.push_back(to[axis].is_static() ? to[axis].value() : is_copied ? 0 : -1);
  }
  return std::ranges::count(target, -1) <= 1 ? std::optional(target) : std::nullopt;
}

}  // namespace

// Each size is gathered from one vector, which joins all the places where sizes can be found.
Value size_vector(Graph& graph, Value x, const Dims& dims, Value sizes) {
  const bool has_sizes = sizes && sizes.fact().values && rank_of(sizes) == 1;
  Dims found = dims_of(x);
  if (has_sizes) found.insert(found.end(), sizes.fact().values->begin(), sizes.fact().values->end());
  Ints literals;
  Ints positions;
  for (const Dim& dim : dims) {
    const auto place = std::ranges::find_if(found, [&](const Dim& known) { return same(known, dim); });
    if (!dim.is_static() && place == found.end()) return {};
    positions.push_back(dim.is_static() ? std::ssize(found) + std::ssize(literals) : place - found.begin());
    if (dim.is_static()) literals.push_back(dim.value());
  }
  Values parts{graph.add("ShapeOf", {x})};
  if (has_sizes) parts.push_back(graph.add("Convert", {sizes}, {{"destination_type", element::i64}}));
  parts.push_back(graph.add_ints(literals));
  const Value all = graph.add("Concat", parts, {{"axis", int64_t{0}}});
  return graph.add("Gather", {all, graph.add_ints(positions), graph.add_scalar(element::i64, 0)});
}

Value transpose(Graph& graph, Value x, Ints order) {
  if (const std::optional<Ints> first = order_of(*x.node)) {
    order = picked(*first, order);
    x = x.node->inputs[0];
  }
  if (std::ranges::is_sorted(order)) return x;
  if (is_constant(x) && moves_only_unit_axes(order, dims_of(x)))
    return simple_reshape(graph, x, picked(dims_of(x), order));
  return graph.add("Transpose", {x, graph.add_ints(order)});
}

Value with_rank(Graph& graph, Value x, int64_t rank) {
  Dims dims = dims_of(x);
  dims.insert(dims.begin(), rank - std::ssize(dims), 1);
  return simple_reshape(graph, x, dims);
}

Value slice(Graph& graph, const Part& part, int64_t step) {
  return graph.add("Slice", {part.whole, graph.add_ints({part.begin}), graph.add_ints({part.end}),
                             graph.add_ints({step}), graph.add_ints({part.axis})});
}

Value simple_reshape(Graph& graph, Value x, const Dims& dims) {
  const Dims& own = dims_of(x);
  if (same(own, dims)) return x;
  if (is_static(dims)) {
    if (is_constant(x)) return graph.add_constant(x.fact().constant->reshaped(to_ints(dims)));
    return graph.add("Reshape", {x, graph.add_ints(to_ints(dims))}, {{"special_zero", false}});
  }
  if (const auto added = extra_unit_axes(dims, own)) return graph.add("Unsqueeze", {x, graph.add_ints(*added)});
  if (const auto dropped = extra_unit_axes(own, dims)) return graph.add("Squeeze", {x, graph.add_ints(*dropped)});
  const std::optional<Ints> target = constant_target(own, dims);
  return target ? with_dims(graph.add("Reshape", {x, graph.add_ints(*target)}, {{"special_zero", true}}), dims)
                : Value{};
}

Value reshape(Graph& graph, Value x, const Dims& dims, Value sizes) {
  if (const Value simple = simple_reshape(graph, x, dims)) return simple;
  const Dims core = picked(dims, without_unit_axes(ir::ints_between(0, std::ssize(dims)), dims));
  if (extra_unit_axes(dims_of(x), core)) return simple_reshape(graph, simple_reshape(graph, x, core), dims);
  const Value target = size_vector(graph, x, dims, sizes);
  return target ? with_dims(graph.add("Reshape", {x, target}, {{"special_zero", false}}), dims) : Value{};
}

}  // namespace tannin::passes
