// How a product reads B, whose Problem has the members b, b_stride and k.
//
// B_IS_PACKED: each row is padded to whole runs of `packed_run`.
// B_CODE_BITS: 4 or 8 for compressed weights, which are (code - zero) * scale, as the tensor `decoded` would hold it. A
// table of grades follows the codes: for each group of B_GROUP rows and each quad of columns, four scales and then four
// zeros.

#if B_CODE_BITS

typedef struct {
  float4 scale;
  float4 zero;
} Grade;

INLINE Grade grade_at(const Problem* problem, int k, int n, int columns) {
  if (k >= problem->k || n >= columns) return (Grade){(float4)0, (float4)0};
  global const char* table = element_of_b(problem->b, round_up(problem->k, 8) * problem->b_stride);
  global const grade_stored4* grade = (global const grade_stored4*)table + (k / B_GROUP * problem->b_stride + n) / 2;
  return (Grade){widen_grade(grade[0]), widen_grade(grade[1])};
}

// A code in the low bits of 2^23 is converted by a subtraction, which GPUs do many times faster.
INLINE float4 value_of_b(b_stored4 codes, Grade grade) {
  const float4 code = as_float4(convert_uint4(widen_b(codes)) | 0x4b000000) - 0x1p23f;
  return widen_decoded(narrow_decoded((code - grade.zero) * grade.scale));
}

#else

typedef int Grade;
INLINE Grade grade_at(const Problem* problem, int k, int n, int columns) { return 0; }
INLINE float4 value_of_b(b_stored4 quad, Grade grade) { return convert_float4(widen_b(quad)); }

#endif

/// B[k][n .. n + 3] as it is stored, and zeros past either end.
INLINE b_stored4 fetch_b(const Problem* problem, int k, int n, int columns) {
  if (k >= problem->k || n >= columns) return 0;
#if B_IS_PACKED
  return ((global const b_stored4*)problem->b)[(uint)(k * problem->b_stride + n) / 4];
#elif B_TRANSPOSED
  return fetch4_b(problem->b, n * problem->b_stride + k, problem->b_stride, columns - n);
#else
  return fetch4_b(problem->b, k * problem->b_stride + n, 1, columns - n);
#endif
}
