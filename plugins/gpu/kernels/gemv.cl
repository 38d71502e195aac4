// The product for a few rows, where the time goes to reading B. Each element of B is read once, straight into
// registers: work-items side by side take neighbouring columns, and the lanes behind them take turns along k.

#define COLUMN_QUADS (gemv_columns / 4)
#define LANES (usual_group / COLUMN_QUADS)

KERNEL(usual_group) product(GEMM_PARAMETERS) {
  local float4 partial[gemv_rows][LANES][COLUMN_QUADS];
  const Share share = own_share(&gemm, usual_group, gemv_rows, gemv_columns, OPERAND_ARGUMENTS);
  const Problem* problem = &share.problem;
  const int across = get_local_id(0) % COLUMN_QUADS;
  const int lane = get_local_id(0) / COLUMN_QUADS;
  const int n = share.first_column + 4 * across;

  Row rows[gemv_rows];
  float4 sums[gemv_rows];
  UNROLL for (int i = 0; i < gemv_rows; ++i) {
    rows[i] = row_of_tile(&gemm, &share, i);
    sums[i] = 0;
  }
  // A group of compressed weights is a whole number of these steps.
  for (int k = share.first_k + gemv_depth * lane; k < share.last_k; k += gemv_depth * LANES) {
    b_stored4 stored[gemv_depth];
    UNROLL for (int j = 0; j < gemv_depth; ++j) stored[j] = fetch_b(problem, k + j, n, gemm.n);
    const Grade grade = grade_at(problem, k, n, gemm.n);
    UNROLL for (int quad = 0; quad < gemv_depth; quad += 4) {
      const Depth depth = depth_at(problem, k + quad);
      float4 b[4];
      UNROLL for (int j = 0; j < 4; ++j) b[j] = value_of_b(stored[quad + j], grade);
      UNROLL for (int i = 0; i < gemv_rows; ++i) {
        if (share.first_row + i < gemm.m) {
          const float4 a = widen_x(fetch_a(problem, rows[i], depth));
          sums[i] += a.x * b[0] + a.y * b[1] + a.z * b[2] + a.w * b[3];
        }
      }
    }
  }

  UNROLL for (int i = 0; i < gemv_rows; ++i) partial[i][lane][across] = sums[i];
  SYNCHRONIZE();
  if (lane >= gemv_rows) return;
  float4 sum = 0;
  UNROLL for (int other = 0; other < LANES; ++other) sum += partial[lane][other][across];
  deliver_one(&gemm, &share, share.first_row + lane, n, sum, AT(parts), OUTPUT_ARGUMENTS);
}
