#include <algorithm>
#include <cmath>

#include "passes/axes.hpp"
#include "passes/shaping.hpp"
#include "passes/stages.hpp"

namespace tannin::passes {
namespace {

// A shift beyond this may be there to round, as in (x + 2^23) - 2^23, and must stay as it is written.
constexpr double largest_merged_value = 1 << 16;

// The result of a long sum. It is rounded already, so regrouping what follows it costs no exactness.
bool is_sum(Value value) {
  const Node& node = *value.node;
  const bool sums = node.is("MatMul") || node.is("Normalize") || node.op->name.contains("Convolution");
  return sums && value.fact().type.is_real();
}

bool is_moderate(Value constant) {
  return std::ranges::all_of(*constant.fact().reals(), [](double x) { return std::abs(x) <= largest_merged_value; });
}

// Whether `a` and `b` may become one constant, which is no larger than either.
bool can_merge(Value a, Value b) {
  const int64_t count = std::max(a.fact().constant->count(), b.fact().constant->count());
  return ir::product(broadcast(dims_of(a), dims_of(b))).is(count) && is_moderate(a) && is_moderate(b);
}

// The dims that let `operand` broadcast to `x` as it does to the view of x.
std::optional<Dims> dims_before_view(Value operand, Value x, Value view) {
  Dims own = dims_of(operand);
  own.insert(own.begin(), rank_of(view) - std::ssize(own), 1);
  Dims dims(rank_of(x), 1);
  for (const AxisGroup& group : axis_groups(dims_of(x), dims_of(view))) {
    const Dims part = picked(own, group.to);
    if (ir::product(part).is(1)) continue;
    if (!same(part, picked(dims_of(view), group.to))) return std::nullopt;
    for (const int64_t axis : group.from) dims[axis] = dims_of(x)[axis];
  }
  return dims;
}

Value behind_view(Value value) { return value.node->op->is_view ? value.node->inputs[0] : value; }

// Fusion lets a ShapeOf go on reading the head of an epilogue.
bool has_one_reader(Value value) {
  return std::ranges::count_if(value.output().uses, [](const ir::Use& use) { return !use.node->is("ShapeOf"); }) == 1;
}

// Whether a sum or an element-wise op gives the value, by way of views and transposes that have no other user.
bool is_rearranged_work(Value value) {
  constexpr int longest_way = 4;
  for (int step = 0; step < longest_way; ++step) {
    if (is_sum(value) || is_elementwise(*value.node->op)) return has_one_reader(value);
    if (!has_one_use(value) || (!value.node->op->is_view && !order_of(*value.node))) return false;
    value = value.node->inputs[0];
  }
  return false;
}

// f(transpose(x), c) = transpose(f(x, transpose^-1(c))), so that an activation after a shuffle fuses with what is
// before.
Replacement before_transpose(Match& m) {
  const auto moved = std::ranges::find_if_not(m.root.inputs, is_constant);
  if (moved == m.root.inputs.end() || !same_shape(*moved, m.output())) return {};
  const std::optional<Ints> order = order_of(*moved->node);
  if (!order || !is_rearranged_work(*moved)) return {};
  Values inputs = m.root.inputs;
  for (Value& input : inputs) {
    if (input != *moved && !is_constant(input)) return {};
    if (rank_of(input) > 0) input = transpose(m.graph, with_rank(m.graph, input, std::ssize(*order)), inverse(*order));
  }
  return transpose(m.graph, m.remake(inputs).output(), *order);
}

// f(view(x), y) = view(f(x, view(y))), so that f can fuse with the producer of x. That must be the latest operand.
Replacement before_view(Match& m) {
  Value view;
  for (const Value input : m.root.inputs) {
    if (is_constant(input) || is_broadcast(input, m.output())) continue;
    if (!view || behind_view(input).node->id > behind_view(view).node->id) view = input;
  }
  if (!view || !view.node->op->is_view || !same_shape(view, m.output()) || view.fact().values) return {};
  const Value x = behind_view(view);
  const auto moves_too = [&](Value input) { return input == view || is_constant(input); };
  const bool is_computed = is_elementwise(*x.node->op) || x.node->op->evaluate != nullptr ||
                           (is_rearranged_work(x) && std::ranges::all_of(m.root.inputs, moves_too));
  if (!is_computed || !has_one_reader(x) || std::ranges::count(m.root.inputs, view) != std::ssize(view.output().uses))
    return {};
  Values inputs = m.root.inputs;
  for (Value& input : inputs) {
    if (rank_of(input) == 0 && input != view) continue;
    const std::optional<Dims> dims = dims_before_view(input, x, view);
    input = input == view ? x : dims ? simple_reshape(m.graph, input, *dims) : Value{};
    if (!input) return {};
  }
  Values arguments = view.node->inputs;
  arguments[0] = m.remake(inputs).output();
  const Value result = m.graph.add_like(*view.node, arguments).output();
  result.output().fact.shape = dims_of(view);
  return result;
}

// gather(widen(table)) = widen(gather(table)), so that the table stays small on the device.
Replacement stored_table(Match& m) {
  const ir::Constant& table = *m.input(0).fact().constant;
  if (table.type() == table.stored_type() || table.stored_type().bitwidth() < 8) return {};
  Node& gather = m.remake({m.graph.add_constant(table.as_stored()), m.input(1), m.input(2)});
  return m.target.supports(gather) ? m.make("Convert", {gather.output()}, {{"destination_type", table.type()}})
                                   : Value{};
}

Rules make_rules() {
  const Pattern sum(Pattern::Term{.test = is_sum});
  const Pattern scale = constant();
  const Pattern a = constant();
  const Pattern b = constant();
  const Pattern scaled = one_of({sum, sum * scale});
  return {
      // (x * a) * b = x * (a * b)
      {"merged scales", sum * a * b,
       [=](Match& m) {
         return can_merge(m[a], m[b]) ? m.make("Multiply", {m[sum], m.make("Multiply", {m[a], m[b]})}) : Value{};
       }},
      // (x + a) + b = x + (a + b)
      {"merged shifts", scaled + a + b,
       [=](Match& m) {
         return can_merge(m[a], m[b]) ? m.make("Add", {m[scaled], m.make("Add", {m[a], m[b]})}) : Value{};
       }},
      // (x + a) * b = x * b + a * b
      {"scale before shift", (scaled + a) * b,
       [=](Match& m) {
         if (!can_merge(m[a], m[b])) return Value{};
         return m.make("Add", {m.make("Multiply", {m[scaled], m[b]}), m.make("Multiply", {m[a], m[b]})});
       }},
      // x - b = x + (-b)
      {"shift as sum", one_of({scaled, scaled + a}) - b,
       [=](Match& m) { return m.make("Add", {m.input(0), m.make("Negative", {m[b]})}); }},
      {"before a view", op_if(is_elementwise), before_view},
      {"before a transpose", op_if(is_elementwise), before_transpose},
      {"stored table", op("Gather", {constant()}), stored_table},
  };
}

}  // namespace

const Rules& epilogue_rules() {
  static const Rules rules = make_rules();
  return rules;
}

}  // namespace tannin::passes
