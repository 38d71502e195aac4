// A convolution becomes transpose(convolution(transpose(x))), and the second Transpose sinks through what follows until
// it meets another. One that is left stands where the layout really has to change. The model's own transposes sink
// likewise.

#include <algorithm>

#include "ir/ops/resize.hpp"
#include "ir/ops/window.hpp"
#include "passes/axes.hpp"
#include "passes/normalize.hpp"
#include "passes/shaping.hpp"
#include "passes/stages.hpp"

namespace tannin::passes {
namespace {

// What waits downstream of a node, beyond ops that a Transpose can sink through.
enum class Demand : uint8_t { none, transpose, channels_last };

bool is_spatial(const Node& node) {
  if (node.channels_last || node.inputs.empty() || !node.inputs[0].fact().shape || !node.outputs[0].fact.shape)
    return false;
  if (node.op->evaluate == nullptr || rank_of(node.inputs[0]) < 3) return false;
  const ir::Call call(node);
  return convolution_of(call) || pooling_of(call) || resizes_only_space(call) || node.is("GridSample") ||
         node.is("ROIAlign");
}

// Each function below rebuilds the root on operands in another layout. `data` holds the root's inputs, with those that
// have the layout already transposed; axis i of the root's operands is their axis order[i]. It leaves the order of the
// result in `order`.

Replacement same_op(Match& m, const Values& data, Ints& /*order*/) { return m.remake(data); }

Replacement with_axis_attribute(Match& m, const Values& data, Ints& order) {
  return m.remake(data, {{"axis", order[ir::normalize_axis(m.root.attributes.integer("axis"), std::ssize(order))]}});
}

template <int Index>
Replacement with_axes_input(Match& m, const Values& data, Ints& order) {
  const std::optional<Ints> axes = Index < data.size() ? axes_of(data[Index], std::ssize(order)) : std::nullopt;
  if (!axes) return {};
  Values inputs = data;
  inputs[Index] = m.graph.add_constant(ir::make_tensor(element::i64, data[Index].fact().sizes(), picked(order, *axes)));
  return m.remake(inputs);
}

Replacement gather(Match& m, const Values& data, Ints& order) {
  if (rank_of(data[1]) != 1 || m.root.attributes.integer("batch_dims") != 0) return {};
  return with_axes_input<2>(m, data, order);
}

Replacement pad(Match& m, const Values& data, Ints& order) {
  const auto moved = [&](Value pads) {
    return m.make("Gather", {pads, m.graph.add_ints(inverse(order)), m.graph.add_scalar(element::i64, 0)});
  };
  return m.remake({data[0], moved(data[1]), moved(data[2]), data[3]});
}

Replacement reduce(Match& m, const Values& data, Ints& order) {
  Replacement result = with_axes_input<1>(m, data, order);
  if (result.values.empty() || (m.target.supports(m.root) && !m.target.supports(*result.values[0].node))) return {};
  if (m.root.attributes.flag("keep_dims")) return result;
  const Ints gone = *result.values[0].node->inputs[1].fact().ints();
  std::erase_if(order, [&](int64_t axis) { return std::ranges::contains(gone, axis); });
  const Ints kept = order;
  for (int64_t& axis : order) axis = std::ranges::count_if(kept, [&](int64_t other) { return other < axis; });
  return result;
}

Replacement norm(Match& m, const Values& data, Ints& order) {
  const std::optional<Ints> axes = normalized_axes(m.root);
  return axes ? normalize_in_place(m.graph, data[0], picked(order, *axes), m.root.attributes) : Value{};
}

// Each row is multiplied by the same matrix, so the rows may come in any order.
Replacement row_by_row(Match& m, const Values& data, Ints& order) {
  return order.back() == std::ssize(order) - 1 ? m.remake(data) : Replacement{};
}

bool is_projection(const Node& node) {
  return node.is("MatMul") && !node.attributes.flag("transpose_a") && is_constant(node.inputs[1]) &&
         rank_of(node.inputs[1]) == 2;
}

// How a Transpose sinks through one kind of op.
struct Carrier {
  Replacement (*rebuild)(Match& m, const Values& data, Ints& order) = nullptr;
  /// Whether all inputs have the layout, or only the first.
  bool has_many_operands = false;
  /// Whether it pays to stay in channels-last with no demand for it: the op may fuse, shrinks or joins its operands.
  bool is_eager = false;
};

Carrier carrier_of(const Node& node) {
  if (is_elementwise(*node.op)) return {same_op, true, true};
  if (node.is("Concat")) return {with_axis_attribute, true, true};
  if (node.is("Softmax") || node.is("LogSoftmax") || node.is("TopK")) return {with_axis_attribute, false, true};
  if (node.op->name.starts_with("Reduce")) return {reduce, false, true};
  if (node.is("Normalize")) return {norm, false, true};
  if (node.is("Split") || node.is("VariadicSplit")) return {with_axes_input<1>};
  if (node.is("Slice")) return {with_axes_input<4>};
  if (node.is("Gather")) return {gather};
  if (node.is("Pad")) return {pad};
  if (is_projection(node)) return {row_by_row};
  return {};
}

std::vector<Demand> demands_of(const Graph& graph) {
  std::vector<Demand> demands(graph.nodes().size());
  for (size_t id = demands.size(); id-- > 0;) {
    const Node& node = *graph.nodes()[id];
    const Carrier carrier = carrier_of(node);
    Demand demand = carrier.rebuild != nullptr ? demands[id] : Demand::none;
    if (node.op->is_view || is_projection(node)) demand = std::min(demands[id], Demand::transpose);
    if (node.is("MatMul") && node.attributes.flag("transpose_a")) demand = Demand::transpose;
    if (const std::optional<Ints> order = order_of(node)) {
      demand = order->size() > 2 && order == to_channels_last(std::ssize(*order)) ? Demand::channels_last
                                                                                  : Demand::transpose;
    }
    if (is_spatial(node)) demand = Demand::channels_last;
    for (size_t i = 0; i < node.inputs.size() && (i == 0 || carrier.has_many_operands); ++i) {
      Demand& known = demands[node.inputs[i].node->id];
      known = std::max(known, demand);
    }
  }
  return demands;
}

// Whether transpose(x, order) would move no element.
bool is_free(Value x, const Ints& order) {
  const std::optional<Ints> first = order_of(*x.node);
  return first ? moves_only_unit_axes(picked(*first, order), dims_of(x.node->inputs[0]))
               : moves_only_unit_axes(order, dims_of(x));
}

Replacement in_channels_last(Match& m) {
  if (!is_spatial(m.root)) return {};
  const int64_t rank = rank_of(m.input(0));
  Values inputs = m.root.inputs;
  inputs[0] = transpose(m.graph, inputs[0], to_channels_last(rank));
  Node& node = m.graph.add_like(
      {.op = m.root.op, .attributes = m.root.attributes, .channels_last = true, .notes = m.root.notes}, inputs);
  return m.target.supports(node) ? transpose(m.graph, node.output(), to_channels_first(rank)) : Value{};
}

// shape_of(transpose(x)) = gather(shape_of(x), order)
Replacement shape_before_transpose(Match& m) {
  const std::optional<Ints> order = order_of(*m.input(0).node);
  if (!order) return {};
  const Value shape = m.remake({m.input(0).node->inputs[0]}).output();
  return m.make("Gather", {shape, m.graph.add_ints(*order), m.graph.add_scalar(element::i64, 0)});
}

Replacement merged_transposes(Match& m) {
  const std::optional<Ints> order = order_of(m.root);
  return order && order_of(*m.input(0).node) ? transpose(m.graph, m.input(0), *order) : Value{};
}

// f(transpose(x), y) = transpose(f(x, transpose^-1(y)))
Replacement past_carrier(Match& m, Demand demand) {
  const Carrier carrier = carrier_of(m.root);
  if (carrier.rebuild == nullptr) return {};
  Values data = m.root.inputs;
  const std::span<Value> operands(data.data(), carrier.has_many_operands ? data.size() : 1);
  const auto is_large = [&](Value x) {
    return !is_constant(x) && !(is_elementwise(*m.root.op) && is_broadcast(x, m.output()));
  };
  const int64_t rank = rank_of(carrier.has_many_operands ? m.output() : data[0]);
  const Ints channels_first = to_channels_first(rank);
  Ints order;
  for (const Value x : operands) {
    const std::optional<Ints> own = order_of(*x.node);
    if (own && is_large(x) && std::ssize(*own) == rank && (order.empty() || own == channels_first)) order = *own;
  }
  if (order.empty()) return {};
  const Ints back = inverse(order);
  const bool is_last = order == channels_first;
  const bool adds_no_copy =
      std::ranges::all_of(operands, [&](Value x) { return !is_large(x) || (rank_of(x) == rank && is_free(x, back)); });
  const bool pays = adds_no_copy ? demand != Demand::none || (is_last && carrier.is_eager)
                                 : is_last && demand == Demand::channels_last;
  if (!pays) return {};
  for (Value& x : operands) {
    if (!is_scalar_constant(x) || m.root.is("Concat")) x = transpose(m.graph, with_rank(m.graph, x, rank), back);
  }
  Replacement result = carrier.rebuild(m, data, order);
  for (Value& value : result.values) value = value ? transpose(m.graph, value, order) : value;
  return result;
}

// The order of a view's input axes that puts its output axes in `layout`, if that keeps each group together.
std::optional<Ints> layout_before_view(const std::vector<AxisGroup>& groups, const Ints& layout, const Dims& from,
                                       const Dims& to) {
  const Ints wanted = without_unit_axes(layout, to);
  Ints order;
  for (auto next = wanted.begin(); next != wanted.end();) {
    const auto group = std::ranges::find_if(groups, [&](const AxisGroup& each) {
      return !each.to.empty() && std::ranges::mismatch(each.to, std::span(next, wanted.end())).in1 == each.to.end();
    });
    if (group == groups.end()) return std::nullopt;
    order.append_range(group->from);
    next += std::ssize(group->to);
  }
  // The other axes have size 1.
  for (int64_t axis = 0; axis < std::ssize(from); ++axis) {
    if (!std::ranges::contains(order, axis)) order.insert(order.begin() + std::min(axis, std::ssize(order)), axis);
  }
  return order;
}

// The layout of a view's output that follows the memory order of its transposed input.
Ints natural_layout(std::vector<AxisGroup> groups, const Ints& order, const Dims& to) {
  std::ranges::sort(groups, {},
                    [&](const AxisGroup& group) { return group.from.empty() ? -1 : order[group.from.front()]; });
  Ints layout;
  for (const AxisGroup& group : groups) layout.append_range(group.to);
  for (int64_t axis = 0; axis < std::ssize(to); ++axis) {
    if (to[axis].is(1)) layout.insert(layout.begin() + std::min(axis, std::ssize(layout)), axis);
  }
  return layout;
}

// view(transpose(x)) = transpose(view(x)), where the view only splits axes or joins those that lie together. Otherwise
// one copy is needed, as in a shuffle, and it may as well give channels-last.
Replacement past_view(Match& m, Demand demand) {
  const Value x = m.input(0);
  const std::optional<Ints> order = order_of(*x.node);
  if (!order || demand == Demand::none) return {};
  const Dims& dims = dims_of(m.output());
  const std::vector<AxisGroup> groups = axis_groups(dims_of(x), dims);
  const Ints last = to_channels_last(std::ssize(dims));
  for (const Ints& layout : {last, natural_layout(groups, *order, dims)}) {
    const std::optional<Ints> before = layout_before_view(groups, layout, dims_of(x), dims);
    if (!before) continue;
    const bool copies = !is_free(x, *before);
    if (copies && (layout != last || demand != Demand::channels_last)) continue;
    const Value source = copies ? transpose(m.graph, x, *before) : x.node->inputs[0];
    const Value view = reshape(m.graph, source, picked(dims, layout), m.root.is("Reshape") ? m.input(1) : Value{});
    if (view) return transpose(m.graph, view, inverse(layout));
  }
  return {};
}

}  // namespace

void assign_layout(Graph& graph, const Target& target) {
  const std::vector<Demand> demands = demands_of(graph);
  // What this sweep adds is in its final layout.
  const auto on_demand = [&](Replacement (*sink)(Match&, Demand)) {
    return
        [&demands, sink](Match& m) { return m.root.id < demands.size() ? sink(m, demands[m.root.id]) : Replacement{}; };
  };
  const Rules rules{
      {"merged transposes", op("Transpose"), merged_transposes},
      {"shape before a transpose", op("ShapeOf"), shape_before_transpose},
      {"transpose past a view", view({}), on_demand(past_view)},
      {"transpose past an op", {}, on_demand(past_carrier)},
      {"channels last", {}, in_channels_last},
  };
  sweep(graph, {&rules}, target);
}

}  // namespace tannin::passes
