#include "ir/minifloat.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace tannin::ir {
namespace {

// The quantiles of the normal distribution that NormalFloat4 is defined by (Dettmers et al., QLoRA, 2023).
constexpr std::array<float, 16> nf4_values{-1.0F,
                                           -0.6961928009986877F,
                                           -0.5250730514526367F,
                                           -0.39491748809814453F,
                                           -0.28444138169288635F,
                                           -0.18477343022823334F,
                                           -0.09105003625154495F,
                                           0.0F,
                                           0.07958029955625534F,
                                           0.16093020141124725F,
                                           0.24611230194568634F,
                                           0.33791524171829224F,
                                           0.44070982933044434F,
                                           0.5626170039176941F,
                                           0.7229568362236023F,
                                           1.0F};

struct Format {
  int mantissa_bits;
  int bias;
  /// Zero if there is no sign.
  int sign_bit;
  int largest_code;
  int overflow_code;
  int nan_code;
};

Format format_of(element::Type type) {
  switch (type) {
    case element::f8e4m3: return {3, 7, 0x80, 0x7E, 0x7F, 0x7F};
    case element::f8e5m2: return {2, 15, 0x80, 0x7B, 0x7C, 0x7E};
    case element::f8e8m0: return {0, 127, 0, 0xFE, 0xFE, 0xFF};
    default: return {1, 1, 0x08, 0x07, 0x07, 0x07};
  }
}

// Codes past the largest continue the sequence, which is where overflow begins.
double magnitude_of(const Format& format, int code) {
  const int exponent = code >> format.mantissa_bits;
  const double fraction = std::ldexp(code & ((1 << format.mantissa_bits) - 1), -format.mantissa_bits);
  const bool is_denormal = exponent == 0 && format.mantissa_bits > 0;
  return is_denormal ? std::ldexp(fraction, 1 - format.bias) : std::ldexp(1 + fraction, exponent - format.bias);
}

// The code in [0, last] whose value, in a rising sequence, is nearest.
template <typename ValueOf>
int nearest_code(double value, int last, const ValueOf& value_of) {
  int low = 0;
  while (low < last) {
    const int middle = (low + last) / 2;
    const double boundary = (value_of(middle) + value_of(middle + 1)) / 2;
    if (value > boundary || (value == boundary && middle % 2 == 1)) {
      low = middle + 1;
    } else {
      last = middle;
    }
  }
  return low;
}

}  // namespace

float decode_minifloat(element::Type type, uint8_t code) {
  if (type == element::nf4) return nf4_values[code];
  const Format format = format_of(type);
  const int unsigned_code = code & ~format.sign_bit;
  auto magnitude = static_cast<float>(magnitude_of(format, std::min(unsigned_code, format.largest_code)));
  if (unsigned_code > format.largest_code) {
    const bool is_infinite = unsigned_code == format.overflow_code && unsigned_code != format.nan_code;
    magnitude = is_infinite ? std::numeric_limits<float>::infinity() : std::numeric_limits<float>::quiet_NaN();
  }
  return (code & format.sign_bit) != 0 ? -magnitude : magnitude;
}

uint8_t encode_minifloat(element::Type type, double value) {
  if (type == element::nf4) return nearest_code(value, 15, [](int code) { return double{nf4_values[code]}; });
  const Format format = format_of(type);
  if (std::isnan(value)) return format.nan_code;
  const int code =
      nearest_code(std::abs(value), format.largest_code + 1, [&](int c) { return magnitude_of(format, c); });
  return (code > format.largest_code ? format.overflow_code : code) | (std::signbit(value) ? format.sign_bit : 0);
}

}  // namespace tannin::ir
