// Depthwise convolution, channels-last. A work-item computes a quad of channels for PIXELS neighbours along x. The
// weights lie as [tap][channel].

/// The rows of the weights are padded, and aligned.
INLINE w_stored4 weights_at(global const char* w, int index) {
  return *(global const w_stored4*)element_of_w(w, index);
}

#if PIXELS > 1
#define LINE ((PIXELS - 1) * STRIDE + WIDTH)

// The neighbours' windows overlap, so a line of the input is read once for them all. That needs the WIDTH and STRIDE
// along x as constants, and no dilation. All its loads are started before the first is used.
INLINE void add_line(float4* sums, Slide slide, int first_output, global const char* x, int x_index, int x_stride,
                     global const char* w, int w_index, int w_stride, int count) {
  w_stored4 weights[WIDTH];
  x_stored4 line[LINE];
  UNROLL for (int tap = 0; tap < WIDTH; ++tap) weights[tap] = weights_at(w, w_index + tap * w_stride);
  UNROLL for (int step = 0; step < LINE; ++step) {
    const int at = first_output * STRIDE - slide.pad_begin + step;
    line[step] = is_inside(at, slide.input) ? fetch4_x(x, x_index + at * x_stride, 1, count) : (x_stored4)0;
  }
  UNROLL for (int tap = 0; tap < WIDTH; ++tap) {
    const float4 weight = convert_float4(widen_w(weights[tap]));
    UNROLL for (int pixel = 0; pixel < PIXELS; ++pixel) sums[pixel] += widen_x(line[pixel * STRIDE + tap]) * weight;
  }
}
#endif

/// The input that an output reads at a tap; negative if there is none.
INLINE int input_of(Slide slide, int output, int tap) {
#if TRANSPOSED
  int input = output + slide.pad_begin - tap * slide.dilation;
  if (input < 0 || peel(&input, slide.stride) != 0) return -1;
#else
  const int input = output * slide.stride.value + tap * slide.dilation - slide.pad_begin;
#endif
  return input < slide.input ? input : -1;
}

KERNEL(usual_group)
depthwise(Window window, int images, MEMORY(x), int x_stride, MEMORY(w), int w_stride, OUTPUT_PARAMETERS) {
  const Quad quad = own_quad(output);
  int image = quad.row;
  const int first_x = PIXELS * peel(&image, window.x.positions);
  const int out_y = peel(&image, window.y.positions);
  const int out_z = peel(&image, window.z.positions);
  if (image >= images) return;

  float4 sums[PIXELS];
  UNROLL for (int pixel = 0; pixel < PIXELS; ++pixel) sums[pixel] = 0;
  for (int tap_z = 0; tap_z < window.z.taps.value; ++tap_z) {
    for (int tap_y = 0; tap_y < window.y.taps.value; ++tap_y) {
      const int z = input_of(window.z, out_z, tap_z);
      const int y = input_of(window.y, out_y, tap_y);
      if (z < 0 || y < 0) continue;
      const int x_index = ((image * window.z.input + z) * window.y.input + y) * window.x.input * x_stride + quad.column;
      const int w_index = (tap_z * window.y.taps.value + tap_y) * window.x.taps.value * w_stride + quad.column;
#if PIXELS > 1
      add_line(sums, window.x, first_x, AT(x), x_index, x_stride, AT(w), w_index, w_stride, quad.count);
#else
      for (int tap = 0; tap < window.x.taps.value; ++tap) {
        const int at = input_of(window.x, first_x, tap);
        if (at < 0) continue;
        const float4 weight = convert_float4(widen_w(weights_at(AT(w), w_index + tap * w_stride)));
        sums[0] += load4_x(AT(x), x_index + at * x_stride, quad.count) * weight;
      }
#endif
    }
  }

  const int line = ((image * window.z.output + out_z) * window.y.output + out_y) * window.x.output;
  KEEP_ROLLED for (int at = first_x; at < min(first_x + PIXELS, window.x.output); ++at) {
    STORE(line + at, quad.column, quad.count, sums[0]);
    UNROLL for (int pixel = 1; pixel < PIXELS; ++pixel) sums[pixel - 1] = sums[pixel];
  }
}
