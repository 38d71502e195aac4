// What the host and the kernels must agree on. This file is both OpenCL C and C++, and its structs hold only 32-bit
// numbers, so that both lay them out alike.

#ifdef __cplusplus
#define STRUCT(name) struct name
#define CONSTANT(name, value) constexpr int name = (value)  // NOLINT(bugprone-macro-parentheses)
#else
#define STRUCT(name)        \
  typedef struct name name; \
  struct name
#define CONSTANT(name, value) enum { name = (value) }
#endif

/// Work-items in a group, unless a kernel has a tile of its own.
CONSTANT(usual_group, 256);
CONSTANT(copy_axes, 6);
CONSTANT(transpose_tile, 32);
CONSTANT(attention_queries, 32);
CONSTANT(attention_group, 128);
CONSTANT(matrix_attention_queries, 64);
CONSTANT(indexing_axes, 6);
CONSTANT(merged_runs, 16);
/// The rows of packed weights start on runs of this many elements. So do those of a tensor that are whole runs.
CONSTANT(packed_run, 8);
CONSTANT(gemv_rows, 4);
CONSTANT(gemv_columns, 64);
/// The rows of B that one of its work-items reads at a time.
CONSTANT(gemv_depth, 8);
/// The depth that a portable GEMM's work-group stages at a time.
CONSTANT(gemm_depth, 16);

/// For 0 <= n < 2^31: n / value = (mul_hi(n, magic) + n) >> shift. GPUs have no instruction for division.
STRUCT(Divisor) {
  int value;
  unsigned magic;
  unsigned shift;
};

/// A tensor as rows of its last axis. A quad is four neighbours in a row, or fewer at its end.
STRUCT(Plane) {
  int rows;
  int row_stride;
  Divisor columns;
  Divisor quads;
};

/// One spatial axis of a sliding window; see ir::WindowAxis. Work-items count `positions` along it.
STRUCT(Slide) {
  Divisor positions;
  Divisor stride;
  Divisor taps;
  int input;
  int output;
  int dilation;
  int pad_begin;
  int pad_end;
};

STRUCT(Window) {
  Slide z;
  Slide y;
  Slide x;
};

/// The outputs of a transposed convolution for which (output + pad_begin) % stride is (z, y, x), and their taps.
STRUCT(Phase) {
  int z;
  int y;
  int x;
  int first_tap;
  int taps;
};

/// Strided copies. The axes are innermost first, and axis 0 is counted in quads or tiles.
STRUCT(Copy) {
  int rank;
  int length;
  Divisor sizes[copy_axes];
  int source_strides[copy_axes];
  int destination_strides[copy_axes];
};

/// `problems` products of [m][k] by [k][n]. A work-group computes one tile of one of them, over one slice of k.
STRUCT(Gemm) {
  int m;
  int n;
  int problems;
  int slice_depth;
  Divisor column_tiles;
  Divisor row_tiles;
  Divisor slices;
};

/// A tensor [outer][middle][inner] as lines along its middle, each worked on by a team of work-items. A quad is four
/// elements of one line if inner is 1, and else one element of four neighbouring lines.
STRUCT(Lines) {
  int outer;
  int middle;
  int inner;
  /// Of a work-item's index in its group, the low bits count quads of lines, the next its place in the team, and the
  /// rest the teams.
  int side_bits;
  int team_bits;
  /// A long line is cut into slices of this many elements, one for each team.
  int slice_length;
  Divisor slices;
  Divisor side_groups;
};

STRUCT(Norm) {
  Divisor groups;
  Divisor group_size;
  int subtracts_mean;
  int eps_inside_sqrt;
  float eps;
};

/// One axis of a resize. Its taps start at `first` in the tables; it is left alone if there are none.
STRUCT(Filter) {
  Divisor output;
  int input_stride;
  int taps;
  int first;
};

STRUCT(Gather) {
  Divisor outer;
  Divisor indices;
  Divisor inner;
  int rows;
};

/// Each of `items` names a block of `length` elements in the data. The block's number is the sum of the item's digits
/// by `sizes` (lowest first) times `strides`, and of the `depth` indices in tuple item % tuples times `steps`.
STRUCT(Indexing) {
  int items;
  int rank;
  int depth;
  Divisor tuples;
  Divisor length;
  Divisor sizes[indexing_axes];
  int strides[indexing_axes];
  int limits[indexing_axes];
  int steps[indexing_axes];
};

/// See ir::RegionSampling.
STRUCT(Regions) {
  int images;
  int height;
  int width;
  Divisor bins_down;
  Divisor bins_across;
  float scale;
  float shift;
  float least_length;
  int ratio;
  int most_samples;
};

STRUCT(Attention) {
  int queries;
  int keys;
  int depth;
  int value_depth;
  int causal;
  float scale;
  Divisor query_tiles;
  Divisor value_tiles;
  Divisor heads;
  Divisor heads_per_key_head;
  int q_stride;
  int k_stride;
  int v_stride;
  int mask_head_stride;
  int mask_query_stride;
  int mask_key_stride;
};

#undef CONSTANT
#undef STRUCT
