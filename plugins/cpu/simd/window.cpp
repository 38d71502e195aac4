// Pooling, and convolution with groups smaller than a vector, with vectors across the channels and a run of output
// pixels in registers.

#include "plugins/cpu/simd/sink.hpp"

namespace tannin::cpu::simd {
namespace {

using Kind = WindowRow::Kind;

// Enough independent sums to hide the latency of two FMA units.
constexpr int run = 8;

constexpr bool has_weights(Kind kind) { return kind == Kind::weighted || kind == Kind::grouped; }

template <Kind How>
HWY_INLINE Vector combine(Vector sum, Vector x, Vector weight) {
  if constexpr (has_weights(How)) return hn::MulAdd(x, weight, sum);
  return How == Kind::sum ? sum + x : maximum(x, sum);
}

// For each lane of a vector of outputs, the lane that holds input `member` of its group.
HWY_INLINE auto lanes_of(const WindowRow& w, int64_t member) {
  const Vector groups =
      hn::Floor(hn::ConvertTo(floats, lane_numbers()) * all(1.0F / static_cast<float>(w.group_outputs)));
  const Vector lanes = hn::MulAdd(groups, all(static_cast<float>(w.group_inputs)), all(static_cast<float>(member)));
  return hn::IndicesFromVec(floats, hn::NearestInt(lanes));
}

// Takes `Taps` neighbouring taps at a time, so that each input is loaded once for all the outputs that read it.
// With one tap at a time, the stride and the dilation may be anything. `IsInside` promises a whole run and no padding.
template <typename T, Kind How, int Taps, int Stride, bool IsInside>
HWY_FLATTEN HWY_NOINLINE void slide_run(const WindowRow& w, int64_t pixel, int64_t first, uint64_t limit) {
  constexpr int span = (run - 1) * Stride + Taps;
  const int64_t step = Taps == 1 ? w.stride : 1;
  const int64_t pixel_step = step * w.pixel_stride;
  const int64_t pixels = w.pixels - pixel;
  const auto row_of = [=, sink_step = w.sink_step](int i) {
    return IsInside || i < pixels ? (pixel + i) * sink_step : -1;
  };
  const auto read = [zero_point = all(w.zero_point)](const T* input, auto part) {
    return sizeof(T) == 1 ? load(input, part) - zero_point : load(input, part);
  };
  const float* channel_weights = w.weights;
  write_columns<run, !IsInside, T>(w.sink, row_of, w.channels, [&](auto& sums, int64_t channel, auto part) {
    for_tile(sums, [](Vector& x, int, int) { x = How == Kind::max ? all(-infinity) : zero(); });
    const int64_t members = How == Kind::grouped ? w.group_inputs : 1;
    const int64_t input_channel = How == Kind::grouped ? channel / w.group_outputs * members : channel;
    const Part input_part(part.count / (How == Kind::grouped ? w.group_outputs : 1) * members);
    for (int64_t row = std::max<int64_t>(0, w.input_count - w.new_inputs); row < w.input_count; ++row) {
      const T* later = static_cast<const T*>(w.inputs[row]) + (first + w.pixels_ahead) * w.pixel_stride + input_channel;
      for (int64_t i = 0; i < run * w.stride && channel * sizeof(T) % cache_line == 0; ++i)
        __builtin_prefetch(later + i * w.pixel_stride);
    }
    for (int64_t member = 0; member < members; ++member) {
      const auto own_lanes = lanes_of(w, member);
      for (int64_t row = 0; row < w.input_count; ++row) {
        for (int64_t tap = 0; tap < (Taps == 1 ? w.taps : 1); ++tap) {
          Vector weights[Taps] = {};
          if constexpr (has_weights(How)) {
            TANNIN_UNROLL
            for (int t = 0; t < Taps; ++t)
              weights[t] = load(channel_weights + ((w.first_taps[row] + tap + t) * members + member) * width);
          }
          int64_t x = first + tap * w.dilation;
          const T* input = static_cast<const T*>(w.inputs[row]) + x * w.pixel_stride + input_channel;
          TANNIN_UNROLL
          for (int i = 0; i < span; ++i, x += step, input += pixel_step) {
            if (!IsInside && HWY_UNLIKELY(static_cast<uint64_t>(x) >= limit)) continue;
            const Vector value =
                How == Kind::grouped ? hn::TableLookupLanes(read(input, input_part), own_lanes) : read(input, part);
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
    }
    if constexpr (How == Kind::sum) {
      for_tile(sums, [&](Vector& x, int i, int) {
        if (i < pixels) x /= all(w.divisor * w.divisors[pixel + i]);
      });
    }

    channel_weights += w.weight_stride;
  });
}

template <typename T, Kind How, int Taps, int Stride>
void slide_with(const WindowRow& w) {
  for (int64_t pixel = 0; pixel < w.pixels; pixel += run) {
    const int64_t pixels = std::min<int64_t>(run, w.pixels - pixel);
    const int64_t first = w.first + pixel * w.stride;
    const int64_t end = first + (pixels - 1) * w.stride + (w.taps - 1) * w.dilation + 1;
    const bool is_inside = pixels == run && first >= 0 && end <= w.width;
    const auto slide = is_inside ? slide_run<T, How, Taps, Stride, true> : slide_run<T, How, Taps, Stride, false>;
    slide(w, pixel, first, std::clamp<int64_t>(end, 0, w.width));
  }
}

template <typename T>
void slide_pixels(const WindowRow& w) {
  const auto is = [&](int taps, int stride) { return w.taps == taps && w.stride == stride && w.dilation == 1; };
  if (w.kind == Kind::sum) return slide_with<T, Kind::sum, 1, 1>(w);
  if (w.kind == Kind::max) return slide_with<T, Kind::max, 1, 1>(w);
  if (w.kind == Kind::grouped) {
    if (is(3, 1)) return slide_with<T, Kind::grouped, 3, 1>(w);
    return is(3, 2) ? slide_with<T, Kind::grouped, 3, 2>(w) : slide_with<T, Kind::grouped, 1, 1>(w);
  }
  if (is(3, 1)) return slide_with<T, Kind::weighted, 3, 1>(w);
  if (is(3, 2)) return slide_with<T, Kind::weighted, 3, 2>(w);
  if (is(5, 1)) return slide_with<T, Kind::weighted, 5, 1>(w);
  if (is(5, 2)) return slide_with<T, Kind::weighted, 5, 2>(w);
  if (is(7, 1)) return slide_with<T, Kind::weighted, 7, 1>(w);
  slide_with<T, Kind::weighted, 1, 1>(w);
}

// Dense pixels of which a vector holds several are one flat row, whose weights repeat.
bool is_flat(const WindowRow& w) {
  const auto is_dense = [&](int64_t stride) { return stride == w.channels; };
  return w.kind == Kind::weighted && w.type == element::f32 && w.sink.program == nullptr && w.channels < width &&
         width % w.channels == 0 && w.stride == 1 && w.sink_step == 1 && is_dense(w.pixel_stride) &&
         is_dense(w.sink.stride) && (w.sink.residual == nullptr || is_dense(w.sink.residual_stride));
}

// The pixels fill whole vectors, and none of them reads padding.
HWY_FLATTEN void slide_flat(const WindowRow& w, int64_t pixel, int64_t pixels) {
  const auto channels =
      hn::IndicesFromVec(floats, lane_numbers() & hn::Set(integers, static_cast<int>(w.channels) - 1));
  const auto repeated = [&](const float* values) {
    return hn::TableLookupLanes(load(values, Part(w.channels)), channels);
  };
  const Sink sink = w.sink.from(pixel, 0);
  const int64_t end = pixels * w.channels;
  for (int64_t i = 0; i < end; i += run * width) {
    // Vectors beyond the end repeat the last, and are not stored.
    const auto place = [&](int v) { return std::min(i + v * width, end - width); };
    Vector sums[1][run];
    for_tile(sums, [](Vector& x, int, int) { x = zero(); });
    for (int64_t row = 0; row < w.input_count; ++row) {
      for (int64_t tap = 0; tap < w.taps; ++tap) {
        const Vector weights = repeated(w.weights + (w.first_taps[row] + tap) * width);
        const float* input =
            static_cast<const float*>(w.inputs[row]) + (w.first + pixel + tap * w.dilation) * w.channels;
        for_tile(sums, [&](Vector& x, int, int v) { x = hn::MulAdd(load(input + place(v)), weights, x); });
        if (tap == 0 && row + 1 == w.input_count)
          for_tile(sums, [&](Vector&, int, int v) {
            __builtin_prefetch(input + w.pixels_ahead * w.channels + i + v * width);
          });
      }
    }
    finish(
        sums, sink, [&](const float* values, int, int) { return repeated(values); },
        [&](int, int v) { return load(sink.residual + place(v)); });
    for_tile(sums, [&](Vector& x, int, int v) {
      __builtin_prefetch(sink.data + sink.data_ahead + i + v * width, 1);
      if (i + v * width < end) store(x, sink.data + i + v * width);
    });
  }
}

}  // namespace

void slide(const WindowRow& w) {
  const int64_t first = std::clamp<int64_t>(-w.first, 0, w.pixels);
  const int64_t inside = std::min(w.pixels, w.width - w.first - (w.taps - 1) * w.dilation) - first;
  const int64_t flat = is_flat(w) ? inside * w.channels / width * width / w.channels : 0;
  if (flat <= 0) return with_type(w.type, [&]<typename T>(T) { slide_pixels<T>(w); });
  slide_flat(w, first, flat);
  WindowRow edge = w;
  edge.pixels = first;
  slide_pixels<float>(edge);
  edge.first += first + flat;
  edge.pixels = w.pixels - first - flat;
  edge.sink = w.sink.from(first + flat, 0);
  slide_pixels<float>(edge);
}

}  // namespace tannin::cpu::simd
