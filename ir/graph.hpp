#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "ir/op.hpp"

namespace tannin::ir {

/// Input `index` of `node`.
struct Use {
  Node* node;
  int index;
  bool operator==(const Use&) const = default;
};

struct Trace;

struct Output {
  Fact fact;
  /// The tensor's names, sorted.
  std::vector<std::string> names;
  std::vector<Use> uses;
  /// The tensors of the file that can be read off this one. There are none unless a tool follows them (ir/trace.hpp).
  std::vector<std::shared_ptr<const Trace>> traces;
};

/// Output `index` of `node`.
struct Value {
  Node* node = nullptr;
  int index = 0;

  Output& output() const;
  const Fact& fact() const { return output().fact; }
  explicit operator bool() const { return node != nullptr; }
  auto operator<=>(const Value&) const = default;
};

/// Free-form notes that a file carries (rt_info). The keys of nested sections are joined with '/'.
using Notes = std::map<std::string, std::string>;

struct Node {
  const Op* op = nullptr;
  std::string name;
  Attributes attributes;
  /// Change them through the Graph, which keeps `uses` in step.
  Values inputs;
  std::vector<Output> outputs;

  /// Input 0 and output 0 hold their channels on the last axis, where the op table has them on axis 1.
  bool channels_last = false;
  /// If this is f16, bf16 or u8, the operands of a product hold only values of that type, however they are stored.
  element::Type operand_type = element::f32;
  /// The device multiplies in `operand_type`, and not in f32.
  bool is_native = false;
  /// The op reads each f16, bf16, u8 or i8 input as f32, so its sums and its result are f32.
  bool widens_inputs = false;
  /// With `widens_inputs`, what is subtracted from input 0 before it is padded.
  int zero_point = 0;
  /// Applied to output 0, whose shape it never changes. In the op "Chain" it is the whole computation.
  Chain epilogue;
  /// How many inputs, at the end of the list, only the epilogue reads.
  int epilogue_inputs = 0;

  /// The layers of the file that this node stands for.
  std::vector<std::string> origins;
  Notes notes;
  /// The position in `Graph::nodes()`.
  size_t id = 0;

  bool is(std::string_view op_name) const { return op->name == op_name; }
  Value output(int index = 0) { return {this, index}; }
  /// As in "layer 'conv1' (Convolution)", for errors.
  std::string to_string() const;
};

inline Output& Value::output() const { return node->outputs[index]; }

/// Owns its nodes. A node's facts are inferred as it is added, and a node that does not fit its inputs throws.
class Graph {
 public:
  Graph() = default;
  Graph(Graph&&) = default;
  Graph& operator=(Graph&&) = default;
  /// A deep copy, in which constants share their storage.
  Graph clone() const;

  /// Adds a node with `like`'s op, name, attributes, layout, epilogue, origins and number of outputs (the op's own if
  /// it has none), on the given inputs. Missing attributes take their defaults. Tensor names are not copied.
  Node& add_like(const Node& like, Values inputs);
  /// Adds a node with `output_count` outputs, or with the op's own number.
  Node& add_node(std::string_view op, Values inputs, Attributes attributes = {}, int output_count = 0);
  /// Adds a node and returns its first output.
  Value add(std::string_view op, Values inputs, Attributes attributes = {});

  Value add_parameter(const std::string& name, element::Type type, const PartialShape& shape);
  Node& add_result(Value value);
  Value add_constant(const Constant& contents);
  Value add_constant(const Tensor& contents) { return add_constant(Constant(contents)); }
  /// An i64 vector.
  Value add_ints(const Ints& values);
  Value add_scalar(element::Type type, double value);

  /// Neither infers again: the new value must be a valid stand-in, or `infer` must follow.
  void set_input(Node& node, int index, Value value);
  /// Moves every use, name and trace of `old` to `replacement`, except for uses by `replacement`'s own node.
  void replace(Value old, Value replacement);

  /// Drops what no result or sink needs, but never a parameter, and puts producers before their users. Nodes that were
  /// in such an order keep it.
  void sort();
  /// Sorts, and infers every node again.
  void infer();

  /// In the order of the last `sort`, followed by the nodes added since.
  std::span<const std::unique_ptr<Node>> nodes() const { return nodes_; }

  std::string name;
  Notes notes;
  /// The model's inputs and outputs, in order. Adding a Parameter or Result appends to them.
  std::vector<Node*> parameters;
  std::vector<Node*> results;
  /// Nodes that are kept for their effect.
  std::vector<Node*> sinks;

 private:
  std::vector<std::unique_ptr<Node>> nodes_;
};

/// One line for each node, for people.
std::string to_string(const Graph& graph);

}  // namespace tannin::ir
