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
class Absorber {
 public:
  static HWY_FLATTEN void absorb(const KeyBlock& block) {
    Absorber absorber(block);
    absorber.find_maxima();
    with_constant<0, 1, 2>(static_cast<int>(block.weights),
                           [&](auto weights) { absorber.template weigh<Weights(weights())>(); });
  }

 private:
  using Row = Vector[1][Vectors];
  using Weights = KeyBlock::Weights;

  // Without a mask, an ordinary scale is left to the exponential.
  explicit Absorber(const KeyBlock& block)
      : block_(block),
        scales_first_(block.mask.data != nullptr || !(block.scale > 0x1p-60F && block.scale < 0x1p60F)),
        rate_(all(log2_e * (scales_first_ ? 1 : block.scale))),
        lowest_(all(-127) / rate_) {}

  static HWY_INLINE void for_row(Row& row, const auto& body) {
    for_tile(row, [&](Vector& x, int, int v) { body(x, v, v * width); });
  }
  float* row_of(int64_t key) const { return block_.scores + key * Vectors * width; }

  template <bool IsRough>
  HWY_INLINE Vector weight(Vector difference) const {
    return power_of_two<IsRough>(at_least(difference, lowest_), rate_);
  }

  HWY_INLINE void find_maxima() {
    for_row(tops_, [&](Vector& top, int, int i) { top = load(block_.maxima + i); });
    for (int64_t key = 0; key < block_.keys; ++key) {
      Row scores;
      for_row(scores, [&](Vector& x, int, int i) { x = load(row_of(key) + i); });
      const int64_t hidden = key + block_.diagonal;
      if (scales_first_ || hidden > 0) {
        adjust(scores, key, hidden);
        for_row(scores, [&](Vector& x, int, int i) { store(x, row_of(key) + i); });
      }
      for_row(tops_, [&](Vector& top, int v, int) { top = hn::Max(top, scores[0][v]); });
    }
    for_row(tops_, [&](Vector& top, int, int i) {
      const Vector before = load(block_.maxima + i);
      store(top, block_.maxima + i);
      // While a query has seen no key, its weights are zero.
      top = hn::IfThenZeroElse(top == all(-infinity), top);
      store(weight<false>(before - top), block_.corrections + i);
    });
  }

  HWY_INLINE void adjust(Row& scores, int64_t key, int64_t hidden) const {
    if (scales_first_) for_row(scores, [&](Vector& x, int, int) { x *= all(block_.scale); });
    if (block_.mask.data != nullptr) {
      const float* mask = block_.mask.data + key * block_.mask.stride;
      for_row(scores, [&](Vector& x, int, int i) { x += block_.mask.is_broadcast ? all(*mask) : load(mask + i); });
    }
    if (hidden <= 0) return;
    for_row(scores,
            [&](Vector& x, int, int i) { x = or_else(all(-infinity), Part(std::max<int64_t>(hidden - i, 0)), x); });
  }

  template <Weights How>
  HWY_INLINE void weigh() {
    Row sums;
    for_row(sums, [&](Vector& sum, int, int) { sum = zero(); });
    const auto weigh_key = [&](Row& weights, int64_t key) {
      for_row(weights, [&](Vector& x, int v, int i) {
        x = weight<How != Weights::exact>(load(row_of(key) + i) - tops_[0][v]);
        sums[0][v] += x;
      });
    };
    for (int64_t key = 0, row = 0; key < block_.keys; ++row) {
      Row weights;
      weigh_key(weights, key++);
      if constexpr (How == Weights::words) {
        Row next;
        for_row(next, [](Vector& x, int, int) { x = zero(); });
        if (HWY_LIKELY(key < block_.keys)) weigh_key(next, key++);
        for_row(weights, [&](Vector& x, int v, int) { x = bf16_words(x, next[0][v]); });
      }
      for_row(weights, [&](Vector& x, int, int i) {
        store(How == Weights::rounded_to_bf16 ? round_bf16(x) : x, row_of(row) + i);
      });
    }
    for_row(sums, [&](Vector& sum, int, int i) {
      store(hn::MulAdd(load(block_.sums + i), load(block_.corrections + i), sum), block_.sums + i);
    });
  }

  const KeyBlock block_;
  bool scales_first_;
  /// A weight is 2^(rate * (score - maximum)), which is zero from the lowest difference on.
  Vector rate_;
  Vector lowest_;
  Row tops_;
};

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
  static constexpr std::array loops{Absorber<1>::absorb, Absorber<2>::absorb,
                                    Absorber<std::min(3, most_vectors)>::absorb, Absorber<most_vectors>::absorb};
  loops[block.width / width - 1](block);
}

}  // namespace tannin::cpu::simd
