#pragma once

// The vector type, and loads and stores of part of one.

#include <hwy/highway.h>

#include <algorithm>
#include <cstring>
#include <limits>

#include "plugins/cpu/simd/simd.hpp"

// An array of vectors only stays in registers if every loop over it is unrolled.
#define TANNIN_UNROLL _Pragma("GCC unroll 36")

namespace tannin::cpu::simd {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<float> floats;
using Vector = hn::Vec<decltype(floats)>;
using Half = hwy::float16_t;

constexpr int width = hn::MaxLanes(floats);
constexpr int registers = HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_SSE4 ? 16 : 32;
constexpr int cache_line = 64;
constexpr float infinity = std::numeric_limits<float>::infinity();

HWY_INLINE Vector all(float x) { return hn::Set(floats, x); }
HWY_INLINE Vector zero() { return hn::Zero(floats); }

HWY_INLINE Vector load(const float* from) { return hn::LoadU(floats, from); }
HWY_INLINE Vector load(const Half* from) {
  return hn::PromoteTo(floats, hn::LoadU(hn::Rebind<Half, decltype(floats)>(), from));
}
HWY_INLINE void store(Vector x, float* to) { hn::StoreU(x, floats, to); }

// Elsewhere, Highway's masked loads and stores touch the whole vector.
constexpr bool has_masked_memory = HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2;

/// The first `count` floats, or a whole vector if that is more. The other lanes are zero.
HWY_INLINE Vector load(const float* from, int64_t count) {
  if (count >= width) return load(from);
  if constexpr (has_masked_memory) return hn::MaskedLoad(hn::FirstN(floats, count), floats, from);
  float part[width] = {};
  std::memcpy(part, from, count * sizeof(float));
  return load(part);
}

HWY_INLINE void store(Vector x, float* to, int64_t count) {
  if (count >= width) return store(x, to);
  if constexpr (has_masked_memory) return hn::BlendedStore(x, hn::FirstN(floats, count), floats, to);
  float part[width];
  store(x, part);
  std::memcpy(to, part, count * sizeof(float));
}

/// Calls body(first, count) for each vector of a row. In the main loop the count is a constant.
template <typename Body>
HWY_INLINE void for_vectors(int64_t size, const Body& body) {
  int64_t i = 0;
  for (; i + width <= size; i += width) body(i, width);
  if (i < size) body(i, size - i);
}

/// These two keep a NaN in `x`: x86 returns the second operand if there is one.
HWY_INLINE Vector at_least(Vector x, Vector low) {
  return HWY_ARCH_X86 ? hn::Max(low, x) : hn::IfThenElse(x < low, low, x);
}
HWY_INLINE Vector at_most(Vector x, Vector high) {
  return HWY_ARCH_X86 ? hn::Min(high, x) : hn::IfThenElse(x > high, high, x);
}
HWY_INLINE Vector clamp(Vector x, Vector low, Vector high) { return at_most(at_least(x, low), high); }

/// NaN if either is.
HWY_INLINE Vector maximum(Vector a, Vector b) { return hn::IfThenElse(hn::IsNaN(b), b, at_least(a, b)); }
HWY_INLINE Vector minimum(Vector a, Vector b) { return hn::IfThenElse(hn::IsNaN(b), b, at_most(a, b)); }

}  // namespace tannin::cpu::simd
