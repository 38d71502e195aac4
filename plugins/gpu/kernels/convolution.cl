// A channels-last convolution as the operands of matrix products; see gemm_results.cl. A row of A is an output pixel,
// and k counts taps and then channels. A is never stored: each quad is read from the image.
//
// Each group is a product of its own, and so is each phase of a TRANSPOSED convolution: the outputs o for which
// (o + pad_begin) % stride is the same share a subset of the taps, so no inserted zero is ever multiplied.
// With RAGGED, the channels are no multiple of four, and a quad may span taps. Without VOLUME, z has size 1.

// If TRANSPOSED, `phases` holds a Phase for each, and `taps` an int4 for each tap: its offset in the input along x, y
// and z.
#define OPERAND_PARAMETERS                                                                                      \
  Window window, Divisor inputs, int outputs, Divisor groups, MEMORY(x), int x_stride, MEMORY(w), int w_stride, \
      MEMORY(phases), MEMORY(taps)
#define OPERAND_ARGUMENTS \
  window, inputs, outputs, groups, PASS(x), x_stride, PASS(w), w_stride, PASS(phases), PASS(taps)

typedef struct {
  Window window;
  Divisor inputs;
  global const char* a;
  global const char* b;
  global const int4* taps;
  int a_stride;
  int b_stride;
  int k;
  int first_column;
  /// Position p reads the input around origin + p * step, and is output first_output + p * stride if transposed.
  int4 origin;
  int4 first_output;
} Problem;

/// A place in the input along x, y and z, and in w the index of its element.
typedef int4 Row;

/// A Row's offset for each lane, or if not RAGGED for all four.
typedef struct {
  int4 lanes[RAGGED ? 4 : 1];
} Depth;

/// The first output of a phase along one axis, and the input that it reads at offset 0.
INLINE int2 phase_start(Slide slide, int remainder) {
  const int stride = slide.stride.value;
  const int output = ((remainder - slide.pad_begin) % stride + stride) % stride;
  return (int2)(output, (output + slide.pad_begin - remainder) / stride);
}

INLINE Problem problem_at(int index, OPERAND_PARAMETERS) {
  const int group = peel(&index, groups);
  const int all_taps = window.z.taps.value * window.y.taps.value * window.x.taps.value;
  Problem problem = {.window = window, .inputs = inputs, .a_stride = x_stride, .b_stride = w_stride};
#if TRANSPOSED
  const Phase phase = ((global const Phase*)AT(phases))[index];
  const int2 along_x = phase_start(window.x, phase.x);
  const int2 along_y = phase_start(window.y, phase.y);
  const int2 along_z = phase_start(window.z, phase.z);
  problem.first_output = (int4)(along_x.s0, along_y.s0, along_z.s0, 0);
  problem.origin = (int4)(along_x.s1, along_y.s1, along_z.s1, 0);
  problem.taps = (global const int4*)AT(taps) + phase.first_tap;
#else
  const Phase phase = {.first_tap = 0, .taps = all_taps};
  problem.origin = -(int4)(window.x.pad_begin, window.y.pad_begin, window.z.pad_begin, 0);
#endif
  problem.a = element_of_x(AT(x), group * inputs.value);
  problem.b = element_of_b(AT(w), (group * all_taps + phase.first_tap) * inputs.value * w_stride);
  problem.k = phase.taps * inputs.value;
  problem.first_column = group * outputs;
  return problem;
}

/// The position along x, y and z, and in w the image.
INLINE int4 position_of(const Window* window, int m) {
  const int x = peel(&m, window->x.positions);
  const int y = peel(&m, window->y.positions);
  const int z = VOLUME ? peel(&m, window->z.positions) : 0;
  return (int4)(x, y, z, m);
}

INLINE int4 strides_of(const Window* window) {
  return (int4)(window->x.stride.value, window->y.stride.value, window->z.stride.value, 1);
}

// Unsigned, because a place in the padding may wrap; the sum for one inside the input is right all the same.
INLINE int element_at(const Problem* problem, int4 place) {
  const Window* window = &problem->window;
  const uint4 at = as_uint4(place);
  const uint plane = VOLUME ? at.w * window->z.input + at.z : at.w;
  return ((plane * window->y.input + at.y) * window->x.input + at.x) * problem->a_stride;
}

INLINE Row row_at(const Problem* problem, int m) {
  const int4 position = position_of(&problem->window, m);
  const int4 place = problem->origin + (TRANSPOSED ? position : position * strides_of(&problem->window));
  return (int4)(place.xyz, element_at(problem, place));
}

// Where it can be, it is worked out: the first copies would have to wait for a table.
INLINE int4 tap_at(const Problem* problem, int index) {
  if (TRANSPOSED) return problem->taps[index];
  const Window* window = &problem->window;
  const int x = peel(&index, window->x.taps);
  const int y = VOLUME ? peel(&index, window->y.taps) : index;
  return (int4)(x * window->x.dilation, y * window->y.dilation, VOLUME ? index * window->z.dilation : 0, 0);
}

INLINE int4 offset_at(const Problem* problem, int k) {
  // No row reaches the input from here.
  if (k >= problem->k) return (int4)(INT_MIN, 0, 0, 0);
  const int channel = peel(&k, problem->inputs);
  const int4 tap = tap_at(problem, k);
  return (int4)(tap.xyz, (uint)element_at(problem, tap) + channel);
}

INLINE Depth depth_at(const Problem* problem, int k) {
  Depth depth;
  UNROLL for (int lane = 0; lane < (RAGGED ? 4 : 1); ++lane) depth.lanes[lane] = offset_at(problem, k + lane);
  return depth;
}

INLINE int4 reached(Row row, int4 offset) { return as_int4(as_uint4(row) + as_uint4(offset)); }

INLINE bool is_in_input(const Problem* problem, int4 place) {
  const Window* window = &problem->window;
  return is_inside(place.x, window->x.input) & is_inside(place.y, window->y.input) &
         (!VOLUME | is_inside(place.z, window->z.input));
}

INLINE bool a_has_runs(const Problem* problem) { return A_HAS_RUNS; }
INLINE bool is_in_a(const Problem* problem, Row row, Depth depth) {
  return is_in_input(problem, reached(row, depth.lanes[0]));
}
INLINE uint index_in_a(Row row, Depth depth) { return reached(row, depth.lanes[0]).w; }

INLINE x_stored stored_in_a(const Problem* problem, Row row, int4 offset) {
  const int4 place = reached(row, offset);
  return is_in_input(problem, place) ? ((global const x_stored*)problem->a)[place.w] : 0;
}

INLINE x_stored4 fetch_a(const Problem* problem, Row row, Depth depth) {
#if RAGGED
  return pack_x(stored_in_a(problem, row, depth.lanes[0]), stored_in_a(problem, row, depth.lanes[1]),
                stored_in_a(problem, row, depth.lanes[2]), stored_in_a(problem, row, depth.lanes[3]));
#else
  return is_in_a(problem, row, depth) ? fetch4_x(problem->a, index_in_a(row, depth), 1, 4) : (x_stored4)0;
#endif
}

INLINE int output_row(const Problem* problem, int m) {
  if (!TRANSPOSED) return m;
  const Window* window = &problem->window;
  const int4 at = problem->first_output + position_of(window, m) * strides_of(window);
  if (at.x >= window->x.output || at.y >= window->y.output || at.z >= window->z.output) return -1;
  return ((at.w * window->z.output + at.z) * window->y.output + at.y) * window->x.output + at.x;
}
