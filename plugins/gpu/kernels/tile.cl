// The portable tile: how a work-group holds slabs of A and B in local memory and multiplies them. The tile has
// TILE_M x TILE_N sums, of which each work-item keeps ITEM_M x ITEM_N in registers.

#define ITEMS_ACROSS (TILE_N / ITEM_N)
#define ITEMS_DOWN (TILE_M / ITEM_M)
#define TILE_GROUP (ITEMS_ACROSS * ITEMS_DOWN)

/// Both are indexed by k first, so that a work-item reads its factors as quads.
typedef struct {
  float4 a[gemm_depth][TILE_M / 4];
  float4 b[gemm_depth][TILE_N / 4 + B_TRANSPOSED];
} Slabs;

/// A work-item's quads lie a whole row or column of work-items apart, so that neighbours read neighbouring quads.
typedef struct {
  float4 quads[ITEM_M][ITEM_N / 4];
} Sums;

// Work-items that stage the same rows at different depths would all write to the same banks. This moves them apart.
INLINE int swizzled(int row_quad, int k) { return row_quad ^ (k / 4 * 2); }

/// A[m][k .. k + 3]
INLINE void stage_a(local Slabs* slabs, int m, int k, float4 quad) {
  local float* first = (local float*)&slabs->a[k][swizzled(m / 4, k)] + m % 4;
  first[0] = quad.x;
  first[TILE_M] = quad.y;
  first[2 * TILE_M] = quad.z;
  first[3 * TILE_M] = quad.w;
}

/// B[k][n .. n + 3]
INLINE void stage_b(local Slabs* slabs, int k, int n, float4 quad) { slabs->b[k][n / 4] = quad; }

INLINE void clear(Sums* sums) {
  UNROLL for (int i = 0; i < ITEM_M; ++i) { UNROLL for (int j = 0; j < ITEM_N / 4; ++j) sums->quads[i][j] = 0; }
}

INLINE void multiply(local const Slabs* slabs, Sums* sums) {
  const int across = get_local_id(0) % ITEMS_ACROSS;
  const int down = get_local_id(0) / ITEMS_ACROSS;
  UNROLL for (int k = 0; k < gemm_depth; ++k) {
    float4 b[ITEM_N / 4];
    UNROLL for (int j = 0; j < ITEM_N / 4; ++j) b[j] = slabs->b[k][across + j * ITEMS_ACROSS];
    UNROLL for (int i = 0; i < ITEM_M; i += 4) {
      const float4 a = slabs->a[k][swizzled(down + i / 4 * ITEMS_DOWN, k)];
      UNROLL for (int j = 0; j < ITEM_N / 4; ++j) {
        sums->quads[i][j] += a.x * b[j];
        sums->quads[i + 1][j] += a.y * b[j];
        sums->quads[i + 2][j] += a.z * b[j];
        sums->quads[i + 3][j] += a.w * b[j];
      }
    }
  }
}

// Where quads[i][j] lies in the tile.
INLINE int row_of_sum(int i) { return 4 * (get_local_id(0) / ITEMS_ACROSS + i / 4 * ITEMS_DOWN) + i % 4; }
INLINE int column_of_sum(int j) { return 4 * (get_local_id(0) % ITEMS_ACROSS + j * ITEMS_ACROSS); }

/// Moves every row up by one. That lets a loop take each from row 0: indexing registers would put them in memory, and
/// unrolling would repeat the epilogue's code.
INLINE void drop_first_row(Sums* sums) {
  UNROLL for (int i = 1; i < ITEM_M; ++i) {
    UNROLL for (int j = 0; j < ITEM_N / 4; ++j) sums->quads[i - 1][j] = sums->quads[i][j];
  }
}
