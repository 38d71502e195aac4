#pragma once

// The one form in which kernels read the weights of a MatMul or a convolution: [group][panel][tap][input][width].

#include "plugins/cpu/job.hpp"

namespace tannin::cpu {

/// Columns, cut into nearly equal panels of whole vectors. The last is padded with zeros.
class Panels {
 public:
  explicit Panels(int64_t columns, int64_t most_vectors = simd::panel_vectors)
      : columns_(columns), count_(ceil_div(vectors_in(columns), most_vectors)) {}

  int64_t count() const { return count_; }
  Range columns(int64_t panel) const { return part_of(columns_, count_, panel, simd::lanes); }
  int64_t width(int64_t panel) const { return round_up(columns(panel).size(), simd::lanes); }
  int64_t widest() const { return ceil_div(vectors_in(columns_), count_) * simd::lanes; }
  int64_t total_width() const { return round_up(columns_, simd::lanes); }

 private:
  int64_t columns_;
  int64_t count_;
};

/// How the weights lie in the model.
struct WeightShape {
  int64_t groups = 1;
  int64_t inputs = 1;
  int64_t outputs = 1;
  /// [group][input][output][tap], and not [group][output][input][tap].
  bool inputs_first = false;
  /// For each tap, its position among the packed ones.
  ir::Ints tap_places = {0};
  int64_t panel_vectors = simd::panel_vectors;
  /// Words run on from tap to tap, where a few inputs would leave much of each tap's last word empty.
  bool joins_taps = false;

  bool operator==(const WeightShape&) const = default;
};

class Packing {
 public:
  Packing(WeightShape shape, simd::Format format);

  const WeightShape& shape() const { return shape_; }
  const Panels& panels() const { return panels_; }
  int64_t depth() const { return depth_; }
  simd::Format format() const { return format_; }
  bool is_half() const { return format_ == simd::Format::f16; }
  int64_t element_bytes() const { return is_half() ? 2 : 4; }
  int64_t bytes() const { return shape_.groups * panels_.total_width() * depth_ * element_bytes(); }

  /// Where a tap's weights start in a panel, in bytes.
  int64_t offset(int64_t group, int64_t panel, int64_t tap = 0) const {
    const int64_t before = (group * panels_.total_width() + panels_.columns(panel).first) * depth_;
    return (before + tap * shape_.inputs * panels_.width(panel)) * element_bytes();
  }

  /// The model's weights are seen as rows, one for each index of their first two axes.
  int64_t rows() const { return shape_.groups * (shape_.inputs_first ? shape_.inputs : shape_.outputs); }
  int64_t row_length() const { return (shape_.inputs_first ? shape_.outputs : shape_.inputs) * taps(); }
  /// Packs some rows, of which `source` is the first. Threads may pack different rows at once.
  void pack(Range rows, const std::byte* source, int64_t row_stride, std::byte* packed) const;
  /// Slowly gives back what was packed: its bytes from `first` on, which may start and end within an element.
  void unpack(const std::byte* packed, size_t first, std::span<std::byte> destination) const;

 private:
  int64_t taps() const { return std::ssize(shape_.tap_places); }
  void pack_outputs(Range outputs, const std::byte* source, int64_t row_stride, int64_t panel, std::byte* to) const;
  void pack_inputs(Range inputs, const std::byte* source, int64_t row_stride, int64_t panel, std::byte* to) const;
  void zero_padding(Range depths, int64_t panel, std::byte* to) const;

  WeightShape shape_;
  simd::Format format_;
  Panels panels_;
  int64_t depth_;
  /// The row of a panel for each weight of one output, or with `inputs_first`, for each tap of the first input.
  ir::Ints places_;
};

}  // namespace tannin::cpu
