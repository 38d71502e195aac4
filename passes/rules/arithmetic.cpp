#include "passes/stages.hpp"

namespace tannin::passes {
namespace {

Pattern filled_with(double number) {
  return Pattern(Pattern::Term{.test = [number](Value value) { return is_filled_with(value, number); }});
}

// Small powers become products and roots, which are much faster.
Replacement plain_power(Match& m) {
  const Value x = m.input(0);
  const double exponent = *scalar_of(m.input(1));
  const auto reciprocal = [&](Value y) { return m.make("Divide", {m.graph.add_scalar(y.fact().type, 1), y}); };
  if (!x.fact().type.is_real() || rank_of(m.input(1)) > rank_of(x)) return {};
  if (exponent == 1) return x;
  if (exponent == 2) return m.make("Multiply", {x, x});
  if (exponent == 3) return m.make("Multiply", {m.make("Multiply", {x, x}), x});
  if (exponent == 0.5) return m.make("Sqrt", {x});
  if (exponent == -0.5) return reciprocal(m.make("Sqrt", {x}));
  if (exponent == -1) return reciprocal(x);
  return {};
}

// f(broadcast(x), y) = f(x, y), where y has the whole shape anyway.
Replacement implicit_broadcast(Match& m) {
  Values inputs = m.root.inputs;
  for (Value& input : inputs) {
    const Node& node = *input.node;
    if (!node.is("Broadcast") || node.inputs.size() != 2) continue;
    input = node.inputs[0];
    Dims dims;
    for (const Value operand : inputs) dims = broadcast(dims, dims_of(operand));
    return same(dims, dims_of(m.output())) ? m.remake(inputs) : Replacement{};
  }
  return {};
}

// On booleans, bitwise ops are logical ones.
Replacement logical_op(Match& m) {
  if (m.output().fact().type != element::boolean) return {};
  return m.make("Logical" + std::string(m.root.op->name.substr(std::string_view("Bitwise").size())), m.root.inputs);
}

Rules make_rules() {
  const Pattern x;
  const Pattern zero = filled_with(0);
  const Pattern one = filled_with(1);
  const Pattern converted = op("Convert", {x}).shared();
  return {
      // x + 0 = x - 0 = x * 1 = x / 1 = x
      {"neutral operand", one_of({x + zero, x - zero, x * one, x / one}),
       [=](Match& m) { return same_shape(m[x], m.output()) ? m[x] : Value{}; }},
      {"idle convert", op("Convert", {x}),
       [=](Match& m) { return m[x].fact().type == m.output().fact().type ? m[x] : Value{}; }},
      // convert(convert(x)) = convert(x), if the first changes no value. An integer wraps where a real saturates.
      {"merged converts", op("Convert", {converted}),
       [=](Match& m) {
         const element::Type first = m[x].fact().type;
         const element::Type second = m[converted].fact().type;
         const element::Type third = m.output().fact().type;
         const bool is_alike = first.is_real() == second.is_real() || holds_exactly(third, first);
         return holds_exactly(second, first) && is_alike ? m.remake({m[x]}) : Replacement{};
       }},
      {"logical op", any_op_of({"BitwiseAnd", "BitwiseOr", "BitwiseXor", "BitwiseNot"}), logical_op},
      {"plain power", op("Power", {x, scalar()}), plain_power},
      {"implicit broadcast", op_if(is_elementwise), implicit_broadcast},
  };
}

}  // namespace

const Rules& arithmetic_rules() {
  static const Rules rules = make_rules();
  return rules;
}

}  // namespace tannin::passes
