#include "passes/normalize.hpp"

#include <algorithm>

#include "passes/axes.hpp"
#include "passes/shaping.hpp"

namespace tannin::passes {

Value normalize_in_place(Graph& graph, Value x, Ints axes, ir::Attributes attributes) {
  if (axes.empty()) return {};
  std::ranges::sort(axes);
  const int64_t rank = rank_of(x);
  const Dim channels = dims_of(x).back();
  const bool is_per_channel =
      axes == ir::ints_between(axes.front(), rank - 1) && channels.is_static() && !channels.is(0);
  if (!is_per_channel && axes != ir::ints_between(axes.front(), rank)) return {};
  attributes.set("first_axis", axes.front());
  attributes.set("groups", is_per_channel ? channels.value() : 1);
  return graph.add("Normalize", {x}, std::move(attributes));
}

Value normalize(Graph& graph, Value x, const Ints& axes, const ir::Attributes& attributes) {
  if (const Value direct = normalize_in_place(graph, x, axes, attributes)) return direct;
  Ints order = ir::ints_between(0, rank_of(x));
  const auto moved =
      std::ranges::stable_partition(order, [&](int64_t axis) { return !std::ranges::contains(axes, axis); });
  if (moved.empty()) return {};
  const Ints last = ir::ints_between(rank_of(x) - std::ssize(moved), rank_of(x));
  return transpose(graph, normalize_in_place(graph, transpose(graph, x, order), last, attributes), inverse(order));
}

std::optional<Ints> normalized_axes(const Node& node) {
  const Dims& dims = dims_of(node.inputs[0]);
  const int64_t first = ir::normalize_axis(node.attributes.integer("first_axis"), std::ssize(dims));
  const int64_t groups = node.attributes.integer("groups");
  if (groups == 1) return ir::ints_between(first, std::ssize(dims));
  return dims.back().is(groups) ? std::optional(ir::ints_between(first, std::ssize(dims) - 1)) : std::nullopt;
}

}  // namespace tannin::passes
