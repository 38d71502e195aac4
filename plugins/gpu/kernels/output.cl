// How kernels write their results. The generated text before this defines OUTPUT_PARAMETERS, OUTPUT_ARGUMENTS,
// fetch_inputs, which reads the epilogue's operands for a quad, and finish_quad, which applies it and stores.

/// `count` is at least one, and the quad does not pass the end of its row.
#define STORE(row, column, count, value) \
  finish_quad(row, column, count, value, fetch_inputs(row, column, count, OUTPUT_ARGUMENTS), OUTPUT_ARGUMENTS)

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
