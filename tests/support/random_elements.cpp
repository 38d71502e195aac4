// Steps that combine or move elements.

#include <cmath>
#include <numbers>
#include <numeric>

#include "tests/support/grower.hpp"

namespace tannin::test {

using ir::Ints;
using ir::Term;
using ir::Terms;

Term Grower::activation(const Term& x) {
  const auto clamp = [](const Term& y, double low, double high) {
    return y.apply("Clamp", {}, {{"min", low}, {"max", high}});
  };
  const auto power = [](const Term& y, double exponent) { return y.apply("Power", {y.like(exponent)}); };
  switch (between(0, 21)) {
    case 0: return x * x.apply("Sigmoid");
    case 1: return x * 0.5 * ((x / std::sqrt(2)).apply("Erf") + 1);
    case 2: return x * clamp(x + 3, 0, any({5, 6, 6})) / 6;
    case 3: return x.apply("Maximum", {x * any({0.1, -0.5, 2.0})});
    case 4: return x.apply("PRelu", {x.like(any({0.25, -1.0, 3.0}))});
    case 5: return clamp(x, any({-0.5, 0.0, 0.25}), 0.75);
    case 6: return x.apply("Greater", {x.like(0)}).select(x, x * 0.2);
    case 7: return x * 0.5 * (((x + power(x, 3) * 0.044715) * std::sqrt(2 / std::numbers::pi)).apply("Tanh") + 1);
    case 8: return one_in(2) ? x * x.apply("SoftPlus").apply("Tanh") : clamp(x + 3, 0, 6) / 6;
    case 9: return power(x.apply("Sigmoid") + 0.5, any({1.0, 2.0, 3.0, 0.5, -0.5, -1.0, 1.5}));
    case 10: return (x.apply("Tanh") * 0.5 + 1).apply(word({"Log", "Exp", "Sin", "Cos", "Atan", "SoftSign"}));
    case 11: return x.apply("Maximum", {x.like(any({0.0, -0.5}))});
    default: return x.apply(word({"Relu", "Relu", "Relu", "Tanh", "Abs", "Negative", "HSwish", "Gelu", "Mish", "Elu"}));
  }
}

Term Grower::with_constant(const Term& x) {
  Ints sizes(between(0, x.rank()));
  for (size_t back = 1; back <= sizes.size(); ++back) {
    const ir::Dim dim = x.dims().end()[-back];
    sizes.end()[-back] = dim.is_static() && one_in(2) ? dim.value() : 1;
  }
  Term constant = one_in(3) ? sketch_.weights(sizes, -1.5, -0.5) : sketch_.weights(sizes, 0.5, 1.5);
  if (one_in(10)) constant = constant.apply("Broadcast", {x.shape()});
  const std::string op = word({"Add", "Subtract", "Multiply", "Divide", "Minimum"});
  return op == "Divide" || between(0, 2) > 0 ? x.apply(op, {constant}) : constant.apply(op, {x});
}

Term Grower::binary(const Term& x) {
  const Term other = partner(x, -1, true);
  const std::string op = word({"Add", "Add", "Subtract", "Multiply", "Maximum"});
  return one_in(2) ? x.apply(op, {other}) : other.apply(op, {x});
}

Term Grower::transpose(const Term& x) {
  const int64_t from = any_axis(x);
  return x.moved(from, any_axis(x));
}

Term Grower::reshape(const Term& x) {
  const int64_t axis = any_axis(x);
  const ir::Dim size = x.dims()[axis];
  const int64_t kind = between(0, 3);
  if (kind < 2 && axis + 1 < x.rank()) {
    divides_by_sizes_ |= kind == 0;
    return x.reshaped(
        {x.sizes(0, axis), kind == 0 ? x.ints({-1}) : x.size(axis) * x.size(axis + 1), x.sizes(axis + 2)});
  }
  if (size.is(1)) return x.squeezed({axis});
  if (x.rank() >= 5) return x;
  if (kind == 3 || !size.is_static() || size.value() % 2 != 0) return x.unsqueezed({between(0, x.rank())});
  return x.reshaped({x.sizes(0, axis), x.ints({2, size.value() / 2}), x.sizes(axis + 1)});
}

Term Grower::shuffle(const Term& x) {
  const Term y = one_in(2) ? linear(x) : activation(x);
  return with_constant(one_in(2) ? reshape(y) : y.moved(0, y.rank() - 1));
}

Term Grower::join(const Term& x) {
  const int64_t axis = any_axis(x);
  Terms parts{partner(x, axis, false), x};
  if (one_in(2)) parts.push_back(partner(x, axis, false));
  return concat(parts, axis);
}

Term Grower::cut(const Term& x) {
  const int64_t axis = any_axis(x);
  const ir::Dim size = x.dims()[axis];
  if (one_in(8)) {
    // The end is 2, but only the data tells.
    const Term is_huge = x.apply("Greater", {x.like(1e30)}).to(element::i64);
    return x.slice(axis, x.ints({0}), is_huge.reduce("ReduceSum", ir::ints_between(0, x.rank())) + x.ints({2}));
  }
  if (one_in(8)) return x.slice(axis, -1, INT32_MIN, -between(1, 2));
  if (!size.is_static() || size.is(0)) return x.slice(axis, 0, between(1, 3));
  const int64_t begin = between(0, size.value() - 1);
  switch (between(0, 3)) {
    case 0: return x.slice(axis, begin, size.value(), between(1, 2));
    case 1: return one_in(2) ? x.at(axis, begin) : x.gather(x.ints({begin, 0, -1}), axis);
    default: break;
  }
  if (size.value() % 2 != 0) return x.slice(axis, 0, begin + 1);
  const Terms halves = x.split(axis, 2);
  pool_.push_back(halves[0]);
  return halves[1];
}

Term Grower::spread(const Term& x) {
  Ints amounts(x.rank());
  amounts[between(0, x.rank() - 1)] = 1;
  if (one_in(4)) return x.apply("Pad", {x.ints(amounts), x.ints(amounts)}, {{"pad_mode", word({"edge", "reflect"})}});
  if (one_in(2)) {
    // A convolution must not absorb it on its other axes.
    Ints after(x.rank());
    after.back() = between(0, 2);
    const Term padded = x.padded(x.ints(amounts), x.ints(after), any({0.0, 0.0, 0.5}));
    return one_in(2) ? convolution(padded) : padded;
  }
  for (int64_t& amount : amounts) ++amount;
  return x.apply("Tile", {x.ints(amounts)});
}

Term Grower::reduction(const Term& x) {
  const Ints axes = one_in(2) ? Ints{any_axis(x)} : ir::ints_between(between(0, x.rank() - 1), x.rank());
  switch (between(0, 7)) {
    case 0:
    case 3: return x.apply(word({"Softmax", "Softmax", "LogSoftmax"}), {}, {{"axis", axes[0]}});
    case 1: return x.apply("CumSum", {x.integer(axes[0])}, {{"exclusive", one_in(2)}, {"reverse", one_in(2)}}) * 0.25;
    case 2:
      return x.apply_all("TopK", {x.integer(between(1, 3))},
                         {{"axis", axes[0]}, {"mode", word({"min", "max"})}, {"sort", std::string("value")}})[0];
    default: break;
  }
  const bool keeps = one_in(2);
  if (one_in(6) && x.rank() > 2) return x.reduce(word({"ReduceMean", "ReduceMax", "ReduceL2"}), {0, -1}, keeps);
  const auto count = static_cast<double>(known_count(x));
  if (one_in(6)) return (x / count).reduce(word({"ReduceSum", "ReduceL1"}), axes, keeps);
  if (one_in(12) && count < 100) return (x.apply("Tanh") / count + 1).reduce("ReduceProd", axes, keeps);
  return x.reduce(word({"ReduceMean", "ReduceMean", "ReduceMax", "ReduceMin", "ReduceL2"}), axes, keeps);
}

Term Grower::norm(const Term& x) {
  const Ints axes = one_in(2) ? Ints{any_axis(x)} : ir::ints_between(between(0, x.rank() - 1), x.rank());
  const auto deviation = [&](const Term& y) { return ((y * y).reduce("ReduceMean", axes, true) + 0.1).apply("Sqrt"); };
  const int64_t kind = between(0, is_image(x) ? 7 : 4);
  if (kind == 0) return x.apply("MVN", {x.ints(axes)}, {{"eps", 0.1}});
  if (kind == 1) return x / deviation(x);
  if (kind == 2) {
    const Term centred = x - x.reduce("ReduceMean", axes, true);
    return centred / deviation(centred);
  }
  if (kind == 3) return x.apply("NormalizeL2", {x.ints(axes)}, {{"eps", 0.1}, {"eps_mode", std::string("add")}});
  if (kind == 4) {
    // As TensorFlow writes it.
    const Term mean = x.reduce("ReduceMean", axes, true);
    const Term variance = x.apply("SquaredDifference", {mean}).reduce("ReduceMean", axes, true);
    const Term factor = 1 / (variance + 0.1).apply("Sqrt") * sketch_.weights({});
    return x * factor + (sketch_.weights({}) - mean * factor);
  }
  const int64_t channels = x.dims()[1].value();
  const int64_t groups = any<int64_t>({1, std::gcd(channels, 4), channels});
  if (kind == 5) {
    divides_by_sizes_ = true;
    return x.viewed({0, groups, -1}).apply("MVN", {x.ints({2})}, {{"eps", 0.1}}).reshaped({x.shape()});
  }
  return x.apply("GroupNormalization", {sketch_.weights({channels}), sketch_.weights({channels})},
                 {{"num_groups", groups}, {"epsilon", 0.1}});
}

}  // namespace tannin::test
