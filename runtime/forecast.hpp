#pragma once

// The memory that a model will need, found by planning a run without its weights and without allocating.

#include <string>
#include <vector>

#include "runtime/program.hpp"

namespace tannin::runtime {

struct Forecast {
  /// A part of the arena, from one step to another.
  struct Block {
    /// What writes it, and what it holds: null for scratch.
    const ir::Node* node;
    std::shared_ptr<const ir::Fact> fact;
    Purpose purpose;
    /// Buffers count as if they lay one after another.
    size_t offset;
    size_t bytes;
    int first;
    int last;
  };

  /// The weights, and what one request holds.
  Usage usage;
  /// If there are sizes that only a run can tell, what follows them is counted at their bounds, or else not at all.
  bool is_exact = true;

  /// The rest describes the arena, without those of bodies.
  size_t arena_bytes = 0;
  /// The most that its blocks take at any one step.
  size_t live_bytes = 0;
  std::vector<const ir::Node*> steps;
  std::vector<Block> blocks;
};

/// For the shapes of the program's parameters. Unless it `takes_bounds`, it stops at the first size that is dynamic or
/// depends on data, so that every first run needs at least what it says.
Forecast forecast(const Program& program, bool takes_bounds);

/// If the weights and a request for each stream do not fit in the room that is left: what they need, what there is, and
/// what would fit. Otherwise empty. The program must not have loaded its weights.
std::string describe_shortage(const Program& program, const Forecast& forecast);

}  // namespace tannin::runtime
