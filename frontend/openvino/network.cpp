#include "frontend/openvino/network.hpp"

#include <algorithm>

#include "frontend/assembly.hpp"
#include "frontend/numbers.hpp"
#include "frontend/openvino/versions.hpp"
#include "system/error.hpp"

namespace tannin::frontend::openvino {
namespace {

std::string describe_layer(pugi::xml_node xml) {
  return fmt::format("layer '{}' ({})", xml.attribute("name").value(), xml.attribute("type").value());
}

Layer read_layer(pugi::xml_node xml, int depth) {
  require(!xml.attribute("type").empty(), "It has no type.");
  const Version version = find_version(xml.attribute("type").value(), xml.attribute("version").value());
  Layer layer{xml,           xml.attribute("name").value(), version.op,
              version.opset, Ports(xml.child("input")),     Ports(xml.child("output"))};
  layer.sources.resize(layer.inputs.size());
  for (const char* tag : {"body", "then_body", "else_body"}) {
    if (const pugi::xml_node body = xml.child(tag)) layer.bodies.emplace_back(body, depth + 1);
  }
  return layer;
}

}  // namespace

int64_t integer_attribute(pugi::xml_node element, const char* name) {
  const pugi::xml_attribute attribute = element.attribute(name);
  if (!attribute) fail("<{}> lacks the attribute '{}'.", element.name(), name);
  return with_context([&] { return fmt::format("attribute '{}' of <{}>", name, element.name()); },
                      [&] { return parse_integer(attribute.value()); });
}

Ports::Ports(pugi::xml_node list) {
  for (const pugi::xml_node port : list.children("port")) {
    ids_.emplace_back(integer_attribute(port, "id"), size());
    ports_.push_back(port);
  }
  std::ranges::sort(ids_);
  const auto twin = std::ranges::adjacent_find(ids_, {}, &std::pair<int64_t, int>::first);
  if (twin != ids_.end()) fail("Two of its {} ports have the id {}.", list.name(), twin->first);
}

int Ports::position_of(int64_t id) const {
  const auto found = std::ranges::lower_bound(ids_, std::pair(id, 0));
  require(found != ids_.end() && found->first == id, "There is no such port as {}.", id);
  return found->second;
}

std::string Layer::to_string() const { return describe_layer(xml); }

Network::Network(pugi::xml_node net, int depth) : xml(net) {
  check_nesting(depth);
  for (const pugi::xml_node layer : net.child("layers").children("layer")) {
    with_context([&] { return describe_layer(layer); },
                 [&] {
                   const auto [entry, is_new] = positions_.emplace(integer_attribute(layer, "id"), layers.size());
                   if (!is_new) fail("Its id {} is also that of {}.", entry->first, layers[entry->second]);
                   layers.push_back(read_layer(layer, depth));
                 });
  }
  for (const pugi::xml_node edge : net.child("edges").children("edge")) connect(edge);

  marks_.resize(layers.size(), Mark::unneeded);
  for (int i = 0; i < std::ssize(layers); ++i) {
    if (layers[i].is("Parameter")) order_from(i);
  }
  for (int i = 0; i < std::ssize(layers); ++i) {
    if (layers[i].is("Result") || layers[i].is("Assign")) order_from(i);
  }
}

int Network::position_of(int64_t id) const {
  const auto found = positions_.find(id);
  require(found != positions_.end(), "No layer has the id {}.", id);
  return found->second;
}

void Network::connect(pugi::xml_node edge) {
  const auto place = [&] {
    const auto text = [&](const char* name) { return edge.attribute(name).as_string("?"); };
    return fmt::format("the edge from layer {} port {} to layer {} port {}", text("from-layer"), text("from-port"),
                       text("to-layer"), text("to-port"));
  };
  with_context(place, [&] {
    const int from = position_of(integer_attribute(edge, "from-layer"));
    Layer& to = layers[position_of(integer_attribute(edge, "to-layer"))];
    Source& source = to.sources[to.inputs.position_of(integer_attribute(edge, "to-port"))];
    require(source.layer < 0, "Another edge leads to that input of {} already.", to);
    source = {from, layers[from].outputs.position_of(integer_attribute(edge, "from-port"))};
  });
}

void Network::order_from(int root) {
  if (marks_[root] != Mark::unneeded) return;
  // The open layers, each with the number of its inputs that have been followed.
  std::vector<std::pair<int, int>> path{{root, 0}};
  marks_[root] = Mark::open;
  while (!path.empty()) {
    const int position = path.back().first;
    const int input = path.back().second++;
    const Layer& layer = layers[position];
    if (input == layer.inputs.size()) {
      marks_[position] = Mark::ordered;
      order.push_back(position);
      path.pop_back();
      continue;
    }
    const int producer = layer.sources[input].layer;
    if (producer < 0)
      fail("{}: No edge leads to its input port {}.", layer, layer.inputs[input].attribute("id").value());
    require(marks_[producer] != Mark::open, "The edges form a cycle through {} and {}.", layers[producer], layer);
    if (marks_[producer] == Mark::unneeded) {
      marks_[producer] = Mark::open;
      path.emplace_back(producer, 0);
    }
  }
}

void Network::for_each_layer(const std::function<void(const Layer&, bool)>& visit, bool is_needed) const {
  for (size_t i = 0; i < layers.size(); ++i) {
    const bool layer_is_needed = is_needed && marks_[i] == Mark::ordered;
    visit(layers[i], layer_is_needed);
    for (const Network& body : layers[i].bodies) body.for_each_layer(visit, layer_is_needed);
  }
}

}  // namespace tannin::frontend::openvino
