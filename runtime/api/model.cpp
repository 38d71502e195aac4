#include "runtime/api/model.hpp"

#include <algorithm>

#include "frontend/assembly.hpp"
#include "frontend/writer.hpp"
#include "system/error.hpp"
#include "system/text.hpp"

namespace tannin {
namespace {

void set_in(AnyMap& section, std::span<const std::string> path, const Any& value) {
  Any& entry = section[path.front()];
  if (path.size() == 1) {
    entry = value;
    return;
  }
  AnyMap inner = entry.is<AnyMap>() ? entry.as<AnyMap>() : AnyMap();
  set_in(inner, path.subspan(1), value);
  entry = inner;
}

/// Adds the tensor that `find` picks from a snapshot as an output, unless it is one already.
template <typename Find>
Output<Node> expose(runtime::ModelState& state, const Find& find) {
  ir::Graph graph = state.snapshot();
  const ir::Value value = find(graph);
  for (size_t i = 0; i < graph.results.size(); ++i) {
    if (graph.results[i] == value.node || graph.results[i]->inputs[0] == value) return state.results[i];
  }
  frontend::add_output(graph, value, {}).name = fmt::format("{}/sink_port_{}", value.node->name, value.index);
  state.adopt(std::move(graph), true);
  return state.results.back();
}

/// The axis N of each input that has one.
std::map<size_t, int64_t> batch_axes(const runtime::ModelState& state) {
  std::map<size_t, int64_t> axes;
  for (size_t i = 0; i < state.parameters.size(); ++i) {
    const Layout& layout = state.parameters[i]->get_layout();
    if (layout::has_batch(layout)) axes[i] = layout::batch_idx(layout);
  }
  require(!axes.empty(),
          "No input's layout has a batch axis N. Set one first, as in layout::set_layout(model->input(), \"NCHW\"), "
          "or use reshape.");
  return axes;
}

}  // namespace

std::shared_ptr<Model> Model::clone() const { return runtime::make_model(state_->snapshot()); }

const std::string& Model::get_friendly_name() const { return state_->name; }
void Model::set_friendly_name(const std::string& name) { state_->name = name; }

OutputVector Model::inputs() { return {state_->parameters.begin(), state_->parameters.end()}; }
Output<Node> Model::input() { return state_->parameters[state_->inputs.only()]; }
Output<Node> Model::input(size_t index) { return state_->parameters[state_->inputs.position(index)]; }
Output<Node> Model::input(const std::string& name) { return state_->parameters[state_->inputs.position(name)]; }
OutputVector Model::outputs() { return {state_->results.begin(), state_->results.end()}; }
Output<Node> Model::output() { return state_->results[state_->outputs.only()]; }
Output<Node> Model::output(size_t index) { return state_->results[state_->outputs.position(index)]; }
Output<Node> Model::output(const std::string& name) { return state_->results[state_->outputs.position(name)]; }

std::vector<Output<const Node>> Model::inputs() const { return state_->inputs.all(); }
Output<const Node> Model::input() const { return input(state_->inputs.only()); }
Output<const Node> Model::input(size_t index) const { return state_->inputs[state_->inputs.position(index)]; }
Output<const Node> Model::input(const std::string& name) const { return input(state_->inputs.position(name)); }
std::vector<Output<const Node>> Model::outputs() const { return state_->outputs.all(); }
Output<const Node> Model::output() const { return output(state_->outputs.only()); }
Output<const Node> Model::output(size_t index) const { return state_->outputs[state_->outputs.position(index)]; }
Output<const Node> Model::output(const std::string& name) const { return output(state_->outputs.position(name)); }

NodeVector Model::get_ordered_ops() const { return state_->layers(); }
const ParameterVector& Model::get_parameters() const { return state_->parameters; }
const ResultVector& Model::get_results() const { return state_->results; }
std::shared_ptr<op::v0::Result> Model::get_result() const { return state_->results[state_->outputs.only()]; }

bool Model::is_dynamic() const {
  const auto has_dynamic_shape = [](const auto& node) { return node->get_partial_shape().is_dynamic(); };
  return std::ranges::any_of(state_->parameters, has_dynamic_shape) ||
         std::ranges::any_of(state_->results, has_dynamic_shape);
}

void Model::reshape(const std::map<size_t, PartialShape>& shapes) {
  ir::Graph graph = state_->snapshot();
  for (const auto& [index, shape] : shapes) {
    graph.parameters[state_->inputs.position(index)]->attributes.set("shape", shape);
  }
  const auto place = [&] {
    return "Cannot reshape " + join(shapes, " and ", [&](const auto& entry) {
             return fmt::format("{} to {}", state_->inputs.label(entry.first), entry.second);
           });
  };
  with_context(place, [&] { runtime::infer_again(graph); });
  state_->adopt(std::move(graph));
}

void Model::validate_nodes_and_infer_types() { state_->adopt(state_->snapshot()); }

void Model::reshape(const PartialShape& shape) {
  reshape(std::map<size_t, PartialShape>{{state_->inputs.only(), shape}});
}

void Model::reshape(const std::map<std::string, PartialShape>& shapes) {
  std::map<size_t, PartialShape> by_position;
  for (const auto& [name, shape] : shapes) {
    const auto entry = by_position.emplace(state_->inputs.position(name), shape).first;
    require(entry->second == shape, "'{}' is given the shape {}, and under another of its names {}.", name, shape,
            entry->second);
  }
  reshape(by_position);
}

void Model::reshape(const std::map<Output<Node>, PartialShape>& shapes) {
  std::map<size_t, PartialShape> by_position;
  for (const auto& [port, shape] : shapes) {
    const std::optional<size_t> position = state_->inputs.find(port);
    require(position.has_value(), "The port {} is no input of the model, which has {}.", port.get_tensor(),
            state_->inputs);
    by_position[*position] = shape;
  }
  reshape(by_position);
}

Output<Node> Model::add_output(const std::string& tensor_name) {
  return expose(*state_, [&](const ir::Graph& graph) {
    for (const auto& node : graph.nodes()) {
      for (int i = 0; i < std::ssize(node->outputs); ++i) {
        if (std::ranges::binary_search(node->outputs[i].names, tensor_name)) return node->output(i);
      }
    }
    fail("The model has no tensor called '{:.200}'. For a layer's name, use add_output(name, 0).", tensor_name);
  });
}

Output<Node> Model::add_output(const std::string& layer_name, size_t index) {
  return expose(*state_, [&](const ir::Graph& graph) {
    const auto nodes = graph.nodes();
    const auto node = std::ranges::find(nodes, layer_name, &ir::Node::name);
    require(node != nodes.end(), "The model has no layer called '{:.200}'.", layer_name);
    require(index < (*node)->outputs.size(), "{} has no output {}.", **node, index);
    return (*node)->output(static_cast<int>(index));
  });
}

Output<Node> Model::add_output(const Output<Node>& port) {
  port.get_tensor();
  const size_t id = state_->id_of(*port.get_node());
  return expose(*state_,
                [&](const ir::Graph& graph) { return graph.nodes()[id]->output(static_cast<int>(port.get_index())); });
}

AnyMap& Model::get_rt_info() { return state_->notes; }
const AnyMap& Model::get_rt_info() const { return state_->notes; }

Any Model::find_note(const std::vector<std::string>& path, bool must_exist) const {
  Any note = state_->notes;
  for (const std::string& key : path) note = note.is<AnyMap>() ? note.as<AnyMap>()[key] : Any();
  if (must_exist && note.empty()) fail("The model's rt_info has no entry '{}'.", join(path, "/"));
  return note;
}

void Model::set_note(const std::vector<std::string>& path, const Any& value) {
  require(!path.empty(), "set_rt_info needs a key after the value.");
  set_in(state_->notes, path, value);
}

Dimension get_batch(const std::shared_ptr<const Model>& model) {
  const runtime::ModelState& state = runtime::state_of(model);
  Dimension batch;
  for (const auto& [position, axis] : batch_axes(state)) {
    const Dimension& size = state.inputs[position].get_partial_shape()[axis];
    require(size.compatible(batch), "The model has no one batch size: it has {}.", state.inputs);
    if (batch.is_dynamic()) batch = size;
  }
  return batch;
}

void set_batch(const std::shared_ptr<Model>& model, Dimension batch) {
  std::map<size_t, PartialShape> shapes;
  for (const auto& [position, axis] : batch_axes(runtime::state_of(model))) {
    shapes[position] = model->input(position).get_partial_shape();
    shapes[position][axis] = batch;
  }
  model->reshape(shapes);
}

std::vector<std::string> save_model(const std::shared_ptr<const Model>& model, const std::filesystem::path& xml,
                                    bool compress_to_fp16) {
  return frontend::write_model(runtime::state_of(model).snapshot(), xml, {}, compress_to_fp16);
}

void serialize(const std::shared_ptr<const Model>& model, const std::filesystem::path& xml,
               const std::filesystem::path& bin) {
  const runtime::ModelState& state = runtime::state_of(model);
  if (state.is_runtime_model) return frontend::write_outline(state.edited_graph(), xml);
  frontend::write_model(state.snapshot(), xml, bin, false);
}

}  // namespace tannin
