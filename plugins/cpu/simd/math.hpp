#pragma once

// Exponentials and the activations built on them, to a few ulp. The polynomials are minimax fits.

#include "plugins/cpu/simd/lanes.hpp"

namespace tannin::cpu::simd {

/// Highest degree first.
template <typename... Rest>
HWY_INLINE Vector polynomial(Vector x, float first, Rest... rest) {
  Vector sum = all(first);
  ((sum = hn::MulAdd(sum, x, all(rest))), ...);
  return sum;
}

constexpr float log2_e = 1.44269504F;
/// Adding it rounds to a whole number n, and leaves n + 127 in the low bits.
constexpr float shifter = 0x1.8p23F + 127;

/// 2^n
HWY_INLINE Vector power_of(Vector shifted) {
  return hn::BitCast(floats, hn::ShiftLeft<23>(hn::BitCast(words, shifted)));
}

/// e^x = mantissa * 2^n
class Exponential {
 public:
  HWY_INLINE explicit Exponential(Vector x) : shifted_(hn::MulAdd(x, all(log2_e), all(shifter))) {
    const Vector n = shifted_ - all(shifter);
    const Vector r = hn::MulAdd(n, all(2.12194440e-4F), hn::MulAdd(n, all(-0.693359375F), x));
    mantissa_ = polynomial(r, 0.00138145597F, 0.00836873558F, 0.0416683899F, 0.166665205F, 0.499999934F, 1.0F, 1.0F);
  }

  /// For n in [-127, 128]. The lowest gives zero, and the highest infinity.
  HWY_INLINE Vector value() const { return mantissa_ * power_of(shifted_); }

  /// In two factors, so that the result may be denormal or infinite.
  HWY_INLINE Vector wide_value() const {
    const Vector half = hn::MulAdd(shifted_ - all(shifter), all(0.5F), all(shifter));
    return mantissa_ * power_of(half) * power_of(shifted_ - (half - all(shifter)));
  }

 private:
  Vector shifted_;
  Vector mantissa_;
};

HWY_INLINE Vector exp(Vector x) { return Exponential(clamp(x, all(-104), all(89))).wide_value(); }

/// e^x for x <= 0. Nearly all that would be denormal is zero, as denormals are slow to multiply.
HWY_INLINE Vector decay(Vector x) { return Exponential(at_least(x, all(-88))).value(); }

/// 2^(x * rate), where that exponent is in [-127, 128]: the lowest gives zero, and the highest infinity. A rough one is
/// within 1e-4, which is a twentieth of what rounding to bf16 may add.
template <bool IsRough>
HWY_INLINE Vector power_of_two(Vector x, Vector rate) {
  const Vector shifted = hn::MulAdd(x, rate, all(shifter));
  const Vector r = hn::MulSub(x, rate, shifted - all(shifter));
  return power_of(shifted) *
         (IsRough ? polynomial(r, 0.0550089329F, 0.242210954F, 0.693282902F, 1.0F)
                  : polynomial(r, 0.00132647296F, 0.00967151299F, 0.0555073358F, 0.240222424F, 0.693147004F, 1.0F));
}

/// factor * sigmoid(x)
HWY_INLINE Vector gated(Vector factor, Vector x) {
  return factor / (all(1) + Exponential(clamp(hn::Neg(x), all(-88), all(89))).value());
}

HWY_INLINE Vector tanh(Vector x) {
  const Vector t = x * x;
  const Vector series = polynomial(t, -0.00571704451F, 0.0206505868F, -0.0537434979F, 0.133314913F, -0.333332839F);
  const Vector e = decay(hn::Abs(x) * all(-2));
  const Vector far = hn::CopySignToAbs((all(1) - e) / (all(1) + e), x);
  return hn::IfThenElse(hn::Abs(x) < all(0.625F), hn::MulAdd(x * t, series, x), far);
}

/// For x >= 0, as exp(x P(x)). Past the end of the fit it is under 3e-9, and is given as zero.
HWY_INLINE Vector erfc(Vector x) {
  const Vector end = all(4.2F);
  const Vector t = at_most(x, end);
  const Exponential e(t * polynomial(t, 2.54676792e-06F, -4.48606872e-05F, 0.000312132607F, -0.000929004944F,
                                     -0.000790849467F, 0.0198393555F, -0.103039847F, -0.636573265F, -1.12838181F));
  return hn::IfThenZeroElse(x > end, e.value());
}

HWY_INLINE Vector erf(Vector x) {
  const Vector near =
      x * polynomial(x * x, -0.00067610968F, 0.00511598185F, -0.0268354346F, 0.11283393F, -0.376126199F, 1.12837917F);
  return hn::IfThenElse(hn::Abs(x) < all(0.75F), near, hn::CopySignToAbs(all(1) - erfc(hn::Abs(x)), x));
}

HWY_INLINE Vector hsigmoid(Vector x) { return clamp(x + all(3), zero(), all(6)) * all(1.0F / 6); }

HWY_INLINE Vector leaky_relu(Vector x, Vector slope) { return hn::IfThenElse(x < zero(), x * slope, x); }

}  // namespace tannin::cpu::simd
