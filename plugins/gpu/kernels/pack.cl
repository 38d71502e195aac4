// Packs weights that are computed, as packing.cpp packs those that are constant. A work-item makes one element.

KERNEL(usual_group)
pack(MEMORY(w), Plane plane, int count, Divisor stride, Divisor inputs, int outputs, int outputs_first, MEMORY(taps),
     Divisor tap_count, MEMORY(packed)) {
  int group = get_global_id(0);
  if (group >= count) return;
  const int output = peel(&group, stride);
  const int input = peel(&group, inputs);
  const int tap = ((global const int*)AT(taps))[peel(&group, tap_count)];
  w_value element = 0;
  if (output < outputs) {
    const int pair = outputs_first ? output * inputs.value + input : input * outputs + output;
    int row = (group * inputs.value * outputs + pair) * tap_count.value + tap;
    const int column = peel(&row, plane.columns);
    element = load_w(AT(w), row * plane.row_stride + column);
  }
  store4_w(AT(packed), get_global_id(0), 1, element);
}
