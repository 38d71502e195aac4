// The portable tiled matrix product under matmul and convolution. While one slab is multiplied from local memory, the
// next is on its way into registers.

#define DEPTH_QUADS (gemm_depth / 4)
#define A_LOADS (TILE_M * DEPTH_QUADS / TILE_GROUP)
#define B_QUADS (gemm_depth * TILE_N / 4)
#define B_LOADS ((B_QUADS + TILE_GROUP - 1) / TILE_GROUP)

// Where a work-item's loads lie in the slabs. Neighbours read along the axis that is contiguous in memory.
INLINE int a_row(int load) { return (get_local_id(0) + load * TILE_GROUP) / DEPTH_QUADS; }
INLINE int a_depth() { return 4 * (get_local_id(0) % DEPTH_QUADS); }
INLINE int b_quad(int load) { return get_local_id(0) + load * TILE_GROUP; }
INLINE bool has_b(int load) { return B_QUADS % TILE_GROUP == 0 || b_quad(load) < B_QUADS; }
INLINE int b_depth(int load) { return B_TRANSPOSED ? b_quad(load) % gemm_depth : b_quad(load) / (TILE_N / 4); }
INLINE int b_column(int load) { return 4 * (B_TRANSPOSED ? b_quad(load) / gemm_depth : b_quad(load) % (TILE_N / 4)); }

KERNEL(TILE_GROUP) product(GEMM_PARAMETERS) {
  local Slabs slabs;
  const Share share = own_share(&gemm, TILE_GROUP, TILE_M, TILE_N, OPERAND_ARGUMENTS);
  const Problem* problem = &share.problem;
  Row rows[A_LOADS];
  UNROLL for (int i = 0; i < A_LOADS; ++i) rows[i] = row_of_tile(&gemm, &share, a_row(i));
  Sums sums;
  clear(&sums);

  // A pass fetches the slab at k and multiplies the one before it.
  KEEP_ROLLED for (int k = share.first_k;; k += gemm_depth) {
    x_stored4 a[A_LOADS];
    b_stored4 b[B_LOADS];
    const int fetched = k < share.last_k ? k : problem->k;
    const Depth depth = depth_at(problem, fetched + a_depth());
    UNROLL for (int i = 0; i < A_LOADS; ++i) a[i] = fetch_a(problem, rows[i], depth);
    UNROLL for (int i = 0; i < B_LOADS; ++i) {
      b[i] = fetch_b(problem, fetched + b_depth(i), share.first_column + b_column(i), has_b(i) ? gemm.n : 0);
    }
    if (k > share.first_k) multiply(&slabs, &sums);
    if (k >= share.last_k) break;

    SYNCHRONIZE();
    UNROLL for (int i = 0; i < A_LOADS; ++i) stage_a(&slabs, a_row(i), a_depth(), widen_x(a[i]));
    UNROLL for (int i = 0; i < B_LOADS; ++i) {
      if (!has_b(i)) continue;
      const Grade grade = grade_at(problem, k + b_depth(i), share.first_column + b_column(i), gemm.n);
      stage_b(&slabs, b_depth(i), b_column(i), value_of_b(b[i], grade));
    }
    SYNCHRONIZE();
  }

  Column columns[ITEM_N / 4];
  UNROLL for (int j = 0; j < ITEM_N / 4; ++j) {
    columns[j] = column_at(&gemm, problem, share.first_column + column_of_sum(j), OUTPUT_ARGUMENTS);
  }
  KEEP_ROLLED for (int i = 0; i < ITEM_M; ++i) {
    UNROLL for (int j = 0; j < ITEM_N / 4; ++j) {
      deliver(&gemm, &share, share.first_row + row_of_sum(i), 0, &columns[j], &sums.quads[0][j], 1, AT(parts),
              OUTPUT_ARGUMENTS);
    }
    drop_first_row(&sums);
  }
}
