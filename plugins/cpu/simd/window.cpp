// Depthwise convolution and pooling, with vectors across the channels and a run of output pixels in registers.

#include "plugins/cpu/simd/sink.hpp"

namespace tannin::cpu::simd {
namespace {

using Kind = WindowRow::Kind;

// Enough independent sums to hide the latency of two FMA units.
constexpr int run = 8;

template <Kind How>
HWY_INLINE Vector combine(Vector sum, Vector x, Vector weight) {
  if constexpr (How == Kind::weighted) return hn::MulAdd(x, weight, sum);
  return How == Kind::sum ? sum + x : maximum(x, sum);
}

// Takes `Taps` neighbouring taps at a time, so that each input is loaded once for all the outputs that read it.
// With one tap at a time, the stride and the dilation may be anything.
template <Kind How, int Taps, int Stride>
HWY_FLATTEN void slide_with(const WindowRow& w) {
  constexpr int span = (run - 1) * Stride + Taps;
  const int64_t step = Taps == 1 ? w.stride : 1;
  for (int64_t pixel = 0; pixel < w.pixels; pixel += run) {
    const int64_t pixels = std::min<int64_t>(run, w.pixels - pixel);
    const int64_t first = w.first + pixel * w.stride;
    const int64_t last = first + (pixels - 1) * w.stride + (w.taps - 1) * w.dilation;
    const auto limit = static_cast<uint64_t>(std::clamp<int64_t>(last + 1, 0, w.width));
    const auto row_of = [&](int i) { return i < pixels ? (pixel + i) * w.sink_step : -1; };
    for_vectors(w.channels, [&](int64_t channel, int64_t count) {
      Vector sums[run][1];
      for_tile(sums, [](Vector& x, int, int) { x = How == Kind::max ? all(-infinity) : zero(); });
      for (int64_t row = 0; row < w.input_count; ++row) {
        for (int64_t tap = 0; tap < (Taps == 1 ? w.taps : 1); ++tap) {
          Vector weights[Taps] = {};
          if constexpr (How == Kind::weighted) {
            const float* from = w.weights + channel / width * w.weight_stride + (w.first_taps[row] + tap) * width;
            TANNIN_UNROLL
            for (int t = 0; t < Taps; ++t) weights[t] = load(from + t * width);
          }
          int64_t x = first + tap * w.dilation;
          int64_t offset = x * w.pixel_stride + channel;
          const float* input = w.inputs[row];
          TANNIN_UNROLL
          for (int i = 0; i < span; ++i, x += step, offset += step * w.pixel_stride) {
            if (HWY_UNLIKELY(static_cast<uint64_t>(x) >= limit)) continue;
            const Vector value = load(input + offset, count);
            TANNIN_UNROLL
            for (int t = 0; t < Taps; ++t) {
              const int output = (i - t) / Stride;
              if (i >= t && (i - t) % Stride == 0 && output < run) {
                sums[output][0] = combine<How>(sums[output][0], value, weights[t]);
              }
            }
          }
        }
      }
      if constexpr (How == Kind::sum) {
        for_tile(sums, [&](Vector& x, int i, int) {
          if (i < pixels) x /= all(w.divisor * w.divisors[pixel + i]);
        });
      }
      write<true>(sums, w.sink, row_of, channel, count);
    });
  }
}

}  // namespace

void slide(const WindowRow& w) {
  const auto is = [&](int taps, int stride) { return w.taps == taps && w.stride == stride && w.dilation == 1; };
  if (w.kind == Kind::sum) return slide_with<Kind::sum, 1, 1>(w);
  if (w.kind == Kind::max) return slide_with<Kind::max, 1, 1>(w);
  if (is(3, 1)) return slide_with<Kind::weighted, 3, 1>(w);
  if (is(3, 2)) return slide_with<Kind::weighted, 3, 2>(w);
  if (is(5, 1)) return slide_with<Kind::weighted, 5, 1>(w);
  if (is(5, 2)) return slide_with<Kind::weighted, 5, 2>(w);
  if (is(7, 1)) return slide_with<Kind::weighted, 7, 1>(w);
  slide_with<Kind::weighted, 1, 1>(w);
}

}  // namespace tannin::cpu::simd
