#pragma once

#include "plugins/cpu/simd/math.hpp"
#include "plugins/cpu/simd/narrow.hpp"

namespace tannin::cpu::simd {

template <int Rows, int Vectors, typename Body>
HWY_INLINE void for_tile(Vector (&tile)[Rows][Vectors], const Body& body) {
  TANNIN_UNROLL
  for (int r = 0; r < Rows; ++r) {
    TANNIN_UNROLL
    for (int v = 0; v < Vectors; ++v) body(tile[r][v], r, v);
  }
}

/// Applies the sink's formula. per_channel(values, r, v) and residual(r, v) give the operands of one vector.
template <int Rows, int Vectors, typename PerChannel, typename Residual>
HWY_INLINE void finish(Vector (&tile)[Rows][Vectors], const Sink& sink, const PerChannel& per_channel,
                       const Residual& residual) {
  if (sink.scale != nullptr) for_tile(tile, [&](Vector& x, int r, int v) { x *= per_channel(sink.scale, r, v); });
  if (sink.bias != nullptr) for_tile(tile, [&](Vector& x, int r, int v) { x += per_channel(sink.bias, r, v); });
  if (sink.residual != nullptr) for_tile(tile, [&](Vector& x, int r, int v) { x += residual(r, v); });
  if (sink.activation == Sink::Activation::clamp) {
    for_tile(tile, [&](Vector& x, int, int) { x = clamp(x, all(sink.low), all(sink.high)); });
  } else if (sink.activation == Sink::Activation::leaky) {
    for_tile(tile, [&](Vector& x, int r, int v) { x = leaky_relu(x, per_channel(sink.slope, r, v)); });
  } else if (sink.activation == Sink::Activation::hswish) {
    for_tile(tile, [](Vector& x, int, int) { x *= hsigmoid(x); });
  }
}

/// The most in a row of a tile.
constexpr int most_vectors = registers / 8;

/// Results on their way to a sink's program: `values` is [count][vectors], and its row r goes to the sink's row
/// rows[r].
struct Tile {
  const float* values;
  int vectors;
  int count;
  const int64_t* rows;
  int64_t column;
  int64_t columns;
};

void run_program(const Tile& tile, const Sink& sink);

/// Whether vector `v` of a row is the first in its cache line.
template <typename T>
constexpr bool starts_line(int v) {
  return v * width * sizeof(T) % cache_line == 0;
}

/// Finishes a tile of results by the sink's formula, and stores it as T from `column` on. Row r goes to the sink's row
/// row_of(r), or, with `MaySkip`, nowhere if that is negative. `last` is the lanes of the last vector.
template <typename T, bool MaySkip = false, int Rows, int Vectors, typename RowOf, typename Lanes>
HWY_INLINE void write_formula(Vector (&tile)[Rows][Vectors], const Sink& sink, const RowOf& row_of, int64_t column,
                              Lanes last) {
  const auto part = [&](const auto* row, int, int v) {
    return v + 1 < Vectors ? load(row + column + v * width, Whole()) : load(row + column + v * width, last);
  };
  finish(tile, sink, part, [&](int r, int v) {
    if (MaySkip && row_of(r) < 0) return zero();
    const T* row = reinterpret_cast<const T*>(sink.residual) + row_of(r) * sink.residual_stride;
    if (starts_line<T>(v)) __builtin_prefetch(row + sink.residual_ahead + column + v * width);
    return part(row, r, v);
  });
  // A vector store may alias anything, so what it needs is read first.
  T* const data = reinterpret_cast<T*>(sink.data) + column;
  const int64_t stride = sink.stride;
  if (const int64_t ahead = sink.data_ahead; ahead != 0) {
    for_tile(tile, [&](Vector&, int r, int v) {
      if (starts_line<T>(v)) __builtin_prefetch(data + row_of(r) * stride + ahead + v * width, 1);
    });
  }
  TANNIN_UNROLL
  for (int r = 0; r < Rows; ++r) {
    const int64_t row = row_of(r);
    if (MaySkip && row < 0) continue;

    TANNIN_UNROLL
    for (int v = 0; v + 1 < Vectors; ++v) store(tile[r][v], data + row * stride + v * width, Whole());
    store(tile[r][Vectors - 1], data + row * stride + (Vectors - 1) * width, last);
  }
}

/// The same if the sink's formula will do, on floats or on `Usual`: the one narrow type that is worth code in this
/// kernel.
template <typename Usual, bool MaySkip = false, typename... Arguments>
HWY_INLINE bool try_formula(auto& tile, const Sink& sink, const Arguments&... arguments) {
  if (sink.program == nullptr) {
    write_formula<float, MaySkip>(tile, sink, arguments...);
  } else if (sizeof(Usual) < sizeof(float) && sink.equals_program && sink.data_bytes == sizeof(Usual)) {
    write_formula<Usual, MaySkip>(tile, sink, arguments...);
  } else {
    return false;
  }
  return true;
}

/// The same for any sink, with no rows skipped.
template <typename Usual = float, int Rows, int Vectors, typename RowOf>
HWY_INLINE void write(Vector (&tile)[Rows][Vectors], const Sink& sink, const RowOf& row_of, int64_t column,
                      const Part& last) {
  if (try_formula<Usual>(tile, sink, row_of, column, last)) return;
  alignas(cache_line) float values[Rows * Vectors * width];
  int64_t rows[Rows];
  for_tile(tile, [&](Vector& x, int r, int v) {
    rows[r] = row_of(r);
    store(x, values + (r * Vectors + v) * width);
  });
  run_program({values, Vectors, Rows, rows, column, (Vectors - 1) * width + last.count}, sink);
}

/// Writes some rows a vector at a time: compute(tile, column, lanes) gives each column of vectors. A program gets
/// several of those at once.
template <int Rows, bool MaySkip, typename Usual = Rounded, typename RowOf, typename Compute>
HWY_INLINE void write_columns(const Sink& sink, const RowOf& row_of, int64_t columns, const Compute& compute) {
  constexpr int64_t batch = most_vectors * width;
  alignas(cache_line) float values[Rows * batch];
  int64_t rows[Rows];
  for_parts(columns, [&](int64_t column, auto part) {
    Vector tile[Rows][1];
    compute(tile, column, part);
    if (try_formula<Usual, MaySkip>(tile, sink, row_of, column, part)) return;
    const int64_t held = column % batch;
    int count = 0;
    for_tile(tile, [&](Vector& x, int r, int) {
      store(x, values + count * batch + held);
      count += !MaySkip || row_of(r) >= 0 ? 1 : 0;
    });
    if (held + width < batch && column + width < columns) return;
    count = 0;
    for_tile(tile, [&](Vector&, int r, int) {
      rows[count] = row_of(r);
      count += !MaySkip || row_of(r) >= 0 ? 1 : 0;
    });
    run_program({values, most_vectors, count, rows, column - held, held + part.count}, sink);
  });
}

/// Writes rows of the sink, whose results are value(row, column, lanes).
template <typename Value>
HWY_INLINE void write_rows(const Sink& sink, int64_t rows, int64_t columns, const Value& value) {
  // A tile of eight vectors shares the cost of the sink's branches.
  constexpr int run = 8;
  const bool has_formula = sink.program == nullptr || (sink.equals_program && sink.data_bytes == sizeof(Rounded));
  const int64_t wide = !has_formula ? 0 : columns / (run * width) * (run * width);
  const Sink rest = sink.from(0, wide);
  for (int64_t first = 0; first < rows; first += run) {
    const int64_t last = std::min(first + run, rows);
    for (int64_t row = first; row < last; ++row) {
      for (int64_t column = 0; column < wide; column += run * width) {
        Vector tile[1][run];
        for_tile(tile, [&](Vector& x, int, int v) { x = value(row, column + v * width, Whole()); });
        try_formula<Rounded>(tile, sink, [row](int) { return row; }, column, Whole());
      }
    }
    write_columns<run, true>(
        rest, [=](int r) { return first + r < last ? first + r : -1; }, columns - wide,
        [&](auto& tile, int64_t column, auto part) {
          for_tile(tile, [&](Vector& x, int r, int) {
            x = first + r < last ? value(first + r, wide + column, part) : zero();
          });
        });
  }
}

}  // namespace tannin::cpu::simd
