// The two passes of a separable resize.

#include "plugins/cpu/simd/sink.hpp"

namespace tannin::cpu::simd {

HWY_FLATTEN void blend_rows(const float* const* rows, const float* weights, int64_t count, int64_t columns, float* y) {
  for_vectors(columns, [&](int64_t column, auto part) {
    Vector sum = zero();
    for (int64_t i = 0; i < count; ++i) sum = hn::MulAdd(load(rows[i] + column, part), all(weights[i]), sum);
    store(sum, y + column, part);
  });
}

HWY_FLATTEN void resample(Matrix x, const int32_t* indices, const float* weights, int64_t taps, int64_t rows,
                          int64_t columns, const Sink& sink) {
  write_rows(sink, rows, columns, [&](int64_t row, int64_t column, auto part) {
    Vector sum = zero();
    for (int64_t t = row * taps; t < (row + 1) * taps; ++t) {
      if (weights[t] != 0) sum = hn::MulAdd(load(x.data + indices[t] * x.stride + column, part), all(weights[t]), sum);
    }
    return sum;
  });
}

}  // namespace tannin::cpu::simd
