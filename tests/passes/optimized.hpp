#pragma once

#include "system/text.hpp"
#include "tests/support/sketch.hpp"

namespace tannin::test {

/// The kernels that a graph becomes on a Toy, as in "Transpose Convolution(add+relu)". It also checks that the results
/// stay the same, for inputs of each list of shapes, or of the graph's own.
inline std::string kernels_of(const ir::Graph& graph, const std::vector<std::vector<ir::Ints>>& shapes = {}) {
  std::vector<std::vector<Tensor>> runs;
  runs.reserve(shapes.size());
  for (const std::vector<ir::Ints>& each : shapes) runs.push_back(tensors_of(each));
  if (runs.empty()) runs.push_back(random_inputs(graph));
  EXPECT_TRUE(runs_alike_on_the_host(graph, runs));
  Toy toy;
  const auto program = toy.compile(graph);
  std::vector<std::string> names;
  for (const auto& node : program->graph().nodes()) {
    if (program->placement(*node) != runtime::Placement::device) continue;
    names.emplace_back(node->op->name);
    if (!node->epilogue.empty()) names.back() += "(" + to_string(node->epilogue) + ")";
  }
  return join(names, " ");
}

inline ir::Term softmax(const ir::Term& x, int64_t axis = -1) { return x.apply("Softmax", {}, {{"axis", axis}}); }

}  // namespace tannin::test
