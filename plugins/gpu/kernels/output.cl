// How kernels write their results. The generated text before this defines OUTPUT_PARAMETERS, OUTPUT_ARGUMENTS, and:
// - fetch_for_column and fetch_for_row, which read the epilogue's operands for a quad into Inputs: the constants that
//   all rows share, and the others.
// - finish_quad, which applies the epilogue and stores.

/// `count` is at least one, and the quad does not pass the end of its row.
#define STORE(row, column, count, value) store_quad(row, column, count, value, OUTPUT_ARGUMENTS)

INLINE Inputs inputs_for_column(int column, int count, OUTPUT_PARAMETERS) {
  Inputs inputs = {0};
  fetch_for_column(&inputs, column, count, OUTPUT_ARGUMENTS);
  return inputs;
}

INLINE void store_quad(int row, int column, int count, head_value4 value, OUTPUT_PARAMETERS) {
  Inputs inputs = inputs_for_column(column, count, OUTPUT_ARGUMENTS);
  fetch_for_row(&inputs, row, column, count, OUTPUT_ARGUMENTS);
  finish_quad(row, column, count, value, inputs, OUTPUT_ARGUMENTS);
}

/// For elements that are counted through the whole output, and so may lie in several rows.
#define STORE_FLAT(index, count, value) finish_flat(index, count, value, OUTPUT_ARGUMENTS)

INLINE void finish_flat(int index, int count, head_value4 value, OUTPUT_PARAMETERS) {
  KEEP_ROLLED while (count > 0) {
    int row = index;
    const int column = peel(&row, output.columns);
    const int taken = column + count <= output.columns.value ? count : 1;
    STORE(row, column, taken, value);
    index += taken;
    count -= taken;
    value = value.yzwx;
  }
}
