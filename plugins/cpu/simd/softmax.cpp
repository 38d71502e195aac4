// softmax(x) = exp(x - max x) / sum exp(x - max x). A NaN reaches the sum, whether or not it reaches the maximum.

#include <array>
#include <cmath>

#include "plugins/cpu/simd/sink.hpp"

namespace tannin::cpu::simd {
namespace {

// Kahan's sum, whose error does not grow with the number of terms. It hides behind the exponentials.
class Total {
 public:
  HWY_INLINE void add(Vector term) {
    const Vector corrected = term - lost_;
    const Vector next = sum_ + corrected;
    lost_ = (next - sum_) - corrected;
    sum_ = next;
  }
  Vector value() const { return sum_; }

 private:
  Vector sum_ = zero();
  Vector lost_ = zero();
};

HWY_INLINE Vector log_of_lanes(Vector x) {
  float each[width];
  store(x, each);
  for (float& value : each) value = std::log(value);
  return load(each);
}

template <int Vectors>
HWY_FLATTEN void absorb(const KeyBlock block) {
  using Row = Vector[1][Vectors];
  const auto for_row = [](Row& row, const auto& body) {
    for_tile(row, [&](Vector& x, int, int v) { body(x, v, v * width); });
  };
  Row tops;
  Row sums;
  Row scores;
  for_row(tops, [&](Vector& top, int, int i) { top = load(block.maxima + i); });
  for (int64_t key = 0; key < block.keys; ++key) {
    float* row = block.scores + key * Vectors * width;
    for_row(scores, [&](Vector& x, int, int i) { x = load(row + i) * all(block.scale); });
    if (block.mask.data != nullptr) {
      const float* mask = block.mask.data + key * block.mask.stride;
      for_row(scores, [&](Vector& x, int, int i) { x += block.mask.is_broadcast ? all(*mask) : load(mask + i); });
    }
    if (const int64_t hidden = key + block.diagonal; hidden > 0) {
      for_row(scores,
              [&](Vector& x, int, int i) { x = or_else(all(-infinity), Part(std::max<int64_t>(hidden - i, 0)), x); });
    }
    for_row(scores, [&](Vector& x, int v, int i) {
      store(x, row + i);
      tops[0][v] = hn::Max(tops[0][v], x);
    });
  }
  for_row(tops, [&](Vector& top, int v, int i) {
    const Vector before = load(block.maxima + i);
    store(top, block.maxima + i);
    // While a query has seen no key, its weights are zero.
    top = hn::IfThenZeroElse(top == all(-infinity), top);
    store(decay(before - top), block.corrections + i);
    sums[0][v] = zero();
  });
  for (int64_t key = 0; key < block.keys; ++key) {
    float* row = block.scores + key * Vectors * width;
    for_row(scores, [&](Vector& x, int v, int i) { x = decay(load(row + i) - tops[0][v]); });
    for_row(scores, [&](Vector& x, int v, int i) {
      store(x, row + i);
      sums[0][v] += x;
    });
  }
  for_row(sums, [&](Vector& sum, int, int i) {
    store(hn::MulAdd(load(block.sums + i), load(block.corrections + i), sum), block.sums + i);
  });
}

}  // namespace

HWY_FLATTEN void softmax_row(bool logarithmic, const float* x, float* y, int64_t size) {
  const auto read = [&](int64_t i, auto part) { return or_else(load(x + i, part), part, all(-infinity)); };
  Vector top = all(-infinity);
  for_vectors(size, [&](int64_t i, auto part) { top = hn::Max(top, read(i, part)); });
  top = hn::MaxOfLanes(floats, top);
  Total total;
  fill_row(y, size, [&](int64_t i, auto part) {
    const Vector shifted = read(i, part) - top;
    const Vector e = decay(shifted);
    total.add(e);
    return logarithmic ? shifted : e;
  });
  const float sum = hn::GetLane(hn::SumOfLanes(floats, total.value()));
  const Vector factor = all(logarithmic ? 1 : 1 / sum);
  const Vector shift = all(logarithmic ? -std::log(sum) : 0);
  for_vectors(size, [&](int64_t i, auto part) { store(hn::MulAdd(load(y + i, part), factor, shift), y + i, part); });
}

HWY_FLATTEN void softmax_columns(bool logarithmic, const float* x, float* y, int64_t stride, int64_t rows,
                                 int64_t columns) {
  for_vectors(columns, [&](int64_t column, auto part) {
    const int64_t end = column + rows * stride;
    Vector top = all(-infinity);
    for (int64_t i = column; i < end; i += stride) top = hn::Max(top, load(x + i, part));
    Total total;
    for (int64_t i = column; i < end; i += stride) {
      const Vector shifted = load(x + i, part) - top;
      const Vector e = decay(shifted);
      total.add(e);
      store(logarithmic ? shifted : e, y + i, part);
    }
    const Vector factor = logarithmic ? all(1) : all(1) / total.value();
    const Vector shift = logarithmic ? hn::Neg(log_of_lanes(total.value())) : zero();
    for (int64_t i = column; i < end; i += stride) store(hn::MulAdd(load(y + i, part), factor, shift), y + i, part);
  });
}

void absorb_keys(const KeyBlock& block) {
  static constexpr std::array loops{absorb<1>, absorb<2>, absorb<std::min(3, registers / 8)>, absorb<registers / 8>};
  loops[block.width / width - 1](block);
}

}  // namespace tannin::cpu::simd
