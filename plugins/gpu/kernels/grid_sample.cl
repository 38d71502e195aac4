// GridSample over AXES spatial axes, channels-last; see ir::GridSampling. TAPS is 1 for nearest, 2 for linear and 4 for
// cubic. A work-item computes a quad of the output.

/// The first `count` lanes are the taps that are left along one axis.
typedef struct {
  /// Negative for a pixel outside the image, or of the weight 0.
  int4 pixels;
  float4 weights;
  int count;
} AxisTaps;

#define FOR_TAPS(tap, all) \
  for (AxisTaps tap = all; tap.count > 0; --tap.count, tap.pixels = tap.pixels.yzwx, tap.weights = tap.weights.yzwx)

/// Brings coordinates into the image, unless the padding is zeros.
INLINE float4 padded(float4 x, float size) {
  if (!PADS_WITH_PIXELS) return x;
  if (REFLECTS) {
    const float low = ALIGNS_CORNERS ? 0 : -0.5f;
    const float span = ALIGNS_CORNERS ? size - 1 : size;
    x = span == 0 ? (float4)0 : low + span - fabs(fmod(fabs(x - low), (float4)(2 * span)) - span);
  }
  return fmax(fmin(x, (float4)(size - 1)), (float4)0);
}

// Keys' kernel with a = -3/4.
INLINE float4 cubic_weights(float4 d) {
  return select(-0.75f * (d - 1) * (d - 2) * (d - 2), (1.25f * d - 2.25f) * d * d + 1, d <= 1);
}

INLINE AxisTaps taps_around(float coordinate, float size) {
  // One rounding, so that a tie between two pixels stays one.
  float x = fma(coordinate, 0.5f * (ALIGNS_CORNERS ? size - 1 : size), 0.5f * (size - 1));
  if (TAPS < 4) x = padded(x, size).x;
  float4 pixels = (TAPS == 1 ? rint(x) : floor(x) - TAPS / 4) + (float4)(0, 1, 2, 3);
  const float4 weights = TAPS == 1 ? (float4)1 : TAPS == 2 ? 1 - fabs(pixels - x) : cubic_weights(fabs(pixels - x));
  if (TAPS == 4) pixels = padded(pixels, size);
  const int4 is_read = (pixels >= 0) & (pixels < size) & (weights != 0);
  return (AxisTaps){convert_int4(select((float4)-1, pixels, is_read)), weights, TAPS};
}

KERNEL(usual_group)
grid_sample(Divisor points, int depth, int height, int width, MEMORY(x), int x_stride, MEMORY(grid), int grid_stride,
            OUTPUT_PARAMETERS) {
  const Quad quad = own_quad(output);
  if (quad.row >= output.rows) return;
  const int image = quotient(quad.row, points);
  const float4 point = load4_grid(AT(grid), quad.row * grid_stride, AXES);
  const AxisTaps only = {(int4)0, (float4)1, 1};
  const AxisTaps along_x = taps_around(point.x, width);
  const AxisTaps along_y = AXES > 1 ? taps_around(point.y, height) : only;
  const AxisTaps along_z = AXES > 2 ? taps_around(point.z, depth) : only;
  float4 sum = 0;
  FOR_TAPS(k, along_z) {
    FOR_TAPS(j, along_y) {
      FOR_TAPS(i, along_x) {
        if ((k.pixels.x | j.pixels.x | i.pixels.x) < 0) continue;
        const int pixel = ((image * depth + k.pixels.x) * height + j.pixels.x) * width + i.pixels.x;
        sum += k.weights.x * j.weights.x * i.weights.x * load4_x(AT(x), pixel * x_stride + quad.column, quad.count);
      }
    }
  }
  STORE(quad.row, quad.column, quad.count, sum);
}
