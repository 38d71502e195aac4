#pragma once

// The one GEMM micro-kernel: a tile of sums in registers, a row of b in vectors, and broadcasts from a.
// An arithmetic says how to load a `row`'s element and the `weights`, and how to `add` their product to a sum. Its
// `Result` is the usual type of the sink. It may also `start` and `end` the sums, or `accumulate` a whole tile in its
// own way.

#include <array>
#include <utility>

#include "plugins/cpu/simd/sink.hpp"

namespace tannin::cpu::simd {

// Three quarters of the registers hold sums, or fewer if a step needs room for two rows of b and four more vectors.
// Each row of a takes a general register, which allows for eight.

constexpr int most_rows = 8;
constexpr int rows_for(int vectors, bool is_roomy) {
  return std::min(most_rows, is_roomy ? (registers - 4) / vectors - 2 : registers * 3 / 4 / vectors);
}

// The steps of depth that take one cache line of a row of a. Prefetches are issued once for so many.
constexpr int stretch = cache_line / sizeof(float);

// Each stretch, or each round of pairs, fetches so many more bytes.
struct Fetch {
  const char* address;
  const char* end;
  int64_t bytes;
};

void fetch_wishes(Wishes& wishes, int64_t lines);

/// One step of depth.
template <typename Arithmetic, int Rows, int Vectors>
HWY_INLINE void add_products(Vector (&sums)[Rows][Vectors], const float* const (&a)[Rows], int64_t k,
                             const typename Arithmetic::Weight* b) {
  decltype(Arithmetic::weights(b)) weights[Vectors];
  TANNIN_UNROLL
  for (int v = 0; v < Vectors; ++v) weights[v] = Arithmetic::weights(b + v * width);
  for_tile(sums, [&](Vector& x, int r, int v) { x = Arithmetic::add(x, Arithmetic::row(a[r] + k), weights[v]); });
}

template <typename Arithmetic, int Rows, int Vectors>
HWY_INLINE void accumulate(Vector (&sums)[Rows][Vectors], const Gemm& g, int64_t first, Fetch& fetch) {
  const auto* b = static_cast<const typename Arithmetic::Weight*>(g.b);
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
    // Rows that lie whole pages apart share one set of L1. With the next tile's, they would pass the eight ways that
    // most processors with 16 registers have.
    if (registers == 16 && to_next * int{sizeof(float)} % (Rows * 4096) == 0) to_next = 0;
    for (int64_t k = 0; k != end;) {
      TANNIN_UNROLL
      for (int r = 0; r < Rows; ++r) __builtin_prefetch(a[r] + k + to_next);
      const char* last = std::min(fetch.address + fetch.bytes, fetch.end);
      for (; fetch.address < last; fetch.address += cache_line) __builtin_prefetch(fetch.address, 0, 2);
      const int64_t stop = std::min(end, k + stretch * step);
      do {
        add_products<Arithmetic>(sums, a, k, b);
        b += Vectors * width;
      } while ((k += step) != stop);
    }
  }
}

template <typename Arithmetic, int Rows, int Vectors>
HWY_FLATTEN void multiply_tiles(const Gemm& g, int64_t first, int64_t last, Fetch& fetch) {
  const Part last_lanes(g.columns - (Vectors - 1) * width);
  const int64_t wished = g.wishes != nullptr ? static_cast<int64_t>(g.wishes->pace * Rows) + 1 : 0;
  for (; first < last; first += Rows) {
    if (wished > 0) fetch_wishes(*g.wishes, wished);
    Vector sums[Rows][Vectors];
    if (g.partial != nullptr) {
      for_tile(sums, [&](Vector& x, int r, int v) { x = load(g.partial + ((first + r) * Vectors + v) * width); });
    } else if constexpr (requires { Arithmetic::start(sums, g); }) {
      Arithmetic::start(sums, g);
    } else {
      for_tile(sums, [](Vector& x, int, int) { x = zero(); });
    }
    // The lines that a later tile writes may have to be taken from another core. Scratch is near anyway.
    if (g.c.data_ahead == 0 && g.c.program == nullptr && g.c_rows == nullptr && g.wishes == nullptr &&
        g.c.data != g.partial && first + 3 * Rows <= g.rows) {
      const float* later = g.c.data + (first + 2 * Rows) * g.c.stride;
      for_tile(sums, [&](Vector&, int r, int v) { __builtin_prefetch(later + r * g.c.stride + v * width, 1); });
    }
    if constexpr (requires { Arithmetic::accumulate(sums, g, first, fetch); }) {
      Arithmetic::accumulate(sums, g, first, fetch);
    } else {
      accumulate<Arithmetic>(sums, g, first, fetch);
    }
    if constexpr (requires { Arithmetic::end(zero()); }) {
      if (g.is_last) for_tile(sums, [](Vector& x, int, int) { x = Arithmetic::end(x); });
    }
    int64_t rows[Rows];
    TANNIN_UNROLL
    for (int r = 0; r < Rows; ++r) rows[r] = g.c_rows != nullptr ? g.c_rows[first + r] : first + r;
    write<typename Arithmetic::Result>(sums, g.c, [&](int r) { return rows[r]; }, 0, last_lanes);
  }
}

/// By the vectors and then the rows of a tile.
struct TileSet {
  std::array<void (*)(const Gemm&, int64_t, int64_t, Fetch&), most_vectors * most_rows> loops;
  bool is_roomy;
};

template <typename Arithmetic, size_t... Index>
constexpr TileSet make_tile_set(std::index_sequence<Index...> /*indices*/) {
  constexpr auto vectors = [](int index) { return index / most_rows + 1; };
  constexpr auto rows = [=](int index) {
    return std::min(index % most_rows + 1, rows_for(vectors(index), Arithmetic::is_roomy));
  };
  return {{multiply_tiles<Arithmetic, rows(Index), vectors(Index)>...}, Arithmetic::is_roomy};
}

template <typename Arithmetic>
constexpr TileSet tile_set = make_tile_set<Arithmetic>(std::make_index_sequence<most_vectors * most_rows>());

const TileSet* tiles_for_words(Format format);

}  // namespace tannin::cpu::simd
