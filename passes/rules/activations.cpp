#include <cmath>
#include <numbers>

#include "passes/stages.hpp"

namespace tannin::passes {
namespace {

using std::numbers::pi;
using std::numbers::sqrt2;

Pattern divided(const Pattern& x, double divisor) { return one_of({x / about(divisor), x * about(1 / divisor)}); }

Pattern clamp(const Pattern& x, double low, double high) {
  Pattern::Term term = op("Clamp", {x}).term();
  term.test = [=](Value value) {
    return value.node->attributes.real("min") == low && value.node->attributes.real("max") == high;
  };
  return Pattern(std::move(term));
}

Rules make_rules() {
  const Pattern x(Pattern::Term{.test = [](Value value) { return value.fact().type.is_real(); }});
  const auto to = [x](std::string_view name, const ir::Attributes& attributes = {}) {
    return [=](Match& m) { return m.make(name, {m[x]}, attributes); };
  };
  const auto gelu = [&](const char* mode) { return to("Gelu", {{"approximation_mode", std::string(mode)}}); };

  const Pattern erf = op("Erf", {divided(x, sqrt2)});
  const Pattern k = about(0.044715);
  const Pattern root = about(std::sqrt(2 / pi));
  const Pattern cubic =
      one_of({root * (x + one_of({k * (x * x * x), product(k, x, x) * x})), product(root, x, 1 + product(k, x, x))});
  const Pattern relu6 = clamp(x + 3, 0, 6);
  const Pattern low = scalar();
  const Pattern high = scalar();
  const Pattern slope = scalar();
  return {
      // x * sigmoid(x) = swish(x)
      {"swish", x * op("Sigmoid", {x}), to("Swish")},
      // x / 2 * (1 + erf(x / sqrt(2))) = gelu(x)
      {"gelu", one_of({product(x, 0.5, erf + 1), x * (erf * 0.5 + 0.5)}), gelu("erf")},
      // x / 2 * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3))) = gelu(x), approximated
      {"gelu with tanh", product(x, 0.5, op("Tanh", {cubic}) + 1), gelu("tanh")},
      // x * tanh(log(1 + exp(x))) = mish(x)
      {"mish", x * op("Tanh", {one_of({op("SoftPlus", {x}), op("Log", {op("Exp", {x}) + 1})})}), to("Mish")},
      // clamp(x + 3, 0, 6) / 6 = clamp(x / 6 + 1 / 2, 0, 1) = hsigmoid(x)
      {"hsigmoid",
       one_of({divided(relu6, 6), clamp(divided(x, 6) + 0.5, 0, 1), op("HardSigmoid", {x, about(1.0 / 6), 0.5})}),
       to("HSigmoid")},
      // x * hsigmoid(x) = hswish(x)
      {"hswish", one_of({x * op("HSigmoid", {x}), divided(x * relu6, 6), divided(x, 6) * relu6}), to("HSwish")},
      // max(x, 0) = relu(x)
      {"relu", op("Maximum", {x, 0}), to("Relu")},
      // relu(relu(x)) = relu(x)
      {"repeated relu", op("Relu", {op("Relu").shared()}), [](Match& m) { return m.input(0); }},
      // min(max(x, low), high) = max(min(x, high), low) = clamp(x, low, high)
      {"clamp",
       one_of({op("Minimum", {one_of({op("Maximum", {x, low}), op("Relu", {x})}), high}),
               op("Maximum", {op("Minimum", {x, high}), low}), op("Relu", {op("Minimum", {x, high})})}),
       [=](Match& m) {
         const double least = m[low] ? *scalar_of(m[low]) : 0;
         const double most = *scalar_of(m[high]);
         return least <= most ? m.make("Clamp", {m[x]}, {{"min", least}, {"max", most}}) : Value{};
       }},
      // max(x, slope * x) = prelu(x, slope), for a slope in (0, 1]
      {"leaky relu", op("Maximum", {x, x * slope}),
       [=](Match& m) {
         const double factor = *scalar_of(m[slope]);
         return factor > 0 && factor <= 1 ? m.make("PRelu", {m[x], m.graph.add_scalar(m[x].fact().type, factor)})
                                          : Value{};
       }},
  };
}

}  // namespace

const Rules& activation_rules() {
  static const Rules rules = make_rules();
  return rules;
}

}  // namespace tannin::passes
