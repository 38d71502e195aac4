// What paired products need besides the GEMM: the terms to take off again, and rows as large as the weights.

#include <array>
#include <bit>
#include <cmath>
#include <utility>

#include "plugins/cpu/simd/lanes.hpp"

namespace tannin::cpu::simd {
namespace {

// With weights between 2^-30 and 2^30, a scale for rows in this range is a normal number, and so is its inverse.
constexpr float least_row = 0x1p-80F;
constexpr float most_row = 0x1p80F;

// 1 where a pair starts, for three vectors in turn.
constexpr auto pair_starts = [] {
  std::array<float, pair_round * width> starts{};
  for (size_t i = 0; i < starts.size(); i += pair_round) starts[i] = 1;
  return starts;
}();

HWY_INLINE float sum_of(Vector x) { return hn::GetLane(hn::SumOfLanes(floats, x)); }

// Of a power of two, or zero for zero.
HWY_INLINE Vector inverse_of(Vector x) {
  return hn::IfThenZeroElse(x == zero(), hn::BitCast(floats, hn::Set(integers, 0x7F000000) - hn::BitCast(integers, x)));
}

HWY_INLINE const float* join_segments(const Gemm& g, int64_t row, const float* factors, float* joined) {
  if (g.segments == 1 && factors == nullptr) return g.row(row, 0);
  for (int64_t segment = 0; segment < g.segments; ++segment) {
    const float* from = g.row(row, segment);
    const float* next = g.row(std::min(row + 2, g.rows - 1), segment);
    for_vectors(g.depth, [&](int64_t i, auto part) {
      const int64_t at = segment * g.depth + i;
      __builtin_prefetch(next + i);
      store(factors != nullptr ? load(from + i, part) * load(factors + at, part) : load(from + i, part), joined + at,
            part);
    });
  }
  return joined;
}

struct Magnitudes {
  float largest;
  float sum;
};

HWY_INLINE Magnitudes magnitudes_of(const float* row, int64_t depth, const float* ahead) {
  Vector largest[2] = {zero(), zero()};
  Vector sums[2] = {zero(), zero()};
  for_vectors(depth, [&](int64_t i, auto part) {
    __builtin_prefetch(ahead + i);
    const Vector x = hn::Abs(load(row + i, part));
    largest[0] = std::exchange(largest[1], hn::Max(largest[0], x));
    sums[0] = std::exchange(sums[1], sums[0] + x);
  });
  return {hn::GetLane(hn::MaxOfLanes(floats, hn::Max(largest[0], largest[1]))), sum_of(sums[0] + sums[1])};
}

// Returns the sum of the products of the pairs, which is NaN if any element is.
HWY_INLINE float scale_row(const float* row, int64_t depth, Vector scale, float* to, int64_t block_stride) {
  Vector sums[pair_round];
  Vector start_scales[pair_round];
  TANNIN_UNROLL
  for (int v = 0; v < pair_round; ++v) sums[v] = zero(), start_scales[v] = scale * load(&pair_starts[v * width]);
  for (int64_t first = 0; first < depth; first += l1_depth, to += block_stride) {
    const auto scale_block = [&](const auto& lanes_from) {
      TANNIN_UNROLL
      for (int v = 0; v < l1_depth / width; ++v) {
        const int64_t i = first + v * width;
        if (i >= depth) break;
        const Vector x = load(row + i, lanes_from(i)) * scale;
        sums[v % pair_round] =
            hn::MulAdd(x, load(row + i + 1, lanes_from(i + 1)) * start_scales[v % pair_round], sums[v % pair_round]);
        store(x, to + v * width);
      }
    };
    if (first + l1_depth < depth) {
      scale_block([](int64_t) { return Whole(); });
    } else {
      scale_block([=](int64_t i) { return Part(depth - i); });
    }
  }
  return sum_of(sums[0] + sums[1] + sums[2]);
}

}  // namespace

bool pairs_pay() {
#if HWY_TARGET == HWY_AVX3
  return __builtin_cpu_is("amd");
#else
  return false;
#endif
}

HWY_FLATTEN bool balance_rows(const Gemm& g, const float* input_factors, float typical_weight, float* joined,
                              float* balanced, PairedRow* terms) {
  const int64_t depth = g.segments * g.depth;
  const float over_weights = 1 / typical_weight;
  const float over_depth = 1 / static_cast<float>(depth);
  // The rows may lie in another core's cache.
  const int64_t rows_ahead = 1 + 512 / depth;
  bool fits = true;
  for (int64_t row = 0; row < g.rows; ++row) {
    const float* values = join_segments(g, row, input_factors, joined);
    const auto [largest, sum] =
        magnitudes_of(values, depth, values != joined ? g.row(std::min(row + rows_ahead, g.rows - 1), 0) : values);
    // Scaled by its largest, a row with an outlier would drown in the weights; by its mean, two outliers in a pair
    // would drown all else. So largest^(2/3) mean^(1/3) becomes one to two typical weights. A float's bits are its
    // logarithm.
    const auto bits_of = [=](float x) { return std::bit_cast<uint32_t>(x * over_weights) / 3; };
    const uint32_t exponent = (2 * bits_of(largest) + bits_of(sum * over_depth)) & 0x7F800000U;
    const Vector scale = inverse_of(all(std::bit_cast<float>(exponent)));
    terms[row] = {scale_row(values, depth, scale, balanced + row * l1_depth, g.rows * l1_depth),
                  std::bit_cast<float>(exponent)};
    fits &= (largest == 0 || (largest >= least_row && largest <= most_row)) && !std::isnan(terms[row].term);
  }
  return fits;
}

HWY_FLATTEN void even_out(const void* weights, bool is_half, int64_t rows, int64_t columns, const float* row_factors,
                          const float* column_factors, float* result) {
  const auto from = [=](const auto* block) {
    for (int64_t column = 0; column < columns; column += width) {
      const Vector scale = inverse_of(load(column_factors + column));
      for (int64_t row = 0, i = column; row < rows; ++row, i += columns)
        store(load(block + i) * scale * inverse_of(all(row_factors[row])), result + i);
    }
  };
  is_half ? from(static_cast<const Half*>(weights)) : from(static_cast<const float*>(weights));
}

void survey_block(const float* weights, int64_t rows, int64_t columns, Survey& survey) {
  for (int64_t row = 0; row < rows; ++row) {
    Vector sum = zero();
    for (int64_t i = row * columns; i < (row + 1) * columns; i += width) {
      __builtin_prefetch(weights + i + rows * columns, 0, 2);
      sum += hn::Abs(load(weights + i));
    }
    survey.row_magnitudes[row] += sum_of(sum);
  }
  for (int64_t column = 0; column < columns; column += width) {
    Vector magnitudes = zero();
    Vector squares = zero();
    Vector bits = zero();
    Vector terms = zero();
    for (int64_t row = 0, i = column; row < rows; ++row, i += columns) {
      const Vector x = hn::Abs(load(weights + i));
      magnitudes += x;
      squares = hn::MulAdd(x, x, squares);
      bits += hn::ConvertTo(floats, hn::BitCast(integers, x));
    }
    for (int64_t i = column; i + columns < rows * columns; i += pair_round * columns)
      terms = hn::MulAdd(load(weights + i), load(weights + i + columns), terms);
    store(load(survey.column_magnitudes + column) + magnitudes, survey.column_magnitudes + column);
    store(load(survey.column_terms + column) + terms, survey.column_terms + column);
    survey.squares += sum_of(squares);
    survey.bits += sum_of(bits);
  }
}

}  // namespace tannin::cpu::simd
