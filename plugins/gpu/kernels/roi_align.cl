// ROIAlign, channels-last, with a work-item for each quad of a bin. By MODE a bin is the mean of a grid of bilinear
// samples, the largest of them, or the largest weighted pixel under any of them.

enum { mean_sample, largest_sample, largest_corner };

/// One side of a bin.
typedef struct {
  float start;
  float step;
  float samples;
} Side;

INLINE Side side_of(const Regions* p, float low, float high, int bin, int bins) {
  const float length = GREATER((high - low) * p->scale, p->least_length) / bins;
  const float samples = p->ratio > 0 ? p->ratio : fmax(ceil(length), 0);
  return (Side){low * p->scale + p->shift + bin * length, length / samples, samples};
}

/// A sample up to a pixel outside the pixels' centres is moved inside, and one farther out is zero.
INLINE float4 sample_at(const Regions* p, float y, float x, global const char* image, int stride, int count) {
  if (!(y >= -1 && y <= p->height && x >= -1 && x <= p->width) || p->height * p->width == 0) return 0;
  const float2 at = clamp((float2)(x, y), (float2)0, (float2)(p->width - 1, p->height - 1));
  const int2 near = convert_int2(at);
  const int2 far = min(near + 1, (int2)(p->width - 1, p->height - 1));
  const float2 share = at - floor(at);
#define CORNER(row, column, weight) (weight) * load4_x(image, (row.y * p->width + column.x) * stride, count)
  const float4 a = CORNER(near, near, (1 - share.y) * (1 - share.x)), b = CORNER(near, far, (1 - share.y) * share.x);
  const float4 c = CORNER(far, near, share.y * (1 - share.x)), d = CORNER(far, far, share.y * share.x);
  return MODE == largest_corner ? fmax(fmax(a, b), fmax(c, d)) : a + b + c + d;
}

KERNEL(usual_group)
roi_align(Regions p, MEMORY(x), int x_stride, MEMORY(boxes), int boxes_stride, MEMORY(images), MEMORY(fault),
          OUTPUT_PARAMETERS) {
  const Quad quad = own_quad(output);
  if (quad.row >= output.rows) return;
  int region = quad.row;
  const int column = peel(&region, p.bins_across);
  const int row = peel(&region, p.bins_down);
  const float4 box = load4_boxes(AT(boxes), region * boxes_stride, 4);
  const Side across = side_of(&p, box.x, box.z, column, p.bins_across.value);
  const Side down = side_of(&p, box.y, box.w, row, p.bins_down.value);
  const ulong image = load_images(AT(images), region);
  const float samples = across.samples * down.samples;
  if ((samples > 0 && image >= p.images) || fmax(across.samples, down.samples) > p.most_samples) {
    REPORT(fault);
    return;
  }

  global const char* pixels = element_of_x(AT(x), (int)image * p.height * p.width * x_stride + quad.column);
  float4 total = MODE == mean_sample || samples == 0 ? 0 : -INFINITY;
  for (float i = 0.5f; i < down.samples; i += 1) {
    for (float j = 0.5f; j < across.samples; j += 1) {
      const float4 value =
          sample_at(&p, down.start + i * down.step, across.start + j * across.step, pixels, x_stride, quad.count);
      total = MODE == mean_sample ? total + value : fmax(total, value);
    }
  }
  STORE(quad.row, quad.column, quad.count, MODE == mean_sample ? total / fmax(samples, 1) : total);
}
