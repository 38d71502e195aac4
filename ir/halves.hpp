#pragma once

// The bits of f16 and bf16. They are inline, since loops over whole weights call them.

#include <bit>
#include <cstdint>

namespace tannin::ir {

/// Drops the low `count` bits, rounding to nearest even. A carry out of the mantissa raises the exponent, as it should.
constexpr uint32_t round_off(uint32_t bits, int count) {
  return (bits + (1U << (count - 1)) - 1 + ((bits >> count) & 1U)) >> count;
}

template <int ExponentBits>
constexpr uint16_t half_bits(float value) {
  const uint32_t magnitude = std::bit_cast<uint32_t>(value) & 0x7FFF'FFFF;
  const uint32_t sign = (std::bit_cast<uint32_t>(value) >> 16) & 0x8000;
  const bool is_nan = magnitude > 0x7F80'0000;
  if constexpr (ExponentBits == 8) return sign | (is_nan ? 0x7FC0 : round_off(magnitude, 16));
  const auto size = std::bit_cast<float>(magnitude);
  if (is_nan) return sign | 0x7E00;
  if (size >= 65520.0F) return sign | 0x7C00;
  // Floats near 0.5 are 2^-24 apart, as f16 denormals are, so the addition rounds for us.
  if (size < 0x1p-14F) return sign | (std::bit_cast<uint32_t>(size + 0.5F) - std::bit_cast<uint32_t>(0.5F));
  return sign | round_off(magnitude - ((127U - 15U) << 23), 13);
}

template <int ExponentBits>
constexpr float half_value(uint32_t bits) {
  if constexpr (ExponentBits == 8) return std::bit_cast<float>(bits << 16);
  const uint32_t magnitude = bits & 0x7FFF;
  const uint32_t wide = magnitude >= 0x7C00  ? 0x7F80'0000 | (magnitude << 13)
                        : magnitude < 0x0400 ? std::bit_cast<uint32_t>(static_cast<float>(magnitude) * 0x1p-24F)
                                             : (magnitude << 13) + ((127U - 15U) << 23);
  return std::bit_cast<float>(((bits & 0x8000) << 16) | wide);
}

}  // namespace tannin::ir
