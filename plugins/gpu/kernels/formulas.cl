// The element-wise formulas that are too long for the table in chain.cpp.

// Unlike fmin and fmax, these keep a NaN.
#define LESSER(x, y) ((x) <= (y) || (x) != (x) ? (x) : (y))
#define GREATER(x, y) ((x) >= (y) || (x) != (x) ? (x) : (y))

// Dividing by zero gives zero, and the most negative number over -1 wraps. U is the unsigned type of x's width.
#define IS_MINUS_ONE(y) ((y) < 0 && (y) == -1)
#define QUOTIENT(x, y) ((y) == 0 ? 0 : IS_MINUS_ONE(y) ? -(U)(x) : (U)((x) / (y)))
#define REMAINDER(x, y) ((y) == 0 || IS_MINUS_ONE(y) ? 0 : (x) % (y))
#define SIGNS_DIFFER(remainder, y) ((remainder) != 0 && ((remainder) < 0) != ((y) < 0))
#define FLOORED(remainder, y) (SIGNS_DIFFER(remainder, y) ? (remainder) + (y) : (remainder))

INLINE ulong wrapped_power(ulong base, ulong exponent) {
  ulong result = 1;
  for (; exponent != 0; exponent /= 2, base *= base) {
    if (exponent % 2 != 0) result *= base;
  }
  return result;
}

// Not every driver converts a NaN to the integer 0.
INLINE float number_or_zero(float x) { return isnan(x) ? 0 : x; }

INLINE float sigmoid(float x) { return 1 / (1 + exp(-x)); }
INLINE float softplus(float x) { return fmax(x, 0) + log1p(exp(-fabs(x))); }
INLINE float hsigmoid(float x) { return x <= -3 ? 0 : x >= 3 ? 1 : (x + 3) * (1.0f / 6); }

// x Phi(x), in a fifth of the instructions that erfc takes. The polynomial is a fit of log2 Phi(-t) + t^2 / (2 ln 2).
// The tail's relative error is under 3e-7 up to 1, 2e-6 up to 4 and 3e-5 up to 8, past which it is under 1e-15 itself.
INLINE float gelu_erf(float x) {
  const float t = fmin(fabs(x), 8);
  float p = (((1.17611665e-9f * t - 5.16691969e-8f) * t + 9.87985118e-7f) * t - 1.06977268e-5f) * t + 6.99914308e-5f;
  p = (((p * t - 2.47223274e-4f) * t - 8.10825222e-5f) * t + 7.05708424e-3f) * t - 5.25200628e-2f;
  p = ((p * t + 0.262152761f) * t - 1.15110707f) * t - 1;
  const float tail = exp2(p - 0.5f * M_LOG2E_F * x * x);
  return x * (x < 0 ? tail : 1 - tail);
}

// (1 + tanh(u)) / 2 = sigmoid(2 u), which does not cancel for a negative u.
INLINE float gelu_tanh(float x) { return x * sigmoid(M_2_SQRTPI_F * M_SQRT2_F * (x + 0.044715f * x * x * x)); }

// Newton's method: on erf near zero, and further out on log(erfc), where erf has no digits left.
INLINE float erf_inv(float x) {
  const float size = fabs(x);
  if (!(size < 1)) return size == 1 ? x * INFINITY : NAN;
  const float goal = log1p(-size);
  float y = size < 0.5f ? size / M_2_SQRTPI_F : sqrt(-goal);
  KEEP_ROLLED for (int step = 0; step < 6; ++step) {
    const float miss = size < 0.5f ? size - erf(y) : (log(erfc(y)) - goal) * erfc(y);
    y += miss * exp(y * y) / M_2_SQRTPI_F;
  }
  return copysign(y, x);
}
