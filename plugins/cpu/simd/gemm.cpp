// The one GEMM micro-kernel: a tile of sums in registers, a row of b in vectors, and broadcasts from a.

#include <array>
#include <utility>

#include "plugins/cpu/simd/sink.hpp"

namespace tannin::cpu::simd {
namespace {

// Three quarters of the registers hold sums. Each row of a takes a general register, which allows for eight.
constexpr int most_vectors = registers / 8;
constexpr int most_rows = 8;
constexpr int rows_for(int vectors) { return std::min(most_rows, registers * 3 / 4 / vectors); }

// The steps of depth that take one cache line of a row of a. Prefetches are issued once for so many.
constexpr int stretch = cache_line / sizeof(float);

// Each stretch fetches so many more bytes.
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

template <int Rows, int Vectors, typename Weight>
HWY_INLINE void accumulate(Vector (&sums)[Rows][Vectors], const Gemm& g, int64_t first, Fetch& fetch) {
  const auto* b = static_cast<const Weight*>(g.b);
  const int64_t step = g.a_step;
  const int64_t end = g.depth * step;
  for (int64_t segment = 0; segment < g.segments; ++segment) {
    const float* a[Rows];
    // The next tile's rows mostly lie as this one's do.
    int64_t to_next = Rows * g.a_stride;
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
        Vector weights[Vectors];
        TANNIN_UNROLL
        for (int v = 0; v < Vectors; ++v) weights[v] = load(b + v * width);
        for_tile(sums, [&](Vector& x, int r, int v) { x = hn::MulAdd(all(a[r][k]), weights[v], x); });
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
    if (g.fetches_sink && g.c_rows == nullptr) {
      for_tile(sums,
               [&](Vector&, int r, int v) { __builtin_prefetch(g.c.data + (first + r) * g.c.stride + v * width, 1); });
      if (g.c.residual != nullptr) {
        for_tile(sums, [&](Vector&, int r, int v) {
          __builtin_prefetch(g.c.residual + (first + r) * g.c.residual_stride + v * width);
        });
      }
    }
    // The lines that a later tile writes may have to be taken from another core. With wishes, the sink is scratch.
    if (g.c_rows == nullptr && g.wishes == nullptr && first + 3 * Rows <= g.rows) {
      const float* later = g.c.data + (first + 2 * Rows) * g.c.stride;
      for_tile(sums, [&](Vector&, int r, int v) { __builtin_prefetch(later + r * g.c.stride + v * width, 1); });
    }
    accumulate<Rows, Vectors, Weight>(sums, g, first, fetch);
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
  constexpr auto rows = [=](int index) { return std::min(index % most_rows + 1, rows_for(vectors(index))); };
  return std::array<Tiles, sizeof...(Index)>{multiply_tiles<rows(Index), vectors(Index), Weight>...};
}

template <typename Weight>
constexpr auto tiles = make_tiles<Weight>(std::make_index_sequence<most_vectors * most_rows>());

}  // namespace

const int64_t lanes = width;
const int64_t panel_vectors = most_vectors;
const char* const instruction_set = TANNIN_INSTRUCTION_SET;

int64_t tile_rows(int64_t columns) { return rows_for(static_cast<int>((columns + width - 1) / width)); }

void gemm(const Gemm& g) {
  const int vectors = static_cast<int>((g.columns + width - 1) / width);
  const Tiles* by_rows = (g.b_is_half ? tiles<Half> : tiles<float>).data() + (vectors - 1) * most_rows;
  // The tiles are as even as they can be, since a thin one runs below the peak.
  const int rows = static_cast<int>(g.rows);
  const int count = (rows + rows_for(vectors) - 1) / rows_for(vectors);
  const int thin = rows / count;
  const int in_thick = rows % count * (thin + 1);
  const int64_t stretches = (g.depth + stretch - 1) / stretch * g.segments * count;
  const auto* ahead = static_cast<const char*>(g.ahead);
  Fetch fetch{ahead, ahead + g.ahead_bytes, g.ahead_bytes / std::max<int64_t>(stretches, 1)};
  if (in_thick > 0) by_rows[thin](g, 0, in_thick, fetch);
  by_rows[thin - 1](g, in_thick, rows, fetch);
}

}  // namespace tannin::cpu::simd
