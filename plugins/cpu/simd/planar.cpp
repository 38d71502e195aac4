// Convolution with vectors along the pixels of planes, and a broadcast for each weight.

#include <array>
#include <utility>

#include "plugins/cpu/simd/sink.hpp"

namespace tannin::cpu::simd {
namespace {

constexpr int most_outputs = registers / 4;

template <int Outputs>
HWY_FLATTEN void convolve(const PlanarConvolution& c, int64_t first) {
  // The sums, the inputs of one tap and a weight share the registers.
  constexpr int vectors = std::min(planar_run_vectors, (registers - 1) / (Outputs + 1));
  const Sink& sink = c.sink;
  for (int64_t pixel = 0; pixel < c.pixels; pixel += vectors * width) {
    Vector sums[Outputs][vectors];
    for_tile(sums, [](Vector& x, int, int) { x = zero(); });
    for (const PlanarConvolution::Tap& tap : c.taps) {
      const float* weights = c.weights + tap.weight + first;
      Vector inputs[vectors];
      TANNIN_UNROLL
      for (int v = 0; v < vectors; ++v) inputs[v] = load(c.input + pixel + tap.input + v * width);
      for_tile(sums, [&](Vector& x, int o, int v) { x = hn::MulAdd(all(weights[o]), inputs[v], x); });
    }
    finish(
        sums, sink, [&](const float* values, int o, int) { return all(values[first + o]); },
        [&](int o, int v) { return load(sink.residual + (first + o) * sink.residual_stride + pixel + v * width); });
    for_tile(sums, [data = sink.data + first * sink.stride + pixel, stride = sink.stride](Vector& x, int o, int v) {
      store(x, data + o * stride + v * width);
    });
  }
}

template <size_t... Index>
constexpr auto make_loops(std::index_sequence<Index...> /*indices*/) {
  return std::array{convolve<Index + 1>...};
}

}  // namespace

void convolve_planes(const PlanarConvolution& c) {
  static constexpr auto loops = make_loops(std::make_index_sequence<most_outputs>());
  const int64_t passes = (c.outputs + most_outputs - 1) / most_outputs;
  for (int64_t pass = 0; pass < passes; ++pass) {
    const int64_t first = c.outputs * pass / passes;
    loops[c.outputs * (pass + 1) / passes - first - 1](c, first);
  }
}

}  // namespace tannin::cpu::simd
