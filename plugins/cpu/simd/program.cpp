// Runs a sink's program on a tile, a column of vectors at a time. There is one copy of it for all kernels.

#include "plugins/cpu/simd/narrow.hpp"
#include "plugins/cpu/simd/sink.hpp"

namespace tannin::cpu::simd {
namespace {

using Kind = Program::Step::Kind;

constexpr int most_rows = 8;

template <int Rows>
HWY_INLINE void apply(const Program::Step& step, Vector (&x)[Rows][1], int64_t column, const Part& part) {
  const auto map = [&](const auto& function) { for_tile(x, [&](Vector& each, int, int) { each = function(each); }); };
  const auto with_operand = [&](const auto& function) {
    map([&, operand = load(step.operand + column, part)](Vector each) { return function(each, operand); });
  };
  switch (step.kind) {
    case Kind::multiply: return with_operand([](Vector a, Vector b) { return a * b; });
    case Kind::add: return with_operand([](Vector a, Vector b) { return a + b; });
    case Kind::leaky: return with_operand([](Vector a, Vector b) { return leaky_relu(a, b); });
    case Kind::clamp: return map([&](Vector a) { return clamp(a, all(step.low), all(step.high)); });
    case Kind::hswish: return map([](Vector a) { return a * hsigmoid(a); });
    case Kind::swish: return map([](Vector a) { return gated(a, a); });
    case Kind::round_u8: return map([](Vector a) { return round_u8(a); });
    case Kind::round_bf16: return map([](Vector a) { return round_bf16(a); });
    case Kind::round_f16: return map([](Vector a) { return round_f16(a); });
    case Kind::residual: return;
  }
}

template <int Rows>
HWY_FLATTEN void run_rows(const float* tile, int vectors, const int64_t* rows, int64_t first, int64_t last_lanes,
                          const Sink& sink) {
  const Program& program = *sink.program;
  int64_t places[Rows];
  TANNIN_UNROLL
  for (int r = 0; r < Rows; ++r) places[r] = rows[r] * sink.stride + first;
  for (int v = 0; v < vectors; ++v) {
    const Part part(v + 1 < vectors ? width : last_lanes);
    const int64_t column = sink.column + first + v * width;
    Vector x[Rows][1];
    for_tile(x, [&](Vector& each, int r, int) { each = load(tile + (r * vectors + v) * width); });
    for (const Program::Step& step : program.steps) {
      if (step.kind != Kind::residual) {
        apply(step, x, column, part);
        continue;
      }
      const Vector factor = load(step.operand + column, part);
      const Vector shift = load(step.shift + column, part);
      with_type(program.residual_type, [&]<typename T>(T) {
        const T* residual = reinterpret_cast<const T*>(sink.residual) + first + v * width;
        for_tile(x, [&](Vector& each, int r, int) {
          const T* row = residual + rows[r] * sink.residual_stride;
          if (v == 0) __builtin_prefetch(row + sink.residual_ahead);
          each += hn::MulAdd(load(row, part), factor, shift);
        });
      });
    }
    with_type(program.type, [&]<typename T>(T) {
      T* data = reinterpret_cast<T*>(sink.data) + v * width;
      if (sink.data_ahead != 0 && v * width * sizeof(T) % cache_line == 0) {
        for_tile(x, [&](Vector&, int r, int) { __builtin_prefetch(data + places[r] + sink.data_ahead, 1); });
      }
      for_tile(x, [&](Vector& each, int r, int) { store(each, data + places[r], part); });
    });
  }
}

}  // namespace

void run_program(const float* tile, int count, int vectors, const int64_t* rows, int64_t column, int64_t last_lanes,
                 const Sink& sink) {
  for (int first = 0; first < count; first += most_rows) {
    with_constant<1, 2, 3, 4, 5, 6, 7, 8>(std::min(most_rows, count - first), [&](auto taken) {
      run_rows<taken>(tile + first * vectors * width, vectors, rows + first, column, last_lanes, sink);
    });
  }
}

}  // namespace tannin::cpu::simd
