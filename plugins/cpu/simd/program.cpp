// Runs a sink's program on a tile. There is one copy of it for all kernels, in a few sizes.

#include "plugins/cpu/simd/sink.hpp"

namespace tannin::cpu::simd {
namespace {

using Kind = Program::Step::Kind;

template <int Rows, int Vectors>
class Run {
 public:
  // Rows beyond the count repeat the last.
  HWY_INLINE Run(const Tile& tile, int first, const Sink& sink)
      : sink_(sink), column_(tile.column), last_(tile.columns - (Vectors - 1) * width) {
    TANNIN_UNROLL
    for (int r = 0; r < Rows; ++r) {
      const int own = std::min(first + r, tile.count - 1);
      rows_[r] = tile.rows[own];
      TANNIN_UNROLL
      for (int v = 0; v < Vectors; ++v) x_[r][v] = load(tile.values + (own * tile.vectors + v) * width);
    }
  }

  HWY_INLINE void apply(const Program::Step& step) {
    switch (step.kind) {
      case Kind::multiply: return map(step.operand, [](Vector x, Vector y) { return x * y; });
      case Kind::add: return map(step.operand, [](Vector x, Vector y) { return x + y; });
      case Kind::multiply_add:
        return for_columns([&](int v) {
          for_rows(v, [y = part(step.operand + sink_.column, v), z = part(step.shift + sink_.column, v)](
                          Vector& x, int) { x = hn::MulAdd(x, y, z); });
        });
      case Kind::leaky: return map(step.operand, [](Vector x, Vector y) { return leaky_relu(x, y); });
      case Kind::residual:
        return with_type(sink_.program->residual_type, [&]<typename T>(T) { add_residual<T>(step); });
      case Kind::clamp:
        return map([low = all(step.low), high = all(step.high)](Vector x) { return clamp(x, low, high); });
      case Kind::hswish: return map([](Vector x) { return x * hsigmoid(x); });
      case Kind::function: return call(step.function);
      case Kind::round_u8: return map([](Vector x) { return round_u8(x); });
      case Kind::round_bf16: return map([](Vector x) { return round_bf16(x); });
      case Kind::round_f16: return map([](Vector x) { return round_f16(x); });
    }
  }

  template <typename T>
  HWY_INLINE void finish() {
    T* const data = reinterpret_cast<T*>(sink_.data) + column_;
    const int64_t stride = sink_.stride;
    const int64_t ahead = sink_.data_ahead;
    for_tile(x_, [&](Vector& x, int r, int v) {
      T* to = data + rows_[r] * stride + v * width;
      if (starts_line<T>(v)) __builtin_prefetch(to + ahead, 1);
      store(x, to, v + 1 < Vectors ? Part(width) : last_);
    });
  }

 private:
  HWY_INLINE Vector part(const auto* row, int v) const {
    return v + 1 < Vectors ? load(row + column_ + v * width, Whole()) : load(row + column_ + v * width, last_);
  }
  HWY_INLINE void for_columns(const auto& body) {
    TANNIN_UNROLL
    for (int v = 0; v < Vectors; ++v) body(v);
  }
  HWY_INLINE void for_rows(int v, const auto& body) {
    TANNIN_UNROLL
    for (int r = 0; r < Rows; ++r) body(x_[r][v], r);
  }
  HWY_INLINE void map(const auto& function) {
    for_tile(x_, [&](Vector& x, int, int) { x = function(x); });
  }
  HWY_INLINE void map(const float* operand, const auto& function) {
    for_columns(
        [&](int v) { for_rows(v, [&, y = part(operand + sink_.column, v)](Vector& x, int) { x = function(x, y); }); });
  }

  HWY_INLINE void call(FormulaLoop function) {
    alignas(cache_line) float values[Rows * Vectors * width];
    const Matrix argument{values};
    for_tile(x_, [&](Vector& x, int r, int v) { store(x, values + (r * Vectors + v) * width); });
    function(&argument, 1, std::ssize(values), values, 0);
    for_tile(x_, [&](Vector& x, int r, int v) { x = load(values + (r * Vectors + v) * width); });
  }

  template <typename T>
  HWY_INLINE void add_residual(const Program::Step& step) {
    for_columns([&](int v) {
      const Vector factor = part(step.operand + sink_.column, v);
      const Vector shift = part(step.shift + sink_.column, v);
      for_rows(v, [&](Vector& x, int r) {
        const T* row = reinterpret_cast<const T*>(sink_.residual) + rows_[r] * sink_.residual_stride;
        if (starts_line<T>(v)) __builtin_prefetch(row + column_ + v * width + sink_.residual_ahead);
        x += hn::MulAdd(part(row, v), factor, shift);
      });
    });
  }

  const Sink& sink_;
  int64_t column_;
  Part last_;
  int64_t rows_[Rows];
  Vector x_[Rows][Vectors];
};

template <int Rows, int Vectors>
HWY_FLATTEN HWY_NOINLINE void run_rows(const Tile& tile, const Sink& sink) {
  for (int first = 0; first < tile.count; first += Rows) {
    Run<Rows, Vectors> run(tile, first, sink);
    for (const Program::Step& step : sink.program->steps) run.apply(step);
    with_type(sink.program->type, [&]<typename T>(T) { run.template finish<T>(); });
  }
}

}  // namespace

void run_program(const Tile& tile, const Sink& sink) {
  if (constexpr int64_t most = most_vectors * width; tile.columns > most) {
    run_program({tile.values, tile.vectors, tile.count, tile.rows, tile.column, most}, sink);
    return run_program(
        {tile.values + most, tile.vectors, tile.count, tile.rows, tile.column + most, tile.columns - most}, sink);
  }
  const int64_t vectors = (tile.columns + width - 1) / width;
  if (vectors == 1) return run_rows<8, 1>(tile, sink);
  if (vectors == 2) return run_rows<registers == 32 ? 8 : 4, 2>(tile, sink);
  if constexpr (most_vectors > 2) {
    if (vectors == 3) return run_rows<4, 3>(tile, sink);
    tile.count == 5 || tile.count == 6 ? run_rows<6, 4>(tile, sink) : run_rows<4, 4>(tile, sink);
  }
}

}  // namespace tannin::cpu::simd
