// softmax(x) = exp(x - max x) / sum exp(x - max x). A NaN reaches the sum, whether or not it reaches the maximum.

#include <cmath>

#include "plugins/cpu/simd/math.hpp"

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

}  // namespace

HWY_FLATTEN void softmax_row(bool logarithmic, const float* x, float* y, int64_t size) {
  const auto read = [&](int64_t i, auto part) {
    return or_else(load(x + i, part), part, all(-infinity));
  };
  Vector top = all(-infinity);
  for_vectors(size, [&](int64_t i, auto part) { top = hn::Max(top, read(i, part)); });
  top = hn::MaxOfLanes(floats, top);
  Total total;
  for_vectors(size, [&](int64_t i, auto part) {
    const Vector shifted = read(i, part) - top;
    const Vector e = decay(shifted);
    total.add(e);
    store(logarithmic ? shifted : e, y + i, part);
  });
  const float sum = hn::GetLane(hn::SumOfLanes(floats, total.value()));
  const Vector factor = all(logarithmic ? 1 : 1 / sum);
  const Vector shift = all(logarithmic ? -std::log(sum) : 0);
  for_vectors(size,
              [&](int64_t i, auto part) { store(hn::MulAdd(load(y + i, part), factor, shift), y + i, part); });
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

HWY_FLATTEN void absorb_keys(const KeyBlock& keys) {
  const KeyBlock block = keys;
  for (int64_t column = 0; column < block.width; column += width) {
    float* const scores = block.scores + column;
    const Vector before = load(block.maxima + column);
    Vector top = before;
    for (int64_t key = 0; key < block.keys; ++key) {
      Vector score = load(scores + key * block.width) * all(block.scale);
      if (block.mask.data != nullptr) {
        const float* mask = block.mask.data + key * block.mask.stride;
        score += block.mask.is_broadcast ? all(*mask) : load(mask + column);
      }
      if (const int64_t hidden = key + block.diagonal - column; hidden > 0) {
        score = hn::IfThenElse(hn::FirstN(floats, std::min<int64_t>(hidden, width)), all(-infinity), score);
      }
      store(score, scores + key * block.width);
      top = hn::Max(top, score);
    }
    store(top, block.maxima + column);
    // While a query has seen no key, its weights are zero.
    top = hn::IfThenZeroElse(top == all(-infinity), top);
    Vector sum = zero();
    for (int64_t key = 0; key < block.keys; ++key) {
      const Vector e = decay(load(scores + key * block.width) - top);
      store(e, scores + key * block.width);
      sum += e;
    }
    const Vector correction = decay(before - top);
    store(correction, block.corrections + column);
    store(hn::MulAdd(load(block.sums + column), correction, sum), block.sums + column);
  }
}

}  // namespace tannin::cpu::simd
