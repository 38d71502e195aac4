// Gather; see ir::Gather. A work-item fills a quad of the output.

/// The element of the data that an element of the output is; negative if its index is out of range.
INLINE int source_of(int element, Gather p, global const char* indices) {
  const int inner = peel(&element, p.inner);
  const int position = peel(&element, p.indices);
  const indices_value given = load_indices(indices, quotient(element, p.outer) * p.indices.value + position);
  const ulong row = given < 0 ? (long)given + p.rows : given;
  return row < p.rows ? (element * p.rows + (int)row) * p.inner.value + inner : -1;
}

INLINE x_value4 read(global const char* x, int element, int count) {
  return element >= 0 ? load4_x(x, element, count) : (x_value4)0;
}

KERNEL(usual_group) gather(Gather p, MEMORY(x), MEMORY(indices), OUTPUT_PARAMETERS) {
  const Quad quad = own_quad(output);
  if (quad.row >= output.rows) return;
  const int first = quad.row * output.columns.value + quad.column;
  x_value4 value;
  if (p.inner.value > 1) {
    // The inner axes include the last, so the whole quad has one index.
    value = read(AT(x), source_of(first, p, AT(indices)), quad.count);
  } else {
    x_value lanes[4];
    UNROLL for (int lane = 0; lane < 4; ++lane) {
      lanes[lane] = read(AT(x), source_of(first + min(lane, quad.count - 1), p, AT(indices)), 1).x;
    }
    value = (x_value4)(lanes[0], lanes[1], lanes[2], lanes[3]);
  }
  STORE(quad.row, quad.column, quad.count, value);
}
