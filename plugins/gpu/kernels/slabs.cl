// The tile interface for matrix units. A slab is a matrix of 16-bit elements of x's type in local memory, whose rows
// are runs of eight. A warp of LANES work-items multiplies fragments: [FRAGMENT_ROWS][16] by [16][16].
//
// The unit's file (mma.cl or dpas.cl) comes after this one, and defines:
//   FactorA load_a_factor(Place), FactorB load_b_factor(Place)   from slabs of [m][k] and of [k][n]
//   FactorB load_transposed_factor(Place)                        from a slab of [n][k]
//   Sums multiply_add(Sums, FactorA, FactorB)                    a lane's part of a fragment, as a vector of floats
//   EACH_PAIR(F), row_of_pair(i), column_of_pair(i)              F(i, components) for its pairs of neighbouring columns
//   FactorA as_factor(Sums, exchange)                            rounded to x's type
//   PerRow, Sums spread(PerRow)                                  a float for each row that a lane has a part of
//   PerRow lane_max(Sums), PerRow lane_sum(Sums)                 over that part
//   PerRow row_max(PerRow, exchange), PerRow row_sum(...)        over the lanes that share those rows
//   Sums rough_exp(Sums)                                         good enough to be rounded to x's type
// These types are vectors, since some compilers keep an array of structs in memory.
// With EMULATED it uses no instruction of the unit's. `exchange` then has room for a uint4 from each work-item, and the
// whole work-group must make the calls that take it.

// Only tests run an emulation, and wait longer for its build than for its work.
#if EMULATED
#undef UNROLL
#define UNROLL KEEP_ROLLED
#endif

/// The corner of a fragment, in a slab whose rows have `runs` runs: 4, 8 or 16. `row` is a multiple of 8.
typedef struct {
  local const uint4* slab;
  int runs;
  int row;
  int run;
} Place;

/// Shuffles the runs of a row, so that those of one column in eight rows lie in different banks.
INLINE uint run_index(uint row, uint run, uint runs) {
  return row * runs + (run ^ (runs >= 8 ? row % 8 : row / 2 % 4));
}

INLINE local const uint4* run_at(Place place, uint row, uint run) {
  return place.slab + place.row * place.runs + run_index(row, place.run + run, place.runs);
}

INLINE uint own_lane() { return (uint)get_local_id(0) % LANES; }
INLINE uint own_warp() { return (uint)get_local_id(0) / LANES; }

INLINE uint4 narrow8(float8 x) { return (uint4)(narrow_x(x.lo), narrow_x(x.hi)); }
INLINE float8 widen8(ushort8 bits) { return (float8)(widen_x(as_uint2(bits.lo)), widen_x(as_uint2(bits.hi))); }

INLINE bool has_aligned_runs(global const char* matrix, int stride) {
  return (size_t)matrix % 16 == 0 && stride % 8 == 0;
}

// copy_run copies the aligned run that starts at element `index` if it `exists`, and else zeros. The copies between two
// calls of commit_copies are a batch, and AWAIT_COPIES leaves at most `pending` of the work-item's latest on their way.
#if COPIES_ASYNCHRONOUSLY && !EMULATED

// Left to the compiler, the address takes four instructions.
INLINE void copy_run(local uint4* run, global const char* matrix, uint index, bool exists) {
  __asm__ volatile("{ .reg .u64 from; mad.wide.u32 from, %2, 2, %1; cp.async.cg.shared.global [%0], [from], 16, %3; }"
                   :
                   : "r"((uint)(size_t)run), "l"((ulong)matrix), "r"(index), "r"(exists ? 16 : 0)
                   : "memory");
}
INLINE void commit_copies() { __asm__ volatile("cp.async.commit_group;" : : : "memory"); }
#define AWAIT_COPIES(pending) __asm__ volatile("cp.async.wait_group %0;" : : "n"(pending) : "memory")

#else

INLINE void copy_run(local uint4* run, global const char* matrix, uint index, bool exists) {
  *run = exists ? *(global const uint4*)((global const ushort*)matrix + index) : (uint4)0;
}
INLINE void commit_copies() {}
#define AWAIT_COPIES(pending)

#endif
