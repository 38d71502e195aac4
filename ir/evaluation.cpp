#include "ir/evaluation.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

#include "ir/inference.hpp"
#include "system/error.hpp"

namespace tannin::ir {
namespace {

// Moves the last axis to position 1, or back.
Tensor with_channels(const Tensor& tensor, bool last) {
  Ints order(tensor.get_shape().size());
  std::ranges::iota(order, 0);
  std::rotate(order.begin() + 1, last ? order.begin() + 2 : order.end() - 1, order.end());
  return transposed(tensor, order);
}

void shape_output(Tensor& output, element::Type type, const Shape& shape) {
  if (output) {
    output.set_shape(shape);
  } else {
    output = Tensor(type, shape);
  }
}

void deliver(const Tensor& result, Tensor& output) {
  if (output) {
    result.copy_to(output);
  } else {
    output = result;
  }
}

void evaluate_decomposition(const Call& call, std::span<const Tensor> inputs, std::span<Tensor> outputs) {
  Graph graph;
  Values constants;
  for (const Tensor& input : inputs) constants.push_back(graph.add_constant(input));
  const Values results = call.node().op->decompose(call, graph, constants);
  require(results.size() >= outputs.size(), "These inputs are not supported.");
  for (size_t i = 0; i < outputs.size(); ++i) graph.add_result(results[i]);
  graph.sort();
  const std::vector<Tensor> tensors = evaluate(graph, {});
  for (size_t i = 0; i < outputs.size(); ++i) deliver(tensors[i], outputs[i]);
}

bool has_reference(const Op& op) {
  return op.is_view || op.chain != nullptr || op.regions != nullptr || op.evaluate != nullptr;
}

void evaluate_op(const Call& call, std::span<const Tensor> inputs, std::span<Tensor> outputs) {
  evaluate(call, has_reference(*call.node().op) ? infer_op(call) : Facts(), inputs, outputs);
}

void evaluate_node(const Node& node, std::span<const Tensor> inputs, std::span<Tensor> outputs) {
  Facts facts(inputs.size());
  std::vector<const Fact*> known;
  for (size_t i = 0; i < inputs.size(); ++i) {
    facts[i] = node.op->host_inputs.contains(i) ? Fact(Constant(inputs[i]))
                                                : Fact(inputs[i].get_element_type(), to_dims(sizes_of(inputs[i])));
    known.push_back(&facts[i]);
  }
  const Call call(node, known);
  const bool has_epilogue = !node.epilogue.empty() && node.op->chain == nullptr;
  if (!node.channels_last && !has_epilogue) return evaluate_op(call, inputs, outputs);

  std::vector<Tensor> own_inputs(inputs.begin(), inputs.begin() + call.input_count());
  if (node.channels_last) own_inputs[0] = with_channels(inputs[0], false);
  Tensor output = std::exchange(outputs[0], {});
  evaluate_op(call, own_inputs, outputs);
  const Tensor head = node.channels_last ? with_channels(outputs[0], true) : outputs[0];
  if (has_epilogue) {
    shape_output(output, node.epilogue.back().type, head.get_shape());
    evaluate(node.epilogue, head, inputs, output);
  } else {
    deliver(head, output);
  }
  outputs[0] = output;
}

std::vector<Tensor> widened(const Node& node, std::span<const Tensor> inputs) {
  std::vector<Tensor> wide(inputs.begin(), inputs.end());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!is_widened(node, i, inputs[i].get_element_type())) continue;
    Reals values = to_reals(inputs[i]);
    for (double& value : values) value -= i == 0 ? node.zero_point : 0;
    wide[i] = make_tensor(element::f32, sizes_of(inputs[i]), values);
  }
  return wide;
}

}  // namespace

void evaluate(const Call& call, const Facts& facts, std::span<const Tensor> inputs, std::span<Tensor> outputs) {
  const Op& op = *call.node().op;
  if (!has_reference(op)) {
    require(op.decompose != nullptr, "Only an executor can run this op.");
    return evaluate_decomposition(call, inputs, outputs);
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    shape_output(outputs[i], facts[i].type, facts[i].is_static() ? to_shape(facts[i].sizes()) : Shape{0});
  }
  if (op.is_view) {
    if (inputs[0].get_size() != 0) std::memmove(outputs[0].data(), inputs[0].data(), inputs[0].get_byte_size());
  } else if (op.chain != nullptr) {
    evaluate(op.chain(call), {}, inputs, outputs[0]);
  } else if (op.regions != nullptr) {
    copy_regions(op.regions(call, facts), inputs, outputs);
  } else {
    op.evaluate(call, inputs, outputs);
  }
}

void evaluate(const Node& node, std::span<const Tensor> inputs, std::span<Tensor> outputs) {
  with_context([&] { return node.to_string(); },
               [&] { evaluate_node(node, node.widens_inputs ? widened(node, inputs) : inputs, outputs); });
}

std::vector<Tensor> evaluate(const Node& node, std::span<const Tensor> inputs) {
  std::vector<Tensor> outputs(node.outputs.size());
  evaluate(node, inputs, outputs);
  return outputs;
}

std::vector<Tensor> evaluate(const Graph& graph, std::span<const Tensor> inputs) {
  require(inputs.size() == graph.parameters.size(), "The graph has {} inputs, but was given {}.",
          graph.parameters.size(), inputs.size());
  std::vector<std::vector<Tensor>> values(graph.nodes().size());
  for (size_t i = 0; i < inputs.size(); ++i) values[graph.parameters[i]->id] = {inputs[i]};
  for (const auto& node : graph.nodes()) {
    if (node->is("Parameter")) continue;
    std::vector<Tensor> arguments;
    for (const Value input : node->inputs) arguments.push_back(values[input.node->id].at(input.index));
    if (node->is("Constant")) arguments = {node->outputs[0].fact.constant->tensor()};
    values[node->id] = node->is("Constant") || node->is("Result") ? arguments : evaluate(*node, arguments);
  }
  std::vector<Tensor> outputs;
  outputs.reserve(graph.results.size());
  for (const Node* result : graph.results) outputs.push_back(values[result->id].front());
  return outputs;
}

}  // namespace tannin::ir
