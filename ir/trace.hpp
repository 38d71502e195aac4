#pragma once

// How a tool finds the tensors of a model's file in the rewritten graph, where they may be transposed, joined with
// others or quantized. It puts a trace on each, and the passes hand the traces on.

#include "ir/graph.hpp"

namespace tannin::ir {

/// The file's tensor is the one that bears the trace, after `moves`, times `scale`, plus `offset`.
struct Trace {
  /// In `sizes`: the size that the axis had before, and the one that is left over.
  static constexpr int64_t same_size = -2;
  static constexpr int64_t other_size = -1;

  struct Reshape {
    Ints sizes;
  };
  struct Transpose {
    Ints order;
  };
  struct Slice {
    int64_t axis;
    int64_t begin;
    int64_t end;
  };
  using Move = std::variant<Reshape, Transpose, Slice>;

  /// The tool's own number for the file's tensor.
  size_t tensor = 0;
  std::vector<Move> moves;
  double scale = 1;
  double offset = 0;
  /// The tensor is only there as it is quantized next.
  bool is_quantized = false;
  /// Where the kernel computes several layers side by side, the one that gives this part.
  std::string layer;

  /// The file's tensor in row-major order, from the elements of a bearer of these sizes. Nothing if that cannot be
  /// told.
  std::optional<std::vector<float>> read(std::span<const float> bearer, const Ints& sizes) const;
  /// The reverse, for elements such as `read` gives.
  void write(std::vector<float> elements, std::span<float> bearer, const Ints& sizes) const;
};

}  // namespace tannin::ir
