#pragma once

#include <cstdint>

namespace tannin {

/// A 16-bit float with the given exponent width. Converting from float rounds to nearest even.
template <int ExponentBits>
class HalfWidthFloat {
 public:
  HalfWidthFloat() = default;
  HalfWidthFloat(float value);
  operator float() const;

  static constexpr HalfWidthFloat from_bits(uint16_t bits) { return HalfWidthFloat(bits, 0); }
  constexpr uint16_t to_bits() const { return bits_; }

 private:
  constexpr HalfWidthFloat(uint16_t bits, int /*raw*/) : bits_(bits) {}
  uint16_t bits_;
};

using float16 = HalfWidthFloat<5>;
using bfloat16 = HalfWidthFloat<8>;

extern template class HalfWidthFloat<5>;
extern template class HalfWidthFloat<8>;

}  // namespace tannin
