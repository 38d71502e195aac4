// Where the sums of a matrix product go: to the output, or if k is sliced to `parts`, which sum_parts adds up in order.
//
// The operands' file (matmul.cl or convolution.cl) comes before this one. It defines OPERAND_PARAMETERS and:
//   Problem problem_at(index, OPERAND_ARGUMENTS)   one product of the launch, with members k, b, b_stride, first_column
//   Row row_at(problem, m), Depth depth_at(problem, k)   the two halves of an address in A, each worked out once
//   float4 load_a(problem, row, depth)             A[m][k .. k + 3], and zeros past the end of k
//   int output_row(problem, m)                     negative if the row is not wanted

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

/// B[k][n .. n + 3] as it is stored, and zeros past either end.
INLINE b_stored4 fetch_b(const Problem* problem, int k, int n, int columns) {
  if (k >= problem->k || n >= columns) return 0;
  if (B_TRANSPOSED) return fetch4_b(problem->b, n * problem->b_stride + k, problem->b_stride, columns - n);
  return fetch4_b(problem->b, k * problem->b_stride + n, 1, columns - n);
}

INLINE int part_index(const Gemm* gemm, int problem, int slice, int m, int n) {
  return ((problem * gemm->slices.value + slice) * gemm->m + m) * ((gemm->n + 3) & ~3) + n;
}

INLINE void store_result(const Gemm* gemm, const Problem* problem, int m, int n, float4 sum, OUTPUT_PARAMETERS) {
  const int row = output_row(problem, m);
  if (row < 0) return;
#if B_IS_VECTOR
  STORE_FLAT(row, 1, sum);
#else
  STORE(row, problem->first_column + n, min(gemm->n - n, 4), sum);
#endif
}

INLINE void deliver(const Gemm* gemm, const Share* share, const Problem* problem, int m, int n, float4 sum,
                    global char* parts, OUTPUT_PARAMETERS) {
  if (m >= gemm->m || n >= gemm->n) return;
  if (gemm->slices.value == 1) {
    store_result(gemm, problem, m, n, sum, OUTPUT_ARGUMENTS);
  } else {
    *(global float4*)((global float*)parts + part_index(gemm, share->problem, share->slice, m, n)) = sum;
  }
}

KERNEL(usual_group) sum_parts(Divisor quads, Divisor rows, GEMM_PARAMETERS) {
  int index = get_global_id(0);
  const int n = 4 * peel(&index, quads);
  const int m = peel(&index, rows);
  if (index >= gemm.problems) return;
  float4 sum = 0;
  for (int slice = 0; slice < gemm.slices.value; ++slice) {
    sum += *(global const float4*)((global const float*)AT(parts) + part_index(&gemm, index, slice, m, n));
  }
  const Problem problem = problem_at(index, OPERAND_ARGUMENTS);
  store_result(&gemm, &problem, m, n, sum, OUTPUT_ARGUMENTS);
}
