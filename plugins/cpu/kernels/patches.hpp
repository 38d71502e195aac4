#pragma once

#include <optional>

#include "plugins/cpu/kernels/convolution.hpp"
#include "plugins/cpu/words.hpp"

namespace tannin::cpu {

/// The rows of a convolution's GEMM: for each output pixel, the input pixels under its taps. They are
///   - the input itself, for a single tap without stride or padding;
///   - copies side by side, where a pixel is too short to pay for a pointer;
///   - or else a table of pointers.
class Patches {
 public:
  Patches(Job& job, const ConvolutionProblem& problem, const std::vector<Phase>& phases);

  static bool are_pixels(const std::vector<Phase>& phases);

  /// Of the longest row, in words.
  int64_t depth() const { return depth_of(most_taps_); }
  int64_t scratch(int64_t rows) const;
  /// Gives the rows, the segments and the depth of a GEMM.
  simd::Gemm rows_of(const Phase& phase, int64_t group, Range rows, float* scratch) const;

 private:
  enum class Form : uint8_t { pixels, copies, table };

  int64_t depth_of(int64_t taps) const { return ceil_div(taps * pixel_bytes_, sizeof(float)); }
  void copy_taps(const PhaseAxis& axis, const std::byte* line, Range positions, Range taps, std::byte* copies,
                 int64_t row_bytes) const;
  void point_at_tap(const PhaseAxis& axis, const std::byte* line, Range positions, int64_t tap,
                    const float** table) const;

  const View& input_;
  /// Unless the weights' taps are joined, each pixel must be whole words.
  std::optional<WordRows> words_;
  /// Of one group, and from pixel to pixel.
  int64_t pixel_bytes_;
  int64_t stride_bytes_;
  int64_t most_taps_;
  Form form_;
  /// A line of taps over the zero point.
  std::vector<std::byte> padding_;
};

}  // namespace tannin::cpu
