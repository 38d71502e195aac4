// NVIDIA's tensor cores, by inline PTX; see slabs.cl. A fragment is four 8x8 matrices, in the order top left, bottom
// left, top right, bottom right. Of each, lane l holds the pair at row l / 4 and column 2 (l % 4); of B's, the pair at
// column l / 4 and row 2 (l % 4).

#define MATRIX_KERNEL KERNEL
#define EACH_PAIR(F) F(0, s01) F(1, s23) F(2, s45) F(3, s67)

typedef float8 Sums;
typedef float2 PerRow;

INLINE Sums spread(PerRow x) { return (Sums)(x.xxyy, x.xxyy); }
INLINE PerRow lane_max(Sums x) { return fmax(fmax(x.s02, x.s13), fmax(x.s46, x.s57)); }
INLINE PerRow lane_sum(Sums x) { return (x.s02 + x.s13) + (x.s46 + x.s57); }
INLINE int row_of_pair(int i) { return own_lane() / 4 + i % 2 * 8; }
INLINE int column_of_pair(int i) { return own_lane() % 4 * 2 + i / 2 * 8; }

/// ldmatrix takes row r of matrix i from the address that lane 8 i + r gives.
INLINE local const uint4* address_from(Place place, uint lane) { return run_at(place, lane % 16, lane / 16); }

/// The matrices of a slab of [n][k] come in another order than B's.
#define TRANSPOSED_ORDER xzyw

#if !EMULATED

typedef uint4 FactorA;
typedef uint4 FactorB;

#define LDMATRIX(name, option)                                                                    \
  INLINE uint4 name(Place place) {                                                                \
    uint r0, r1, r2, r3;                                                                          \
    __asm__ volatile("ldmatrix.sync.aligned.m8n8.x4" option ".shared.b16 {%0, %1, %2, %3}, [%4];" \
                     : "=r"(r0), "=r"(r1), "=r"(r2), "=r"(r3)                                     \
                     : "r"((uint)(size_t)address_from(place, own_lane()))                         \
                     : "memory");                                                                 \
    return (uint4)(r0, r1, r2, r3);                                                               \
  }
LDMATRIX(load_a_factor, "")
LDMATRIX(load_b_factor, ".trans")

INLINE FactorB load_transposed_factor(Place place) { return load_a_factor(place).TRANSPOSED_ORDER; }
INLINE FactorA as_factor(Sums sums, local uint4* exchange) { return narrow8(sums); }

#if IS_BF16
#define FACTOR_TYPES ".bf16.bf16"
#else
#define FACTOR_TYPES ".f16.f16"
#endif

/// [16][16] by [16][8].
INLINE float4 mma(float4 c, uint4 a, uint2 b) {
  float c0 = c.x, c1 = c.y, c2 = c.z, c3 = c.w;
#if COPIES_ASYNCHRONOUSLY
  __asm__ volatile("mma.sync.aligned.m16n8k16.row.col.f32" FACTOR_TYPES
                   ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
#else
  // The generation that has no cp.async also takes only half the depth at a time.
  __asm__ volatile(
      "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%8}, {%0, %1, %2, %3};\n"
      "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%6, %7}, {%9}, {%0, %1, %2, %3};"
#endif
                   : "+f"(c0), "+f"(c1), "+f"(c2), "+f"(c3)
                   : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y));
  return (float4)(c0, c1, c2, c3);
}

INLINE Sums multiply_add(Sums sums, FactorA a, FactorB b) {
  return (Sums)(mma(sums.lo, a, b.lo), mma(sums.hi, a, b.hi));
}

// native_exp spends three more instructions on results under 2^-126.
INLINE float flushed_exp(float x) {
  float power;
  __asm__("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(x * M_LOG2E_F));
  return power;
}

INLINE Sums rough_exp(Sums x) {
#define EXP_PAIR(i, pair) x.pair = (float2)(flushed_exp(x.pair.x), flushed_exp(x.pair.y));
  EACH_PAIR(EXP_PAIR)
  return x;
}

INLINE float shuffle_xor(float own, int bits) {
  float other;
  __asm__ volatile("shfl.sync.bfly.b32 %0, %1, %2, 31, -1;" : "=f"(other) : "f"(own), "r"(bits));
  return other;
}

INLINE PerRow from_lane_xor(PerRow own, int bits, local uint4* exchange) {
  return (PerRow)(shuffle_xor(own.x, bits), shuffle_xor(own.y, bits));
}

#else

// A factor is a recipe for the registers of any lane, so that a lane can work out those of the others.
typedef struct {
  Place place;
  enum { by_ldmatrix, by_ldmatrix_trans, by_ldmatrix_reordered, by_exchange } origin;
} FactorA, FactorB;

INLINE FactorA load_a_factor(Place place) { return (FactorA){place, by_ldmatrix}; }
INLINE FactorB load_b_factor(Place place) { return (FactorB){place, by_ldmatrix_trans}; }
INLINE FactorB load_transposed_factor(Place place) { return (FactorB){place, by_ldmatrix_reordered}; }

INLINE void publish(uint4 own, local uint4* exchange) {
  SYNCHRONIZE();
  exchange[get_local_id(0)] = own;
  SYNCHRONIZE();
}

// Oclgrind cannot load a function that has a barrier and returns a struct.
INLINE FactorA published(local uint4* exchange) { return (FactorA){{exchange + own_warp() * LANES}, by_exchange}; }
#define as_factor(sums, exchange) (publish(narrow8(sums), exchange), published(exchange))

INLINE uint loaded(FactorA factor, uint lane, uint matrix) {
  if (factor.origin != by_ldmatrix_trans) {
    return ((local const uint*)address_from(factor.place, 8 * matrix + lane / 4))[lane % 4];
  }
  const uint row = 8 * matrix + lane % 4 * 2;
  return ((local const ushort*)address_from(factor.place, row))[lane / 4] |
         (uint)((local const ushort*)address_from(factor.place, row + 1))[lane / 4] << 16;
}

static float8 factors_in_lane(FactorA factor, uint lane) {
  const uint4 r = factor.origin == by_exchange ? factor.place.slab[lane]
                                               : (uint4)(loaded(factor, lane, 0), loaded(factor, lane, 1),
                                                         loaded(factor, lane, 2), loaded(factor, lane, 3));
  return widen8(as_ushort8(factor.origin == by_ldmatrix_reordered ? r.TRANSPOSED_ORDER : r));
}

// As the PTX manual lays out mma.m16n8k16: lanes 4 g to 4 g + 3 hold rows g and g + 8 of A, and column g of B.
static __attribute__((noinline)) float8 product_of(FactorA a_factor, FactorB b_factor, uint lane) {
  float8 sums = 0;
  KEEP_ROLLED for (uint part = 0; part < 4; ++part) {
    const float8 a = factors_in_lane(a_factor, lane / 4 * 4 + part);
    const float8 even = factors_in_lane(b_factor, lane % 4 * 8 + part);
    const float8 odd = factors_in_lane(b_factor, lane % 4 * 8 + 4 + part);
#define TWO_COLUMNS(row, b) dot(a.row, even.b), dot(a.row, odd.b)
    sums += (float8)(TWO_COLUMNS(s0145, lo), TWO_COLUMNS(s2367, lo), TWO_COLUMNS(s0145, hi), TWO_COLUMNS(s2367, hi));
  }
  return sums;
}

INLINE Sums multiply_add(Sums sums, FactorA a, FactorB b) { return sums + product_of(a, b, own_lane()); }

INLINE Sums rough_exp(Sums x) { return native_exp(x); }

INLINE PerRow from_lane_xor(PerRow own, int bits, local uint4* exchange) {
  publish(as_uint4(own.xyxy), exchange);
  return as_float2(exchange[get_local_id(0) ^ bits].xy);
}

#endif

INLINE PerRow row_max(PerRow x, local uint4* exchange) {
  x = fmax(x, from_lane_xor(x, 1, exchange));
  return fmax(x, from_lane_xor(x, 2, exchange));
}

INLINE PerRow row_sum(PerRow x, local uint4* exchange) {
  x += from_lane_xor(x, 1, exchange);
  return x + from_lane_xor(x, 2, exchange);
}
