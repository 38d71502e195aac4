#pragma once

// The op cases of cases.py, with the answers that record.py took from outside.

#include <string>
#include <vector>

#include "ir/graph.hpp"

namespace tannin::test {

struct OpCase {
  struct Input {
    Tensor tensor;
    bool is_constant;
  };

  /// Reads the case as an IR of one layer. With `is_dynamic`, every size of every parameter is unknown.
  ir::Graph graph(bool is_dynamic) const;
  /// One for each parameter.
  std::vector<Tensor> arguments() const;

  std::string op;
  int opset = 0;
  /// What stands inside the layer's element, besides its ports.
  std::string xml;
  std::vector<Input> inputs;
  std::vector<Tensor> outputs;
};

const std::vector<OpCase>& op_cases();

}  // namespace tannin::test
