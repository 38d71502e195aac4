#pragma once

// The op cases of cases.py and onnx_cases.py, with the answers that record.py took from outside.

#include <string>
#include <vector>

#include "ir/graph.hpp"

namespace tannin::test {

struct OpCase {
  struct Input {
    Tensor tensor;
    bool is_constant;
  };

  /// Reads the case as a model of one layer. With `is_dynamic`, every size of every parameter is unknown.
  ir::Graph graph(bool is_dynamic) const;
  /// One for each parameter.
  std::vector<Tensor> arguments() const;

  std::string onnx_bytes() const;
  std::string label() const { return is_onnx ? "" : " " + text; }

  bool is_onnx = false;
  std::string op;
  int opset = 0;
  /// What stands inside the layer's element, besides its ports; or an ONNX model in hexadecimal.
  std::string text;
  std::vector<Input> inputs;
  std::vector<Tensor> outputs;
};

const std::vector<OpCase>& op_cases();

}  // namespace tannin::test
