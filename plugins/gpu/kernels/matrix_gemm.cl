// The tiled product on a matrix unit; see slabs.cl. Slabs of depth TILE_K pass through a ring of STAGES buffers, so
// that several are on their way while one is multiplied. A warp keeps WARP_M x WARP_N sums.

#define WARPS_ACROSS (TILE_N / WARP_N)
#define WARPS_DOWN (TILE_M / WARP_M)
#define TILE_GROUP (WARPS_ACROSS * WARPS_DOWN * LANES)
/// The tile is cut into bands of rows, in each of which every warp has a row of ACROSS fragments.
#define BANDS (WARP_M / FRAGMENT_ROWS)
#define ACROSS (WARP_N / 16)
#define BAND_ROWS (WARPS_DOWN * FRAGMENT_ROWS)
/// The spare floats spread a fragment's rows over the banks.
#define BAND_PITCH (TILE_N + 8)

/// The slabs that are on their way when a pass starts.
#define LEAD (STAGES - 1)

#define A_RUNS (TILE_K / 8)
#define B_RUNS (TILE_N / 8)
#define A_LOADS (TILE_M * A_RUNS / TILE_GROUP)
#define B_LOADS (TILE_K * B_RUNS / TILE_GROUP)

typedef struct {
  uint4 a[TILE_M * A_RUNS];
  uint4 b[TILE_K * B_RUNS];
} Slabs;

/// The sums leave through the same memory, as many bands at a time as fit.
#define BANDS_FIT(count) (BANDS % (count) == 0 && (count) * BAND_ROWS * BAND_PITCH * 4 <= STAGES * sizeof(Slabs))
enum { bands_at_once = BANDS_FIT(4) ? 4 : BANDS_FIT(2) ? 2 : 1, rows_at_once = bands_at_once * BAND_ROWS };

typedef union {
  Slabs ring[STAGES];
  float4 sums[rows_at_once][BAND_PITCH / 4];
} Memory;

INLINE uint a_row(int load) { return (uint)get_local_id(0) / A_RUNS + load * (TILE_GROUP / A_RUNS); }

// Runs that are not whole and aligned go through registers, as two quads.
INLINE void stage_a(local uint4* slab, const Problem* problem, const Row* rows, int first_k) {
  const uint run = (uint)get_local_id(0) % A_RUNS;
  const Depth depth = depth_at(problem, first_k + 8 * run);
  if (A_HAS_RUNS || (a_has_runs(problem) && has_aligned_runs(problem->a, problem->a_stride))) {
    UNROLL for (int i = 0; i < A_LOADS; ++i) {
      copy_run(slab + run_index(a_row(i), run, A_RUNS), problem->a, index_in_a(rows[i], depth),
               is_in_a(problem, rows[i], depth));
    }
    return;
  }
  const Depth further = depth_at(problem, first_k + 8 * run + 4);
  UNROLL for (int i = 0; i < A_LOADS; ++i) {
    slab[run_index(a_row(i), run, A_RUNS)] =
        (uint4)(fetch_a(problem, rows[i], depth), fetch_a(problem, rows[i], further));
  }
}

INLINE x_stored4 quad_of_b(const Problem* problem, int k, int n, int columns) {
  return narrow_x(value_of_b(fetch_b(problem, k, n, columns), grade_at(problem, k, n, columns)));
}

INLINE void stage_b(local uint4* slab, const Problem* problem, int first_k, int first_column, int columns) {
  const bool copies = (IS_BF16 ? B_IS_BF16 : B_IS_F16) && !B_TRANSPOSED &&
                      (B_IS_PACKED || (columns % 8 == 0 && has_aligned_runs(problem->b, problem->b_stride)));
  // Neighbours read along the axis that is contiguous in memory.
#define FOR_B_RUNS(statement)                                        \
  for (int i = 0; i < B_LOADS; ++i) {                                \
    const uint index = (uint)get_local_id(0) + i * TILE_GROUP;       \
    const uint row = B_TRANSPOSED ? index % TILE_K : index / B_RUNS; \
    const uint run = B_TRANSPOSED ? index / TILE_K : index % B_RUNS; \
    const int k = first_k + row, n = first_column + 8 * run;         \
    local uint4* place = slab + run_index(row, run, B_RUNS);         \
    statement;                                                       \
  }
  if (copies) {
    UNROLL FOR_B_RUNS(copy_run(place, problem->b, (uint)k * problem->b_stride + n, k < problem->k && n < columns))
  } else {
    UNROLL FOR_B_RUNS(*place = (uint4)(quad_of_b(problem, k, n, columns), quad_of_b(problem, k, n + 4, columns)))
  }
}

/// Asks for the slabs at k, as one batch of copies.
INLINE void stage(local Slabs* slabs, const Gemm* gemm, const Share* share, const Row* rows, int k) {
  if (k < share->last_k) {
    stage_a(slabs->a, &share->problem, rows, k);
    stage_b(slabs->b, &share->problem, k, share->first_column, gemm->n);
  }
  commit_copies();
}

INLINE int first_row_of_warp() { return own_warp() / WARPS_ACROSS * FRAGMENT_ROWS; }
INLINE int first_column_of_warp() { return own_warp() % WARPS_ACROSS * WARP_N; }

INLINE void multiply(local const Slabs* slabs, Sums sums[BANDS][ACROSS]) {
  ALONG_SLAB for (int k = 0; k < TILE_K; k += 16) {
    FactorB b[ACROSS];
    REPEAT(j, ACROSS, b[j] = load_b_factor((Place){slabs->b, B_RUNS, k, first_column_of_warp() / 8 + 2 * j}));
    REPEAT(i, BANDS, {
      const FactorA a = load_a_factor((Place){slabs->a, A_RUNS, i * BAND_ROWS + first_row_of_warp(), k / 8});
      REPEAT(j, ACROSS, sums[i][j] = multiply_add(sums[i][j], a, b[j]));
    });
  }
}

INLINE void spill_bands(local Memory* memory, Sums sums[BANDS][ACROSS], int turn) {
  REPEAT(i, BANDS, {
    local float* row = (local float*)memory->sums[i % bands_at_once * BAND_ROWS + first_row_of_warp()];
    if (i / bands_at_once == turn)
      REPEAT(j, ACROSS, spill(sums[i][j], row + first_column_of_warp() + 16 * j, BAND_PITCH));
  });
}

MATRIX_KERNEL(TILE_GROUP) product(GEMM_PARAMETERS) {
  local Memory memory;
  const Share share = own_share(&gemm, TILE_GROUP, TILE_M, TILE_N, OPERAND_ARGUMENTS);
  Row rows[A_LOADS];
  UNROLL for (int i = 0; i < A_LOADS; ++i) rows[i] = row_of_tile(&gemm, &share, a_row(i));
  KEEP_ROLLED for (int i = 0; i < LEAD; ++i) stage(&memory.ring[i], &gemm, &share, rows, share.first_k + i * TILE_K);

  const int quad = (uint)get_local_id(0) % (TILE_N / 4);
  const Column column = column_at(&gemm, &share.problem, share.first_column + 4 * quad, OUTPUT_ARGUMENTS);
  Sums sums[BANDS][ACROSS];
  REPEAT(i, BANDS, REPEAT(j, ACROSS, sums[i][j] = 0));

  // A pass asks for new slabs, into the buffer that the last pass multiplied, and multiplies the oldest ones.
  int oldest = 0, newest = LEAD;
  KEEP_ROLLED for (int k = share.first_k; k < share.last_k; k += TILE_K) {
    AWAIT_COPIES(LEAD - 1);
    SYNCHRONIZE();
    stage(&memory.ring[newest], &gemm, &share, rows, k + LEAD * TILE_K);
    multiply(&memory.ring[oldest], sums);
    newest = oldest;
    oldest = oldest + 1 < STAGES ? oldest + 1 : 0;
  }

  // The sums go through local memory, so that the epilogue reads and writes whole rows.
  enum { step = TILE_GROUP / (TILE_N / 4), owned = rows_at_once / step };
  enum { batch = owned < most_delivered ? owned : most_delivered };
  // Rows past the end are not skipped: PoCL 3.1 miscompiles a condition round these barriers.
  KEEP_ROLLED for (int top = 0; top < TILE_M; top += rows_at_once) {
    SYNCHRONIZE();
    spill_bands(&memory, sums, top / rows_at_once);
    SYNCHRONIZE();
    KEEP_ROLLED for (int done = 0; done < rows_at_once; done += batch * step) {
      const int row = done + (uint)get_local_id(0) / (TILE_N / 4);
      float4 quads[batch];
      UNROLL for (int i = 0; i < batch; ++i) quads[i] = memory.sums[row + i * step][quad];
      deliver(&gemm, &share, share.first_row + top + row, step, &column, quads, batch, AT(parts), OUTPUT_ARGUMENTS);
    }
  }
}
