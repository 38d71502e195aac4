#include "plugins/gpu/chain.hpp"

#include <algorithm>

#include "ir/elements.hpp"
#include "plugins/gpu/source.hpp"
#include "system/error.hpp"

namespace tannin::gpu {
namespace {

using ir::Formula;
using ir::Operand;

/// A formula over x, y and z, for floats and for integers; null where there is none. Integers are at least 32 bits
/// wide here, and wrap by way of the unsigned type U.
struct Expression {
  Formula formula;
  const char* real;
  const char* integer = nullptr;
};

constexpr Expression both(Formula formula, const char* text) { return {formula, text, text}; }

constexpr Expression expressions[] = {
    both(Formula::convert, "x"),
    {Formula::abs, "fabs(x)", "abs(x)"},
    {Formula::negative, "-x", "-(U)x"},
    both(Formula::sign, "x > 0 ? 1 : x < 0 ? -1 : x"),
    {Formula::floor, "floor(x)", "x"},
    {Formula::ceiling, "ceil(x)", "x"},
    {Formula::round_even, "rint(x)", "x"},
    {Formula::round_away, "round(x)", "x"},
    {Formula::sqrt, "sqrt(x)"},
    {Formula::exp, "exp(x)"},
    {Formula::log, "log(x)"},
    {Formula::erf, "erf(x)"},
    {Formula::erf_inv, "erf_inv(x)"},
    {Formula::sin, "sin(x)"},
    {Formula::cos, "cos(x)"},
    {Formula::tan, "tan(x)"},
    {Formula::asin, "asin(x)"},
    {Formula::acos, "acos(x)"},
    {Formula::atan, "atan(x)"},
    {Formula::sinh, "sinh(x)"},
    {Formula::cosh, "cosh(x)"},
    {Formula::tanh, "tanh(x)"},
    {Formula::asinh, "asinh(x)"},
    {Formula::acosh, "acosh(x)"},
    {Formula::atanh, "atanh(x)"},
    both(Formula::relu, "x < 0 ? 0 : x"),
    {Formula::sigmoid, "sigmoid(x)"},
    {Formula::swish, "x * sigmoid(x)"},
    {Formula::gelu_erf, "gelu_erf(x)"},
    {Formula::gelu_tanh, "gelu_tanh(x)"},
    {Formula::hswish, "x * hsigmoid(x)"},
    {Formula::hsigmoid, "hsigmoid(x)"},
    {Formula::mish, "x * tanh(softplus(x))"},
    {Formula::softplus, "softplus(x)"},
    {Formula::softsign, "x / (1 + fabs(x))"},
    {Formula::round_f16, "widen_f16(narrow_f16(x)).x"},
    {Formula::round_bf16, "widen_bf16(narrow_bf16(x)).x"},
    {Formula::round_u8, "rint(LESSER(GREATER(x, 0), 255))"},
    {Formula::is_nan, "isnan(x)", "0"},
    {Formula::is_finite, "isfinite(x)", "1"},
    both(Formula::logical_not, "x == 0"),
    {Formula::bitwise_not, nullptr, "~x"},
    {Formula::add, "x + y", "(U)x + (U)y"},
    {Formula::subtract, "x - y", "(U)x - (U)y"},
    {Formula::multiply, "x * y", "(U)x * (U)y"},
    {Formula::divide, "x / y", "QUOTIENT(x, y)"},
    {Formula::floor_divide, "floor(x / y)", "QUOTIENT(x, y) - SIGNS_DIFFER(REMAINDER(x, y), y)"},
    {Formula::mod, "fmod(x, y)", "REMAINDER(x, y)"},
    {Formula::floor_mod, "FLOORED(fmod(x, y), y)", "FLOORED(REMAINDER(x, y), y)"},
    {Formula::power, "y == 2 ? x * x : pow(x, y)", "y < 0 && x != 1 && x != -1 ? 0 : wrapped_power(x, y)"},
    both(Formula::minimum, "LESSER(x, y)"),
    both(Formula::maximum, "GREATER(x, y)"),
    {Formula::squared_difference, "(x - y) * (x - y)", "((U)x - (U)y) * ((U)x - (U)y)"},
    {Formula::leaky_relu, "x < 0 ? x * y : x", "x < 0 ? (U)x * (U)y : (U)x"},
    {Formula::elu, "x < 0 ? y * expm1(x) : x"},
    both(Formula::equal, "x == y"),
    both(Formula::not_equal, "x != y"),
    both(Formula::less, "x < y"),
    both(Formula::less_equal, "x <= y"),
    both(Formula::greater, "x > y"),
    both(Formula::greater_equal, "x >= y"),
    both(Formula::logical_and, "x != 0 && y != 0"),
    both(Formula::logical_or, "x != 0 || y != 0"),
    both(Formula::logical_xor, "(x != 0) != (y != 0)"),
    {Formula::bitwise_and, nullptr, "x & y"},
    {Formula::bitwise_or, nullptr, "x | y"},
    {Formula::bitwise_xor, nullptr, "x ^ y"},
    {Formula::shift_left, nullptr, "(U)y < 8 * sizeof(U) ? (U)x << y : 0"},
    {Formula::shift_right, nullptr, "(U)y < 8 * sizeof(U) ? x >> y : x < 0 ? -1 : 0"},
    both(Formula::clamp, "LESSER(GREATER(x, y), z)"),
    both(Formula::select, "x != 0 ? y : z"),
};

/// The type that a step computes in. Only the condition of `select` may have another.
element::Type working_type(const ir::Instruction& step) {
  const element::Type type = step.arguments.back().type;
  if (type.is_real() || step.type.is_real()) return element::f32;
  return type.bitwidth() < 32 ? element::i32 : type;
}

const char* expression_of(const ir::Instruction& step) {
  const Expression* found = std::ranges::find(expressions, step.formula, &Expression::formula);
  if (found == std::end(expressions)) return nullptr;
  return working_type(step).is_real() ? found->real : found->integer;
}

/// Converts as ir::store does.
std::string converted(std::string_view value, bool is_real, element::Type type) {
  if (type == element::boolean) return fmt::format("({}) != 0", value);
  if (type == element::f16 || type == element::bf16)
    return fmt::format("widen_{0}(narrow_{0}((float)({1}))).x", type, value);
  if (is_real && type.is_integral()) return fmt::format("convert_{}_sat(number_or_zero({}))", value_type(type), value);
  return std::string(value);
}

std::string printed(const Operand& operand, std::vector<float>& literals) {
  switch (operand.kind) {
    case Operand::Kind::head: return "head";
    case Operand::Kind::input: return fmt::format("input{}", operand.index);
    case Operand::Kind::step: return fmt::format("step{}", operand.index);
    default: break;
  }
  const Tensor rounded = ir::make_tensor(operand.type, {}, ir::Reals{operand.value});
  if (operand.type.is_integral()) {
    return fmt::format("({}){:#x}UL", value_type(operand.type), static_cast<uint64_t>(ir::to_ints(rounded)[0]));
  }
  literals.push_back(static_cast<float>(ir::to_reals(rounded)[0]));
  return fmt::format("literal{}", literals.size() - 1);
}

}  // namespace

bool can_print(const ir::Chain& chain) {
  const auto has_value_type = [](const auto& typed) { return !value_type(typed.type).empty(); };
  return std::ranges::all_of(chain, [&](const ir::Instruction& step) {
    return has_value_type(step) && std::ranges::all_of(step.arguments, has_value_type) &&
           expression_of(step) != nullptr;
  });
}

PrintedChain::PrintedChain(const ir::Chain& chain) {
  for (size_t index = 0; index < chain.size(); ++index) {
    const ir::Instruction& step = chain[index];
    const element::Type type = working_type(step);
    statements += fmt::format("  {} step{};\n  {{ ", value_type(step.type), index);
    if (type.is_integral()) statements += type.bitwidth() == 64 ? "typedef ulong U; " : "typedef uint U; ";
    for (size_t i = 0; i < step.arguments.size(); ++i) {
      const Operand& argument = step.arguments[i];
      const bool is_condition = step.formula == Formula::select && i == 0;
      statements += fmt::format("const {} {} = {}; ", value_type(is_condition ? argument.type : type), "xyz"[i],
                                printed(argument, literals));
    }
    // The store rounds the last result.
    const element::Type kept = index + 1 == chain.size() && is_float(step.type) ? element::f32 : step.type;
    statements += fmt::format("step{} = {}; }}\n", index, converted(expression_of(step), type.is_real(), kept));
  }
  statements += chain.empty() ? "  return head;\n" : fmt::format("  return step{};\n", chain.size() - 1);
}

}  // namespace tannin::gpu
