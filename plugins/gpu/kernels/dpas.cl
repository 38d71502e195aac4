// Intel's sub-groups of 8 or 16 lanes; see slabs.cl. With HAS_DPAS the matrix extension multiplies, and without it
// broadcasts do. The extension is given B as its first factor, so a lane holds one whole row of A and of the sums. B is
// shared out along k: a lane holds 16 / LANES neighbouring rows of it.

#define EACH_PAIR(F) F(0, s01) F(1, s23) F(2, s45) F(3, s67) F(4, s89) F(5, sab) F(6, scd) F(7, sef)

#if EMULATED
#define MATRIX_KERNEL KERNEL
#else
#define MATRIX_KERNEL(group_size) __attribute__((intel_reqd_sub_group_size(LANES))) KERNEL(group_size)
#endif

typedef float16 Sums;
typedef float PerRow;

#define FOLD(all, COMBINE)                                                                           \
  const float4 quad = COMBINE(COMBINE((all).s0123, (all).s4567), COMBINE((all).s89ab, (all).scdef)); \
  return COMBINE(COMBINE(quad.x, quad.y), COMBINE(quad.z, quad.w))
#define PLUS(x, y) ((x) + (y))

INLINE Sums spread(PerRow x) { return x; }
INLINE PerRow lane_max(Sums sums) { FOLD(sums, fmax); }
INLINE PerRow lane_sum(Sums sums) { FOLD(sums, PLUS); }
INLINE Sums rough_exp(Sums x) { return native_exp(x); }
INLINE int row_of_pair(int i) { return own_lane(); }
INLINE int column_of_pair(int i) { return 2 * i; }
INLINE PerRow row_max(PerRow x, local uint4* exchange) { return x; }
INLINE PerRow row_sum(PerRow x, local uint4* exchange) { return x; }

typedef uint8 FactorA;

INLINE FactorA load_a_factor(Place place) {
  return (uint8)(*run_at(place, own_lane(), 0), *run_at(place, own_lane(), 1));
}

INLINE FactorA as_factor(Sums sums, local uint4* exchange) { return (uint8)(narrow8(sums.lo), narrow8(sums.hi)); }

// A lane's share of one column of B, of eight, and of all sixteen.
#if LANES == 8
typedef uint ColumnShare;
typedef uint8 Shares;
typedef uint16 AllShares;
#define AS_SIGNED as_int8
INLINE Shares shares_in_rows(Place place, uint lane, uint run) {
  return upsample(as_ushort8(*run_at(place, 2 * lane + 1, run)), as_ushort8(*run_at(place, 2 * lane, run)));
}
INLINE ushort8 row_in(Shares shares, int k) { return convert_ushort8(shares >> k % 2 * 16); }
#else
typedef ushort ColumnShare;
typedef ushort8 Shares;
typedef ushort16 AllShares;
#define AS_SIGNED as_short8
INLINE Shares shares_in_rows(Place place, uint lane, uint run) { return as_ushort8(*run_at(place, lane, run)); }
INLINE ushort8 row_in(Shares shares, int k) { return shares; }
#endif

#define EIGHT(F) F(0), F(1), F(2), F(3), F(4), F(5), F(6), F(7)

/// Of columns 8 side to 8 side + 7.
INLINE Shares shares_of(Place place, bool is_transposed, uint lane, uint side) {
  if (!is_transposed) return shares_in_rows(place, lane, side);
#define OF_COLUMN(n) ((local const ColumnShare*)run_at(place, 8 * side + n, lane / (LANES / 2)))[lane % (LANES / 2)]
  return (Shares)(EIGHT(OF_COLUMN));
}

#if EMULATED

// A recipe for the registers of any lane, so that a lane can work out those of the others.
typedef struct {
  Place place;
  bool is_transposed;
} FactorB;

INLINE FactorB load_factor(Place place, bool is_transposed) { return (FactorB){place, is_transposed}; }
INLINE float8 row_of_b(FactorB b, int side, int k) {
  return widen8(row_in(shares_of(b.place, b.is_transposed, k * LANES / 16, side), k));
}
#define MULTIPLIER static __attribute__((noinline))
#define ALONG_K KEEP_ROLLED

#else

typedef AllShares FactorB;

INLINE FactorB load_factor(Place place, bool is_transposed) {
  return (FactorB)(shares_of(place, is_transposed, own_lane(), 0), shares_of(place, is_transposed, own_lane(), 1));
}
INLINE float8 row_of_b(FactorB b, int side, int k) {
  const float8 own = widen8(row_in(side == 0 ? b.lo : b.hi, k));
#define BROADCAST(n) sub_group_broadcast(own.s##n, k* LANES / 16)
  return (float8)(EIGHT(BROADCAST));
}
#define MULTIPLIER INLINE
#define ALONG_K UNROLL

#endif

INLINE FactorB load_b_factor(Place place) { return load_factor(place, false); }
INLINE FactorB load_transposed_factor(Place place) { return load_factor(place, true); }

MULTIPLIER float8 dpas(float8 sums, FactorA a, FactorB b, int side) {
#if HAS_DPAS && !EMULATED && IS_BF16
  return intel_sub_group_bf16_bf16_matrix_mad_k16(AS_SIGNED(side == 0 ? b.lo : b.hi), as_int8(a), sums);
#elif HAS_DPAS && !EMULATED
  return intel_sub_group_f16_f16_matrix_mad_k16(AS_SIGNED(side == 0 ? b.lo : b.hi), as_int8(a), sums);
#else
  ushort16 row = as_ushort16(a);
  ALONG_K for (int k = 0; k < 16; ++k, row = row.s123456789abcdef0) sums +=
      widen_x(as_uint2(row.s0123)).x * row_of_b(b, side, k);
  return sums;
#endif
}

INLINE Sums multiply_add(Sums sums, FactorA a, FactorB b) {
  return (Sums)(dpas(sums.lo, a, b, 0), dpas(sums.hi, a, b, 1));
}
