// Toom-Cook on the points 0, a, -a, b, -b and infinity: y = A^T [(G g G^T) . (B^T d B)] A.
// The Lagrange denominators stand in A, not G, since G is applied most often when weights are transformed on the fly.

#include <array>
#include <utility>

#include "plugins/cpu/simd/narrow.hpp"
#include "plugins/cpu/simd/sink.hpp"

namespace tannin::cpu::simd {
namespace {

// Of the pairs with short binary fractions, this one rounds least: several times less than the usual 1 and 2.
constexpr float a = 0.625F;
constexpr float b = 1.5F;
constexpr int side = winograd_side;

constexpr float power(float x, int n) { return n == 0 ? 1 : x * power(x, n - 1); }

HWY_INLINE Vector add_scaled(Vector sum, float factor, Vector x) { return hn::MulAdd(all(factor), x, sum); }

// Row p of B^T holds the coefficients of the product of (x - q) over the other finite points q.
HWY_INLINE void transform_input(Vector (&d)[side]) {
  const auto outer = [](Vector low, Vector middle, Vector high) {
    return add_scaled(add_scaled(high, -(a * a + b * b), middle), a * a * b * b, low);
  };
  const Vector even_a = add_scaled(d[4], -b * b, d[2]);
  const Vector odd_a = add_scaled(d[3], -b * b, d[1]);
  const Vector even_b = add_scaled(d[4], -a * a, d[2]);
  const Vector odd_b = add_scaled(d[3], -a * a, d[1]);
  d[0] = outer(d[0], d[2], d[4]);
  d[5] = outer(d[1], d[3], d[5]);
  d[1] = add_scaled(even_a, a, odd_a);
  d[2] = add_scaled(even_a, -a, odd_a);
  d[3] = add_scaled(even_b, b, odd_b);
  d[4] = add_scaled(even_b, -b, odd_b);
}

// The polynomial with the coefficients tap(0), tap(1), ... at one of the points. Opposite points share their two
// halves.
template <int Kernel, typename Tap>
HWY_INLINE Vector evaluate(int point, const Tap& tap) {
  if (point == 0) return tap(0);
  if (point == side - 1) return tap(Kernel - 1);
  const float x = point <= 2 ? a : b;
  Vector halves[2] = {tap(0), tap(1)};
  TANNIN_UNROLL
  for (int i = 2; i < Kernel; ++i) halves[i % 2] = add_scaled(halves[i % 2], power(x, i - i % 2), tap(i));
  return add_scaled(halves[0], point % 2 == 1 ? x : -x, halves[1]);
}

// y[i] = the sum over the points p of p^i m[p] / (the product of p - q over the other finite points q)
template <int Outputs>
HWY_INLINE void transform_output(const Vector (&m)[side], Vector (&y)[Outputs]) {
  constexpr float over_a = 1 / (2 * a * a * (a * a - b * b));
  constexpr float over_b = 1 / (2 * b * b * (b * b - a * a));
  const Vector of_a[2] = {m[1] + m[2], m[1] - m[2]};
  const Vector of_b[2] = {m[3] + m[4], m[3] - m[4]};
  TANNIN_UNROLL
  for (int i = 0; i < Outputs; ++i) {
    y[i] = add_scaled(all(power(a, i) * over_a) * of_a[i % 2], power(b, i) * over_b, of_b[i % 2]);
  }
  y[0] = add_scaled(y[0], 1 / (a * a * b * b), m[0]);
  y[Outputs - 1] += m[5];
}

// The weights' polynomial at the six points of one row of the tile.
template <int Kernel, typename Tap>
HWY_INLINE void transform_weights(int row, const Tap& tap, Vector (&u)[side]) {
  Vector along[Kernel];
  TANNIN_UNROLL
  for (int x = 0; x < Kernel; ++x) along[x] = evaluate<Kernel>(row, [&](int y) { return tap(y * Kernel + x); });
  TANNIN_UNROLL
  for (int point = 0; point < side; ++point) u[point] = evaluate<Kernel>(point, [&](int x) { return along[x]; });
}

// Two bf16 of neighbouring inputs.
struct Word {
  float bits;
};

// A vector of the weights of input k, whose row of the panel would start at k * columns.
template <typename Weight>
HWY_INLINE Vector weights_at(const Weight* panel, int64_t k, int64_t columns) {
  return load(panel + k * columns);
}

HWY_INLINE Vector weights_at(const Word* panel, int64_t k, int64_t columns) {
  const auto both = hn::BitCast(words, load(&panel[(k >> 1) * columns].bits));
  return hn::BitCast(floats, hn::And(both << hn::Set(words, k % 2 == 0 ? 16 : 0), hn::Set(words, 0xFFFF'0000)));
}

template <typename Body>
HWY_INLINE void with_format(Format format, const Body& body) {
  if constexpr (HWY_TARGET == HWY_AVX3) {
    if (format == Format::bf16) return body(Word());
  }
  format == Format::f16 ? body(Half()) : body(float());
}

template <int Kernel, int FirstRow, typename Weight>
HWY_FLATTEN void weights_of(const WinogradWeights w, float* u, int64_t point_stride) {
  for (int64_t k = 0; k < w.depth; ++k) {
    for (int64_t column = 0; column < w.columns; column += width) {
      Vector taps[Kernel * Kernel];
      TANNIN_UNROLL
      for (int tap = 0; tap < Kernel * Kernel; ++tap)
        taps[tap] = weights_at(static_cast<const Weight*>(w.data) + tap * w.tap_stride + column, k, w.columns);
      float* point = u + k * w.columns + column;
      TANNIN_UNROLL
      for (int row = FirstRow; row < FirstRow + side / 2; ++row) {
        Vector line[side];
        transform_weights<Kernel>(row, [&](int tap) { return taps[tap]; }, line);
        TANNIN_UNROLL
        for (int x = 0; x < side; ++x, point += point_stride) store(line[x], point);
      }
    }
  }
}

// Six sums for each tile, beside a row of weights and what it is made from.
constexpr int tiles_at_once = (registers - 8) / side;

template <int Row, int Tiles, typename Weight>
HWY_FLATTEN void products_of(const WinogradProducts& p, int64_t tile, int64_t column, const char* ahead,
                             int64_t fetched) {
  const WinogradWeights w = p.weights;
  const auto m = [&](int x, int t) { return p.m + (Row * side + x) * p.m_stride + (tile + t) * w.columns + column; };
  Vector sums[side][Tiles];
  for_tile(sums, [&](Vector& sum, int x, int t) { sum = p.adds ? load(m(x, t)) : zero(); });
  const auto* weights = static_cast<const Weight*>(w.data) + column;
  const float* v = p.v + Row * side * p.v_stride + tile * winograd_few_depth;
  for (int64_t k = 0; k < w.depth; ++k, ++v, ahead += fetched) {
    __builtin_prefetch(ahead, 0, 2);
    __builtin_prefetch(ahead + cache_line, 0, 2);
    Vector u[side];
    transform_weights<3>(Row, [&](int tap) { return weights_at(weights + tap * w.tap_stride, k, w.columns); }, u);
    for_tile(sums, [&](Vector& sum, int x, int t) {
      sum = hn::MulAdd(all(v[x * p.v_stride + t * winograd_few_depth]), u[x], sum);
    });
  }
  for_tile(sums, [&](Vector& sum, int x, int t) { store(sum, m(x, t)); });
}

template <typename Weight, size_t... Index>
constexpr auto make_products(std::index_sequence<Index...> /*indices*/) {
  return std::array{products_of<Index % side, Index / side + 1, Weight>...};
}

template <typename Weight>
void multiply_few(const WinogradProducts& p) {
  static constexpr auto loops = make_products<Weight>(std::make_index_sequence<side * tiles_at_once>());
  const WinogradWeights& w = p.weights;
  const int64_t step_bytes = w.columns * (w.format == Format::f32 ? 4 : 2);
  const int64_t fetched = std::min<int64_t>(step_bytes, 2 * cache_line);
  const int64_t parts = (step_bytes + fetched - 1) / fetched;
  int64_t pass = 0;
  for (int row = 0; row < side; ++row) {
    for (int64_t column = 0; column < w.columns; column += width) {
      for (int64_t tile = 0; tile < p.tiles; tile += tiles_at_once, ++pass) {
        const int64_t tap = std::min<int64_t>(pass / parts, 8);
        const char* ahead =
            static_cast<const char*>(p.ahead) + tap * w.tap_stride * sizeof(Weight) + pass % parts * fetched * w.depth;
        const int64_t tiles = std::min<int64_t>(tiles_at_once, p.tiles - tile);
        loops[(tiles - 1) * side + row](p, tile, column, ahead, pass < 9 * parts ? fetched : 0);
      }
    }
  }
}

constexpr bool has_bit(uint32_t bits, int bit) { return ((bits >> bit) & 1U) != 0; }
constexpr bool is_whole(const Patch& patch, int size) { return (patch.ys & patch.xs) == (1U << size) - 1; }

template <bool IsWhole, typename Element>
HWY_FLATTEN void input_of(const Element* input, Patch patch, int64_t channels, float* v, int64_t point_stride) {
  for_parts(channels, [&](int64_t channel, auto part) {
    Vector down[side][side];
    TANNIN_UNROLL
    for (int x = 0; x < side; ++x) {
      TANNIN_UNROLL
      for (int y = 0; y < side; ++y) {
        const int64_t offset = patch.first + channel + x * patch.x_step + y * patch.y_step;
        down[x][y] = IsWhole || (has_bit(patch.xs, x) && has_bit(patch.ys, y)) ? load(input + offset, part) : zero();
      }
      transform_input(down[x]);
    }
    float* point = v + channel;
    TANNIN_UNROLL
    for (int y = 0; y < side; ++y) {
      Vector line[side];
      TANNIN_UNROLL
      for (int x = 0; x < side; ++x) line[x] = down[x][y];
      transform_input(line);
      TANNIN_UNROLL
      for (int x = 0; x < side; ++x, point += point_stride) store(line[x], point);
    }
  });
}

template <int Kernel, bool IsWhole>
HWY_FLATTEN void output_of(const float* m, int64_t point_stride, int64_t columns, const Sink& sink, Patch patch) {
  constexpr int outputs = side + 1 - Kernel;
  const auto row_of = [&](int pixel) {
    const int y = pixel / outputs;
    const int x = pixel % outputs;
    return IsWhole || (has_bit(patch.ys, y) && has_bit(patch.xs, x)) ? patch.first + y * patch.y_step + x * patch.x_step
                                                                     : -1;
  };
  write_columns<outputs * outputs, !IsWhole>(sink, row_of, columns, [&](auto& tile, int64_t column, auto) {
    Vector across[side][outputs];
    const float* point = m + column;
    TANNIN_UNROLL
    for (auto& results : across) {
      Vector line[side];
      TANNIN_UNROLL
      for (int x = 0; x < side; ++x, point += point_stride) line[x] = load(point);
      transform_output(line, results);
    }

    TANNIN_UNROLL
    for (int x = 0; x < outputs; ++x) {
      Vector line[side];
      Vector down[outputs];
      TANNIN_UNROLL
      for (int y = 0; y < side; ++y) line[y] = across[y][x];
      transform_output(line, down);
      TANNIN_UNROLL
      for (int y = 0; y < outputs; ++y) tile[y * outputs + x][0] = down[y];
    }
  });
}

}  // namespace

void winograd_input(element::Type type, const void* input, const Patch& patch, int64_t channels, float* v,
                    int64_t point_stride) {
  with_type(type, [&]<typename T>(T) {
    if constexpr (sizeof(T) > 1)
      (is_whole(patch, side) ? input_of<true, T> : input_of<false, T>)(static_cast<const T*>(input), patch, channels, v,
                                                                       point_stride);
  });
}

void winograd_weights(const WinogradWeights& weights, int half, float* u, int64_t point_stride) {
  with_constant<2, 3, 5>(weights.kernel, [&](auto size) {
    with_format(weights.format, [&]<typename Weight>(Weight) {
      (half == 0 ? weights_of<size, 0, Weight> : weights_of<size, side / 2, Weight>)(weights, u, point_stride);
    });
  });
}

const int64_t winograd_few_tiles = tiles_at_once > 1 ? 3 * tiles_at_once : 2;

void winograd_products(const WinogradProducts& products) {
  with_format(products.weights.format, [&]<typename Weight>(Weight) { multiply_few<Weight>(products); });
}

void winograd_output(int kernel, const float* m, int64_t point_stride, int64_t columns, const Sink& sink,
                     const Patch& patch) {
  with_constant<2, 3, 5>(kernel, [&](auto size) {
    const auto transform = is_whole(patch, side + 1 - size) ? output_of<size, true> : output_of<size, false>;
    transform(m, point_stride, columns, sink, patch);
  });
}

}  // namespace tannin::cpu::simd
