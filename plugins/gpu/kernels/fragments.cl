// What follows from a matrix unit's layout; see slabs.cl.

// Unrolled, a unit that is written out in multiply-adds would outgrow the instruction cache.
#if EMULATED || LANES < 32
#define ALONG_SLAB KEEP_ROLLED
#else
#define ALONG_SLAB UNROLL
#endif

// A loop over at most eight fragments. Intel's compiler keeps an array of them in registers only if its indices are
// constants before any loop is unrolled.
#define TURN(i, number, count, statement) \
  {                                       \
    enum { i = number };                  \
    if (i < (count)) statement;           \
  }
#define REPEAT(i, count, statement) \
  do {                              \
    TURN(i, 0, count, statement);   \
    TURN(i, 1, count, statement);   \
    TURN(i, 2, count, statement);   \
    TURN(i, 3, count, statement);   \
    TURN(i, 4, count, statement);   \
    TURN(i, 5, count, statement);   \
    TURN(i, 6, count, statement);   \
    TURN(i, 7, count, statement);   \
  } while (false)

/// Writes a fragment into a matrix whose rows lie `pitch` apart.
INLINE void spill(Sums sums, local float* corner, int pitch) {
#define SPILL_PAIR(i, pair) *(local float2*)(corner + row_of_pair(i) * pitch + column_of_pair(i)) = sums.pair;
  EACH_PAIR(SPILL_PAIR)
}
