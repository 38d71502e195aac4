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

// Each stretch fetches so many more lines.
struct Fetch {
  const char* address;
  int64_t lines;
};

template <int Rows, int Vectors, typename Weight>
HWY_FLATTEN void tile(const Gemm& g, int64_t first, Fetch fetch) {
  constexpr int panel = Vectors * width;

  Vector sums[Rows][Vectors];
  if (g.partial != nullptr) {
    for_tile(sums, [&](Vector& x, int r, int v) { x = load(g.partial + (first + r) * panel + v * width); });
  } else {
    for_tile(sums, [](Vector& x, int, int) { x = zero(); });
  }

  const auto* b = static_cast<const Weight*>(g.b);
  const int64_t step = g.a_step;
  const int64_t end = g.depth * step;
  for (int64_t segment = 0; segment < g.segments; ++segment) {
    const float* a[Rows];
    TANNIN_UNROLL
    for (int r = 0; r < Rows; ++r) {
      a[r] = g.a_table != nullptr ? g.a_table[segment * g.rows + first + r] + g.a_offset
                                  : g.a + (first + r) * g.a_stride + segment * g.a_segment_stride;
    }
    // The next tile's rows mostly lie as this one's do.
    const bool is_listed = g.a_table != nullptr && first + Rows < g.rows;
    const int64_t to_next =
        is_listed ? g.a_table[segment * g.rows + first + Rows] + g.a_offset - a[0] : Rows * g.a_stride;
    for (int64_t k = 0; k != end;) {
      TANNIN_UNROLL
      for (int r = 0; r < Rows; ++r) __builtin_prefetch(a[r] + k + to_next);
      for (int64_t line = 0; line < fetch.lines; ++line, fetch.address += cache_line)
        __builtin_prefetch(fetch.address, 0, 2);
      const int64_t stop = std::min(end, k + stretch * step);
      do {
        Vector weights[Vectors];
        TANNIN_UNROLL
        for (int v = 0; v < Vectors; ++v) weights[v] = load(b + v * width);
        for_tile(sums, [&](Vector& x, int r, int v) { x = hn::MulAdd(all(a[r][k]), weights[v], x); });
        b += panel;
      } while ((k += step) != stop);
    }
  }
  int64_t rows[Rows];
  TANNIN_UNROLL
  for (int r = 0; r < Rows; ++r) rows[r] = g.c_rows != nullptr ? g.c_rows[first + r] : first + r;
  write(sums, g.c, [&](int r) { return rows[r]; }, 0, Part(g.columns - (Vectors - 1) * width));
}

void fetch_wishes(Wishes& wishes, int64_t lines) {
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

using Tile = void (*)(const Gemm&, int64_t, Fetch);

template <typename Weight, size_t... Index>
constexpr auto make_tiles(std::index_sequence<Index...> /*indices*/) {
  constexpr auto vectors = [](int index) { return index / most_rows + 1; };
  constexpr auto rows = [=](int index) { return std::min(index % most_rows + 1, rows_for(vectors(index))); };
  return std::array<Tile, sizeof...(Index)>{tile<rows(Index), vectors(Index), Weight>...};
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
  const Tile* by_rows = (g.b_is_half ? tiles<Half> : tiles<float>).data() + (vectors - 1) * most_rows;
  // The tiles are as even as they can be, since a thin one runs below the peak.
  const int rows = static_cast<int>(g.rows);
  const int count = (rows + rows_for(vectors) - 1) / rows_for(vectors);
  const int64_t stretches = (g.depth + stretch - 1) / stretch * g.segments;
  const int64_t lines = (g.ahead_bytes + cache_line - 1) / cache_line;
  Fetch fetch{static_cast<const char*>(g.ahead), lines > 0 ? (lines + stretches * count - 1) / (stretches * count) : 0};
  const char* const fetch_end = fetch.address + g.ahead_bytes;
  for (int i = 0, first = 0; i < count; ++i, fetch.address += fetch.lines * stretches * cache_line) {
    if (fetch.address >= fetch_end) fetch.lines = 0;
    const int taken = rows / count + (i < rows % count ? 1 : 0);
    if (g.wishes != nullptr) fetch_wishes(*g.wishes, static_cast<int64_t>(g.wishes->pace * taken) + 1);
    if (g.fetches_sink) {
      for (int r = first; r < first + taken; ++r) {
        const int64_t row = g.c_rows != nullptr ? g.c_rows[r] : r;
        for (int64_t column = 0; column < g.columns; column += 16) {
          __builtin_prefetch(g.c.data + row * g.c.stride + column, 1, 3);
          if (g.c.residual != nullptr) __builtin_prefetch(g.c.residual + row * g.c.residual_stride + column, 0, 3);
        }
      }
    }
    by_rows[taken - 1](g, first, fetch);
    first += taken;
  }
}

}  // namespace tannin::cpu::simd
