#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tannin/tensor.hpp"

namespace tannin::ir {

/// The element-wise formulas. ir/formula.cpp defines each; a device implements those that it wants to be fast at.
/// All arguments of one formula have one type, except for the condition of `select`. NaN propagates through all.
// clang-format off
enum class Formula : uint8_t {
  // One argument. `convert` gives the instruction's type.
  convert, abs, negative, sign, floor, ceiling, round_even, round_away, sqrt, exp, log, erf, erf_inv,
  sin, cos, tan, asin, acos, atan, sinh, cosh, tanh, asinh, acosh, atanh,
  relu, sigmoid, swish, gelu_erf, gelu_tanh, hswish, hsigmoid, mish, softplus, softsign,
  round_f16, round_bf16, round_u8,  // To the nearest value of that type, ties to even. A u8 saturates.
  is_nan, is_finite, logical_not, bitwise_not,
  // Two. On integers `divide` and `mod` truncate, and dividing by zero gives 0. leaky_relu(x, slope), elu(x, alpha).
  add, subtract, multiply, divide, floor_divide, mod, floor_mod, power, minimum, maximum, squared_difference,
  leaky_relu, elu,
  equal, not_equal, less, less_equal, greater, greater_equal,
  logical_and, logical_or, logical_xor, bitwise_and, bitwise_or, bitwise_xor, shift_left, shift_right,
  // Three: clamp(x, low, high), select(condition, then, otherwise).
  clamp, select,
};
// clang-format on

/// The enumerator's own name.
std::string_view name_of(Formula formula);

struct Operand {
  enum class Kind : uint8_t {
    head,     ///< The result of the op whose epilogue this chain is.
    input,    ///< Input `index` of the node, broadcast to the output's shape as NumPy does.
    step,     ///< The result of the earlier instruction `index`.
    literal,  ///< `value`, as `type`.
  };

  static Operand head(element::Type type) { return {Kind::head, type}; }
  static Operand input(element::Type type, int index) { return {Kind::input, type, index}; }
  static Operand step(element::Type type, int index) { return {Kind::step, type, index}; }
  static Operand literal(element::Type type, double value) { return {Kind::literal, type, 0, value}; }

  Kind kind;
  element::Type type;
  int index = 0;
  double value = 0;
};

struct Instruction {
  Formula formula;
  /// The type of the result.
  element::Type type;
  std::vector<Operand> arguments;
};

/// A short straight-line program that gives each element of a tensor from the same element of its operands.
/// The last instruction gives the result.
using Chain = std::vector<Instruction>;

/// The reference: fills `output`. `head` is only read if the chain names it, and may be `output` itself.
void evaluate(const Chain& chain, const Tensor& head, std::span<const Tensor> inputs, const Tensor& output);

/// The formulas' names, as in "add+relu".
std::string to_string(const Chain& chain);

}  // namespace tannin::ir
