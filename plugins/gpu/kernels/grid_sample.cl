// GridSample over AXES spatial axes, channels first; see ir::GridSampling. TAPS is 1 for nearest, 2 for linear and 4
// for cubic. A work-item finds the taps of one point, and reads `sampled_channels` channels with them.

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

/// The sample in the plane whose first line is `line`.
INLINE float sample_plane(global const char* x, int line, int width, const AxisTaps* along) {
  float sum = 0;
  UNROLL for (int j = 0; j < (AXES > 1 ? TAPS : 1); ++j) {
    const int y = AXES > 1 ? along[1].pixels[j] : 0;
    UNROLL for (int i = 0; i < TAPS; ++i) {
      const float weight = (AXES > 1 ? along[1].weights[j] : 1) * along[0].weights[i];
      if (y >= 0 && along[0].pixels[i] >= 0) sum += weight * load_x(x, (line + y) * width + along[0].pixels[i]);
    }
  }
  return sum;
}

KERNEL(usual_group)
grid_sample(int images, int channels, Divisor blocks, Divisor points, int depth, int height, int width, MEMORY(x),
            MEMORY(grid), OUTPUT_PARAMETERS) {
  int image = get_global_id(0);
  const int point = peel(&image, points);
  const int first = sampled_channels * peel(&image, blocks);
  if (image >= images) return;
  const int sizes[3] = {width, height, depth};
  AxisTaps along[3];
  UNROLL for (int axis = 0; axis < AXES; ++axis) {
    along[axis] = taps_around(load_grid(AT(grid), (image * points.value + point) * AXES + axis), sizes[axis]);
  }
  KEEP_ROLLED for (int channel = first; channel < min(first + sampled_channels, channels); ++channel) {
    const int volume = image * channels + channel;
    float sum = 0;
    UNROLL for (int k = 0; k < (AXES > 2 ? TAPS : 1); ++k) {
      const int z = AXES > 2 ? along[2].pixels[k] : 0;
      if (z >= 0)
        sum += (AXES > 2 ? along[2].weights[k] : 1) * sample_plane(AT(x), (volume * depth + z) * height, width, along);
    }
    STORE_FLAT(volume * points.value + point, 1, sum);
  }
}
