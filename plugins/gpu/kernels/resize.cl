// Every mode of resizing, as a product of one filter for each of five axes; see ir::AxisFilter. A work-item computes a
// quad of the output.

#define TAPS MEMORY(indices), MEMORY(weights)
#define PASS_TAPS PASS(indices), PASS(weights)

typedef struct {
  int index;
  float weight;
} Tap;

/// `before`, taken one axis further.
INLINE Tap next_tap(Tap before, Filter filter, int output, int tap, TAPS) {
  if (filter.taps == 0) return (Tap){before.index + output * filter.input_stride, before.weight};
  const int place = filter.first + output * filter.taps + tap;
  return (Tap){before.index + ((global const int*)AT(indices))[place] * filter.input_stride,
               before.weight * load_f32(AT(weights), place)};
}

#define FOR_TAPS(tap, filter) KEEP_ROLLED for (int tap = 0; tap < max((filter).taps, 1); ++tap)

/// What one row of the input adds to a quad. A tap of weight zero is not read: it may be a NaN.
INLINE float4 filtered_row(Tap row, Filter filter, Quad quad, global const char* x, TAPS) {
  if (row.weight == 0) return 0;
  if (filter.taps == 0) return row.weight * load4_x(x, row.index + quad.column, quad.count);
  float lanes[4] = {0, 0, 0, 0};
  FOR_TAPS(t, filter) {
    UNROLL for (int lane = 0; lane < 4; ++lane) {
      const Tap tap = next_tap(row, filter, quad.column + min(lane, quad.count - 1), t, PASS_TAPS);
      if (tap.weight != 0) lanes[lane] += tap.weight * load_x(x, tap.index);
    }
  }
  return (float4)(lanes[0], lanes[1], lanes[2], lanes[3]);
}

KERNEL(usual_group) resize(Filter f0, Filter f1, Filter f2, Filter f3, Filter f4, TAPS, MEMORY(x), OUTPUT_PARAMETERS) {
  const Quad quad = own_quad(output);
  if (quad.row >= output.rows) return;
  int at0 = quad.row;
  const int at3 = peel(&at0, f3.output);
  const int at2 = peel(&at0, f2.output);
  const int at1 = peel(&at0, f1.output);
  float4 sum = 0;
  FOR_TAPS(t0, f0) {
    const Tap tap0 = next_tap((Tap){0, 1}, f0, at0, t0, PASS_TAPS);
    FOR_TAPS(t1, f1) {
      const Tap tap1 = next_tap(tap0, f1, at1, t1, PASS_TAPS);
      FOR_TAPS(t2, f2) {
        const Tap tap2 = next_tap(tap1, f2, at2, t2, PASS_TAPS);
        FOR_TAPS(t3, f3) sum += filtered_row(next_tap(tap2, f3, at3, t3, PASS_TAPS), f4, quad, AT(x), PASS_TAPS);
      }
    }
  }
  STORE(quad.row, quad.column, quad.count, sum);
}
