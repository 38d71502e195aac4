#pragma once

#include <optional>

#include "plugins/cpu/interpreter.hpp"
#include "plugins/cpu/steps.hpp"

namespace tannin::cpu {

/// A node's output and its epilogue, which is applied in the first of three ways that fits:
///   1. in registers, as the Sink's formula;
///   2. tile by tile, as the Sink's program, which a kernel may replace by an equal formula;
///   3. the start as the formula, and the rest by the interpreter, on each block while that is still in cache.
class Epilogue {
 public:
  static bool can_apply(const ir::Chain& chain);
  /// The input, if any, whose every element is read just before the same element of the output is first written.
  static std::optional<int> overwritable_input(const ir::Node& node);

  /// Whether the sink would apply all of it.
  static bool is_one_pass(const ir::Chain& chain, const Operands& operands);

  /// Without `allows_program`, the sink holds floats.
  Epilogue(Job& job, const Operands& operands, bool allows_program = true)
      : Epilogue(job, operands, operands.call.node().epilogue, allows_program) {}
  Epilogue(Job& job, const Operands& operands, const ir::Chain& chain, bool allows_program);
  Epilogue(const Epilogue&) = delete;

  /// Only valid while running.
  const simd::Sink& sink() const { return sink_; }
  bool has_rest() const { return rest_.has_value(); }
  /// Completes a block that has been written to the sink.
  void finish(const Block& block) const {
    if (rest_) rest_->run(block);
  }

 private:
  void use_formula(std::span<const SinkStep> steps, const Operands& operands);
  void use_program(std::span<const SinkStep> steps, const Operands& operands);
  void read_columns(const float*& columns, const ir::Operand& operand, const Operands& operands);
  void bind();

  /// Where the sink writes: the output, or floats that the interpreter turns into it.
  const View* target_;
  View floats_;
  const View* residual_ = nullptr;
  simd::Sink sink_;
  simd::Program program_;
  std::vector<std::pair<const float**, const View*>> column_inputs_;
  std::vector<std::vector<float>> literals_;
  std::optional<Interpreter> rest_;
};

}  // namespace tannin::cpu
