#pragma once

// Loads and stores of tensors that are held as bf16 or as bytes.

#include "plugins/cpu/simd/lanes.hpp"

namespace tannin::cpu::simd {

using Bf16 = hwy::bfloat16_t;

/// Elements of one or two bytes, each in a lane of its own.
template <typename T>
HWY_INLINE Integers load_integers(const T* from, auto part) {
  constexpr hn::Rebind<T, decltype(floats)> narrow;
#if HWY_TARGET == HWY_AVX3
  if constexpr (std::is_same_v<decltype(part), Part>) {
    const auto mask = decltype(hn::FirstN(narrow, 0))::FromBits(part.mask.raw);
    return hn::PromoteTo(integers, hn::MaskedLoad(mask, narrow, from));
  }
  return hn::PromoteTo(integers, hn::LoadU(narrow, from));
#else
  if (part.count == width) return hn::PromoteTo(integers, hn::LoadU(narrow, from));
  T copy[width] = {};
  std::memcpy(copy, from, part.count * sizeof(T));
  return hn::PromoteTo(integers, hn::LoadU(narrow, copy));
#endif
}

/// Keeps the low bits of each lane.
template <typename T>
HWY_INLINE void store_integers(Integers x, T* to, const Part& part) {
#if HWY_TARGET == HWY_AVX3
  if constexpr (sizeof(T) == 1) _mm_mask_storeu_epi8(to, part.mask.raw, _mm512_maskz_cvtepi32_epi8(0xFFFF, x.raw));
  if constexpr (sizeof(T) == 2) _mm256_mask_storeu_epi16(to, part.mask.raw, _mm512_maskz_cvtepi32_epi16(0xFFFF, x.raw));
#else
  constexpr hn::Rebind<T, decltype(floats)> narrow;
  T copy[width];
  hn::StoreU(hn::TruncateTo(narrow, hn::BitCast(words, x)), narrow, part.count < width ? copy : to);
  if (part.count < width) std::memcpy(to, copy, part.count * sizeof(T));
#endif
}

HWY_INLINE Vector load(const uint8_t* from, auto part) { return hn::ConvertTo(floats, load_integers(from, part)); }
HWY_INLINE Vector load(const int8_t* from, auto part) { return hn::ConvertTo(floats, load_integers(from, part)); }
HWY_INLINE Vector load(const Bf16* from, auto part) {
  return hn::BitCast(floats, hn::ShiftLeft<16>(load_integers(reinterpret_cast<const uint16_t*>(from), part)));
}

/// These round to nearest even. A byte saturates, and NaN gives 0. With AVX-512, the store of bf16 needs that
/// extension, and takes denormals as zero.
HWY_INLINE void store_emulated(Vector x, Bf16* to, const Part& part) {
  store_integers(hn::ShiftRight<16>(hn::BitCast(integers, round_bf16(x))), reinterpret_cast<uint16_t*>(to), part);
}
HWY_INLINE void store(Vector x, Bf16* to, const Part& part) {
#if HWY_TARGET == HWY_AVX3
  __m256i halves;
  asm volatile("vcvtneps2bf16 %1, %0" : "=v"(halves) : "v"(x.raw));
  _mm256_mask_storeu_epi16(to, part.mask.raw, halves);
#else
  store_emulated(x, to, part);
#endif
}
HWY_INLINE void store(Vector x, uint8_t* to, const Part& part) {
#if HWY_TARGET == HWY_AVX3
  // What is too large for an integer becomes 2^31.
  _mm512_mask_cvtusepi32_storeu_epi8(to, part.mask.raw, _mm512_maskz_cvtps_epi32(0xFFFF, hn::Max(x, zero()).raw));
#else
  // Floats from 2^23 on are whole numbers, which stand in their low bits.
  store_integers(hn::BitCast(integers, hn::Min(hn::IfThenElseZero(x > zero(), x), all(255)) + all(0x1p23F)), to, part);
#endif
}

template <typename T>
  requires(sizeof(T) < sizeof(float))
HWY_INLINE void store(Vector x, T* to, Whole /*lanes*/) {
  store(x, to, Part(width));
}

/// Words whose halves are `low` and `high` as bf16. It needs what the store does.
HWY_INLINE Vector bf16_words(Vector low, Vector high) {
#if HWY_TARGET == HWY_AVX3
  __m512i halves;
  asm volatile("vcvtne2ps2bf16 %1, %2, %0" : "=v"(halves) : "v"(low.raw), "v"(high.raw));
  const auto order = lane_numbers() * hn::Set(integers, 0x1'0001) + hn::Set(integers, width << 16);
  return {_mm512_castsi512_ps(_mm512_permutexvar_epi16(order.raw, halves))};
#else
  return hn::Or(hn::BitCast(floats, hn::ShiftRight<16>(hn::BitCast(words, round_bf16(low)))), round_bf16(high));
#endif
}

/// The type of rounded floats in memory: bf16 where a processor may multiply that.
using Rounded = std::conditional_t<HWY_TARGET == HWY_AVX3, Bf16, float>;

/// Calls body(a value of the C++ type) for f32, u8 or bf16.
template <typename Body>
HWY_INLINE void with_type(element::Type type, const Body& body) {
  if (type == element::u8) return body(uint8_t());
  if constexpr (HWY_TARGET == HWY_AVX3) {
    if (type == element::bf16) return body(Bf16());
  }
  body(float());
}

}  // namespace tannin::cpu::simd
