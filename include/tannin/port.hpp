#pragma once

// A model's inputs and outputs. A port is a live view: it shows a later reshape of its model, and may outlive it.

#include <iosfwd>
#include <memory>
#include <string>
#include <type_traits>
#include <unordered_set>
#include <vector>

#include "tannin/element_type.hpp"
#include "tannin/layout.hpp"
#include "tannin/shape.hpp"

namespace tannin {

namespace descriptor {

/// The names, type and shape of a port's tensor.
class Tensor {
 public:
  using Names = std::unordered_set<std::string>;

  Tensor() = default;
  Tensor(Names names, element::Type type, PartialShape shape);

  const Names& get_names() const { return names_; }
  /// The first name in sorted order. Throws if there is none.
  const std::string& get_any_name() const;
  void set_names(const Names& names) { names_ = names; }
  void add_names(const Names& names) { names_.insert(names.begin(), names.end()); }

  const element::Type& get_element_type() const { return type_; }
  const PartialShape& get_partial_shape() const { return partial_shape_; }
  /// Throws if the shape is dynamic.
  const Shape& get_shape() const;
  /// As in 'image' f32[1,3,?,?].
  std::string to_string() const;

 private:
  Names names_;
  element::Type type_;
  PartialShape partial_shape_;
  Shape shape_;
};

}  // namespace descriptor

template <typename NodeType>
class Output;

/// The layer that an input or output stands for: a Parameter or a Result.
class Node : public std::enable_shared_from_this<Node> {
 public:
  virtual ~Node() = default;
  virtual const char* get_type_name() const = 0;

  const std::string& get_friendly_name() const { return friendly_name_; }
  void set_friendly_name(const std::string& name) { friendly_name_ = name; }
  const Layout& get_layout() const { return layout_; }
  /// Throws if it does not fit the rank.
  void set_layout(const Layout& layout);

  const element::Type& get_element_type() const { return tensor_.get_element_type(); }
  const PartialShape& get_partial_shape() const { return tensor_.get_partial_shape(); }
  const Shape& get_shape() const { return tensor_.get_shape(); }

  /// These nodes have one output, so `index` must be 0.
  Output<Node> output(size_t index);
  Output<const Node> output(size_t index) const;
  descriptor::Tensor& get_output_tensor(size_t index);
  const descriptor::Tensor& get_output_tensor(size_t index) const;
  const element::Type& get_output_element_type(size_t index) const {
    return get_output_tensor(index).get_element_type();
  }
  const PartialShape& get_output_partial_shape(size_t index) const {
    return get_output_tensor(index).get_partial_shape();
  }
  const Shape& get_output_shape(size_t index) const { return get_output_tensor(index).get_shape(); }

 private:
  std::string friendly_name_;
  Layout layout_;
  descriptor::Tensor tensor_;
};

namespace op::v0 {

class Parameter : public Node {
 public:
  const char* get_type_name() const override { return "Parameter"; }
};

class Result : public Node {
 public:
  const char* get_type_name() const override { return "Result"; }

  /// A Result's one input is like its output.
  const element::Type& get_input_element_type(size_t index) const { return get_output_element_type(index); }
  const PartialShape& get_input_partial_shape(size_t index) const { return get_output_partial_shape(index); }
  const Shape& get_input_shape(size_t index) const { return get_output_shape(index); }
};

}  // namespace op::v0

using ParameterVector = std::vector<std::shared_ptr<op::v0::Parameter>>;
using ResultVector = std::vector<std::shared_ptr<op::v0::Result>>;

[[noreturn]] void throw_empty_handle(const char* type, const char* source);

/// A port: Output<Node> of a Model, or Output<const Node> of a const Model or a CompiledModel.
template <typename NodeType>
class Output {
 public:
  Output() = default;
  template <typename Other, std::enable_if_t<std::is_convertible_v<Other*, NodeType*>, int> = 0>
  Output(std::shared_ptr<Other> node) : node_(std::move(node)) {}
  template <typename Other, std::enable_if_t<std::is_convertible_v<Other*, NodeType*>, int> = 0>
  Output(const Output<Other>& other) : node_(other.get_node_shared_ptr()) {}

  NodeType* get_node() const { return node_.get(); }
  std::shared_ptr<NodeType> get_node_shared_ptr() const { return node_; }
  /// Which output of its node this is; not its position among the model's ports.
  size_t get_index() const { return 0; }
  auto& get_tensor() const {
    if (!node_) throw_empty_handle("port", "the input() or output() of a model");
    return node_->get_output_tensor(0);
  }

  const element::Type& get_element_type() const { return get_tensor().get_element_type(); }
  const PartialShape& get_partial_shape() const { return get_tensor().get_partial_shape(); }
  const Shape& get_shape() const { return get_tensor().get_shape(); }
  const descriptor::Tensor::Names& get_names() const { return get_tensor().get_names(); }
  const std::string& get_any_name() const { return get_tensor().get_any_name(); }
  void set_names(const descriptor::Tensor::Names& names) const { get_tensor().set_names(names); }
  void add_names(const descriptor::Tensor::Names& names) const { get_tensor().add_names(names); }

  friend bool operator==(const Output& a, const Output& b) { return a.node_ == b.node_; }
  friend bool operator!=(const Output& a, const Output& b) { return a.node_ != b.node_; }
  friend bool operator<(const Output& a, const Output& b) { return a.node_ < b.node_; }

 private:
  std::shared_ptr<NodeType> node_;
};

using OutputVector = std::vector<Output<Node>>;

std::ostream& operator<<(std::ostream& out, const Output<const Node>& port);

namespace layout {

Layout get_layout(const Output<const Node>& port);
void set_layout(const Output<Node>& port, const Layout& layout);

}  // namespace layout
}  // namespace tannin
