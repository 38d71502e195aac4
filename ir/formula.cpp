#include "ir/formula.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numbers>
#include <utility>

#include "tannin/float16.hpp"

namespace tannin::ir {
namespace {

using std::numbers::pi;

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }
double softplus(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }
double hsigmoid(double x) { return std::clamp(x + 3, 0.0, 6.0) / 6; }
double gelu_tanh(double x) { return x / 2 * (1 + std::tanh(std::sqrt(2 / pi) * (x + 0.044715 * x * x * x))); }

// Newton's method on log(erfc(y)), which is concave, from a start that lies above the root.
double erf_inv(double x) {
  const double size = std::abs(x);
  if (!(size < 1)) return size == 1 ? x * HUGE_VAL : std::nan("");
  if (size < 1e-5) return std::sqrt(pi) / 2 * x * (1 + pi / 12 * x * x);
  const double goal = std::log1p(-size);
  double y = std::sqrt(-goal);
  for (int step = 0; step < 8; ++step) {
    y += (std::log(std::erfc(y)) - goal) * std::erfc(y) * std::exp(y * y) * std::sqrt(pi) / 2;
  }
  return std::copysign(y, x);
}

// A NaN is the one value that differs from itself.
template <typename T>
T lesser(T x, T y) {
  return x <= y || std::not_equal_to{}(x, x) ? x : y;
}

template <typename T>
T greater(T x, T y) {
  return x >= y || std::not_equal_to{}(x, x) ? x : y;
}

// Gives a truncated division's remainder the divisor's sign.
template <typename T>
T floored(T remainder, T divisor) {
  return remainder != 0 && (remainder < 0) != (divisor < 0) ? remainder + divisor : remainder;
}

WideInteger wrapped_product(WideInteger x, WideInteger y) {
  return static_cast<uint64_t>(x) * static_cast<uint64_t>(y);
}

WideInteger integer_power(WideInteger base, WideInteger exponent) {
  if (exponent < 0 && base != 1 && base != -1) return 0;
  WideInteger result = 1;
  for (; exponent != 0; exponent /= 2, base = wrapped_product(base, base)) {
    if (exponent % 2 != 0) result = wrapped_product(result, base);
  }
  return result;
}

// A count outside the word shifts every bit out.
int shift_count(WideInteger count) { return count < 0 || count > 64 ? 64 : static_cast<int>(count); }

#define OF(...) \
  []<typename T>([[maybe_unused]] T x, [[maybe_unused]] T y, [[maybe_unused]] T z) -> T { return __VA_ARGS__; }
#define BOTH(...) OF(__VA_ARGS__), OF(__VA_ARGS__)

// In the order of Formula.
constexpr std::array definitions = std::to_array<Definition>({
    {"convert", BOTH(x)},
    {"abs", OF(std::abs(x)), OF(x < 0 ? -x : x)},
    {"negative", BOTH(-x)},
    {"sign", BOTH(x > 0 ? 1 : (x < 0 ? -1 : x))},
    {"floor", OF(std::floor(x)), OF(x)},
    {"ceiling", OF(std::ceil(x)), OF(x)},
    {"round_even", OF(std::nearbyint(x)), OF(x)},
    {"round_away", OF(std::round(x)), OF(x)},
    {"sqrt", OF(std::sqrt(x))},
    {"exp", OF(std::exp(x))},
    {"log", OF(std::log(x))},
    {"erf", OF(std::erf(x))},
    {"erf_inv", OF(erf_inv(x))},
    {"sin", OF(std::sin(x))},
    {"cos", OF(std::cos(x))},
    {"tan", OF(std::tan(x))},
    {"asin", OF(std::asin(x))},
    {"acos", OF(std::acos(x))},
    {"atan", OF(std::atan(x))},
    {"sinh", OF(std::sinh(x))},
    {"cosh", OF(std::cosh(x))},
    {"tanh", OF(std::tanh(x))},
    {"asinh", OF(std::asinh(x))},
    {"acosh", OF(std::acosh(x))},
    {"atanh", OF(std::atanh(x))},
    {"relu", BOTH(x < 0 ? 0 : x)},
    {"sigmoid", OF(sigmoid(x))},
    {"swish", OF(sigmoid(x) * x)},
    {"gelu_erf", OF(x / 2 * std::erfc(-x / std::numbers::sqrt2))},
    {"gelu_tanh", OF(gelu_tanh(x))},
    {"hswish", OF(hsigmoid(x) * x)},
    {"hsigmoid", OF(hsigmoid(x))},
    {"mish", OF(std::tanh(softplus(x)) * x)},
    {"softplus", OF(softplus(x))},
    {"softsign", OF(x / (1 + std::abs(x)))},
    {"round_f16", OF(float16(static_cast<float>(x)))},
    {"round_bf16", OF(bfloat16(static_cast<float>(x)))},
    {"round_u8", OF(std::nearbyint(std::clamp(x, 0.0, 255.0)))},
    {"is_nan", OF(std::isnan(x))},
    {"is_finite", OF(std::isfinite(x))},
    {"logical_not", OF(x == 0)},
    {"bitwise_not", nullptr, OF(~x)},
    {"add", BOTH(x + y)},
    {"subtract", BOTH(x - y)},
    {"multiply", OF((x * y)), OF(wrapped_product(x, y))},
    {"divide", OF(x / y), OF(y == 0 ? 0 : x / y)},
    {"floor_divide", OF(std::floor(x / y)), OF(y == 0 ? 0 : (x - floored(x % y, y)) / y)},
    {"mod", OF(std::fmod(x, y)), OF(y == 0 ? 0 : x % y)},
    {"floor_mod", OF(floored(std::fmod(x, y), y)), OF(y == 0 ? 0 : floored(x % y, y))},
    {"power", OF(std::pow(x, y)), OF(integer_power(x, y))},
    {"minimum", BOTH(lesser(x, y))},
    {"maximum", BOTH(greater(x, y))},
    {"squared_difference", OF((x - y) * (x - y)), OF(wrapped_product(x - y, x - y))},
    {"leaky_relu", OF(x < 0 ? x * y : x), OF(x < 0 ? wrapped_product(x, y) : x)},
    {"elu", OF(x < 0 ? y * std::expm1(x) : x)},
    {"equal", BOTH(x == y)},
    {"not_equal", BOTH(x != y)},
    {"less", BOTH(x < y)},
    {"less_equal", BOTH(x <= y)},
    {"greater", BOTH(x > y)},
    {"greater_equal", BOTH(x >= y)},
    {"logical_and", OF(x != 0 && y != 0)},
    {"logical_or", OF(x != 0 || y != 0)},
    {"logical_xor", OF((x != 0) != (y != 0))},
    {"bitwise_and", nullptr, OF((x & y))},
    {"bitwise_or", nullptr, OF(x | y)},
    {"bitwise_xor", nullptr, OF(x ^ y)},
    {"shift_left", nullptr, OF(wrapped_product(x, T{1} << shift_count(y)))},
    {"shift_right", nullptr, OF(x >> shift_count(y))},
    {"clamp", BOTH(lesser(greater(x, y), z))},
    {"select", BOTH(x != 0 ? y : z)},
});

static_assert(definitions.size() == static_cast<size_t>(Formula::select) + 1);
static_assert(definitions[static_cast<size_t>(Formula::add)].name == "add");

}  // namespace

const Definition& definition_of(Formula formula) { return definitions[std::to_underlying(formula)]; }

std::string_view name_of(Formula formula) { return definition_of(formula).name; }

}  // namespace tannin::ir
