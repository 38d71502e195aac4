// The GEMM kernel on words of two bf16 or of four bytes. The instructions are written as assembly, since the rest of
// this folder must run on processors that lack them.

#include "plugins/cpu/simd/tiles.hpp"

namespace tannin::cpu::simd {
namespace {

#if HWY_ARCH_X86

struct Words {
  using Weight = float;
  static constexpr bool is_roomy = false;

  // A slice of bytes may start anywhere.
  static HWY_INLINE Vector row(const float* a) {
    int32_t word = 0;
    std::memcpy(&word, a, sizeof word);
    return hn::BitCast(floats, hn::Set(integers, word));
  }
  static HWY_INLINE Vector weights(const float* b) { return load(b); }
};

struct Bf16Dot : Words {
  using Result = Bf16;

  static HWY_INLINE Vector add(Vector sum, Vector a, Vector b) {
    asm("vdpbf16ps %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
    return sum;
  }
};

// The sums are integers until the end. Sum of w (x - zero point) = sum of w x - zero point * sum of w.
struct Bytes : Words {
  using Result = uint8_t;

  template <int Rows, int Vectors>
  static HWY_INLINE void start(Vector (&sums)[Rows][Vectors], const Gemm& g) {
    for_tile(sums, [&](Vector& x, int, int v) {
      const Integers offsets = g.zero_point == 0 ? hn::Zero(integers)
                                                 : hn::Set(integers, -g.zero_point) *
                                                       hn::ConvertTo(integers, load(g.weight_sums + v * width));
      x = hn::BitCast(floats, offsets);
    });
  }
  static HWY_INLINE Vector end(Vector sum) { return hn::ConvertTo(floats, hn::BitCast(integers, sum)); }
};

struct ByteDot : Bytes {
  static HWY_INLINE Vector add(Vector sum, Vector a, Vector b) {
#if HWY_TARGET == HWY_AVX3
    asm("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
#else
    asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum.raw) : "x"(a.raw), "x"(b.raw));
#endif
    return sum;
  }
};

// The older instruction for bytes saturates at 16 bits, so the even and the odd bytes are widened first.
struct WideDot : Bytes {
  static constexpr bool is_roomy = true;
  static constexpr hn::Repartition<int16_t, decltype(floats)> shorts{};
  static constexpr hn::Repartition<uint16_t, decltype(floats)> unsigned_shorts{};

  struct Halves {
    hn::Vec<decltype(shorts)> even;
    hn::Vec<decltype(shorts)> odd;
  };

  static HWY_INLINE Halves row(const float* a) {
    const auto x = hn::BitCast(unsigned_shorts, Words::row(a));
    return {hn::BitCast(shorts, hn::And(x, hn::Set(unsigned_shorts, 0xFF))), hn::BitCast(shorts, hn::ShiftRight<8>(x))};
  }
  static HWY_INLINE Halves weights(const float* b) {
    const auto x = hn::BitCast(shorts, load(b));
    return {hn::ShiftRight<8>(hn::ShiftLeft<8>(x)), hn::ShiftRight<8>(x)};
  }
  static HWY_INLINE Vector add(Vector sum, const Halves& a, const Halves& b) {
    Integers unused = hn::Zero(integers);
    const Integers even = hn::ReorderWidenMulAccumulate(integers, a.even, b.even, hn::BitCast(integers, sum), unused);
    return hn::BitCast(floats, hn::ReorderWidenMulAccumulate(integers, a.odd, b.odd, even, unused));
  }
};

#endif

}  // namespace

Extensions extensions;
const bool multiplies_bytes = HWY_ARCH_X86;

const TileSet* tiles_for_words([[maybe_unused]] Format format) {
#if HWY_TARGET == HWY_AVX3
  if (format == Format::bf16) return &tile_set<Bf16Dot>;
#endif
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
  if (extensions.has_vnni) return &tile_set<ByteDot>;
#endif
#if HWY_ARCH_X86
  return &tile_set<WideDot>;
#else
  return nullptr;
#endif
}

}  // namespace tannin::cpu::simd
