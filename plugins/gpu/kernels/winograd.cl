// Winograd's F(4x4, 3x3), after Lavin and Gray: Y = A^T [(G g G^T) . (B^T d B)] A for each 6x6 patch d of the input.
// These are the three transforms. Between them, each of the 36 places of a patch is one matrix product over channels.

/// G g
INLINE void spread_weights(float g0, float g1, float g2, float* u) {
  const float even = g0 * (1.0f / 24) + g2 * (1.0f / 6);
  u[0] = g0 * 0.25f;
  u[1] = (g0 + g2 + g1) * (-1.0f / 6);
  u[2] = (g0 + g2 - g1) * (-1.0f / 6);
  u[3] = even + g1 * (1.0f / 12);
  u[4] = even - g1 * (1.0f / 12);
  u[5] = g2;
}

// From [tap][input][output] to [place][input][output], where one tap has `size` elements in rows `stride` apart.
KERNEL(usual_group) transform_weights(MEMORY(w), MEMORY(u), int size, Divisor stride, int outputs) {
  const int index = get_global_id(0);
  int input = index;
  if (index >= size || peel(&input, stride) >= outputs) return;
  float columns[3][6];
  UNROLL for (int x = 0; x < 3; ++x) {
    const int top = x * size + index;
    spread_weights(load_w(AT(w), top), load_w(AT(w), top + 3 * size), load_w(AT(w), top + 6 * size), columns[x]);
  }
  UNROLL for (int y = 0; y < 6; ++y) {
    float row[6];
    spread_weights(columns[0][y], columns[1][y], columns[2][y], row);
    UNROLL for (int x = 0; x < 6; ++x) store4_f32(AT(u), (6 * y + x) * size + index, 1, row[x]);
  }
}

/// B^T d, in place, for six values that lie `step` apart.
INLINE void spread_input(float* d, int step) {
  const float d0 = d[0], d1 = d[step], d2 = d[2 * step], d3 = d[3 * step], d4 = d[4 * step], d5 = d[5 * step];
  d[0] = 4 * d0 - 5 * d2 + d4;
  d[step] = (d4 - 4 * d2) + (d3 - 4 * d1);
  d[2 * step] = (d4 - 4 * d2) - (d3 - 4 * d1);
  d[3 * step] = (d4 - d2) + 2 * (d3 - d1);
  d[4 * step] = (d4 - d2) - 2 * (d3 - d1);
  d[5 * step] = 4 * d1 - 5 * d3 + d5;
}

// The patches [first, first + patches) to [place][patch][channel], with a work-item for each patch and channel.
KERNEL(usual_group)
transform_input(Window window, int first, int patches, Divisor channels, MEMORY(x), int x_stride, MEMORY(v),
                int v_stride) {
  int patch = get_global_id(0);
  const int channel = peel(&patch, channels);
  if (patch >= patches) return;
  int image = first + patch;
  const int left = 4 * peel(&image, window.x.positions) - window.x.pad_begin;
  const int top = 4 * peel(&image, window.y.positions) - window.y.pad_begin;
  float d[36];
  UNROLL for (int place = 0; place < 36; ++place) {
    const int y = top + place / 6;
    const int x = left + place % 6;
    const bool exists = is_inside(y, window.y.input) && is_inside(x, window.x.input);
    d[place] = exists ? load_x(AT(x), ((image * window.y.input + y) * window.x.input + x) * x_stride + channel) : 0;
  }
  UNROLL for (int x = 0; x < 6; ++x) spread_input(d + x, 6);
  UNROLL for (int y = 0; y < 6; ++y) spread_input(d + 6 * y, 1);
  UNROLL for (int place = 0; place < 36; ++place) {
    ((global float*)AT(v))[(place * patches + patch) * v_stride + channel] = d[place];
  }
}

/// A^T m
INLINE void gather_sums(const float4* m, float4* y) {
  y[0] = m[0] + (m[1] + m[2]) + (m[3] + m[4]);
  y[1] = (m[1] - m[2]) + 2 * (m[3] - m[4]);
  y[2] = (m[1] + m[2]) + 4 * (m[3] + m[4]);
  y[3] = (m[1] - m[2]) + 8 * (m[3] - m[4]) + m[5];
}

// From [place][patch][channel] to the output, with a work-item for each patch and quad of channels.
KERNEL(usual_group)
transform_output(Window window, int first, int patches, MEMORY(m), int m_stride, OUTPUT_PARAMETERS) {
  const Quad quad = own_quad(output);
  if (quad.row >= patches) return;
  float4 pixels[16];
  UNROLL for (int i = 0; i < 16; ++i) pixels[i] = 0;
  // A row of places at a time, which needs half the registers. `powers` is the column of A^T for that row.
  KEEP_ROLLED for (int y = 0; y < 6; ++y) {
    const float point = (y % 2 == 0 ? -1 : 1) * ((y + 1) / 2);
    const float4 powers = y == 5 ? (float4)(0, 0, 0, 1) : (float4)(1, point, point * point, point * point * point);
    float4 row[6];
    float4 sums[4];
    UNROLL for (int x = 0; x < 6; ++x) {
      row[x] = load4_f32(AT(m), ((6 * y + x) * patches + quad.row) * m_stride + quad.column, quad.count);
    }
    gather_sums(row, sums);
    UNROLL for (int x = 0; x < 4; ++x) {
      pixels[x] += powers.s0 * sums[x];
      pixels[4 + x] += powers.s1 * sums[x];
      pixels[8 + x] += powers.s2 * sums[x];
      pixels[12 + x] += powers.s3 * sums[x];
    }
  }
  int image = first + quad.row;
  const int left = 4 * peel(&image, window.x.positions);
  const int top = 4 * peel(&image, window.y.positions);
  KEEP_ROLLED for (int i = 0; i < 16; ++i) {
    const int y = top + i / 4;
    const int x = left + i % 4;
    if (y < window.y.output && x < window.x.output) {
      STORE((image * window.y.output + y) * window.x.output + x, quad.column, quad.count, pixels[0]);
    }
    UNROLL for (int next = 1; next < 16; ++next) pixels[next - 1] = pixels[next];
  }
}
