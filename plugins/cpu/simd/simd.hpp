#pragma once

// The vector loops. This folder is compiled once for each instruction set, and the rest of the plugin only once.
// They allocate nothing, start no thread, and touch no memory outside the sizes that they are given.

#include <cstddef>
#include <cstdint>
#include <vector>

#include "ir/chain.hpp"
#include "plugins/cpu/selector/entry.hpp"

namespace tannin::cpu::simd {

/// Floats in a vector.
extern const int64_t lanes;
/// A loop over a large tensor waits for each line unless it asks for it about so many floats earlier. The processor's
/// own prefetcher starts anew in each page, and does not run far enough ahead.
constexpr int64_t fetch_distance = 1024;
/// Vectors across the widest panel of a GEMM.
extern const int64_t panel_vectors;
extern const char* const instruction_set;

/// They are set before any device is made.
extern Extensions extensions;
extern const bool multiplies_bytes;

/// How weights are packed. For `bf16` and `i8`, an element is a word of two or four neighbouring inputs, as it is in
/// the rows that they multiply, which are bf16 or u8.
enum class Format : uint8_t { f32, f16, bf16, i8 };

/// An epilogue as a list of steps on one value, for a sink that rounds or whose tensors are bf16 or u8.
struct Program {
  struct Step {
    /// `multiply_add` takes the shift too, and `residual` adds residual * operand + shift.
    enum class Kind : uint8_t {
      multiply,
      add,
      multiply_add,
      leaky,
      residual,
      clamp,
      hswish,
      swish,
      round_u8,
      round_bf16,
      round_f16
    };

    Kind kind;
    /// By column.
    const float* operand = nullptr;
    const float* shift = nullptr;
    float low = 0;
    float high = 0;
  };

  std::vector<Step> steps;
  /// The result is rounded to it.
  element::Type type;
  element::Type residual_type = element::f32;
};

/// Where a kernel's results go, and the part of an epilogue that is applied while they are still in registers:
///   data[row][column] = activation(result * scale[column] + bias[column] + residual[row][column]).
/// A null operand is left out.
struct Sink {
  enum class Activation : uint8_t { none, clamp, leaky, hswish };

  float* data = nullptr;
  int64_t stride = 0;
  const float* scale = nullptr;
  const float* bias = nullptr;
  const float* residual = nullptr;
  int64_t residual_stride = 0;
  Activation activation = Activation::none;
  float low = 0;
  float high = 0;
  const float* slope = nullptr;
  /// Each write fetches what lies so many elements on, unless that is zero.
  int64_t data_ahead = 0;
  int64_t residual_ahead = 0;
  /// If set, it stands in for the formula, and gives the types of the data and the residual.
  const Program* program = nullptr;
  int64_t column = 0;
  uint8_t data_bytes = sizeof(float);
  uint8_t residual_bytes = sizeof(float);

  /// The same sink, with this element as its first.
  Sink from(int64_t row, int64_t first) const {
    Sink moved = *this;
    moved.data = reinterpret_cast<float*>(reinterpret_cast<std::byte*>(data) + (row * stride + first) * data_bytes);
    moved.column += first;
    if (scale != nullptr) moved.scale += first;
    if (bias != nullptr) moved.bias += first;
    if (slope != nullptr) moved.slope += first;
    if (residual == nullptr) return moved;
    moved.residual = reinterpret_cast<const float*>(reinterpret_cast<const std::byte*>(residual) +
                                                    (row * residual_stride + first) * residual_bytes);
    return moved;
  }
};

/// Rows of floats.
struct Matrix {
  const float* data = nullptr;
  int64_t stride = 0;
  /// Each row is one number, which stands for all of its columns.
  bool is_broadcast = false;
  /// A formula fetches what lies so many elements after each that it reads.
  int64_t ahead = 0;
};

// gemm.cpp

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
/// Pairs read their weights too fast for L2. So many steps of a panel, which are whole rounds, stay in L1.
constexpr int64_t pair_block = 96;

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

/// Copies the rows of a to [block][row][pair_block], each scaled exactly to the size of the weights, as neither may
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

// planar.cpp

constexpr int planar_run_vectors = 8;

/// Row o of the sink is a plane: pixel p is the sum over the taps of input[p + tap.input] * weights[tap.weight + o].
/// The sink's scale, bias and slope go by row. Up to `planar_run_vectors` beyond the pixels are read and written.
struct PlanarConvolution {
  struct Tap {
    int64_t input;
    int64_t weight;
  };

  const float* input;
  std::span<const Tap> taps;
  const float* weights;
  int64_t outputs;
  int64_t pixels;
  Sink sink;
};

void convolve_planes(const PlanarConvolution& convolution);

// window.cpp

/// One output row of a pool, or of a convolution with small groups: pixel x reads pixels first + x * stride + tap *
/// dilation of each of the `inputs`, where those are in [0, width).
struct WindowRow {
  enum class Kind : uint8_t { weighted, grouped, sum, max };

  Kind kind;
  /// Of the inputs: f32, bf16, or u8 less the zero point.
  element::Type type;
  float zero_point;
  const void* const* inputs;
  /// For each of the inputs, the index of its first tap among the weights.
  const int64_t* first_taps;
  int64_t input_count;
  /// The last so many were not read for the row before, and are fetched so many pixels ahead.
  int64_t new_inputs;
  int64_t pixels_ahead;
  int64_t width;
  int64_t pixel_stride;
  int64_t first;
  int64_t stride;
  int64_t taps;
  int64_t dilation;
  int64_t pixels;
  int64_t channels;
  /// With `grouped`, the channels of each group: no more inputs than outputs, and those divide a vector.
  int64_t group_inputs = 1;
  int64_t group_outputs = 1;
  /// [channel vector][tap][input of the group][lane], with `weight_stride` floats for each vector.
  const float* weights;
  int64_t weight_stride;
  /// The sum for pixel x is divided by divisor * divisors[x].
  float divisor;
  const float* divisors;
  /// Pixel x goes to row x * sink_step.
  Sink sink;
  int64_t sink_step;
};

void slide(const WindowRow& row);

// formulas.cpp

using FormulaLoop = void (*)(const Matrix* arguments, int64_t rows, int64_t columns, float* result, int64_t stride);
/// Null if there is none. Booleans are the floats 0 and 1, and `convert` copies.
FormulaLoop loop_of(ir::Formula formula);

// convert.cpp

/// Both return how many elements they have converted, which for most types is none.
int64_t to_floats(element::Type type, const void* array, int64_t count, float* values);
int64_t from_floats(element::Type type, const float* values, int64_t count, void* array);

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

// reduce.cpp

enum class Fold : uint8_t { sum, product, min, max, magnitudes, squares };

/// With `squares`, the centre is subtracted first.
float fold_row(Fold fold, const float* x, int64_t count, float centre = 0);
void fold_columns(Fold fold, Matrix x, int64_t rows, int64_t columns, float* result, const float* centres = nullptr);
/// result[row] = x[row] . y
void dot_rows(Matrix x, int64_t rows, int64_t columns, const float* y, float* result);
/// (x - centres) * factors. Both are one row, or both are broadcast.
void standardize(Matrix x, int64_t rows, int64_t columns, Matrix centres, Matrix factors, const Sink& sink);

// softmax.cpp

/// `y` may be `x`.
void softmax_row(bool logarithmic, const float* x, float* y, int64_t count);
void softmax_columns(bool logarithmic, const float* x, float* y, int64_t stride, int64_t rows, int64_t columns);

/// A block of keys in an online softmax. Every array has a column for each query, `width` in all, in whole vectors.
struct KeyBlock {
  /// [keys][width]: products on entry, and exp(score - maximum) on return.
  float* scores;
  int64_t keys;
  int64_t width;
  float scale;
  /// Added to the scores, if it is set.
  Matrix mask;
  /// Key i is hidden from the queries before i + diagonal.
  int64_t diagonal;
  float* maxima;
  float* sums;
  /// What the results so far must be multiplied by.
  float* corrections;
};

void absorb_keys(const KeyBlock& block);

// resample.cpp

/// y = the sum over i < count of weights[i] * rows[i].
void blend_rows(const float* const* rows, const float* weights, int64_t count, int64_t columns, float* y);
/// Row r of the sink is the sum over t < taps of weights[r * taps + t] * x[indices[r * taps + t]], without zero
/// weights.
void resample(Matrix x, const int32_t* indices, const float* weights, int64_t taps, int64_t rows, int64_t columns,
              const Sink& sink);

/// A GridSample that is linear along at most three axes, and pads with zeros or with the border.
struct LinearGrid {
  std::span<const int64_t> sizes;
  bool align_corners;
  bool pads_with_border;
};

/// Gives `resample` the taps of each of the points: two for each axis, in every combination.
void list_linear_taps(const LinearGrid& grid, Matrix points, int64_t count, int32_t* indices, float* weights);

// copy.cpp

/// An axis of a copy, with its strides in elements.
struct Axis {
  int64_t size = 1;
  int64_t from = 0;
  int64_t to = 0;
};

/// Elements have 1, 2, 4 or 8 bytes.
void copy(size_t element_bytes, const void* source, void* destination, Axis outer, Axis inner);
/// Joins rows that are shorter than a vector. It may write a vector beyond them.
void make_dense(Matrix x, int64_t rows, int64_t columns, float* dense);
/// Copies rows of bytes, and fills their last words with zeros.
void pad_rows(const uint8_t* source, uint8_t* destination, Axis rows, int64_t bytes, int64_t padded_bytes);
/// destination[column][row] = source[row][column], for elements of 1, 2 or 4 bytes. With `places`, the column goes to
/// row places[column] of the destination.
void transpose(size_t element_bytes, const void* source, int64_t source_stride, int64_t rows, int64_t columns,
               void* destination, int64_t destination_stride, const int64_t* places = nullptr);

}  // namespace tannin::cpu::simd
