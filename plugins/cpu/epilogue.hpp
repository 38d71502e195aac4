#pragma once

#include <optional>

#include "plugins/cpu/interpreter.hpp"

namespace tannin::cpu {

/// A node's output and its epilogue. The start of the chain that fits a Sink is applied in registers, and the rest is
/// interpreted on each block of the output while that is still in cache.
class Epilogue {
 public:
  static bool can_apply(const ir::Chain& chain);
  /// The input, if any, whose every element is read just before the same element of the output is first written.
  static std::optional<int> overwritable_input(const ir::Node& node);

  explicit Epilogue(const Operands& operands);

  /// Only valid while running.
  simd::Sink sink() const;
  bool has_rest() const { return rest_.has_value(); }
  /// Completes a block that has been written to the sink.
  void finish(const Block& block) const {
    if (rest_) rest_->run(block);
  }

 private:
  /// A number for each column: an input, or copies of a literal.
  struct Columns {
    const View* view = nullptr;
    std::vector<float> copies;

    const float* data() const { return view != nullptr ? data_of(*view) : copies.empty() ? nullptr : copies.data(); }
  };

  const View& output_;
  simd::Sink activation_;
  Columns scale_;
  Columns bias_;
  Columns slope_;
  const View* residual_ = nullptr;
  std::optional<Interpreter> rest_;
};

}  // namespace tannin::cpu
