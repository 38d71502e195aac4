// The GEMM kernel on floats, and the choice of its tiles.

#include "plugins/cpu/simd/tiles.hpp"

namespace tannin::cpu::simd {
namespace {

template <typename Stored>
struct Floats {
  using Weight = Stored;
  using Result = float;
  static constexpr bool is_roomy = false;

  static HWY_INLINE Vector row(const float* a) { return all(*a); }
  static HWY_INLINE Vector weights(const Weight* b) { return load(b); }
  static HWY_INLINE Vector add(Vector sum, Vector a, Vector b) { return hn::MulAdd(a, b, sum); }
};

struct Paired {
  using Result = float;
  static constexpr bool is_roomy = true;

  // Two steps.
  template <int Rows, int Vectors>
  static HWY_INLINE void add_pairs(Vector (&sums)[Rows][Vectors], const float* const (&a)[Rows], int64_t k,
                                   const float* b) {
    Vector weights[2][Vectors];
    for_tile(weights, [&](Vector& x, int step, int v) { x = load(b + (step * Vectors + v) * width); });
    for_tile(sums, [&](Vector& x, int r, int v) {
      x = hn::MulAdd(all(a[r][k]) + weights[1][v], all(a[r][k + 1]) + weights[0][v], x);
    });
  }

  template <int Rows, int Vectors>
  static HWY_INLINE void accumulate(Vector (&sums)[Rows][Vectors], const Gemm& g, int64_t first, Fetch& fetch) {
    const Pairs& pairs = *g.pairs;
    for_tile(sums, [&](Vector& x, int r, int v) {
      x = hn::NegMulAdd(all(pairs.share), all(pairs.rows[first + r].term) + load(pairs.column_terms + v * width), x);
    });
    const auto* b = static_cast<const float*>(g.b);
    const float* a[Rows];
    TANNIN_UNROLL
    for (int r = 0; r < Rows; ++r) a[r] = g.a + (first + r) * l1_depth;
    const float* next_tile = a[0] + Rows * l1_depth;
    const char* ahead = fetch.address;
    const int64_t fetched = fetch.bytes;
    const int64_t end = g.depth / pair_round * pair_round;
    for (int64_t k = 0; k != end; k += pair_round) {
      __builtin_prefetch(next_tile + k * Rows);
      __builtin_prefetch(ahead, 0, 2);
      if (fetched > cache_line) {
        __builtin_prefetch(ahead + cache_line, 0, 2);
        __builtin_prefetch(ahead + 2 * cache_line, 0, 2);
      }
      add_pairs(sums, a, k, b);
      add_products<Floats<float>>(sums, a, k + 2, b + 2 * Vectors * width);
      b += pair_round * Vectors * width;
      ahead += fetched;
    }
    fetch.address = ahead;
    if (g.depth - end == 2) add_pairs(sums, a, end, b);
    if (g.depth - end == 1) add_products<Floats<float>>(sums, a, end, b);
    if (g.is_last)
      for_tile(sums, [&](Vector& x, int r, int v) {
        x = x * all(pairs.rows[first + r].factor) * load(pairs.column_factors + v * width);
      });
  }
};

const TileSet& tiles_for(Format format, [[maybe_unused]] bool is_paired) {
#if HWY_TARGET == HWY_AVX3
  if (is_paired) return tile_set<Paired>;
#endif
  if (format == Format::f32) return tile_set<Floats<float>>;
  return format == Format::f16 ? tile_set<Floats<Half>> : *tiles_for_words(format);
}

}  // namespace

const int64_t lanes = width;
const int64_t panel_vectors = most_vectors;
const char* const instruction_set = TANNIN_INSTRUCTION_SET;

HWY_NOINLINE void fetch_wishes(Wishes& wishes, int64_t lines) {
  while (lines > 0 && wishes.next != wishes.end) {
    Wishes::Strip& strip = *wishes.next;
    const int64_t end = std::min(strip.run_bytes, wishes.done_bytes + lines * cache_line);
    int64_t byte = wishes.done_bytes;
    for (; byte < end; byte += cache_line, --lines) __builtin_prefetch(strip.first + byte, 0, 2);
    wishes.done_bytes = byte < strip.run_bytes ? byte : 0;
    if (byte < strip.run_bytes) return;
    strip.first += strip.stride_bytes;
    if (--strip.runs == 0) ++wishes.next;
  }
}

int64_t tile_rows(int64_t columns, Format format, bool is_paired) {
  return rows_for(static_cast<int>((columns + width - 1) / width), tiles_for(format, is_paired).is_roomy);
}

void gemm(const Gemm& g) {
  const int vectors = static_cast<int>((g.columns + width - 1) / width);
  const TileSet& tiles = tiles_for(g.format, g.pairs != nullptr);
  const auto* by_rows = &tiles.loops[(vectors - 1) * most_rows];
  // The tiles are as even as they can be, since a thin one runs below the peak.
  const int rows = static_cast<int>(g.rows);
  const int most = rows_for(vectors, tiles.is_roomy);
  const int count = (rows + most - 1) / most;
  const int thin = rows / count;
  const int in_thick = rows % count * (thin + 1);
  const int64_t stretches =
      (g.pairs != nullptr ? g.depth / pair_round : (g.depth + stretch - 1) / stretch) * g.segments * count;
  const auto* ahead = static_cast<const char*>(g.ahead);
  Fetch fetch{ahead, ahead + g.ahead_bytes, (g.ahead_bytes + stretches) / std::max<int64_t>(stretches, 1)};
  if (in_thick > 0) by_rows[thin](g, 0, in_thick, fetch);
  by_rows[thin - 1](g, in_thick, rows, fetch);
}

}  // namespace tannin::cpu::simd
