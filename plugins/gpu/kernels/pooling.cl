// Max or average pooling, channels-last, with a work-item for each quad of the output.

/// How many taps of a window that starts at `start` lie before `limit`.
INLINE int taps_before(Slide slide, int start, int limit) {
  const int distance = max(limit - start, 0);
  return min(slide.dilation == 1 ? distance : (distance + slide.dilation - 1) / slide.dilation, slide.taps.value);
}

typedef struct {
  /// The input that tap 0 would read.
  int start;
  /// The taps [first, last) are inside the input.
  int first;
  int last;
  /// Its factor in an average's divisor.
  int counted;
} Reach;

INLINE Reach reach_of(Slide slide, int output, int counts_pads) {
  const int start = output * slide.stride.value - slide.pad_begin;
  const int first = taps_before(slide, start, 0);
  const int last = taps_before(slide, start, slide.input);
  return (Reach){start, first, last,
                 counts_pads ? taps_before(slide, start, slide.input + slide.pad_end) : last - first};
}

KERNEL(usual_group) pool(Window window, int counts_pads, MEMORY(x), int x_stride, OUTPUT_PARAMETERS) {
  const Quad quad = own_quad(output);
  if (quad.row >= output.rows) return;
  int image = quad.row;
  const Reach along_x = reach_of(window.x, peel(&image, window.x.positions), counts_pads);
  const Reach along_y = reach_of(window.y, peel(&image, window.y.positions), counts_pads);
  const Reach along_z = reach_of(window.z, peel(&image, window.z.positions), counts_pads);

  float4 total = IS_MAX ? -INFINITY : 0;
  for (int z = along_z.first; z < along_z.last; ++z) {
    const int plane = image * window.z.input + along_z.start + z * window.z.dilation;
    for (int y = along_y.first; y < along_y.last; ++y) {
      const int line = plane * window.y.input + along_y.start + y * window.y.dilation;
      for (int x = along_x.first; x < along_x.last; ++x) {
        const int pixel = line * window.x.input + along_x.start + x * window.x.dilation;
        const float4 value = load4_x(AT(x), pixel * x_stride + quad.column, quad.count);
        total = IS_MAX ? GREATER(total, value) : total + value;
      }
    }
  }
  if (!IS_MAX) total /= fmax((float)along_z.counted * along_y.counted * along_x.counted, 1);
  STORE(quad.row, quad.column, quad.count, total);
}
