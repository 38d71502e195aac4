// Packs weights that are computed, as weights.cpp packs those that are constant.

KERNEL(usual_group)
pack(MEMORY(w), Plane plane, int count, MEMORY(rows), MEMORY(columns), Divisor width, MEMORY(packed)) {
  const int index = get_global_id(0);
  if (index >= count) return;
  int w_row = index;
  int row = index;
  const int w_column = peel(&w_row, plane.columns);
  const int column = peel(&row, width);
  const int place = ((global const int*)AT(rows))[row] + ((global const int*)AT(columns))[column];
  store4_w(AT(packed), place, 1, load4_w(AT(w), w_row * plane.row_stride + w_column, 1));
}
