// A loop over a tile for each element-wise formula.

#include <hwy/contrib/math/math-inl.h>

#include <cmath>
#include <type_traits>

#include "plugins/cpu/simd/math.hpp"

namespace tannin::cpu::simd {
namespace {

// Reads a row, or with a mask of zero the same vector over and over.
class Reader {
 public:
  HWY_INLINE Reader(const Matrix& matrix, int64_t row)
      : data_(matrix.data + row * matrix.stride), ahead_(matrix.ahead) {
    if (!matrix.is_broadcast) return;
    store(all(*data_), copies_);
    data_ = copies_;
    mask_ = 0;
  }
  HWY_INLINE Vector operator()(int64_t column, auto part) const {
    __builtin_prefetch(data_ + (column & mask_) + ahead_);
    return load(data_ + (column & mask_), part);
  }

 private:
  const float* data_;
  int64_t ahead_;
  int64_t mask_ = -1;
  alignas(Vector) float copies_[width];
};

template <typename Function>
HWY_FLATTEN void loop(const Matrix* arguments, int64_t rows, int64_t columns, float* result, int64_t stride) {
  for (int64_t row = 0; row < rows; ++row) {
    const auto run = [&](const auto&... readers) {
      fill_row(result + row * stride, columns, [&](int64_t i, auto part) { return Function()(readers(i, part)...); });
    };
    if constexpr (std::is_invocable_v<Function, Vector>) {
      run(Reader(arguments[0], row));
    } else if constexpr (std::is_invocable_v<Function, Vector, Vector>) {
      run(Reader(arguments[0], row), Reader(arguments[1], row));
    } else {
      run(Reader(arguments[0], row), Reader(arguments[1], row), Reader(arguments[2], row));
    }
  }
}

template <typename Function>
constexpr FormulaLoop of(Function /*function*/) {
  return loop<Function>;
}

// What is rare in models goes through the C library, lane by lane.
template <typename Function>
HWY_NOINLINE Vector by_lane(Function function, Vector x, Vector y = zero()) {
  float first[width];
  float second[width];
  store(x, first);
  store(y, second);
  for (int i = 0; i < width; ++i) {
    if constexpr (std::is_invocable_v<Function, float>) {
      first[i] = function(first[i]);
    } else {
      first[i] = function(first[i], second[i]);
    }
  }
  return load(first);
}

template <float (*Function)(float)>
constexpr FormulaLoop scalar = of([](Vector x) { return by_lane(Function, x); });

HWY_INLINE bool all_within(Vector x, float low, float high) {
  return hn::AllTrue(floats, hn::And(x >= all(low), x <= all(high)));
}

HWY_INLINE Vector truth(hn::Mask<decltype(floats)> holds) { return hn::IfThenElseZero(holds, all(1)); }

// Highway's own functions are only accurate within these ranges.
HWY_INLINE Vector log(Vector x) {
  const auto is_zero = x == zero();
  const Vector others = hn::IfThenElse(is_zero, all(1), x);
  if (!all_within(others, 1e-37F, 1e38F)) return by_lane(::logf, x);
  return hn::IfThenElse(is_zero, all(-infinity), hn::Log(floats, others));
}
HWY_INLINE Vector sin(Vector x) { return all_within(x, -3e4F, 3e4F) ? hn::Sin(floats, x) : by_lane(::sinf, x); }
HWY_INLINE Vector cos(Vector x) { return all_within(x, -3e4F, 3e4F) ? hn::Cos(floats, x) : by_lane(::cosf, x); }

// The error of e^(y log x) grows with the exponent, and whole powers of whole numbers must be exact.
HWY_INLINE Vector power(Vector x, Vector y) {
  const Vector exponent = y * hn::Log(floats, x);
  return all_within(x, 1e-37F, 1e38F) && all_within(exponent, -4, 4) && hn::AllFalse(floats, y == hn::Floor(y))
             ? exp(exponent)
             : by_lane(::powf, x, y);
}

// log(1 + e^x) = max(x, 0) + log(1 + e^-|x|)
HWY_INLINE Vector softplus(Vector x) { return at_least(x, zero()) + hn::Log1p(floats, decay(hn::Neg(hn::Abs(x)))); }

// tanh(log(1 + e)) = n / (n + 2), where n = e (e + 2)
HWY_INLINE Vector mish(Vector x) {
  const Vector e = exp(at_most(x, all(20)));
  const Vector n = e * (e + all(2));
  return x * (n / (n + all(2)));
}

HWY_INLINE Vector gelu_erf(Vector x) {
  const Vector tail = all(0.5F) * erfc(hn::Abs(x) * all(0.707106781F));
  return x * hn::IfThenElse(x < zero(), tail, all(1) - tail);
}

// (1 + tanh(u)) / 2 = sigmoid(2 u), with u = sqrt(2 / pi) (x + 0.044715 x^3)
HWY_INLINE Vector gelu_gate(Vector x) { return x * polynomial(x * x, 0.0713548163F, 1.59576912F); }

HWY_INLINE Vector roughly_gated(Vector factor, Vector x) {
  return factor / (all(1) + power_of_two<true>(clamp(x, all(-89), all(88)), all(-log2_e)));
}

// The normal distribution's tail is 2^P(|x|): within 4e-4 up to 3, and within a step of bf16 to the end of the fit.
HWY_INLINE Vector rough_gelu(Vector x) {
  const Vector end = all(5.94F);
  const Vector t = at_most(hn::Abs(x), end);
  const Vector exponent =
      polynomial(t, -0.000240576672F, 0.00500355568F, -0.0453929007F, -0.467806458F, -1.14790463F, -1.0F);
  const Vector tail = hn::IfThenZeroElse(t == end, power_of_two<true>(exponent, all(1)));
  return x * hn::IfThenElse(x < zero(), tail, all(1) - tail);
}

HWY_INLINE Vector elu(Vector x, Vector alpha) {
  return hn::IfThenElse(x < zero(), alpha * hn::Expm1(floats, clamp(x, all(-80), zero())), x);
}

}  // namespace

FormulaLoop loop_of(ir::Formula formula) {
  using enum ir::Formula;
  using V = Vector;
  switch (formula) {
    case convert: return of([](V x) { return x; });
    case abs: return of([](V x) { return hn::Abs(x); });
    case negative: return of([](V x) { return hn::Neg(x); });
    case sign: return of([](V x) { return hn::IfThenElse(hn::Abs(x) > zero(), hn::CopySignToAbs(all(1), x), x); });
    case floor: return of([](V x) { return hn::Floor(x); });
    case ceiling: return of([](V x) { return hn::Ceil(x); });
    case round_even: return of([](V x) { return hn::Round(x); });
    case round_away: return of([](V x) { return hn::Trunc(x + hn::CopySignToAbs(all(0.49999997F), x)); });
    case sqrt: return of([](V x) { return hn::Sqrt(x); });
    case exp: return of([](V x) { return simd::exp(x); });
    case log: return of([](V x) { return simd::log(x); });
    case erf: return of([](V x) { return simd::erf(x); });
    case sin: return of([](V x) { return simd::sin(x); });
    case cos: return of([](V x) { return simd::cos(x); });
    case tanh: return of([](V x) { return simd::tanh(x); });
    case tan: return scalar<::tanf>;
    case asin: return scalar<::asinf>;
    case acos: return scalar<::acosf>;
    case atan: return of([](V x) { return all_within(x, -1e30F, 1e30F) ? hn::Atan(floats, x) : by_lane(::atanf, x); });
    case sinh: return scalar<::sinhf>;
    case cosh: return scalar<::coshf>;
    case asinh: return scalar<::asinhf>;
    case acosh: return scalar<::acoshf>;
    case atanh: return scalar<::atanhf>;
    case relu: return of([](V x) { return at_least(x, zero()); });
    case sigmoid: return of([](V x) { return gated(all(1), x); });
    case swish: return of([](V x) { return gated(x, x); });
    case gelu_erf: return of([](V x) { return simd::gelu_erf(x); });
    case gelu_tanh: return of([](V x) { return gated(x, gelu_gate(x)); });
    case hswish: return of([](V x) { return x * simd::hsigmoid(x); });
    case hsigmoid: return of([](V x) { return simd::hsigmoid(x); });
    case mish: return of([](V x) { return simd::mish(x); });
    case softplus: return of([](V x) { return simd::softplus(x); });
    case softsign: return of([](V x) { return x / (hn::Abs(x) + all(1)); });
    case round_f16: return of([](V x) { return simd::round_f16(x); });
    case round_bf16: return of([](V x) { return simd::round_bf16(x); });
    case round_u8: return of([](V x) { return simd::round_u8(x); });
    case is_nan: return of([](V x) { return truth(hn::IsNaN(x)); });
    case is_finite: return of([](V x) { return truth(hn::IsFinite(x)); });
    case logical_not: return of([](V x) { return truth(x == zero()); });
    case add: return of([](V x, V y) { return x + y; });
    case subtract: return of([](V x, V y) { return x - y; });
    case multiply: return of([](V x, V y) { return x * y; });
    case divide: return of([](V x, V y) { return x / y; });
    case mod: return of([](V x, V y) { return by_lane(::fmodf, x, y); });
    case power: return of([](V x, V y) { return simd::power(x, y); });
    case minimum: return of([](V x, V y) { return simd::minimum(x, y); });
    case maximum: return of([](V x, V y) { return simd::maximum(x, y); });
    case squared_difference: return of([](V x, V y) { return (x - y) * (x - y); });
    case leaky_relu: return of([](V x, V slope) { return simd::leaky_relu(x, slope); });
    case elu: return of([](V x, V alpha) { return simd::elu(x, alpha); });
    case equal: return of([](V x, V y) { return truth(x == y); });
    case not_equal: return of([](V x, V y) { return truth(hn::Not(x == y)); });
    case less: return of([](V x, V y) { return truth(x < y); });
    case less_equal: return of([](V x, V y) { return truth(x <= y); });
    case greater: return of([](V x, V y) { return truth(x > y); });
    case greater_equal: return of([](V x, V y) { return truth(x >= y); });
    case logical_and: return of([](V x, V y) { return truth(hn::Not(hn::Or(x == zero(), y == zero()))); });
    case logical_or: return of([](V x, V y) { return truth(hn::Not(hn::And(x == zero(), y == zero()))); });
    case logical_xor: return of([](V x, V y) { return truth(hn::Xor(x == zero(), y == zero())); });
    case clamp: return of([](V x, V low, V high) { return simd::minimum(simd::maximum(x, low), high); });
    case select: return of([](V is, V then, V otherwise) { return hn::IfThenElse(is == zero(), otherwise, then); });
    default: return nullptr;
  }
}

FormulaLoop rough_loop_of(ir::Formula formula) {
  using enum ir::Formula;
  switch (formula) {
    case swish: return of([](Vector x) { return roughly_gated(x, x); });
    case gelu_tanh: return of([](Vector x) { return roughly_gated(x, gelu_gate(x)); });
    case gelu_erf: return of([](Vector x) { return rough_gelu(x); });
    default: return loop_of(formula);
  }
}

}  // namespace tannin::cpu::simd
