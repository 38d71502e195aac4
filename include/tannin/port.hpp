#pragma once

// A model's layers, inputs and outputs. A port is a live view: it shows a later reshape of its model, and may outlive
// it.

#include <iosfwd>
#include <memory>
#include <string>
#include <type_traits>
#include <unordered_set>
#include <vector>

#include "tannin/any.hpp"
#include "tannin/element_type.hpp"
#include "tannin/layout.hpp"
#include "tannin/shape.hpp"

namespace tannin {

namespace runtime {
class ModelState;
}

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

class Node;
using OutputVector = std::vector<Output<Node>>;

/// A layer. An input or output stands for a Parameter or a Result, and `Model::get_ops` gives all the others too.
class Node : public std::enable_shared_from_this<Node> {
 public:
  explicit Node(size_t outputs = 1) : tensors_(outputs) {}
  virtual ~Node() = default;
  virtual const char* get_type_name() const = 0;

  const std::string& get_friendly_name() const { return friendly_name_; }
  void set_friendly_name(const std::string& name) { friendly_name_ = name; }
  const Layout& get_layout() const { return layout_; }
  /// Throws if it does not fit the rank.
  void set_layout(const Layout& layout);

  /// The file's notes on the layer.
  AnyMap& get_rt_info() { return notes_; }
  const AnyMap& get_rt_info() const { return notes_; }

  /// Of the first output.
  const element::Type& get_element_type() const { return get_output_element_type(0); }
  const PartialShape& get_partial_shape() const { return get_output_partial_shape(0); }
  const Shape& get_shape() const { return get_output_shape(0); }

  /// What the layer reads. These throw once its Model is gone, and for an inner layer once that is reshaped or
  /// preprocessed.
  OutputVector input_values() const;
  Output<Node> input_value(size_t index) const;
  size_t get_input_size() const;

  size_t get_output_size() const { return tensors_.size(); }
  OutputVector outputs();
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
  friend class runtime::ModelState;

  std::string friendly_name_;
  Layout layout_;
  AnyMap notes_;
  std::vector<descriptor::Tensor> tensors_;
  std::weak_ptr<const runtime::ModelState> model_;
  /// The position in that model's graph.
  size_t id_ = 0;
};

namespace op::v0 {

class Parameter : public Node {
 public:
  const char* get_type_name() const override { return "Parameter"; }

  /// The model's other ports show these after `Model::validate_nodes_and_infer_types`.
  void set_partial_shape(const PartialShape& shape);
  void set_element_type(const element::Type& type);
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

using NodeVector = std::vector<std::shared_ptr<Node>>;
using ParameterVector = std::vector<std::shared_ptr<op::v0::Parameter>>;
using ResultVector = std::vector<std::shared_ptr<op::v0::Result>>;

[[noreturn]] void throw_empty_handle(const char* type, const char* source);

/// A port: Output<Node> of a Model, or Output<const Node> of a const Model or a CompiledModel.
template <typename NodeType>
class Output {
 public:
  Output() = default;
  template <typename Other, std::enable_if_t<std::is_convertible_v<Other*, NodeType*>, int> = 0>
  Output(std::shared_ptr<Other> node, size_t index = 0) : node_(std::move(node)), index_(index) {}
  template <typename Other, std::enable_if_t<std::is_convertible_v<Other*, NodeType*>, int> = 0>
  Output(const Output<Other>& other) : node_(other.get_node_shared_ptr()), index_(other.get_index()) {}

  NodeType* get_node() const { return node_.get(); }
  std::shared_ptr<NodeType> get_node_shared_ptr() const { return node_; }
  /// Which output of its node this is; not its position among the model's ports.
  size_t get_index() const { return index_; }
  auto& get_tensor() const {
    if (!node_) throw_empty_handle("port", "the input() or output() of a model");
    return node_->get_output_tensor(index_);
  }

  const element::Type& get_element_type() const { return get_tensor().get_element_type(); }
  const PartialShape& get_partial_shape() const { return get_tensor().get_partial_shape(); }
  const Shape& get_shape() const { return get_tensor().get_shape(); }
  const descriptor::Tensor::Names& get_names() const { return get_tensor().get_names(); }
  const std::string& get_any_name() const { return get_tensor().get_any_name(); }
  void set_names(const descriptor::Tensor::Names& names) const { get_tensor().set_names(names); }
  void add_names(const descriptor::Tensor::Names& names) const { get_tensor().add_names(names); }

  friend bool operator==(const Output& a, const Output& b) { return a.node_ == b.node_ && a.index_ == b.index_; }
  friend bool operator!=(const Output& a, const Output& b) { return !(a == b); }
  friend bool operator<(const Output& a, const Output& b) {
    return std::tie(a.node_, a.index_) < std::tie(b.node_, b.index_);
  }

 private:
  std::shared_ptr<NodeType> node_;
  size_t index_ = 0;
};

std::ostream& operator<<(std::ostream& out, const Output<const Node>& port);

namespace layout {

Layout get_layout(const Output<const Node>& port);
void set_layout(const Output<Node>& port, const Layout& layout);

}  // namespace layout
}  // namespace tannin
