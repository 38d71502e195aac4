// How a Model's layers stand for the nodes of its graph.

#include "frontend/assembly.hpp"
#include "runtime/api/model.hpp"
#include "system/error.hpp"

namespace tannin {
namespace runtime {
namespace {

class InnerLayer final : public Node {
 public:
  explicit InnerLayer(const ir::Node& node) : Node(node.outputs.size()), type_(node.op->name) {}
  const char* get_type_name() const override { return type_.c_str(); }

 private:
  std::string type_;
};

[[noreturn]] void refuse_layer(const Node& layer) {
  fail("The layer '{:.200}' is not of this model, or the model has changed or gone since. Take it from get_ops again.",
       layer.get_friendly_name());
}

}  // namespace

ir::Graph ModelState::edited_graph() const {
  ir::Graph graph = graph_.clone();
  graph.name = name;
  graph.notes = flattened(notes);
  const std::scoped_lock lock(layers_mutex_);
  for (const auto& node : graph.nodes()) {
    if (layers_[node->id]) annotate(*node, *layers_[node->id]);
  }
  return graph;
}

ir::Graph ModelState::snapshot() const {
  require(!is_runtime_model, "A runtime model can only be looked at and serialized. Use the model that was compiled.");
  ir::Graph graph = edited_graph();
  bool has_changed = false;
  for (size_t i = 0; i < parameters.size(); ++i) {
    const element::Type type = parameters[i]->get_element_type();
    const PartialShape& shape = parameters[i]->get_partial_shape();
    ir::Node& node = *graph.parameters[i];
    if (type == node.outputs[0].fact.type && shape == ir::to_partial_shape(node.outputs[0].fact.shape)) continue;
    node.attributes.set("element_type", type);
    node.attributes.set("shape", shape);
    has_changed = true;
  }
  if (has_changed)
    with_context([] { return "A shape or type that was set on an input does not fit"; }, [&] { infer_again(graph); });
  return graph;
}

void ModelState::adopt(ir::Graph graph, bool has_only_grown) {
  graph_ = std::move(graph);
  if (!has_only_grown) layers_.clear();
  layers_.resize(graph_.nodes().size());
  const auto attach_all = [&]<typename Port>(std::vector<std::shared_ptr<Port>>& ports, PortList& list,
                                             const std::vector<ir::Node*>& nodes) {
    while (ports.size() < nodes.size()) list.add(ports.emplace_back(std::make_shared<Port>()));
    for (size_t i = 0; i < nodes.size(); ++i) attach(ports[i], *nodes[i]);
  };
  attach_all(parameters, inputs, graph_.parameters);
  attach_all(results, outputs, graph_.results);
}

void ModelState::attach(const std::shared_ptr<Node>& layer, const ir::Node& node) const {
  describe(*layer, node);
  layer->model_ = weak_from_this();
  layer->id_ = node.id;
  layers_[node.id] = layer;
}

std::shared_ptr<Node> ModelState::layer(const ir::Node& node) const {
  const std::scoped_lock lock(layers_mutex_);
  if (!layers_[node.id]) attach(std::make_shared<InnerLayer>(node), node);
  return layers_[node.id];
}

NodeVector ModelState::layers() const {
  NodeVector all;
  for (const auto& node : graph_.nodes()) all.push_back(layer(*node));
  return all;
}

size_t ModelState::id_of(const Node& layer) const {
  const std::scoped_lock lock(layers_mutex_);
  if (layer.id_ >= layers_.size() || layers_[layer.id_].get() != &layer) refuse_layer(layer);
  return layer.id_;
}

OutputVector ModelState::inputs_of(const Node& layer) {
  const std::shared_ptr<const ModelState> model = layer.model_.lock();
  if (!model) refuse_layer(layer);
  OutputVector ports;
  for (const ir::Value input : model->graph_.nodes()[model->id_of(layer)]->inputs) {
    ports.emplace_back(model->layer(*input.node), input.index);
  }
  return ports;
}

void infer_again(ir::Graph& graph) {
  graph.infer();
  for (const auto& node : graph.nodes()) {
    for (const ir::Output& output : node->outputs) frontend::check_limits(output.fact.shape.value_or(ir::Dims()));
  }
}

std::shared_ptr<Model> make_model(ir::Graph graph) {
  const auto state = std::make_shared<ModelState>();
  state->name = graph.name;
  state->notes = nested(graph.notes);
  state->adopt(std::move(graph));
  return std::make_shared<Model>(state);
}

ModelState& state_of(const std::shared_ptr<const Model>& model) {
  if (!model) throw_empty_handle("Model", "Core::read_model");
  return model->state();
}

}  // namespace runtime

OutputVector Node::input_values() const { return runtime::ModelState::inputs_of(*this); }
size_t Node::get_input_size() const { return input_values().size(); }

Output<Node> Node::input_value(size_t index) const {
  const OutputVector inputs = input_values();
  require(index < inputs.size(), "The {} '{}' has no input {}.", get_type_name(), friendly_name_, index);
  return inputs[index];
}

}  // namespace tannin
