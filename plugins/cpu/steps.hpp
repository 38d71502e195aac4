#pragma once

// Recognises the epilogues that a Sink can apply by itself.

#include <functional>
#include <optional>

#include "plugins/cpu/job.hpp"

namespace tannin::cpu {

/// The shapes of an epilogue's output and inputs.
struct EpilogueShapes {
  /// A number, or one for each column.
  bool is_per_column(const ir::Operand& x) const;
  bool is_whole(const ir::Operand& x) const;

  ir::Dims output;
  std::function<ir::Dims(int)> of_input;
};

/// A step of a simd::Program, with the chain's operands.
struct SinkStep {
  simd::Program::Step step;
  const ir::Operand* operand = nullptr;
  const ir::Operand* shift = nullptr;
  const ir::Operand* residual = nullptr;
  /// The chain's steps up to here, if they need nothing that comes later.
  size_t end = 0;
};

struct SinkSteps {
  std::vector<SinkStep> steps;
  /// They are the whole chain, with the rounding to its type.
  bool are_complete = false;
};

/// The longest start of the chain in which each step takes the value so far, which nothing else reads.
SinkSteps sink_steps_of(const ir::Chain& chain, const EpilogueShapes& shapes);

}  // namespace tannin::cpu
