// Weighted sums of pixels, for resizing and sampling.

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
  const auto add_taps = [&]<int Vectors>(Vector(&sums)[1][Vectors], int64_t row, int64_t column, auto last) {
    for_tile(sums, [](Vector& sum, int, int) { sum = zero(); });
    for (int64_t t = row * taps; t < (row + 1) * taps; ++t) {
      if (weights[t] == 0) continue;
      const float* pixel = x.data + indices[t] * x.stride + column;
      for_tile(sums, [&](Vector& sum, int, int v) {
        sum =
            hn::MulAdd(v + 1 < Vectors ? load(pixel + v * width) : load(pixel + v * width, last), all(weights[t]), sum);
      });
    }
  };
  if (columns <= width) {
    return write_rows(sink, rows, columns, [&](int64_t row, int64_t column, auto part) {
      Vector sum[1][1];
      add_taps(sum, row, column, part);
      return sum[0][0];
    });
  }
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; column += 4 * width) {
      const auto take = [&]<int Vectors>(std::integral_constant<int, Vectors>) {
        const Part last(columns - column - (Vectors - 1) * width);
        Vector sums[1][Vectors];
        add_taps(sums, row, column, last);
        write<Rounded>(sums, sink, [row](int) { return row; }, column, last);
      };
      if (!with_constant<1, 2, 3>((columns - column + width - 1) / width, take)) take(std::integral_constant<int, 4>());
    }
  }
}

HWY_FLATTEN void list_linear_taps(const LinearGrid& grid, Matrix points, int64_t count, int32_t* indices,
                                  float* weights) {
  const auto axes = static_cast<int>(grid.sizes.size());
  const int taps = 1 << axes;
  for (int64_t first = 0; first < count; first += width) {
    const int64_t taken = std::min<int64_t>(width, count - first);
    float coordinates[3][width] = {};
    transpose(sizeof(float), points.data + first * points.stride, points.stride, taken, axes, coordinates, width);
    Vector shares[8] = {all(1)};
    Vector pixels[8] = {zero()};
    for (int axis = 0; axis < axes; ++axis) {
      const Vector size = all(static_cast<float>(grid.sizes[axis]));
      const Vector last = size - all(1);
      const Vector half = all(0.5F);
      Vector x = hn::MulAdd(load(coordinates[axes - 1 - axis]), half * (grid.align_corners ? last : size), half * last);
      if (grid.pads_with_border) x = clamp(x, zero(), last);
      const Vector before = hn::Floor(x);
      for (int tap = 2 << axis; tap-- > 0;) {
        const Vector pixel = tap % 2 == 0 ? before : before + all(1);
        const auto exists = hn::And(pixel >= zero(), pixel <= last);
        shares[tap] = hn::IfThenElseZero(exists, shares[tap / 2] * (all(1) - hn::Abs(x - pixel)));
        pixels[tap] = hn::MulAdd(pixels[tap / 2], size, hn::IfThenElseZero(exists, pixel));
      }
    }
    for (int tap = 0; tap < taps; ++tap) pixels[tap] = hn::BitCast(floats, hn::NearestInt(pixels[tap]));
    transpose(sizeof(float), shares, width, taps, taken, weights + first * taps, taps);
    transpose(sizeof(float), pixels, width, taps, taken, indices + first * taps, taps);
  }
}

}  // namespace tannin::cpu::simd
