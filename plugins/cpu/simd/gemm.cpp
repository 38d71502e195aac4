// The one GEMM micro-kernel: a tile of sums in registers, a row of b in vectors, and broadcasts from a.

#include <array>
#include <utility>

#include "plugins/cpu/simd/sink.hpp"

namespace tannin::cpu::simd {
namespace {

// Three quarters of the registers hold sums. Each row of a takes a general register, which allows for eight.
constexpr int most_vectors = registers / 8;
constexpr int most_rows = 8;

// A pair holds two rows of b, two broadcasts and two sums of those.
constexpr int rows_for(int vectors, bool is_paired) {
  return std::min(most_rows, is_paired ? (registers - 4) / vectors - 2 : registers * 3 / 4 / vectors);
}

// Stands in for the type of the weights.
struct Paired {};

// The steps of depth that take one cache line of a row of a. Prefetches are issued once for so many.
constexpr int stretch = cache_line / sizeof(float);

// Each stretch, or each round of pairs, fetches so many more bytes.
struct Fetch {
  const char* address;
  const char* end;
  int64_t bytes;
};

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

// One step of depth.
template <int Rows, int Vectors, typename Weight>
HWY_INLINE void add_products(Vector (&sums)[Rows][Vectors], const float* const (&a)[Rows], int64_t k, const Weight* b) {
  Vector weights[Vectors];
  TANNIN_UNROLL
  for (int v = 0; v < Vectors; ++v) weights[v] = load(b + v * width);
  for_tile(sums, [&](Vector& x, int r, int v) { x = hn::MulAdd(all(a[r][k]), weights[v], x); });
}

// Two steps.
template <int Rows, int Vectors>
HWY_INLINE void add_pairs(Vector (&sums)[Rows][Vectors], const float* const (&a)[Rows], int64_t k, const float* b) {
  Vector weights[2][Vectors];
  for_tile(weights, [&](Vector& x, int step, int v) { x = load(b + (step * Vectors + v) * width); });
  for_tile(sums, [&](Vector& x, int r, int v) {
    x = hn::MulAdd(all(a[r][k]) + weights[1][v], all(a[r][k + 1]) + weights[0][v], x);
  });
}

template <int Rows, int Vectors>
HWY_INLINE void accumulate_pairs(Vector (&sums)[Rows][Vectors], const Gemm& g, int64_t first, Fetch& fetch) {
  const Pairs& pairs = *g.pairs;
  for_tile(sums, [&](Vector& x, int r, int v) {
    x = hn::NegMulAdd(all(pairs.share), all(pairs.rows[first + r].term) + load(pairs.column_terms + v * width), x);
  });
  const auto* b = static_cast<const float*>(g.b);
  const float* a[Rows];
  TANNIN_UNROLL
  for (int r = 0; r < Rows; ++r) a[r] = g.a + (first + r) * pair_block;
  const float* next_tile = a[0] + Rows * pair_block;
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
    add_products(sums, a, k + 2, b + 2 * Vectors * width);
    b += pair_round * Vectors * width;
    ahead += fetched;
  }
  fetch.address = ahead;
  if (g.depth - end == 2) add_pairs(sums, a, end, b);
  if (g.depth - end == 1) add_products(sums, a, end, b);
  if (pairs.is_last)
    for_tile(sums, [&](Vector& x, int r, int v) {
      x = x * all(pairs.rows[first + r].factor) * load(pairs.column_factors + v * width);
    });
}

template <int Rows, int Vectors, typename Weight>
HWY_INLINE void accumulate(Vector (&sums)[Rows][Vectors], const Gemm& g, int64_t first, Fetch& fetch) {
  const auto* b = static_cast<const Weight*>(g.b);
  const int64_t step = g.a_step;
  const int64_t end = g.depth * step;
  for (int64_t segment = 0; segment < g.segments; ++segment) {
    const float* a[Rows];
    // The next tile's rows mostly lie as this one's do.
    int64_t to_next = std::max<int64_t>(Rows, g.rows_ahead) * g.a_stride;
    if (g.a_table != nullptr) {
      const float* const* table = g.a_table + segment * g.rows + first;
      TANNIN_UNROLL
      for (int r = 0; r < Rows; ++r) a[r] = table[r] + g.a_offset;
      if (first + Rows < g.rows) to_next = table[Rows] - table[0];
    } else {
      a[0] = g.a + first * g.a_stride + segment * g.a_segment_stride;
      TANNIN_UNROLL
      for (int r = 1; r < Rows; ++r) a[r] = a[r - 1] + g.a_stride;
    }
    for (int64_t k = 0; k != end;) {
      TANNIN_UNROLL
      for (int r = 0; r < Rows; ++r) __builtin_prefetch(a[r] + k + to_next);
      const char* last = std::min(fetch.address + fetch.bytes, fetch.end);
      for (; fetch.address < last; fetch.address += cache_line) __builtin_prefetch(fetch.address, 0, 2);
      const int64_t stop = std::min(end, k + stretch * step);
      do {
        add_products(sums, a, k, b);
        b += Vectors * width;
      } while ((k += step) != stop);
    }
  }
}

template <int Rows, int Vectors, typename Weight>
HWY_FLATTEN void multiply_tiles(const Gemm& g, int64_t first, int64_t last, Fetch& fetch) {
  const Part last_lanes(g.columns - (Vectors - 1) * width);
  const int64_t wished = g.wishes != nullptr ? static_cast<int64_t>(g.wishes->pace * Rows) + 1 : 0;
  for (; first < last; first += Rows) {
    if (wished > 0) fetch_wishes(*g.wishes, wished);
    Vector sums[Rows][Vectors];
    if (g.partial != nullptr) {
      for_tile(sums, [&](Vector& x, int r, int v) { x = load(g.partial + ((first + r) * Vectors + v) * width); });
    } else {
      for_tile(sums, [](Vector& x, int, int) { x = zero(); });
    }
    // The lines that a later tile writes may have to be taken from another core. Scratch is near anyway.
    if (g.c.data_ahead == 0 && g.c_rows == nullptr && g.wishes == nullptr && g.c.data != g.partial &&
        first + 3 * Rows <= g.rows) {
      const float* later = g.c.data + (first + 2 * Rows) * g.c.stride;
      for_tile(sums, [&](Vector&, int r, int v) { __builtin_prefetch(later + r * g.c.stride + v * width, 1); });
    }
    if constexpr (std::is_same_v<Weight, Paired>) {
      accumulate_pairs(sums, g, first, fetch);
    } else {
      accumulate<Rows, Vectors, Weight>(sums, g, first, fetch);
    }
    int64_t rows[Rows];
    TANNIN_UNROLL
    for (int r = 0; r < Rows; ++r) rows[r] = g.c_rows != nullptr ? g.c_rows[first + r] : first + r;
    write(sums, g.c, [&](int r) { return rows[r]; }, 0, last_lanes);
  }
}

using Tiles = void (*)(const Gemm&, int64_t, int64_t, Fetch&);

template <typename Weight, size_t... Index>
constexpr auto make_tiles(std::index_sequence<Index...> /*indices*/) {
  constexpr auto vectors = [](int index) { return index / most_rows + 1; };
  constexpr auto rows = [=](int index) {
    return std::min(index % most_rows + 1, rows_for(vectors(index), std::is_same_v<Weight, Paired>));
  };
  return std::array<Tiles, sizeof...(Index)>{multiply_tiles<rows(Index), vectors(Index), Weight>...};
}

template <typename Weight>
constexpr auto tiles = make_tiles<Weight>(std::make_index_sequence<most_vectors * most_rows>());

}  // namespace

const int64_t lanes = width;
const int64_t panel_vectors = most_vectors;
const char* const instruction_set = TANNIN_INSTRUCTION_SET;

int64_t tile_rows(int64_t columns, bool is_paired) {
  return rows_for(static_cast<int>((columns + width - 1) / width), is_paired);
}

void gemm(const Gemm& g) {
  const int vectors = static_cast<int>((g.columns + width - 1) / width);
  const Tiles* by_rows = (g.b_is_half ? tiles<Half> : tiles<float>).data();
#if HWY_TARGET == HWY_AVX3
  if (g.pairs != nullptr) by_rows = tiles<Paired>.data();
#endif
  by_rows += (vectors - 1) * most_rows;
  // The tiles are as even as they can be, since a thin one runs below the peak.
  const int rows = static_cast<int>(g.rows);
  const int most = rows_for(vectors, g.pairs != nullptr);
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
