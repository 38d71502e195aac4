#pragma once

// The layers and edges of an IR as the file has them, checked for consistency but not yet interpreted.

#include <pugixml.hpp>

#include <functional>
#include <string>
#include <unordered_map>
#include <vector>

#include "ir/op.hpp"

namespace tannin::frontend::openvino {

/// Output number `output` of the layer at position `layer`.
struct Source {
  int layer = -1;
  int output = -1;
};

/// A layer's input or output ports, in the file's order, which is the order of the op's inputs and outputs.
class Ports {
 public:
  explicit Ports(pugi::xml_node list);

  int size() const { return static_cast<int>(ports_.size()); }
  pugi::xml_node operator[](int position) const { return ports_[position]; }
  /// Throws if no port has that id.
  int position_of(int64_t id) const;

 private:
  std::vector<pugi::xml_node> ports_;
  /// (id, position), sorted.
  std::vector<std::pair<int64_t, int>> ids_;
};

struct Network;

struct Layer {
  pugi::xml_node xml;
  std::string name;
  /// Null if the op or its version is unknown.
  const ir::Op* op;
  int opset;
  Ports inputs;
  Ports outputs;
  /// One for each input.
  std::vector<Source> sources;
  /// Then and else for an If; one for a loop.
  std::vector<Network> bodies;

  bool is(std::string_view op_name) const { return op != nullptr && op->name == op_name; }
  pugi::xml_node data() const { return xml.child("data"); }
  /// As in "layer 'conv1' (Convolution)".
  std::string to_string() const;
};

struct Network {
  /// Reads the <layers> and <edges> of a <net> or a body. Throws on a cycle, and on ids that repeat or lead nowhere.
  explicit Network(pugi::xml_node net, int depth = 0);

  /// Throws if no layer has that id.
  int position_of(int64_t id) const;
  /// Visits every layer, of bodies too, and tells whether an output depends on it.
  void for_each_layer(const std::function<void(const Layer&, bool is_needed)>& visit, bool is_needed = true) const;

  pugi::xml_node xml;
  std::vector<Layer> layers;
  /// The parameters, then what each result and Assign needs, producers first. Ports keep the file's order.
  std::vector<int> order;

 private:
  enum class Mark : uint8_t { unneeded, open, ordered };

  void connect(pugi::xml_node edge);
  void order_from(int root);

  std::unordered_map<int64_t, int> positions_;
  std::vector<Mark> marks_;
};

/// The value of an attribute that must be there.
int64_t integer_attribute(pugi::xml_node element, const char* name);

}  // namespace tannin::frontend::openvino
