#pragma once

#include "system/text.hpp"
#include "tests/support/sketch.hpp"

namespace tannin::test {

/// Each kernel of a graph on a Toy, with the types of its first two inputs if they are narrow, and of its output:
/// "MatMul[bf16,bf16](add+convert)>bf16".
inline std::string narrow_kernels(const ir::Graph& graph, const passes::Precision& precision = {}, Toy toy = {}) {
  const auto program = toy.compile(graph, {.precision = precision});
  std::vector<std::string> kernels;
  for (const auto& node : program->graph().nodes()) {
    if (program->placement(*node) != runtime::Placement::device) continue;
    std::string& text = kernels.emplace_back(node->op->name);
    const auto type_of = [](ir::Value value) { return value.fact().type.to_string(); };
    const size_t operands = std::min<size_t>(2, node->inputs.size() - node->epilogue_inputs);
    if (node->widens_inputs) text += "[" + join(std::span(node->inputs).first(operands), ",", type_of) + "]";
    if (node->zero_point != 0) text += "-" + std::to_string(node->zero_point);
    if (!node->epilogue.empty()) text += "(" + to_string(node->epilogue) + ")";
    if (ir::is_narrow(node->outputs[0].fact.type)) text += ">" + type_of(node->output());
  }
  return join(kernels, " ");
}

inline std::vector<Tensor> run_on_toy(const ir::Graph& graph, const std::vector<Tensor>& inputs,
                                      const passes::Precision& precision = {}) {
  Toy toy;
  return Runner(toy.compile(graph, {.checked = true, .precision = precision})).run(inputs);
}

}  // namespace tannin::test
