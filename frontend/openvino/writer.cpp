#include "frontend/openvino/writer.hpp"

#include <ostream>
#include <set>
#include <utility>

#include "frontend/openvino/spelling.hpp"
#include "frontend/openvino/standard_form.hpp"
#include "frontend/openvino/storage.hpp"
#include "ir/ops/control.hpp"
#include "system/checksum.hpp"
#include "system/error.hpp"

namespace tannin::frontend::openvino {
namespace {

using Numbers = std::initializer_list<std::pair<const char*, int64_t>>;

pugi::xml_node add_element(pugi::xml_node parent, const char* name, Numbers numbers) {
  pugi::xml_node element = parent.append_child(name);
  for (const auto& [key, number] : numbers) element.append_attribute(key) = number;
  return element;
}

/// Copies the notes that OpenVINO knows as attributes, if the node has them.
void write_node_notes(pugi::xml_node owner, const ir::Node& node, std::initializer_list<const char*> keys) {
  pugi::xml_node section;
  for (const char* key : keys) {
    const auto note = node.notes.find(key);
    if (note == node.notes.end()) continue;
    if (section.empty()) section = owner.append_child("rt_info");
    pugi::xml_node attribute = section.append_child("attribute");
    attribute.append_attribute("name") = key;
    attribute.append_attribute("version") = 0;
    if (!note->second.empty())
      attribute.append_attribute(note->first == "layout" ? key : "value") = note->second.c_str();
  }
}

/// A layer's ports are numbered inputs first.
int64_t output_port(const ir::Node& node, int64_t index) { return std::ssize(node.inputs) + index; }

/// `ids` has the id of each node's layer.
void write_edges(pugi::xml_node edges, const ir::Node& node, const std::vector<int64_t>& ids) {
  for (int64_t port = 0; port < std::ssize(node.inputs); ++port) {
    const ir::Value source = node.inputs[port];
    add_element(edges, "edge",
                {{"from-layer", ids[source.node->id]},
                 {"from-port", output_port(*source.node, source.index)},
                 {"to-layer", ids[node.id]},
                 {"to-port", port}});
  }
}

class Writer {
 public:
  Writer(std::ostream& bin, bool compresses) : bin_(bin), compresses_(compresses) {}

  /// Adds <layers> and <edges>, and returns the id of the layer of each node, by the id that the node then has.
  std::vector<int64_t> write_graph(pugi::xml_node net, ir::Graph& graph) {
    to_standard_form(graph);
    narrow_constants(graph);
    // Readers take the order of the ports from that of their layers.
    std::vector<const ir::Node*> order(graph.parameters.begin(), graph.parameters.end());
    for (const auto& node : graph.nodes()) {
      if (!node->is("Parameter") && !node->is("Result")) order.push_back(node.get());
    }
    order.append_range(graph.results);

    pugi::xml_node layers = net.append_child("layers");
    const pugi::xml_node edges = net.append_child("edges");
    std::vector<int64_t> ids(graph.nodes().size());
    std::set<std::string> names;
    for (const ir::Node* node : order) {
      const int64_t id = ids[node->id] = std::ssize(names);
      std::string name = node->name.empty() ? std::string(node->op->name) : node->name;
      while (!names.insert(name).second) name += fmt::format("_{}", id);
      pugi::xml_node layer = add_element(layers, "layer", {{"id", id}});
      layer.append_attribute("name") = name.c_str();
      write_layer(layer, *node);
      write_edges(edges, *node, ids);
    }
    return ids;
  }

  std::vector<std::string> kept_in_f32;

 private:
  /// Puts a Convert after each constant that is stored in a narrower type than the graph has. The bytes are only
  /// converted as they are written, so that one constant at a time is in memory.
  void narrow_constants(ir::Graph& graph) {
    for (size_t i = 0, count = graph.nodes().size(); i < count; ++i) {
      ir::Node& node = *graph.nodes()[i];
      if (!node.is("Constant")) continue;
      const ir::Constant& contents = *node.outputs[0].fact.constant;
      element::Type stored = contents.stored_type();
      if (compresses_ && stored == element::f32) {
        if (is_compressible(node)) stored = element::f16;
        if (stored == element::f32) kept_in_f32.push_back(node.name);
      }
      if (stored == contents.type()) continue;
      const ir::Value wide = graph.add("Convert", {node.output()}, {{"destination_type", contents.type()}});
      graph.replace(node.output(), wide);
      wide.node->name = std::exchange(node.name, node.name + "_compressed");
      if (stored.is_real()) wide.node->notes["decompression"];
      node.outputs[0].fact.type = stored;
    }
    graph.sort();
  }

  void write_layer(pugi::xml_node layer, const ir::Node& node) {
    write_op(layer, node);
    const pugi::xml_node data = layer.append_child("data");
    node.is("Constant") ? write_constant(data, node.outputs[0].fact) : write_attributes(data, node);
    if (data.first_attribute().empty()) layer.remove_child(data);
    node.is("Result") ? write_node_notes(layer, node, {"layout"})
                      : write_node_notes(layer, node, {"decompression", "precise", "DisablePrecisionConversion"});

    const pugi::xml_node inputs = node.inputs.empty() ? pugi::xml_node() : layer.append_child("input");
    for (size_t i = 0; i < node.inputs.size(); ++i) write_port(inputs, i, node.inputs[i].fact());
    if (node.is("Result")) {
      if (!node.outputs[0].names.empty())
        layer.append_attribute("output_names") = join_names(node.outputs[0].names).c_str();
      return;
    }
    const pugi::xml_node outputs = layer.append_child("output");
    for (int64_t i = 0; i < std::ssize(node.outputs); ++i) {
      pugi::xml_node port = write_port(outputs, output_port(node, i), node.outputs[i].fact);
      if (!node.outputs[i].names.empty()) port.append_attribute("names") = join_names(node.outputs[i].names).c_str();
      if (node.is("Parameter")) write_node_notes(port, node, {"layout"});
    }
    // A file's MaxPool always has its indices.
    if (node.is("MaxPool") && node.outputs.size() == 1) {
      write_port(outputs, output_port(node, 1),
                 {node.attributes.type("index_element_type"), node.outputs[0].fact.shape});
    }
    if (node.is("If")) write_branches(layer, node);
    if (node.is("Loop")) write_loop(layer, node);
  }

  /// `fact.type` is the type to store.
  void write_constant(pugi::xml_node data, const ir::Fact& fact) {
    const ir::Constant contents = fact.constant->rounded(fact.type);
    const Tensor tensor = contents.tensor();
    const size_t bytes = tensor.get_byte_size();
    for (; bytes != 0 && size_ % sizeof(int64_t) != 0; ++size_) bin_.put(0);
    const std::string shape = ir::to_string(contents.sizes());
    data.append_attribute("element_type") = fact.type.to_string().c_str();
    data.append_attribute("shape") = shape.substr(1, shape.size() - 2).c_str();
    data.append_attribute("offset") = size_;
    data.append_attribute("size") = bytes;
    const std::string_view stored(static_cast<const char*>(tensor.data()), bytes);
    data.append_attribute(checksum_attribute) = checksum_text(system::checksum_of(stored)).c_str();
    bin_ << stored;
    size_ += bytes;
  }

  static pugi::xml_node map_port(pugi::xml_node map, const char* kind, int64_t outer, int64_t inner) {
    return add_element(map, kind, {{"external_port_id", outer}, {"internal_layer_id", inner}});
  }

  void write_branches(pugi::xml_node layer, const ir::Node& node) {
    for (const std::string branch : {"then", "else"}) {
      ir::Graph body = ir::body_of(node.attributes, branch + "_body").clone();
      const pugi::xml_node map = layer.append_child((branch + "_port_map").c_str());
      const std::vector<int64_t> ids = write_graph(layer.append_child((branch + "_body").c_str()), body);
      for (int64_t i = 0; i < std::ssize(body.parameters); ++i)
        map_port(map, "input", i + 1, ids[body.parameters[i]->id]);
      for (int64_t i = 0; i < std::ssize(body.results); ++i) map_port(map, "output", i, ids[body.results[i]->id]);
    }
  }

  void write_loop(pugi::xml_node layer, const ir::Node& node) {
    ir::Graph body = ir::body_of(node.attributes, "body").clone();
    const int64_t carried = node.attributes.integer("carried");
    // A file's Loop joins its scanned values along an axis that they have already.
    for (ir::Node* result : std::span(body.results).subspan(1 + carried)) {
      body.set_input(*result, 0, body.add("Unsqueeze", {result->inputs[0], body.add_ints({0})}));
    }
    const pugi::xml_node map = layer.append_child("port_map");
    const pugi::xml_node back_edges = layer.append_child("back_edges");
    const std::vector<int64_t> ids = write_graph(layer.append_child("body"), body);
    const auto parameter = [&](int64_t i) { return ids[body.parameters[i]->id]; };
    const auto result = [&](int64_t i) { return ids[body.results[i]->id]; };

    for (int64_t i = 1; i < std::ssize(body.parameters); ++i) map_port(map, "input", i + 1, parameter(i));
    map_port(map, "input", -1, parameter(0)).append_attribute("purpose") = "current_iteration";
    for (int64_t i = 1; i < std::ssize(body.results); ++i) {
      pugi::xml_node entry = map_port(map, "output", output_port(node, i - 1), result(i));
      if (i <= carried) {
        add_element(back_edges, "edge", {{"from-layer", result(i)}, {"to-layer", parameter(i)}});
      } else {
        entry.append_attribute("axis") = 0;
      }
    }
    map_port(map, "output", -1, result(0)).append_attribute("purpose") = "execution_condition";
  }

  std::ostream& bin_;
  bool compresses_;
  size_t size_ = 0;
};

}  // namespace

std::vector<std::string> write(ir::Graph graph, std::ostream& xml, std::ostream& bin, bool compresses) {
  pugi::xml_document document;
  pugi::xml_node net = document.append_child("net");
  net.append_attribute("name") = graph.name.c_str();
  net.append_attribute("version") = 11;
  Writer writer(bin, compresses);
  writer.write_graph(net, graph);
  // OpenVINO cannot read an empty constant from an empty file.
  if (bin.tellp() == 0) bin.put(0);
  write_notes(net.append_child("rt_info"), graph.notes);
  document.save(xml);
  return std::move(writer.kept_in_f32);
}

void write_outline(const ir::Graph& graph, std::ostream& xml) {
  pugi::xml_document document;
  pugi::xml_node net = add_element(document, "net", {{"version", 11}});
  net.append_attribute("name") = graph.name.c_str();
  const pugi::xml_node layers = net.append_child("layers");
  const pugi::xml_node edges = net.append_child("edges");
  std::vector<int64_t> ids;
  for (const auto& node : graph.nodes()) {
    pugi::xml_node layer = add_element(layers, "layer", {{"id", ids.emplace_back(node->id)}});
    layer.append_attribute("name") = node->name.c_str();
    layer.append_attribute("type") = std::string(node->op->name).c_str();
    pugi::xml_node data = layer.append_child("data");
    for (const auto& [key, text] : node->notes) data.append_attribute(key.c_str()) = text.c_str();
    const pugi::xml_node inputs = layer.append_child("input");
    for (size_t i = 0; i < node->inputs.size(); ++i) write_port(inputs, i, node->inputs[i].fact());
    const pugi::xml_node outputs = layer.append_child("output");
    for (int64_t i = 0; i < std::ssize(node->outputs); ++i) {
      write_port(outputs, output_port(*node, i), node->outputs[i].fact);
    }
    write_edges(edges, *node, ids);
  }
  document.save(xml);
}

}  // namespace tannin::frontend::openvino
