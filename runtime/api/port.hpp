#pragma once

#include <string_view>

#include "ir/graph.hpp"
#include "tannin/port.hpp"

namespace tannin::runtime {

/// The layout among a node's notes. It is empty if it is malformed, or if a reshape has outdated it.
Layout layout_note(const ir::Node& node);
void set_layout_note(ir::Node& node, const Layout& layout);

/// Notes as sections within sections, and back.
AnyMap nested(const ir::Notes& notes);
ir::Notes flattened(const AnyMap& section);

/// Makes a layer show a node of the graph, and the other way round for what a user may edit in a layer.
void describe(Node& layer, const ir::Node& node);
void annotate(ir::Node& node, const Node& layer);

/// A model's inputs or outputs. Each lookup gives a position, or throws and lists the ports.
class PortList {
 public:
  /// `role` is "input" or "output".
  explicit PortList(std::string_view role) : role_(role) {}

  const std::vector<Output<const Node>>& all() const { return ports_; }
  const Output<const Node>& operator[](size_t position) const { return ports_[position]; }
  void add(const Output<const Node>& port) { ports_.push_back(port); }

  size_t only() const;
  size_t position(size_t index) const;
  size_t position(const std::string& name) const;
  std::optional<size_t> find(const std::string& name) const;
  /// It also takes the port's twin from the model that this one was cloned or compiled from.
  std::optional<size_t> find(const Output<const Node>& port) const;

  /// As in "input 0 'image' f32[1,3,?,?]".
  std::string label(size_t position) const;
  /// As in "2 inputs: 'a' f32[1], 'b' f32[1]".
  std::string to_string() const;

 private:
  std::string_view role_;
  std::vector<Output<const Node>> ports_;
};

}  // namespace tannin::runtime
