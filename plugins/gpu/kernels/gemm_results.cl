// Where the sums of a matrix product go: to the output, or if k is sliced to `parts`, which sum_parts adds up in order.
//
// The operands' file (matmul.cl or convolution.cl) comes before this one. It defines OPERAND_PARAMETERS, and:
// - Problem problem_at(index, OPERAND_ARGUMENTS): one product of the launch, with a, b, strides, k and first_column.
// - Row row_at(problem, m) and Depth depth_at(problem, k): the halves of an address in A, each worked out once.
// - x_stored4 fetch_a(problem, row, depth): A[m][k .. k + 3], and zeros past the end of k.
// - bool a_has_runs(problem): whether A[m][8 i .. 8 i + 7] are always neighbours, or all zero. A_HAS_RUNS
//   promises that, and that they are aligned.
// - bool is_in_a(problem, row, depth) and uint index_in_a(row, depth): whether A[m][k] is stored, and if so where.
// - int output_row(problem, m): negative if the row is not wanted.

#define GEMM_PARAMETERS Gemm gemm, MEMORY(parts), OPERAND_PARAMETERS, OUTPUT_PARAMETERS

/// A work-group's share of the launch: one tile of one problem, over the slice [first_k, last_k).
typedef struct {
  Problem problem;
  int first_row;
  int first_column;
  int first_k;
  int last_k;
  /// Its matrix in `parts`, which lie as [problem][slice].
  int part;
} Share;

// Neighbouring groups take the same rows, so that A is read from memory once and then from the cache.
INLINE Share own_share(const Gemm* gemm, int group_size, int rows, int columns, OPERAND_PARAMETERS) {
  Share share;
  int index = group_index(group_size);
  share.first_column = columns * peel(&index, gemm->column_tiles);
  share.first_row = rows * peel(&index, gemm->row_tiles);
  share.part = index;
  share.first_k = gemm->slice_depth * peel(&index, gemm->slices);
  share.problem = problem_at(index, OPERAND_ARGUMENTS);
  share.last_k = min(share.first_k + gemm->slice_depth, share.problem.k);
  return share;
}

/// Rows past the end repeat the last one, and their sums are dropped.
INLINE Row row_of_tile(const Gemm* gemm, const Share* share, int row) {
  return row_at(&share->problem, min(share->first_row + row, gemm->m - 1));
}

INLINE global float4* quad_in_parts(const Gemm* gemm, global char* parts, int part, int m, int n) {
  return (global float4*)parts + ((part * gemm->m + m) * ((gemm->n + 3) >> 2) + (n >> 2));
}

/// The quads at column n of each row.
typedef struct {
  int n;
  int lanes;
  /// The epilogue's operands that all rows share.
  Inputs inputs;
} Column;

INLINE Column column_at(const Gemm* gemm, const Problem* problem, int n, OUTPUT_PARAMETERS) {
  Column column = {n, min(gemm->n - n, 4)};
  if (!B_IS_VECTOR && column.lanes > 0) {
    column.inputs = inputs_for_column(problem->first_column + n, column.lanes, OUTPUT_ARGUMENTS);
  }
  return column;
}

enum { most_delivered = 8 };

/// Stores `count` quads of a column, from row m on and `step` rows apart. The epilogue's operands are fetched for all
/// of them first: no compiler would move a load above a store, and each would wait out the memory's latency in turn.
INLINE void store_results(const Gemm* gemm, const Problem* problem, int m, int step, const Column* column,
                          const float4* sums, int count, OUTPUT_PARAMETERS) {
  const int at = problem->first_column + column->n;
  int rows[most_delivered];
  Inputs inputs[most_delivered];
  UNROLL for (int i = 0; i < most_delivered; ++i) {
    rows[i] = i < count && m + i * step < gemm->m ? output_row(problem, m + i * step) : -1;
    inputs[i] = column->inputs;
    if (!B_IS_VECTOR && rows[i] >= 0) fetch_for_row(&inputs[i], rows[i], at, column->lanes, OUTPUT_ARGUMENTS);
  }
  UNROLL for (int i = 0; i < most_delivered; ++i) {
    if (rows[i] < 0) continue;
#if B_IS_VECTOR
    STORE_FLAT(rows[i], 1, sums[i]);
#else
    finish_quad(rows[i], at, column->lanes, sums[i], inputs[i], OUTPUT_ARGUMENTS);
#endif
  }
}

INLINE void deliver(const Gemm* gemm, const Share* share, int m, int step, const Column* column, const float4* sums,
                    int count, global char* parts, OUTPUT_PARAMETERS) {
  if (m >= gemm->m || column->lanes <= 0) return;
  if (gemm->slices.value == 1) {
    store_results(gemm, &share->problem, m, step, column, sums, count, OUTPUT_ARGUMENTS);
    return;
  }
  UNROLL for (int i = 0; i < most_delivered; ++i) {
    if (i < count && m + i * step < gemm->m)
      *quad_in_parts(gemm, parts, share->part, m + i * step, column->n) = sums[i];
  }
}

INLINE void deliver_one(const Gemm* gemm, const Share* share, int m, int n, float4 sum, global char* parts,
                        OUTPUT_PARAMETERS) {
  const Column column = column_at(gemm, &share->problem, n, OUTPUT_ARGUMENTS);
  deliver(gemm, share, m, 0, &column, &sum, 1, parts, OUTPUT_ARGUMENTS);
}

KERNEL(usual_group) sum_parts(Divisor quads, Divisor rows, GEMM_PARAMETERS) {
  int index = get_global_id(0);
  const int n = 4 * peel(&index, quads);
  const int m = peel(&index, rows);
  if (index >= gemm.problems) return;
  const Problem problem = problem_at(index, OPERAND_ARGUMENTS);
  const Column column = column_at(&gemm, &problem, n, OUTPUT_ARGUMENTS);
  float4 sum = 0;
  _Pragma("unroll 4") for (int slice = 0; slice < gemm.slices.value; ++slice) {
    sum += *quad_in_parts(&gemm, AT(parts), index * gemm.slices.value + slice, m, n);
  }
  store_results(&gemm, &problem, m, 0, &column, &sum, 1, OUTPUT_ARGUMENTS);
}
