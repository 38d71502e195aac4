#include "frontend/openvino/translation.hpp"

#include <algorithm>

#include "frontend/assembly.hpp"
#include "frontend/openvino/attributes.hpp"
#include "frontend/openvino/bodies.hpp"
#include "frontend/openvino/versions.hpp"
#include "system/error.hpp"

namespace tannin::frontend::openvino {
namespace {

PartialShape shape_of(pugi::xml_node port) {
  PartialShape shape;
  for (const pugi::xml_node dim : port.children("dim")) shape.push_back(Dimension(std::string(dim.child_value())));
  return shape;
}

void check_port(pugi::xml_node port, const ir::Fact& fact) {
  // A port without sizes stands for an unknown rank as well as for a scalar, and old files give a scalar the size 1.
  const ir::Dims declared = *ir::to_dims(shape_of(port));
  if (declared.empty() || !fact.shape || ir::merge(declared, *fact.shape)) return;
  if (fact.rank() == 0 && declared == ir::Dims{1}) return;
  fail(
      "The file gives its {} port {} the shape {}, but the shape there is {}. The .xml was edited or is damaged; to "
      "change an input's shape, call `reshape` on the original.",
      port.parent().name(), port.attribute("id").value(), ir::to_string(declared), ir::to_string(*fact.shape));
}

class Translation {
 public:
  Translation(const Network& network, const Context& context)
      : network_(network), context_(context), outputs_(network.layers.size()), used_outputs_(network.layers.size()) {
    for (const int position : network.order) {
      for (const Source source : network.layers[position].sources) {
        used_outputs_[source.layer] = std::max(used_outputs_[source.layer], source.output + 1);
      }
    }
  }

  ir::Graph run() && {
    for (const int position : network_.order) {
      const Layer& layer = network_.layers[position];
      try {
        add(position);
      } catch (const Exception& error) {
        // Inference has named the layer already.
        if (std::string_view(error.what()).starts_with(fmt::format("layer '{}' (", layer.name))) throw;
        fail("{}: {}", layer, error.what());
      }
    }
    return std::move(graph_);
  }

 private:
  void add(int position) {
    const Layer& layer = network_.layers[position];
    ir::Values inputs;
    for (const Source source : layer.sources) {
      inputs.push_back(outputs_[source.layer][source.output]);
      check_port(layer.inputs[static_cast<int>(inputs.size()) - 1], inputs.back().fact());
    }
    if (layer.is("Result")) return add_result(layer, inputs, used_outputs_[position]);

    const size_t first = graph_.nodes().size();
    const ir::Values& outputs = outputs_[position] = add_nodes(layer, std::move(inputs), used_outputs_[position]);
    require(std::ssize(outputs) >= used_outputs_[position],
            "An edge leaves its output number {}, but the op has only {}.", used_outputs_[position], outputs.size());
    if (outputs.empty()) return;
    credit_layer(graph_, first, layer.name, outputs[0]);
    ir::Notes& notes = outputs[0].node->notes;
    read_notes(layer.xml.child("rt_info"), notes);
    for (int i = 0; i < std::min<int>(layer.outputs.size(), outputs.size()); ++i) {
      check_port(layer.outputs[i], outputs[i].fact());
      outputs[i].output().names = parse_names(layer.outputs[i].attribute("names").value());
      read_notes(layer.outputs[i].child("rt_info"), notes);
    }
  }

  void add_result(const Layer& layer, const ir::Values& inputs, int used_outputs) {
    require(inputs.size() == 1 && used_outputs == 0, "A result has one input, and no edge may leave it.");
    ir::Node& result = add_output(graph_, inputs[0], parse_names(layer.xml.attribute("output_names").value()));
    result.name = layer.name;
    for (const pugi::xml_node owner : {layer.xml, layer.inputs[0]}) read_notes(owner.child("rt_info"), result.notes);
  }

  ir::Values add_nodes(const Layer& layer, ir::Values inputs, int used_outputs) {
    if (layer.is("Constant")) {
      const ir::Constant constant = context_.weights.constant(layer);
      return {graph_.add_constant(constant.widened(computed_type(constant.type())))};
    }
    if (layer.is("Parameter")) return {add_parameter(layer)};
    if (layer.is("If") || layer.is("Loop")) return add_layer_with_bodies(graph_, layer, inputs, context_);
    ir::Attributes attributes = attributes_of(layer);
    for (const ir::Attribute& attribute : layer.op->attributes) {
      if (std::holds_alternative<element::Type>(attribute.value)) {
        attributes.set(attribute.name, computed_type(attributes.type(attribute.name)));
      }
    }
    return add_layer(graph_, layer, std::move(inputs), std::move(attributes), used_outputs);
  }

  ir::Value add_parameter(const Layer& layer) {
    require(layer.inputs.size() == 0 && layer.outputs.size() == 1,
            "A parameter has no input port and one output port.");
    const pugi::xml_node port = layer.outputs[0];
    const ir::Attributes data =
        read_attributes(layer.data(), {{"element_type", element::dynamic}, {"shape", shape_of(port)}});
    element::Type type = data.type("element_type");
    if (type.is_dynamic()) type = element::Type(std::string(port.attribute("precision").as_string("dynamic")));
    require(type.is_static(), "It has no element type. Convert the model again, and give the type of each input.");
    return graph_.add_parameter(layer.name, computed_type(type), data.get<PartialShape>("shape"));
  }

  element::Type computed_type(element::Type type) const {
    return context_.widens_f16 && type == element::f16 ? element::f32 : type;
  }

  const Network& network_;
  const Context& context_;
  ir::Graph graph_;
  /// By the layer's position.
  std::vector<ir::Values> outputs_;
  std::vector<int> used_outputs_;
};

}  // namespace

ir::Graph translate(const Network& network, const Context& context) { return Translation(network, context).run(); }

}  // namespace tannin::frontend::openvino
