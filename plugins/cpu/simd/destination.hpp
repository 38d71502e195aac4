#pragma once

// How a vector loop is told where its results go. sink.hpp and program.cpp carry it out.

#include <cstddef>
#include <cstdint>
#include <vector>

#include "tannin/element_type.hpp"

namespace tannin::cpu::simd {

struct Matrix;
using FormulaLoop = void (*)(const Matrix* arguments, int64_t rows, int64_t columns, float* result, int64_t stride);

/// An epilogue as a list of steps on one value, for a sink that rounds or whose tensors are bf16 or u8.
struct Program {
  struct Step {
    /// `multiply_add` takes the shift too, and `residual` adds residual * operand + shift.
    enum class Kind : uint8_t {
      multiply,
      add,
      multiply_add,
      leaky,
      residual,
      clamp,
      hswish,
      function,
      round_u8,
      round_bf16,
      round_f16
    };

    Kind kind;
    /// By column.
    const float* operand = nullptr;
    const float* shift = nullptr;
    float low = 0;
    float high = 0;
    FormulaLoop function = nullptr;
  };

  std::vector<Step> steps;
  /// The result is rounded to it.
  element::Type type;
  element::Type residual_type = element::f32;
};

/// Where a kernel's results go, and the part of an epilogue that is applied while they are still in registers:
///   data[row][column] = activation(result * scale[column] + bias[column] + residual[row][column]).
/// A null operand is left out.
struct Sink {
  enum class Activation : uint8_t { none, clamp, leaky, hswish };

  float* data = nullptr;
  int64_t stride = 0;
  const float* scale = nullptr;
  const float* bias = nullptr;
  const float* residual = nullptr;
  int64_t residual_stride = 0;
  Activation activation = Activation::none;
  float low = 0;
  float high = 0;
  const float* slope = nullptr;
  /// Each write fetches what lies so many elements on, unless that is zero.
  int64_t data_ahead = 0;
  int64_t residual_ahead = 0;
  /// If set, it stands in for the formula, and gives the types of the data and the residual.
  const Program* program = nullptr;
  /// The formula, with data and a residual of the program's type, does the same.
  bool equals_program = false;
  int64_t column = 0;
  uint8_t data_bytes = sizeof(float);
  uint8_t residual_bytes = sizeof(float);

  /// The same sink, with this element as its first.
  Sink from(int64_t row, int64_t first) const {
    Sink moved = *this;
    moved.data = reinterpret_cast<float*>(reinterpret_cast<std::byte*>(data) + (row * stride + first) * data_bytes);
    moved.column += first;
    if (scale != nullptr) moved.scale += first;
    if (bias != nullptr) moved.bias += first;
    if (slope != nullptr) moved.slope += first;
    if (residual == nullptr) return moved;
    moved.residual = reinterpret_cast<const float*>(reinterpret_cast<const std::byte*>(residual) +
                                                    (row * residual_stride + first) * residual_bytes);
    return moved;
  }
};

}  // namespace tannin::cpu::simd
