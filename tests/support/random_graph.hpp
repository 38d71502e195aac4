#pragma once

#include "tests/support/sketch.hpp"

namespace tannin::test {

struct RandomGraph {
  ir::Graph graph;
  /// One set of inputs, or several of different sizes.
  std::vector<std::vector<Tensor>> runs;
};

/// A tangle of convolutions, movement, reductions and arithmetic. All its functions are smooth enough for results to be
/// compared, and its values stay moderate.
RandomGraph random_graph(uint64_t seed, bool is_dynamic);

}  // namespace tannin::test
