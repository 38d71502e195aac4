#include "tannin/float16.hpp"

#include <bit>

namespace tannin {
namespace {

constexpr uint32_t sign_bit = 0x8000'0000;
constexpr uint32_t infinity_bits = 0x7F80'0000;

// Drops the low `count` bits, rounding to nearest even. A carry out of the mantissa raises the exponent, as it should.
constexpr uint32_t round_off(uint32_t bits, int count) {
  return (bits + (1U << (count - 1)) - 1 + ((bits >> count) & 1U)) >> count;
}

uint32_t to_f16(uint32_t magnitude) {
  const float value = std::bit_cast<float>(magnitude);
  if (magnitude > infinity_bits) return 0x7E00;
  if (value >= 65520.0F) return 0x7C00;
  // Floats near 0.5 are 2^-24 apart, as f16 denormals are, so the addition rounds for us.
  if (value < 0x1p-14F) return std::bit_cast<uint32_t>(value + 0.5F) - std::bit_cast<uint32_t>(0.5F);
  return round_off(magnitude - ((127U - 15U) << 23), 13);
}

uint32_t from_f16(uint32_t magnitude) {
  if (magnitude >= 0x7C00) return infinity_bits | (magnitude << 13);
  if (magnitude < 0x0400) return std::bit_cast<uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
  return (magnitude << 13) + ((127U - 15U) << 23);
}

uint32_t to_bf16(uint32_t magnitude) { return magnitude > infinity_bits ? 0x7FC0 : round_off(magnitude, 16); }

}  // namespace

template <int ExponentBits>
HalfWidthFloat<ExponentBits>::HalfWidthFloat(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  const uint32_t magnitude = bits & ~sign_bit;
  bits_ = ((bits & sign_bit) >> 16) | (ExponentBits == 5 ? to_f16(magnitude) : to_bf16(magnitude));
}

template <int ExponentBits>
HalfWidthFloat<ExponentBits>::operator float() const {
  const uint32_t magnitude = bits_ & 0x7FFFU;
  return std::bit_cast<float>(((bits_ & 0x8000U) << 16) | (ExponentBits == 5 ? from_f16(magnitude) : magnitude << 16));
}

template class HalfWidthFloat<5>;
template class HalfWidthFloat<8>;

}  // namespace tannin
