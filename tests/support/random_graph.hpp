#pragma once

#include <bitset>

#include "tests/support/sketch.hpp"

namespace tannin::test {

/// All that decides a random graph.
struct Genes {
  static constexpr size_t most_steps = 18;
  /// The distance between two codes of a quantized tensor is at most this.
  static constexpr double widest_code = 0.027;

  uint64_t seed = 0;
  bool is_dynamic = false;
  /// Few layers, with sizes that reach Winograd, pairs and the splitting of work among threads.
  bool is_wide = false;
  /// Products read quantized tensors, so results are not smooth.
  bool is_quantized = false;
  /// Each step has a seed of its own, so leaving one out changes the others little. That is how a failure shrinks.
  std::bitset<most_steps> skipped;
};

struct RandomGraph {
  ir::Graph graph;
  /// One set of inputs, or several of different sizes.
  std::vector<std::vector<Tensor>> runs;
  /// What the references give for each.
  std::vector<std::vector<Tensor>> expected;
};

/// A tangle of every kernel family, with inner tensors among its outputs. Its values stay moderate.
RandomGraph random_graph(const Genes& genes);

}  // namespace tannin::test
