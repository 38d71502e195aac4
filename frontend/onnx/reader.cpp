#include "frontend/onnx/reader.hpp"

#include <algorithm>

#include "frontend/assembly.hpp"
#include "frontend/onnx/scope.hpp"
#include "system/error.hpp"

namespace tannin::frontend::onnx {
namespace {

constexpr int oldest_opset = 7;
constexpr int newest_opset = 29;

void check_opset(const ModelMessage& model) {
  const int64_t opset = model.opsets.contains("") ? model.opsets.at("") : oldest_opset;
  const auto node = std::ranges::find(model.graph.nodes, "", &NodeMessage::domain);
  if (node == model.graph.nodes.end() || (opset >= oldest_opset && opset <= newest_opset)) return;
  fail(
      "Its {} is of ONNX opset {}; Tannin reads {} to {}. Export the model with one of those, or convert it with "
      "`onnx.version_converter`.",
      node->op, opset, oldest_opset, newest_opset);
}

/// Goes once through each graph that the model uses, to refuse at once what writing it out would come upon late.
class Survey {
 public:
  explicit Survey(const ModelMessage& model) : model_(model) {
    count_nodes(model.graph, 0);
    unsupported_.throw_if_any();
  }

 private:
  int64_t count_nodes(const GraphMessage& graph, int depth) {
    if (counts_.contains(&graph)) return counts_[&graph];
    check_nesting(depth);
    int64_t count = 0;
    for (const NodeMessage& node : graph.nodes) {
      if (const FunctionMessage* function = find_function(model_, node)) {
        count += count_nodes(function->graph, depth + 1);
        count += count_in_bodies(function->defaults, depth + 1);
      } else if (find_translator(full_name(node)) == nullptr) {
        unsupported_.add(full_name(node), name_of(node));
      }
      count += 1 + count_in_bodies(node.attributes, depth);
      check_node_count(count);
    }
    return counts_[&graph] = count;
  }

  int64_t count_in_bodies(const std::vector<AttributeMessage>& attributes, int depth) {
    int64_t count = 0;
    for (const AttributeMessage& each : attributes) count += each.graph ? count_nodes(*each.graph, depth + 1) : 0;
    return count;
  }

  const ModelMessage& model_;
  UnsupportedOps unsupported_;
  std::map<const GraphMessage*, int64_t> counts_;
};

// An input that has an initializer is a constant.
void add_inputs(const GraphMessage& message, Scope& scope) {
  std::set<std::string_view> variables;
  for (const PortMessage& port : message.inputs) variables.insert(port.name);
  for (const TensorMessage& tensor : message.initializers) variables.erase(tensor.name);
  for (const PortMessage& port : message.inputs) {
    if (!variables.contains(port.name)) continue;
    with_context([&] { return fmt::format("input '{}'", port.name); },
                 [&] {
                   const std::string name(port.name);
                   const ir::Value input = scope.graph().add_parameter(name, type_of(port.type), port.shape);
                   credit_layer(scope.graph(), input.node->id, name, input);
                   scope.define(port.name, Term(scope.graph(), input));
                 });
  }
}

}  // namespace

ir::Graph read(std::string_view content, const std::shared_ptr<const system::File>& file) {
  const ModelMessage model = parse_model(content);
  require(!model.opsets.empty(), "It names no opset, so it is damaged or was cut short. Fetch it again.");
  check_opset(model);
  const Survey survey(model);

  ir::Graph graph;
  Context context{model, {content, file}};
  Scope scope(context, graph);
  add_inputs(model.graph, scope);
  const std::vector<Results> outputs = scope.add(model.graph);
  require(!outputs.empty(), "The model has no output.");
  for (size_t i = 0; i < outputs.size(); ++i) {
    const std::string name(model.graph.outputs[i].name);
    require(!outputs[i].is_sequence, "The output '{}' is a sequence, but Tannin gives only tensors.", name);
    add_output(graph, outputs[i].terms[0], {name}).name = name + "/sink_port_0";
  }
  graph.name = model.graph.name;
  for (const auto& [key, value] : model.metadata) graph.notes[fmt::format("framework/{}", key)] = value;
  graph.sort();
  return graph;
}

}  // namespace tannin::frontend::onnx
