// The element-wise ops: each is a short chain of formulas over inputs that broadcast as NumPy's do.

#include <cmath>

#include "ir/ops/signature.hpp"
#include "ir/ops/table.hpp"
#include "ir/term.hpp"
#include "system/error.hpp"

namespace tannin::ir {
namespace {

using enum Formula;

Operand input(const Call& call, int index) { return Operand::input(call.input(index).type, index); }

/// One formula on all inputs, which share the type of the result.
Chain single(Formula formula, const Call& call) {
  Instruction instruction{formula, shared_type(call, {0, 1})};
  for (int i = 0; i < call.input_count(); ++i) instruction.arguments.push_back(input(call, i));
  return {instruction};
}

Chain predicate(Formula formula, const Call& call) {
  Chain chain = single(formula, call);
  chain[0].type = element::boolean;
  return chain;
}

Chain on_bits(Formula formula, const Call& call) {
  const element::Type type = call.input(0).type;
  require(!type.is_real(), "input 0 must hold integers, not {}", type);
  return single(formula == bitwise_not && type == element::boolean ? logical_not : formula, call);
}

template <Formula F, Chain (*Make)(Formula, const Call&) = single>
Op row(std::string_view name) {
  return {.name = name, .inputs = {F < add ? 1 : 2}, .chain = [](const Call& call) { return Make(F, call); }};
}

Chain convert_chain(const Call& call) {
  const element::Type type = call.attributes().type("destination_type");
  require(type.is_static(), "the destination type is missing");
  return {{convert, type, {input(call, 0)}}};
}

Chain round_to_chain(const Call& call) {
  const element::Type type = call.attributes().type("type");
  return single(type == element::f16 ? round_f16 : type == element::bf16 ? round_bf16 : round_u8, call);
}

Chain divide_chain(const Call& call) {
  const bool floors = call.attributes().flag("m_pythondiv") && call.input(0).type.is_integral();
  return single(floors ? floor_divide : divide, call);
}

Chain round_chain(const Call& call) {
  const bool is_away = call.attributes().choice<bool>("mode", {"half_to_even", "half_away_from_zero"});
  return single(is_away ? round_away : round_even, call);
}

Chain gelu_chain(const Call& call) {
  return single(call.attributes().choice<bool>("approximation_mode", {"erf", "tanh"}) ? gelu_tanh : gelu_erf, call);
}

// On integers the bounds are rounded inwards.
Chain clamp_chain(const Call& call) {
  const element::Type type = call.input(0).type;
  const double low = call.attributes().real("min");
  const double high = call.attributes().real("max");
  require(low <= high, "min is {}, but must not be above max, {}", low, high);
  return {{clamp,
           type,
           {input(call, 0), Operand::literal(type, type.is_real() ? low : std::ceil(low)),
            Operand::literal(type, type.is_real() ? high : std::floor(high))}}};
}

Chain elu_chain(const Call& call) {
  const element::Type type = shared_real_type(call, {0});
  return {{elu, type, {input(call, 0), Operand::literal(type, call.attributes().real("alpha"))}}};
}

// lambda * elu(x, alpha)
Chain selu_chain(const Call& call) {
  const element::Type type = shared_real_type(call, {0, 1, 2});
  return {{elu, type, {input(call, 0), input(call, 1)}}, {multiply, type, {Operand::step(type, 0), input(call, 2)}}};
}

// x * sigmoid(beta * x)
Chain swish_chain(const Call& call) {
  if (call.input_count() == 1) return single(swish, call);
  const element::Type type = shared_real_type(call, {0, 1});
  return {{multiply, type, {input(call, 0), input(call, 1)}},
          {sigmoid, type, {Operand::step(type, 0)}},
          {multiply, type, {input(call, 0), Operand::step(type, 1)}}};
}

// clamp(alpha * x + beta, 0, 1)
Chain hard_sigmoid_chain(const Call& call) {
  const element::Type type = shared_real_type(call, {0, 1, 2});
  return {{multiply, type, {input(call, 0), input(call, 1)}},
          {add, type, {Operand::step(type, 0), input(call, 2)}},
          {clamp, type, {Operand::step(type, 1), Operand::literal(type, 0), Operand::literal(type, 1)}}};
}

// x is compared with NaN, which equals nothing, on a side that is not to be detected.
Chain is_inf_chain(const Call& call) {
  const element::Type type = shared_real_type(call, {0});
  const auto equals = [&](std::string_view side, double value) {
    const Operand bound = Operand::literal(type, call.attributes().flag(side) ? value : std::nan(""));
    return Instruction{equal, element::boolean, {input(call, 0), bound}};
  };
  return {equals("detect_negative", -HUGE_VAL),
          equals("detect_positive", HUGE_VAL),
          {logical_or, element::boolean, {Operand::step(element::boolean, 0), Operand::step(element::boolean, 1)}}};
}

Chain select_chain(const Call& call) {
  require(call.input(0).type == element::boolean, "the condition must be boolean, not {}", call.input(0).type);
  return {{Formula::select, shared_type(call, {1, 2}), {input(call, 0), input(call, 1), input(call, 2)}}};
}

// A vector of slopes that fits the channels is one slope for each; any other broadcasts as usual.
Values decompose_prelu(const Call& /*call*/, Graph& graph, const Values& inputs) {
  const Term x(graph, inputs[0]);
  Term slope(graph, inputs[1]);
  if (slope.rank() == 1 && x.rank() > 2 && merge(slope.dims()[0], x.dims()[1])) {
    slope = slope.unsqueezed(ints_between(1, x.rank() - 1));
  }
  return {x.apply("LeakyRelu", {slope})};
}

// y = (x - mean) * scale + beta, with scale = gamma / sqrt(variance + epsilon)
Values decompose_batch_norm(const Call& call, Graph& graph, const Values& inputs) {
  const Terms in = terms_of(graph, inputs);
  require(in[0].rank() >= 2, "the input is {}, but must have a batch and channels", call.input(0));
  for (int i = 1; i < 5; ++i) dims_like(call, i, {in[0].dims()[1]}, "a statistic");
  const Ints space = ints_between(1, in[0].rank() - 1);
  const Term scale = in[1] / (in[4] + call.attributes().real("epsilon")).apply("Sqrt");
  return {in[0] * scale.unsqueezed(space) + (in[2] - in[3] * scale).unsqueezed(space)};
}

const Rows rows{
    row<Formula::abs>("Abs"),
    row<negative>("Negative"),
    row<sign>("Sign"),
    row<Formula::floor>("Floor"),
    row<ceiling>("Ceiling"),
    row<Formula::sqrt>("Sqrt"),
    row<Formula::exp>("Exp"),
    row<Formula::log>("Log"),
    row<Formula::erf>("Erf"),
    row<erf_inv>("ErfInv"),
    row<Formula::sin>("Sin"),
    row<Formula::cos>("Cos"),
    row<Formula::tan>("Tan"),
    row<Formula::asin>("Asin"),
    row<Formula::acos>("Acos"),
    row<Formula::atan>("Atan"),
    row<Formula::sinh>("Sinh"),
    row<Formula::cosh>("Cosh"),
    row<Formula::tanh>("Tanh"),
    row<Formula::asinh>("Asinh"),
    row<Formula::acosh>("Acosh"),
    row<Formula::atanh>("Atanh"),
    row<relu>("Relu"),
    row<sigmoid>("Sigmoid"),
    row<hswish>("HSwish"),
    row<hsigmoid>("HSigmoid"),
    row<mish>("Mish"),
    row<softplus>("SoftPlus"),
    row<softsign>("SoftSign"),
    row<add>("Add"),
    row<subtract>("Subtract"),
    row<multiply>("Multiply"),
    row<mod>("Mod"),
    row<floor_mod>("FloorMod"),
    row<power>("Power"),
    row<Formula::minimum>("Minimum"),
    row<Formula::maximum>("Maximum"),
    row<squared_difference>("SquaredDifference"),
    row<is_nan, predicate>("IsNaN"),
    row<is_finite, predicate>("IsFinite"),
    row<equal, predicate>("Equal"),
    row<not_equal, predicate>("NotEqual"),
    row<less, predicate>("Less"),
    row<less_equal, predicate>("LessEqual"),
    row<greater, predicate>("Greater"),
    row<greater_equal, predicate>("GreaterEqual"),
    row<logical_not, predicate>("LogicalNot"),
    row<logical_and, predicate>("LogicalAnd"),
    row<logical_or, predicate>("LogicalOr"),
    row<logical_xor, predicate>("LogicalXor"),
    row<bitwise_not, on_bits>("BitwiseNot"),
    row<bitwise_and, on_bits>("BitwiseAnd"),
    row<bitwise_or, on_bits>("BitwiseOr"),
    row<bitwise_xor, on_bits>("BitwiseXor"),
    row<shift_left, on_bits>("BitwiseLeftShift"),
    row<shift_right, on_bits>("BitwiseRightShift"),
    {.name = "Convert", .attributes = {{"destination_type", element::dynamic}}, .chain = convert_chain},
    {.name = "Divide", .inputs = {2}, .attributes = {{"m_pythondiv", true}}, .chain = divide_chain},
    {.name = "Round", .attributes = {{"mode", std::string("half_to_even")}}, .chain = round_chain},
    {.name = "Gelu", .attributes = {{"approximation_mode", std::string("erf")}}, .chain = gelu_chain},
    {.name = "Clamp", .attributes = {{"min", -HUGE_VAL}, {"max", HUGE_VAL}}, .chain = clamp_chain},
    {.name = "Elu", .attributes = {{"alpha", 1.0}}, .chain = elu_chain},
    {.name = "Selu", .inputs = {3}, .chain = selu_chain},
    {.name = "Swish", .inputs = {1, 2}, .chain = swish_chain},
    {.name = "HardSigmoid", .inputs = {3}, .chain = hard_sigmoid_chain},
    {.name = "IsInf", .attributes = {{"detect_negative", true}, {"detect_positive", true}}, .chain = is_inf_chain},
    {.name = "Select", .inputs = {3}, .chain = select_chain},
    {.name = "LeakyRelu",
     .inputs = {2},
     .chain = [](const Call& call) { return single(leaky_relu, call); },
     .is_internal = true},
    {.name = "RoundTo", .attributes = {{"type", element::u8}}, .chain = round_to_chain, .is_internal = true},
    {.name = "PRelu", .inputs = {2}, .decompose = decompose_prelu},
    {.name = "BatchNormInference", .inputs = {5}, .attributes = {{"epsilon", 1e-5}}, .decompose = decompose_batch_norm},
};

}  // namespace
}  // namespace tannin::ir
