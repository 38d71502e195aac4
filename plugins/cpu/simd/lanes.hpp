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
constexpr hn::RebindToSigned<decltype(floats)> integers;
constexpr hn::RebindToUnsigned<decltype(floats)> words;
using Integers = hn::Vec<decltype(integers)>;
using Half = hwy::float16_t;

constexpr int width = hn::MaxLanes(floats);
constexpr int registers = HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_SSE4 ? 16 : 32;
constexpr int cache_line = 64;
constexpr float infinity = std::numeric_limits<float>::infinity();

HWY_INLINE Vector all(float x) { return hn::Set(floats, x); }
HWY_INLINE Vector zero() { return hn::Zero(floats); }

HWY_INLINE Vector load(const float* from) { return hn::LoadU(floats, from); }
HWY_INLINE Vector load(const Half* from) {
  const Vector x = hn::PromoteTo(floats, hn::LoadU(hn::Rebind<Half, decltype(floats)>(), from));
  if constexpr (HWY_TARGET != HWY_SSE4) return x;
  // Without an instruction for it, Highway reads the exponent of infinity and NaN as that of 2^16.
  return hn::IfThenElse(hn::Abs(x) >= all(0x1p16F), hn::Or(x, all(infinity)), x);
}
HWY_INLINE void store(Vector x, float* to) { hn::StoreU(x, floats, to); }

HWY_INLINE void fetch_after(const auto* address) { __builtin_prefetch(address + fetch_distance); }
HWY_INLINE void claim_after(const auto* address) { __builtin_prefetch(address + fetch_distance, 1); }

// Elsewhere, Highway's masked loads and stores touch the whole vector.
constexpr bool has_masked_memory = HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2;

/// 0, 1, 2 and so on. Highway's own, which its masks use too, is a loop that GCC may leave to run each time.
HWY_INLINE Integers lane_numbers() {
  static constexpr int32_t numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return hn::LoadU(integers, numbers);
}

HWY_INLINE auto first_lanes(int64_t count) {
  if constexpr (HWY_TARGET == HWY_AVX3) return hn::FirstN(floats, count);
  return hn::RebindMask(floats, lane_numbers() < hn::Set(integers, static_cast<int32_t>(count)));
}

/// The lanes of a vector that exist: all of them, or the first `count`. Loads give zero in the others.
struct Whole {
  static constexpr int64_t count = width;
};

struct Part {
  HWY_INLINE explicit Part(int64_t left) : count(std::min<int64_t>(left, width)), mask(first_lanes(count)) {}

  /// Only with AVX-512 is a mask cheaper than a branch.
  HWY_INLINE bool needs_mask() const { return HWY_TARGET == HWY_AVX3 || count < width; }

  int64_t count;
  hn::Mask<decltype(floats)> mask;
};

HWY_INLINE Vector load(const float* from, Whole /*lanes*/) { return load(from); }
HWY_INLINE void store(Vector x, float* to, Whole /*lanes*/) { store(x, to); }

HWY_INLINE Vector load(const float* from, const Part& part) {
  if (!part.needs_mask()) return load(from);
  if constexpr (has_masked_memory) return hn::MaskedLoad(part.mask, floats, from);
  float copy[width] = {};
  std::memcpy(copy, from, part.count * sizeof(float));
  return load(copy);
}

HWY_INLINE void store(Vector x, float* to, const Part& part) {
  if (!part.needs_mask()) return store(x, to);
  if constexpr (has_masked_memory) return hn::BlendedStore(x, part.mask, floats, to);
  float copy[width];
  store(x, copy);
  std::memcpy(to, copy, part.count * sizeof(float));
}

/// `x` in the lanes that exist.
HWY_INLINE Vector or_else(Vector x, Whole /*lanes*/, Vector /*other*/) { return x; }
HWY_INLINE Vector or_else(Vector x, const Part& part, Vector other) { return hn::IfThenElse(part.mask, x, other); }

/// Calls body(first, lanes) for each vector of a row.
template <typename Body>
HWY_INLINE void for_vectors(int64_t size, const Body& body) {
  int64_t i = 0;
  for (; i + width <= size; i += width) body(i, Whole());
  if (i < size) body(i, Part(size - i));
}

/// y = f(first, lanes) for each vector of a row. Several are computed before any is stored, so that the compiler can
/// interleave their long chains of dependent instructions.
template <typename Function>
HWY_INLINE void fill_row(float* y, int64_t size, const Function& f) {
  constexpr int run = registers / 8;
  int64_t i = 0;
  for (; i + run * width <= size; i += run * width) {
    Vector results[run];
    TANNIN_UNROLL
    for (int v = 0; v < run; ++v) results[v] = f(i + v * width, Whole());
    TANNIN_UNROLL
    for (int v = 0; v < run; ++v) store(results[v], y + i + v * width);
  }
  for (; i < size; i += width) store(f(i, Part(size - i)), y + i, Part(size - i));
}

/// As `for_vectors`, for a long body, of which there is then only one copy if masks are free.
template <typename Body>
HWY_INLINE void for_parts(int64_t size, const Body& body) {
  if constexpr (HWY_TARGET != HWY_AVX3) return for_vectors(size, body);
  for (int64_t i = 0; i < size; i += width) body(i, Part(size - i));
}

/// Calls body(the value as a constant), and returns true, if it is one of the options.
template <int... Options, typename Body>
HWY_INLINE bool with_constant(int64_t value, const Body& body) {
  return ((value == Options && (body(std::integral_constant<int, Options>()), true)) || ...);
}

/// These two keep a NaN in `x`: x86 returns the second operand if there is one.
HWY_INLINE Vector at_least(Vector x, Vector low) {
  return HWY_ARCH_X86 ? hn::Max(low, x) : hn::IfThenElse(x < low, low, x);
}
HWY_INLINE Vector at_most(Vector x, Vector high) {
  return HWY_ARCH_X86 ? hn::Min(high, x) : hn::IfThenElse(x > high, high, x);
}
HWY_INLINE Vector clamp(Vector x, Vector low, Vector high) { return at_most(at_least(x, low), high); }

/// To the nearest value of the type, ties to even.
HWY_INLINE Vector round_bf16(Vector x) {
  const auto bits = hn::BitCast(words, x);
  const auto raised = bits + hn::Set(words, 0x7FFF) + hn::And(hn::ShiftRight<16>(bits), hn::Set(words, 1));
  return hn::IfThenElse(hn::IsNaN(x), all(NAN), hn::BitCast(floats, hn::And(raised, hn::Set(words, 0xFFFF'0000))));
}
// Floats near 2^13 times the power of two below x are as far apart as f16 values near x.
HWY_INLINE Vector round_f16(Vector x) {
  const Vector size = hn::Abs(x);
  const Vector shifter = hn::Max(hn::And(size, all(infinity)), all(0x1p-14F)) * all(0x1p13F);
  return hn::CopySignToAbs(hn::IfThenElse(size >= all(65520), all(infinity), size + shifter - shifter), x);
}

HWY_INLINE Vector round_u8(Vector x) { return hn::Round(clamp(x, zero(), all(255))); }

/// NaN if either is.
HWY_INLINE Vector maximum(Vector a, Vector b) { return hn::IfThenElse(hn::IsNaN(b), b, at_least(a, b)); }
HWY_INLINE Vector minimum(Vector a, Vector b) { return hn::IfThenElse(hn::IsNaN(b), b, at_most(a, b)); }

}  // namespace tannin::cpu::simd
