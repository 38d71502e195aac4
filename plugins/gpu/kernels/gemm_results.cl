// Where the sums of a matrix product go: to the output, or if k is sliced to `parts`, which sum_parts adds up in order.
//
// The operands' file (matmul.cl or convolution.cl) comes before this one. It defines OPERAND_PARAMETERS and:
//   Problem problem_at(index, OPERAND_ARGUMENTS)   one product of the launch, with members a, b, their strides, k and
//   first_column Row row_at(problem, m), Depth depth_at(problem, k)   the two halves of an address in A, each worked
//   out once x_stored4 fetch_a(problem, row, depth)         A[m][k .. k + 3], and zeros past the end of k bool
//   a_has_runs(problem)                       whether A[m][8 i .. 8 i + 7] are always neighbours, or all zero int
//   index_in_a(problem, row, depth)            where A[m][k] lies; negative if it is zero int output_row(problem, m)
//   negative if the row is not wanted

#define GEMM_PARAMETERS Gemm gemm, MEMORY(parts), OPERAND_PARAMETERS, OUTPUT_PARAMETERS

/// A work-group's share of the launch.
typedef struct {
  int first_row;
  int first_column;
  int slice;
  int problem;
} Share;

// Neighbouring groups take the same rows, so that A is read from memory once and then from the cache.
INLINE Share own_share(const Gemm* gemm, int rows, int columns) {
  int index = group_index();
  const int first_column = columns * peel(&index, gemm->column_tiles);
  const int first_row = rows * peel(&index, gemm->row_tiles);
  const int slice = peel(&index, gemm->slices);
  return (Share){first_row, first_column, slice, index};
}

INLINE int part_index(const Gemm* gemm, int problem, int slice, int m, int n) {
  return ((problem * gemm->slices.value + slice) * gemm->m + m) * ((gemm->n + 3) & ~3) + n;
}

enum { most_delivered = 4 };

/// Stores `count` quads of column n, from row m on and `step` rows apart. The epilogue's operands are fetched for all
/// of them first: no compiler would move a load above a store, and each would wait out the memory's latency in turn.
INLINE void store_results(const Gemm* gemm, const Problem* problem, int m, int step, int n, const float4* sums,
                          int count, OUTPUT_PARAMETERS) {
  const int column = problem->first_column + n;
  const int lanes = min(gemm->n - n, 4);
  int rows[most_delivered];
  Inputs inputs[most_delivered];
  UNROLL for (int i = 0; i < most_delivered; ++i) {
    rows[i] = i < count && m + i * step < gemm->m ? output_row(problem, m + i * step) : -1;
    if (!B_IS_VECTOR && rows[i] >= 0) inputs[i] = fetch_inputs(rows[i], column, lanes, OUTPUT_ARGUMENTS);
  }
  UNROLL for (int i = 0; i < most_delivered; ++i) {
    if (rows[i] < 0) continue;
#if B_IS_VECTOR
    STORE_FLAT(rows[i], 1, sums[i]);
#else
    finish_quad(rows[i], column, lanes, sums[i], inputs[i], OUTPUT_ARGUMENTS);
#endif
  }
}

INLINE void deliver(const Gemm* gemm, const Share* share, const Problem* problem, int m, int step, int n,
                    const float4* sums, int count, global char* parts, OUTPUT_PARAMETERS) {
  if (m >= gemm->m || n >= gemm->n) return;
  if (gemm->slices.value == 1) {
    store_results(gemm, problem, m, step, n, sums, count, OUTPUT_ARGUMENTS);
    return;
  }
  UNROLL for (int i = 0; i < most_delivered; ++i) {
    if (i >= count || m + i * step >= gemm->m) continue;
    *(global float4*)((global float*)parts + part_index(gemm, share->problem, share->slice, m + i * step, n)) = sums[i];
  }
}

KERNEL(usual_group) sum_parts(Divisor quads, Divisor rows, GEMM_PARAMETERS) {
  int index = get_global_id(0);
  const int n = 4 * peel(&index, quads);
  const int m = peel(&index, rows);
  if (index >= gemm.problems) return;
  float4 sum = 0;
  _Pragma("unroll 4") for (int slice = 0; slice < gemm.slices.value; ++slice) {
    sum += *(global const float4*)((global const float*)AT(parts) + part_index(&gemm, index, slice, m, n));
  }
  const Problem problem = problem_at(index, OPERAND_ARGUMENTS);
  store_results(&gemm, &problem, m, 0, n, &sum, 1, OUTPUT_ARGUMENTS);
}
