#include <algorithm>
#include <utility>

#include "ir/inference.hpp"
#include "passes/precision/roles.hpp"
#include "passes/stages.hpp"

namespace tannin::passes {
namespace {

bool is_half(element::Type type) { return type == element::f16 || type == element::bf16; }

// The types of its inputs are part of what such a node means.
bool keeps_input_types(const Node& node) {
  return node.is("Result") || node.is("ConvertLike") || node.is("BitCast") || node.is("ConvertPromoteTypes") ||
         node.op->is_impure || has_subgraph(node);
}

Value convert(Graph& graph, Value value, element::Type type, const Node& owner) {
  return add_for(graph, owner, "Convert", {value}, {{"destination_type", type}});
}

// What is still narrow is so by the model's own word: a port, a constant, or an op that names its type.
void widen_output(Graph& graph, Value value) {
  const Node& node = *value.node;
  const Value wide = node.is("Constant") ? graph.add_constant(value.fact().constant->widened(element::f32))
                                         : convert(graph, value, element::f32, node);
  graph.replace(value, wide);
  if (node.is("Parameter")) std::swap(value.output().names, wide.output().names);
}

}  // namespace

void widen_to_f32(Graph& graph) {
  const auto gives_half = [](const auto& node) {
    return std::ranges::any_of(node->outputs, [](const ir::Output& output) { return is_half(output.fact.type); });
  };
  if (std::ranges::none_of(graph.nodes(), gives_half)) return;
  const size_t count = graph.nodes().size();
  std::vector<std::vector<element::Type>> declared(count);
  for (const auto& node : graph.nodes()) {
    for (const Value input : node->inputs) declared[node->id].push_back(input.fact().type);
  }
  for (size_t id = 0; id < count; ++id) {
    Node& node = *graph.nodes()[id];
    if (keeps_input_types(node)) {
      for (int i = 0; i < std::ssize(node.inputs); ++i) {
        if (is_half(declared[id][i])) graph.set_input(node, i, convert(graph, node.inputs[i], declared[id][i], node));
      }
    } else if (std::ranges::any_of(declared[id], is_half)) {
      ir::Facts facts = ir::infer(node);
      for (size_t i = 0; i < facts.size(); ++i) node.outputs[i].fact = std::move(facts[i]);
    }
    for (int i = 0; i < std::ssize(node.outputs); ++i) {
      if (is_half(node.outputs[i].fact.type) && !node.outputs[i].uses.empty()) widen_output(graph, node.output(i));
    }
  }
  if (graph.nodes().size() != count) graph.sort();
}

}  // namespace tannin::passes
