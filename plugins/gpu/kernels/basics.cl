// What every program starts with: the launch conventions, index arithmetic, and access to each element type.

#define INLINE static inline __attribute__((always_inline))
#define KERNEL(group_size) kernel __attribute__((reqd_work_group_size(group_size, 1, 1))) void
#define UNROLL _Pragma("unroll")
#define KEEP_ROLLED _Pragma("unroll 1")
#define SYNCHRONIZE() barrier(CLK_LOCAL_MEM_FENCE)

// A tensor is a buffer and a byte offset, since sub-buffers cannot start at any element.
#define MEMORY(name) global char *name##_buffer, ulong name##_offset
#define PASS(name) name##_buffer, name##_offset
#define AT(name) (name##_buffer + name##_offset)

/// A launch may be one slice of a longer one, which get_group_id does not know.
INLINE int group_index(int group_size) { return get_group_id(0) + get_global_offset(0) / group_size; }

INLINE int quotient(int n, Divisor d) { return (mul_hi((uint)n, d.magic) + (uint)n) >> d.shift; }

/// Takes the lowest digit off a mixed-radix number.
INLINE int peel(int* number, Divisor radix) {
  const int whole = *number;
  *number = quotient(whole, radix);
  return whole - *number * radix.value;
}

INLINE int round_up(int n, int unit) { return (n + unit - 1) / unit * unit; }
INLINE bool is_inside(int index, int size) { return (uint)index < (uint)size; }

/// Where item i of a batch lies: evenly spaced unless there is a table.
#define PLACES(name) MEMORY(name), int name##_step
#define PASS_PLACES(name) PASS(name), name##_step
#define PLACE(name, i) (name##_buffer != 0 ? ((global const int*)AT(name))[i] : (i) * name##_step)

/// Fails the inference; see Task::fault.
#define REPORT(fault) atomic_or((global int*)AT(fault), 1)

typedef struct {
  int row;
  int column;
  int count;
} Quad;

/// The quad of a kernel that has one work-item for each. Its row may lie past the last.
INLINE Quad own_quad(Plane plane) {
  int row = get_global_id(0);
  const int column = 4 * peel(&row, plane.quads);
  return (Quad){row, column, min(plane.columns.value - column, 4)};
}

// fetch4 reads `count` elements, at most four, `step` apart, as they are stored; the other lanes are zero. vload4 may
// not assume more than an element's alignment, so most compilers make four loads of it.
// Narrow elements stay Packed in whole registers until they are widened. A compiler would unpack a ushort4 right after
// its load, and so wait for each load before it starts the next.
#define STORAGE(T, Packed)                                                                              \
  typedef Packed packed_##T;                                                                            \
  INLINE Packed pack_##T(T##4 quad) { return as_##Packed(quad); }                                       \
  INLINE Packed fetch4_##T(global const char* base, int index, int step, int count, bool is_whole) {    \
    global const T* p = (global const T*)base + index;                                                  \
    if (step == 1 && (is_whole || (count >= 4 && (size_t)p % sizeof(Packed) == 0))) {                   \
      return *(global const Packed*)p;                                                                  \
    }                                                                                                   \
    T##4 quad = 0;                                                                                      \
    if (count > 0) quad.x = p[0];                                                                       \
    if (count > 1) quad.y = p[step];                                                                    \
    if (count > 2) quad.z = p[2 * step];                                                                \
    if (count > 3) quad.w = p[3 * step];                                                                \
    return pack_##T(quad);                                                                              \
  }                                                                                                     \
  INLINE void put4_##T(global char* base, int index, int step, int count, Packed bits, bool is_whole) { \
    global T* p = (global T*)base + index;                                                              \
    if (step == 1 && (is_whole || (count >= 4 && (size_t)p % sizeof(Packed) == 0))) {                   \
      *(global Packed*)p = bits;                                                                        \
      return;                                                                                           \
    }                                                                                                   \
    const T##4 quad = as_##T##4(bits);                                                                  \
    if (count > 0) p[0] = quad.x;                                                                       \
    if (count > 1) p[step] = quad.y;                                                                    \
    if (count > 2) p[2 * step] = quad.z;                                                                \
    if (count > 3) p[3 * step] = quad.w;                                                                \
  }

STORAGE(float, float4)
STORAGE(char, uint)
STORAGE(uchar, uint)
STORAGE(short, uint2)
STORAGE(ushort, uint2)
STORAGE(int, int4)
STORAGE(uint, uint4)
STORAGE(long, long4)
STORAGE(ulong, ulong4)

// f16 and bf16 are stored as ushort and computed as float, which needs no extension.
INLINE float4 widen_f16(ushort4 bits) { return vload_half4(0, (const half*)&bits); }
INLINE float4 widen_bf16(ushort4 bits) { return as_float4(convert_uint4(bits) << 16); }

INLINE ushort4 narrow_f16(float4 x) {
  ushort4 bits;
  vstore_half4_rte(x, 0, (half*)&bits);
  return bits;
}

INLINE ushort4 narrow_bf16(float4 x) {
  const uint4 bits = as_uint4(x);
  const uint4 rounded = (bits + 0x7fff + ((bits >> 16) & 1)) >> 16;
  return convert_ushort4(select(rounded, (bits >> 16) | 0x40, isnan(x)));
}

// Source::tensor declares these types and functions for a tensor `name`. With IS_WHOLE, each quad of neighbours that
// is asked for starts at a multiple of four in a row of whole quads, and exists.
#define TENSOR(name, IS_WHOLE, Stored, Value, WIDEN, NARROW)                                     \
  typedef Stored name##_stored;                                                                  \
  typedef packed_##Stored name##_stored4;                                                        \
  typedef Value name##_value;                                                                    \
  typedef Value##4 name##_value4;                                                                \
  INLINE global const char* element_of_##name(global const char* base, int index) {              \
    return (global const char*)((global const Stored*)base + index);                             \
  }                                                                                              \
  INLINE name##_stored4 pack_##name(Stored x, Stored y, Stored z, Stored w) {                    \
    return pack_##Stored((Stored##4)(x, y, z, w));                                               \
  }                                                                                              \
  INLINE name##_stored4 fetch4_##name(global const char* base, int index, int step, int count) { \
    return fetch4_##Stored(base, index, step, count, IS_WHOLE);                                  \
  }                                                                                              \
  INLINE Value##4 widen_##name(name##_stored4 quad) { return WIDEN(as_##Stored##4(quad)); }      \
  INLINE name##_stored4 narrow_##name(Value##4 quad) { return pack_##Stored(NARROW(quad)); }     \
  INLINE Value##4 load4_##name(global const char* base, int index, int count) {                  \
    return widen_##name(fetch4_##name(base, index, 1, count));                                   \
  }                                                                                              \
  INLINE Value load_##name(global const char* base, int index) {                                 \
    return widen_##name(fetch4_##name(base, index, 0, 1)).x;                                     \
  }                                                                                              \
  INLINE void store4_##name(global char* base, int index, int count, Value##4 quad) {            \
    put4_##Stored(base, index, 1, count, narrow_##name(quad), IS_WHOLE);                         \
  }

// As much of that as aligned quads of 4-bit codes need.
#define NIBBLES(name)                                                                                          \
  typedef ushort name##_stored4;                                                                               \
  INLINE global const char* element_of_##name(global const char* base, int index) { return base + index / 2; } \
  INLINE uint4 widen_##name(ushort quad) { return (uint4)quad >> (uint4)(0, 4, 8, 12) & 15; }

TENSOR(f32, 0, float, float, , )
