// GridSample over AXES spatial axes, channels-last; see ir::GridSampling. TAPS is 1 for nearest, 2 for linear and 4 for
// cubic. A work-item computes a quad of the output.

typedef struct {
  /// Negative for a pixel outside the image.
  int pixels[TAPS];
  float weights[TAPS];
} AxisTaps;

/// Brings a coordinate into the image, unless the padding is zeros.
INLINE float padded(float x, int size) {
  if (!PADS_WITH_PIXELS) return x;
  if (REFLECTS) {
    const float low = ALIGNS_CORNERS ? 0 : -0.5f;
    const float span = ALIGNS_CORNERS ? size - 1 : size;
    x = span == 0 ? 0 : low + span - fabs(fmod(fabs(x - low), 2 * span) - span);
  }
  return fmax(fmin(x, size - 1), 0);
}

// Keys' kernel with a = -3/4.
INLINE float cubic_weight(float d) {
  return d <= 1 ? (1.25f * d - 2.25f) * d * d + 1 : -0.75f * (d - 1) * (d - 2) * (d - 2);
}

INLINE AxisTaps taps_around(float coordinate, int size) {
  // One rounding, so that a tie between two pixels stays one.
  float x = fma(coordinate, 0.5f * (ALIGNS_CORNERS ? size - 1 : size), 0.5f * (size - 1));
  if (TAPS < 4) x = padded(x, size);
  AxisTaps taps;
  UNROLL for (int tap = 0; tap < TAPS; ++tap) {
    float pixel = TAPS == 1 ? rint(x) : floor(x) + (tap - TAPS / 4);
    taps.weights[tap] = TAPS == 1 ? 1 : TAPS == 2 ? 1 - fabs(pixel - x) : cubic_weight(fabs(pixel - x));
    if (TAPS == 4) pixel = padded(pixel, size);
    taps.pixels[tap] = pixel >= 0 && pixel < size ? (int)pixel : -1;
  }
  return taps;
}

#define FOR_TAPS(tap, axis) UNROLL for (int tap = 0; tap < (axis < AXES ? TAPS : 1); ++tap)

KERNEL(usual_group)
grid_sample(Divisor points, int depth, int height, int width, MEMORY(x), int x_stride, MEMORY(grid), int grid_stride,
            OUTPUT_PARAMETERS) {
  const Quad quad = own_quad(output);
  if (quad.row >= output.rows) return;
  const int image = quotient(quad.row, points);
  const float4 point = load4_grid(AT(grid), quad.row * grid_stride, AXES);
  const AxisTaps only = {{0}, {1}};
  const AxisTaps along_x = taps_around(point.x, width);
  const AxisTaps along_y = AXES > 1 ? taps_around(point.y, height) : only;
  const AxisTaps along_z = AXES > 2 ? taps_around(point.z, depth) : only;
  float4 sum = 0;
  FOR_TAPS(k, 2) {
    FOR_TAPS(j, 1) {
      FOR_TAPS(i, 0) {
        if ((along_z.pixels[k] | along_y.pixels[j] | along_x.pixels[i]) < 0) continue;
        const int pixel =
            ((image * depth + along_z.pixels[k]) * height + along_y.pixels[j]) * width + along_x.pixels[i];
        const float weight = along_z.weights[k] * along_y.weights[j] * along_x.weights[i];
        sum += weight * load4_x(AT(x), pixel * x_stride + quad.column, quad.count);
      }
    }
  }
  STORE(quad.row, quad.column, quad.count, sum);
}
