#include <algorithm>

#include "ir/evaluation.hpp"
#include "passes/axes.hpp"
#include "passes/shaping.hpp"
#include "passes/stages.hpp"

namespace tannin::passes {
namespace {

// Folding may make constants as large as those that it uses up, or else of this many elements (4 MiB of f32).
constexpr int64_t most_new_elements = 1 << 20;

// Inference has found the contents, as it does for the shape of a static tensor.
Replacement known_contents(Match& m) {
  const auto is_known = [](const ir::Output& output) { return output.fact.constant != nullptr; };
  if (m.root.op->is_impure || !std::ranges::all_of(m.root.outputs, is_known)) return {};
  Values constants;
  for (const ir::Output& output : m.root.outputs) constants.push_back(m.graph.add_constant(*output.fact.constant));
  return constants;
}

// view(c) is c's storage with other sizes.
Replacement view_of_constant(Match& m) {
  if (!m.output().fact().is_static()) return {};
  return simple_reshape(m.graph, m.input(0), dims_of(m.output()));
}

// convert(c) is c's storage read as the new type, if no value changes.
Replacement widened_constant(Match& m) {
  const ir::Constant& contents = *m.input(0).fact().constant;
  const element::Type type = m.output().fact().type;
  if (!holds_exactly(type, contents.stored_type())) return {};
  return m.graph.add_constant(contents.widened(type));
}

// A MatMul reads its operands either way round, so a copy would be wasted.
bool only_transposes_for_matmuls(const Node& node) {
  const std::optional<Ints> order = order_of(node);
  return order && order->size() > 1 && order == matrix_transposition(std::ssize(*order)) &&
         std::ranges::all_of(node.outputs[0].uses, [](const ir::Use& use) { return use.node->is("MatMul"); });
}

bool grows_too_much(const Node& node) {
  int64_t used = 0;
  for (const Value input : node.inputs) used += input.fact().constant->count();
  int64_t left = std::max(used, most_new_elements);
  for (const ir::Output& output : node.outputs) {
    if (!output.fact.is_static()) return !node.op->is_data_sized || used > most_new_elements;
    const int64_t count = ir::product(output.fact.sizes());
    if (count > left) return true;
    left -= count;
  }
  return false;
}

// A movement of one constant needs no arithmetic, so its result stays as small as it is stored. Padding has a value.
bool moves_stored_elements(const Node& node) {
  for (size_t i = 1; i < node.inputs.size(); ++i) {
    if (!node.op->host_inputs.contains(i)) return false;
  }
  return node.op->regions != nullptr && !node.is("Pad") &&
         node.inputs[0].fact().constant->stored_type().bitwidth() >= 8;
}

// f(constants) is a constant.
Replacement evaluated(Match& m) {
  const Node& node = m.root;
  if (!std::ranges::all_of(node.inputs, is_constant) || node.op->is_impure || has_subgraph(node)) return {};
  if (only_transposes_for_matmuls(node) || grows_too_much(node)) return {};
  const bool as_stored = moves_stored_elements(node);
  std::vector<Tensor> inputs;
  for (const Value input : node.inputs) {
    const ir::Constant& contents = *input.fact().constant;
    inputs.push_back(as_stored && inputs.empty() ? contents.as_stored().tensor() : contents.tensor());
  }
  Values constants;
  for (const Tensor& output : ir::evaluate(node, inputs)) {
    const ir::Constant contents(output);
    constants.push_back(m.graph.add_constant(as_stored ? contents.widened(node.inputs[0].fact().type) : contents));
  }
  return constants;
}

Replacement decomposed(Match& m) {
  const bool has_ranks = std::ranges::all_of(m.root.inputs, [](Value input) { return input.fact().shape.has_value(); });
  if (!has_ranks || m.target.supports(m.root)) return {};
  return m.root.op->decompose(ir::Call(m.root), m.graph, m.root.inputs);
}

}  // namespace

const Rules& folding_rules() {
  static const Rules rules{
      {"known contents", {}, known_contents},
      {"view of a constant", view(constant()), view_of_constant},
      {"widened constant", op("Convert", {constant()}), widened_constant},
      {"constant inputs", {}, evaluated},
  };
  return rules;
}

const Rules& decomposition_rules() {
  static const Rules rules{
      {"decomposition", op_if([](const ir::Op& op) { return op.decompose != nullptr; }), decomposed}};
  return rules;
}

}  // namespace tannin::passes
