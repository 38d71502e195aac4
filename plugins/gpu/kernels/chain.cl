// A chain by itself is an epilogue with no head.

KERNEL(usual_group) chain(OUTPUT_PARAMETERS) {
  const Quad quad = own_quad(output);
  if (quad.row < output.rows) STORE(quad.row, quad.column, quad.count, 0);
}
