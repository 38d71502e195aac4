#include <cmath>

#include "frontend/onnx/step.hpp"

namespace tannin::frontend::onnx {
namespace {

using S = const Step&;

Term folded(S s, std::string_view op) {
  Term result = s[0];
  for (const Term& next : s.inputs(1)) result = result.apply(op, {next});
  return result;
}

Term converted(S s, element::Type type) { return s.flag("saturate", true) ? saturated(s[0], type) : s[0].to(type); }

// The exponent may be of another type than the base.
Term power(S s) {
  if (s[0].type().is_real() || s[1].type().is_integral()) return s[0].apply("Power", {s[1].to(s[0].type())});
  return s[0].to(element::f64).apply("Power", {s[1].to(element::f64)}).to(s[0].type());
}

Term clip(S s) {
  if (s.opset() < 11)
    return s[0].apply("Clamp", {}, {{"min", s.real("min", -HUGE_VAL)}, {"max", s.real("max", HUGE_VAL)}});
  const Term raised = s.has(1) ? s[0].apply("Maximum", {s[1]}) : s[0];
  return s.has(2) ? raised.apply("Minimum", {s[2]}) : raised;
}

Term shrink(S s) {
  const Term x = s[0];
  const double bound = s.real("lambd", 0.5), bias = s.real("bias", 0);
  const Term above = x.apply("Greater", {x.like(bound)}).select(x - bias, x.like(0));
  return x.apply("Less", {x.like(-bound)}).select(x + bias, above);
}

Term gelu(S s, const Term& x) {
  return x.apply("Gelu", {},
                 {{"approximation_mode", std::string(s.text("approximate", "none") == "tanh" ? "tanh" : "erf")}});
}

Term swish(S s) {
  const double alpha = s.real("alpha", 1);
  return alpha == 1 ? s[0].apply("Swish") : s[0].apply("Swish", {s[0].like(alpha)});
}

// Kahan's form: the rounding of 1 + x cancels in log(u) * x / (u - 1). Where x is large, that quotient is 1.
Term log1p(S s) {
  const Term x = s[0], u = x + 1, log = u.apply("Log");
  const Term corrected = u.apply("Equal", {x.like(1)}).select(x, log * (x / (u - 1)));
  return x.apply("Less", {x.like(1)}).select(corrected, log);
}

// exp(x) - 1 = tanh(x / 2) * (exp(x) + 1), which has no difference in it.
Term expm1(S s) { return (s[0] / 2).apply("Tanh") * (s[0].apply("Exp") + 1); }

const Translators rows{
    {"Abs", as("Abs")},
    {"Acos", as("Acos")},
    {"Acosh", as("Acosh")},
    {"Add", as("Add")},
    {"And", as("LogicalAnd")},
    {"Asin", as("Asin")},
    {"Asinh", as("Asinh")},
    {"Atan", as("Atan")},
    {"Atanh", as("Atanh")},
    {"BitwiseAnd", as("BitwiseAnd")},
    {"BitwiseNot", as("BitwiseNot")},
    {"BitwiseOr", as("BitwiseOr")},
    {"BitwiseXor", as("BitwiseXor")},
    {"Ceil", as("Ceiling")},
    {"Cos", as("Cos")},
    {"Cosh", as("Cosh")},
    {"Div", as("Divide", {{"m_pythondiv", false}})},
    {"Equal", as("Equal")},
    {"Erf", as("Erf")},
    {"Exp", as("Exp")},
    {"Floor", as("Floor")},
    {"Greater", as("Greater")},
    {"GreaterOrEqual", as("GreaterEqual")},
    {"HardSwish", as("HSwish")},
    {"IsNaN", as("IsNaN")},
    {"Less", as("Less")},
    {"LessOrEqual", as("LessEqual")},
    {"Log", as("Log")},
    {"Mish", as("Mish")},
    {"Mul", as("Multiply")},
    {"Neg", as("Negative")},
    {"Not", as("LogicalNot")},
    {"Or", as("LogicalOr")},
    {"PRelu", as("LeakyRelu")},
    {"Relu", as("Relu")},
    {"Round", as("Round")},
    {"Sigmoid", as("Sigmoid")},
    {"Sign", as("Sign")},
    {"Sin", as("Sin")},
    {"Sinh", as("Sinh")},
    {"Softplus", as("SoftPlus")},
    {"Softsign", as("SoftSign")},
    {"Sqrt", as("Sqrt")},
    {"Sub", as("Subtract")},
    {"Tan", as("Tan")},
    {"Tanh", as("Tanh")},
    {"Where", as("Select")},
    {"Xor", as("LogicalXor")},
    {"BitCast", [](S s) { return s[0].apply("BitCast", {}, {{"type", s.type("to")}}); }},
    {"BitShift",
     [](S s) { return folded(s, s.text("direction", "") == "left" ? "BitwiseLeftShift" : "BitwiseRightShift"); }},
    {"Cast", [](S s) { return converted(s, s.type("to")); }},
    {"CastLike", [](S s) { return converted(s, s[1].type()); }},
    {"Celu", [](S s) { return (s[0] / s.real("alpha", 1)).apply("Elu") * s.real("alpha", 1); }},
    {"Clip", clip},
    {"Elu", [](S s) { return s[0].apply("Elu", {}, {{"alpha", s.real("alpha", 1)}}); }},
    {"Expm1", expm1},
    {"GeGLU", [](S s) { return gelu(s, s[0]) * s[1]; }},
    {"Gelu", [](S s) { return gelu(s, s[0]); }},
    {"HardSigmoid",
     [](S s) { return s[0].apply("HardSigmoid", {s[0].like(s.real("alpha", 0.2)), s[0].like(s.real("beta", 0.5))}); }},
    {"IsInf",
     [](S s) {
       return s[0].apply("IsInf", {},
                         {{"detect_negative", s.flag("detect_negative", true)},
                          {"detect_positive", s.flag("detect_positive", true)}});
     }},
    {"LeakyRelu", [](S s) { return s[0].apply("LeakyRelu", {s[0].like(s.real("alpha", 0.01))}); }},
    {"Log1p", log1p},
    {"Max", [](S s) { return folded(s, "Maximum"); }},
    {"Mean", [](S s) { return folded(s, "Add") / s.input_count(); }},
    {"Min", [](S s) { return folded(s, "Minimum"); }},
    {"Mod", [](S s) { return folded(s, s.flag("fmod") ? "Mod" : "FloorMod"); }},
    {"Pow", power},
    {"Reciprocal", [](S s) { return 1 / s[0]; }},
    {"Selu",
     [](S s) {
       return s[0].apply(
           "Selu", {s[0].like(s.real("alpha", 1.6732632423543772)), s[0].like(s.real("gamma", 1.0507009873554805))});
     }},
    {"Shrink", shrink},
    {"Sum", [](S s) { return folded(s, "Add"); }},
    {"SwiGLU", [](S s) { return swish(s) * s[1]; }},
    {"Swish", swish},
    {"ThresholdedRelu",
     [](S s) { return s[0].apply("Greater", {s[0].like(s.real("alpha", 1))}).select(s[0], s[0].like(0)); }},
    {"ai.onnx.ml.Binarizer",
     [](S s) { return s[0].apply("Greater", {s[0].like(s.real("threshold", 0))}).to(s[0].type()); }},
    {"com.microsoft.BiasGelu", [](S s) { return folded(s, "Add").apply("Gelu"); }},
    {"com.microsoft.FastGelu",
     [](S s) { return folded(s, "Add").apply("Gelu", {}, {{"approximation_mode", std::string("tanh")}}); }},
    {"com.microsoft.Gelu", as("Gelu")},
    {"com.microsoft.QuickGelu", [](S s) { return s[0].apply("Swish", {s[0].like(s.real("alpha", 1.702))}); }},
};

}  // namespace
}  // namespace tannin::frontend::onnx
