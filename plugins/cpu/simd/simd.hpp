#pragma once

// The vector loops. This folder is compiled once for each instruction set, and the rest of the plugin only once.
// They allocate nothing, start no thread, and touch no memory outside the sizes that they are given.

#include <cstddef>
#include <cstdint>

#include "ir/chain.hpp"
#include "plugins/cpu/selector/entry.hpp"
#include "plugins/cpu/simd/products.hpp"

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

/// Rows of floats.
struct Matrix {
  const float* data = nullptr;
  int64_t stride = 0;
  /// Each row is one number, which stands for all of its columns.
  bool is_broadcast = false;
  /// A formula fetches what lies so many elements after each that it reads.
  int64_t ahead = 0;
};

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

/// Null if there is none. Booleans are the floats 0 and 1, and `convert` copies.
FormulaLoop loop_of(ir::Formula formula);
/// For results that are then rounded to bf16.
FormulaLoop rough_loop_of(ir::Formula formula);

// convert.cpp

/// Both return how many elements they have converted, which for most types is none.
int64_t to_floats(element::Type type, const void* array, int64_t count, float* values);
int64_t from_floats(element::Type type, const float* values, int64_t count, void* array);

// reduce.cpp

enum class Fold : uint8_t { sum, product, min, max, magnitudes, squares };

/// Rows of f32, bf16 or u8.
struct Rows {
  const void* data;
  int64_t stride;
  element::Type type = element::f32;
};

/// With `squares`, the centre is subtracted first.
float fold_row(Fold fold, const float* x, int64_t count, float centre = 0);
void fold_columns(Fold fold, Rows x, int64_t rows, int64_t columns, float* result, const float* centres = nullptr);
/// result[row] = x[row] . y
void dot_rows(Matrix x, int64_t rows, int64_t columns, const float* y, float* result);
/// (x - centres) * factors. Both are one row, or both are broadcast.
void standardize(Rows x, int64_t rows, int64_t columns, Matrix centres, Matrix factors, const Sink& sink);

// softmax.cpp

/// `y` may be `x`.
void softmax_row(bool logarithmic, const float* x, float* y, int64_t count);
void softmax_columns(bool logarithmic, const float* x, float* y, int64_t stride, int64_t rows, int64_t columns);

/// A block of keys in an online softmax. Every array has a column for each query, `width` in all, in whole vectors.
struct KeyBlock {
  /// `words` are the rounded weights of two neighbouring keys.
  enum class Weights : uint8_t { exact, rounded_to_bf16, words };

  /// [keys][width]: products on entry, and the weights exp(score - maximum) on return.
  float* scores;
  Weights weights;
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
/// Copies short runs of bytes.
void copy_runs(const std::byte* source, std::byte* destination, Axis runs, int64_t bytes);
/// Makes [pair of rows][column] words of bf16. A last row without a neighbour gets zeros.
void pair_rows(const uint16_t* source, int64_t stride, int64_t rows, int64_t columns, float* words);
/// Copies rows of bytes, and fills their last words with zeros.
void pad_rows(const uint8_t* source, uint8_t* destination, Axis rows, int64_t bytes, int64_t padded_bytes);
/// destination[column][row] = source[row][column], for elements of 1, 2 or 4 bytes. With `places`, the column goes to
/// row places[column] of the destination.
void transpose(size_t element_bytes, const void* source, int64_t source_stride, int64_t rows, int64_t columns,
               void* destination, int64_t destination_stride, const int64_t* places = nullptr);

}  // namespace tannin::cpu::simd
