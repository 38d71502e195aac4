// The operands of a batch of plain matrix products; see gemm_results.cl.

#define OPERAND_PARAMETERS \
  int height, int depth, MEMORY(a), int a_stride, PLACES(a_starts), MEMORY(b), int b_stride, PLACES(b_starts)
#define OPERAND_ARGUMENTS \
  height, depth, PASS(a), a_stride, PASS_PLACES(a_starts), PASS(b), b_stride, PASS_PLACES(b_starts)

typedef struct {
  global const char* a;
  global const char* b;
  int a_stride;
  int b_stride;
  int k;
  int first_row;
  int first_column;
} Problem;

typedef int Row;
typedef int Depth;

INLINE Problem problem_at(int index, OPERAND_PARAMETERS) {
  return (Problem){.a = element_of_x(AT(a), PLACE(a_starts, index)),
                   .b = element_of_b(AT(b), PLACE(b_starts, index)),
                   .a_stride = a_stride,
                   .b_stride = b_stride,
                   .k = depth,
                   .first_row = index * height,
                   .first_column = 0};
}

INLINE Row row_at(const Problem* problem, int m) { return A_TRANSPOSED ? m : m * problem->a_stride; }
INLINE Depth depth_at(const Problem* problem, int k) { return k; }

INLINE bool a_has_runs(const Problem* problem) { return A_HAS_RUNS || (!A_TRANSPOSED && problem->k % 8 == 0); }
INLINE bool is_in_a(const Problem* problem, Row row, Depth k) { return k < problem->k; }
INLINE uint index_in_a(Row row, Depth k) { return row + k; }

INLINE x_stored4 fetch_a(const Problem* problem, Row row, Depth k) {
  if (k >= problem->k) return 0;
  const int step = A_TRANSPOSED ? problem->a_stride : 1;
  return fetch4_x(problem->a, row + k * step, step, problem->k - k);
}

INLINE int output_row(const Problem* problem, int m) { return problem->first_row + m; }
