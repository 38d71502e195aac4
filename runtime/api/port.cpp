#include "runtime/api/port.hpp"

#include <algorithm>
#include <ostream>
#include <utility>

#include "frontend/assembly.hpp"
#include "system/error.hpp"
#include "system/text.hpp"

namespace tannin {
namespace {

Shape initial_shape(const Output<const Node>& port) {
  if (port.get_partial_shape().rank().is_dynamic()) return {0};
  Shape sizes;
  for (const Dimension& size : port.get_partial_shape()) sizes.push_back(size.is_static() ? size.get_length() : 0);
  return sizes;
}

}  // namespace

void throw_empty_handle(const char* type, const char* source) {
  fail("This {} is an empty handle. Get one from {}.", type, source);
}

descriptor::Tensor::Tensor(Names names, element::Type type, PartialShape shape)
    : names_(std::move(names)), type_(type), partial_shape_(std::move(shape)) {
  if (partial_shape_.is_static()) shape_ = partial_shape_.to_shape();
}

const std::string& descriptor::Tensor::get_any_name() const {
  require(!names_.empty(), "The port {} has no name. Refer to it by its position, or call set_names.", *this);
  return *std::ranges::min_element(names_);
}

const Shape& descriptor::Tensor::get_shape() const {
  require(partial_shape_.is_static(), "The port {} has a dynamic shape. Use get_partial_shape, or reshape the model.",
          *this);
  return shape_;
}

std::string descriptor::Tensor::to_string() const {
  return fmt::format("{}{}{}", names_.empty() ? "" : fmt::format("'{:.200}' ", get_any_name()), type_, partial_shape_);
}

void Node::set_layout(const Layout& layout) {
  if (get_partial_shape().rank().is_static()) layout.names_for_rank(get_partial_shape().size());
  layout_ = layout;
}

const descriptor::Tensor& Node::get_output_tensor(size_t index) const {
  require(index < tensors_.size(), "The {} '{}' has no output {}.", get_type_name(), friendly_name_, index);
  return tensors_[index];
}

descriptor::Tensor& Node::get_output_tensor(size_t index) {
  std::as_const(*this).get_output_tensor(index);
  return tensors_[index];
}

OutputVector Node::outputs() {
  OutputVector ports;
  while (ports.size() < tensors_.size()) ports.push_back(output(ports.size()));
  return ports;
}

Output<Node> Node::output(size_t index) {
  get_output_tensor(index);
  return {shared_from_this(), index};
}

Output<const Node> Node::output(size_t index) const {
  get_output_tensor(index);
  return {shared_from_this(), index};
}

void op::v0::Parameter::set_partial_shape(const PartialShape& shape) {
  get_output_tensor(0) = {get_output_tensor(0).get_names(), get_element_type(), shape};
}

void op::v0::Parameter::set_element_type(const element::Type& type) {
  get_output_tensor(0) = {get_output_tensor(0).get_names(), type, get_partial_shape()};
}

Tensor::Tensor(const Output<const Node>& port) : Tensor(port.get_element_type(), initial_shape(port)) {}

Tensor::Tensor(const Output<const Node>& port, void* memory, const Strides& strides)
    : Tensor(port.get_element_type(), initial_shape(port), memory, strides) {}

std::ostream& operator<<(std::ostream& out, const Output<const Node>& port) {
  return out << port.get_tensor().to_string();
}

Layout layout::get_layout(const Output<const Node>& port) {
  port.get_tensor();
  return port.get_node()->get_layout();
}

void layout::set_layout(const Output<Node>& port, const Layout& layout) {
  port.get_tensor();
  port.get_node()->set_layout(layout);
}

namespace runtime {
namespace {

constexpr const char* layout_key = "layout";

/// The graph's notes from `next` on whose keys begin with `prefix`, as sections within sections.
AnyMap nest(const ir::Notes& notes, ir::Notes::const_iterator& next, const std::string& prefix, int depth) {
  AnyMap section;
  while (next != notes.end() && next->first.starts_with(prefix)) {
    const std::string rest = next->first.substr(prefix.size());
    const size_t slash = depth < frontend::max_nesting ? rest.find('/') : std::string::npos;
    section[rest.substr(0, slash)] = slash == std::string::npos
                                         ? Any((next++)->second)
                                         : Any(nest(notes, next, prefix + rest.substr(0, slash + 1), depth + 1));
  }
  return section;
}

}  // namespace

Layout layout_note(const ir::Node& node) {
  const auto note = node.notes.find(layout_key);
  if (note == node.notes.end()) return {};
  try {
    const Layout layout(note->second);
    if (const ir::Fact& fact = node.outputs[0].fact; fact.shape) layout.names_for_rank(fact.rank());
    return layout;
  } catch (const Exception&) {
    return {};
  }
}

void set_layout_note(ir::Node& node, const Layout& layout) {
  node.notes.erase(layout_key);
  if (!layout.empty()) node.notes[layout_key] = layout.to_string();
}

AnyMap nested(const ir::Notes& notes) {
  auto first = notes.begin();
  return nest(notes, first, "", 0);
}

ir::Notes flattened(const AnyMap& section) {
  ir::Notes notes;
  for (const auto& [key, value] : section) {
    if (!value.is<AnyMap>()) {
      notes[key] = value.as<std::string>();
      continue;
    }
    for (const auto& [rest, text] : flattened(value.as<AnyMap>())) notes[fmt::format("{}/{}", key, rest)] = text;
  }
  return notes;
}

void describe(Node& layer, const ir::Node& node) {
  layer.set_friendly_name(node.name);
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    const ir::Fact& fact = node.outputs[i].fact;
    const std::vector<std::string>& names = node.outputs[i].names;
    layer.get_output_tensor(i) = {{names.begin(), names.end()}, fact.type, ir::to_partial_shape(fact.shape)};
  }
  if (!node.outputs.empty()) layer.set_layout(layout_note(node));
  layer.get_rt_info() = nested(node.notes);
}

void annotate(ir::Node& node, const Node& layer) {
  node.name = layer.get_friendly_name();
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    const descriptor::Tensor::Names& names = layer.get_output_tensor(i).get_names();
    node.outputs[i].names.assign(names.begin(), names.end());
    std::ranges::sort(node.outputs[i].names);
  }
  node.notes = flattened(layer.get_rt_info());
  set_layout_note(node, layer.get_layout());
}

size_t PortList::only() const {
  require(ports_.size() == 1, "The model has {}. Say which one is meant, by position or name.", *this);
  return 0;
}

size_t PortList::position(size_t index) const {
  require(index < ports_.size(), "There is no {} {}. The model has {}.", role_, index, *this);
  return index;
}

size_t PortList::position(const std::string& name) const {
  const std::optional<size_t> found = find(name);
  require(found.has_value(), "There is no {} called '{:.200}'. The model has {}.", role_, name, *this);
  return *found;
}

std::optional<size_t> PortList::find(const std::string& name) const {
  const auto found = std::ranges::find_if(ports_, [&](const auto& port) { return port.get_names().contains(name); });
  return found == ports_.end() ? std::nullopt : std::optional<size_t>(found - ports_.begin());
}

std::optional<size_t> PortList::find(const Output<const Node>& port) const {
  const descriptor::Tensor::Names& names = port.get_names();
  const auto is_twin = [&](const Output<const Node>& own) {
    return std::string_view(own.get_node()->get_type_name()) == port.get_node()->get_type_name() &&
           own.get_node()->get_friendly_name() == port.get_node()->get_friendly_name() && own.get_names() == names;
  };
  auto found = std::ranges::find(ports_, port);
  if (found == ports_.end()) found = std::ranges::find_if(ports_, is_twin);
  return found == ports_.end() ? std::nullopt : std::optional<size_t>(found - ports_.begin());
}

std::string PortList::label(size_t position) const {
  return fmt::format("{} {} {}", role_, position, ports_[position].get_tensor());
}

std::string PortList::to_string() const {
  constexpr size_t most_listed = 16;
  const auto listed = std::span(ports_).first(std::min(ports_.size(), most_listed));
  return fmt::format("{} {}{}{}{}{}", ports_.size(), role_, ports_.size() == 1 ? "" : "s", ports_.empty() ? "" : ": ",
                     join(listed, ", ", [](const auto& port) { return port.get_tensor().to_string(); }),
                     listed.size() < ports_.size() ? " and more" : "");
}

}  // namespace runtime
}  // namespace tannin
