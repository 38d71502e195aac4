#pragma once

// The vector loops of matrix products and of Winograd convolution.

#include "plugins/cpu/simd/destination.hpp"

namespace tannin::cpu::simd {

/// How weights are packed. For `bf16` and `i8`, an element is a word of two or four neighbouring inputs, as it is in
/// the rows that they multiply, which are bf16 or u8.
enum class Format : uint8_t { f32, f16, bf16, i8 };

// gemm.cpp and dots.cpp

/// Runs of memory that are needed soon. Fetching them bit by bit hides their latency behind other work.
struct Wishes {
  struct Strip {
    const std::byte* first;
    int64_t runs;
    int64_t run_bytes;
    int64_t stride_bytes;
  };

  Strip* next;
  Strip* end;
  /// Of the first run of `next`.
  int64_t done_bytes = 0;
  double pace = 0;
};

/// Winograd's inner product: a0 b0 + a1 b1 = (a0 + b1)(a1 + b0) - a0 a1 - b0 b1, whose last two terms are summed only
/// once for each row and column. Two additions stand in for a multiplication, so where adders lie idle beside the FMA
/// units, a round of a pair and a plain step takes the time of two steps.
constexpr int pair_round = 3;
/// So many steps of a panel stay in L1, for pairs, which read too fast for L2, and for decoded weights. They are whole
/// rounds and words.
constexpr int64_t l1_depth = 96;

struct PairedRow {
  float term;
  /// What the row was divided by.
  float factor;
};

/// The sums start less `share` of the terms. In the end they are multiplied by the factors.
struct Pairs {
  const PairedRow* rows;
  const float* column_terms;
  const float* column_factors;
  float share;
};

/// c = partial + a b, where b is one panel: [segments * depth][columns rounded up to whole vectors].
struct Gemm {
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t depth = 0;
  int64_t segments = 1;
  /// In segment s, row r starts at a + r * a_stride + s * a_segment_stride, or at a_table[s * rows + r] + a_offset.
  const float* a = nullptr;
  int64_t a_stride = 0;
  int64_t a_segment_stride = 0;
  const float* const* a_table = nullptr;
  int64_t a_offset = 0;
  /// Rows of a are fetched so far ahead, or else one tile.
  int64_t rows_ahead = 0;
  /// From one element of a row to the next.
  int64_t a_step = 1;
  const void* b = nullptr;
  Format format = Format::f32;
  /// For i8: what is subtracted from each element of a, and the sum of each column's weights over the whole depth.
  int zero_point = 0;
  const float* weight_sums = nullptr;
  /// If not, c is only good as the `partial` of the next block of depth.
  bool is_last = true;
  /// Null, or rows as wide as the panel's.
  const float* partial = nullptr;
  Sink c;
  /// If set, row r of the result goes to row c_rows[r] of the sink.
  const int64_t* c_rows = nullptr;
  /// Memory that is needed next, to be fetched into L2 meanwhile.
  const void* ahead = nullptr;
  int64_t ahead_bytes = 0;
  /// More of that, of which `wishes->pace` lines are fetched for each row.
  Wishes* wishes = nullptr;
  /// If set, b is f32, and a is one block of balanced rows.
  const Pairs* pairs = nullptr;

  const float* row(int64_t index, int64_t segment) const {
    return a_table != nullptr ? a_table[segment * rows + index] + a_offset
                              : a + index * a_stride + segment * a_segment_stride;
  }
};

void gemm(const Gemm& gemm);
/// The most rows that one pass over a panel of this many columns computes.
int64_t tile_rows(int64_t columns, Format format = Format::f32, bool is_paired = false);

// pairs.cpp

/// Whether this processor can add and multiply so many vectors at once.
bool pairs_pay();

/// Copies the rows of a to [block][row][l1_depth], each scaled exactly to the size of the weights, as neither may
/// drown in their sums. The factors may be null, and `joined` has room for a row. False if a row is not finite, or is
/// too large or small for that.
bool balance_rows(const Gemm& gemm, const float* input_factors, float typical_weight, float* joined, float* balanced,
                  PairedRow* terms);

/// Divides a block of a panel by powers of two, of which zero gives zero.
void even_out(const void* weights, bool is_half, int64_t rows, int64_t columns, const float* row_factors,
              const float* column_factors, float* result);

/// Sums over weights, to which each block adds.
struct Survey {
  float* row_magnitudes = nullptr;
  float* column_magnitudes = nullptr;
  float* column_terms = nullptr;
  double squares = 0;
  /// Of the magnitudes, read as integers.
  double bits = 0;
};

void survey_block(const float* weights, int64_t rows, int64_t columns, Survey& survey);

// convert.cpp

/// A panel of weights that are (code - zero) * scale. A word holds the codes of neighbouring inputs, lowest first.
struct Codes {
  const uint32_t* words;
  int bits;
  bool is_signed;
  /// Null, or a row for each `group` of inputs, which is whole words.
  const float* scales;
  const float* zeros;
  int64_t group;
};

/// Gives the rows from `first` on, which starts a word, and as many more as end the last word.
void decode(const Codes& codes, int64_t first, int64_t rows, int64_t columns, float* weights);

// winograd.cpp: F(7 - kernel, kernel) in two dimensions, for a kernel size of 2, 3 or 5.

constexpr int winograd_side = 6;
constexpr int winograd_points = winograd_side * winograd_side;

/// A square of pixels, of which pixel (y, x) is at first + y * y_step + x * x_step if it exists.
struct Patch {
  int64_t first;
  int64_t y_step;
  int64_t x_step;
  /// Bit i says whether row or column i exists.
  uint32_t ys;
  uint32_t xs;
};

/// Transforms a tile of input, whose missing pixels are zero. Point p goes to v + p * point_stride, in whole vectors.
void winograd_input(element::Type type, const void* input, const Patch& patch, int64_t channels, float* v,
                    int64_t point_stride);
/// A piece of a panel of weights: [tap in the plane][depth][columns, in whole vectors].
struct WinogradWeights {
  int kernel;
  const void* data;
  Format format;
  /// In elements of the format.
  int64_t tap_stride;
  int64_t depth;
  int64_t columns;
};

/// Transforms weights to the first or the second half of the points.
void winograd_weights(const WinogradWeights& weights, int half, float* u, int64_t point_stride);

/// So many tiles are too few to pay for storing transformed weights.
extern const int64_t winograd_few_tiles;
constexpr int64_t winograd_few_depth = 64;

/// m[point][tile][column] (+)= v[point][tile][depth] times 3 x 3 weights, which are transformed in registers. The rows
/// of v are `winograd_few_depth` long. The same piece of the weights at `ahead` is fetched meanwhile.
struct WinogradProducts {
  WinogradWeights weights;
  const void* ahead;
  int64_t tiles;
  const float* v;
  int64_t v_stride;
  float* m;
  int64_t m_stride;
  bool adds;
};

void winograd_products(const WinogradProducts& products);
/// Transforms a tile's products, which are padded to whole vectors, to a patch of the sink's rows.
void winograd_output(int kernel, const float* m, int64_t point_stride, int64_t columns, const Sink& sink,
                     const Patch& patch);

}  // namespace tannin::cpu::simd
