#pragma once

#include <memory_resource>
#include <set>
#include <unordered_map>

#include "frontend/onnx/step.hpp"
#include "frontend/onnx/tensors.hpp"

namespace tannin::frontend::onnx {

/// What all the scopes of one model share.
struct Context {
  const ModelMessage& model;
  Tensors tensors;
  /// Added so far. A graph that is passed to a function, or read twice, counts each time.
  int64_t nodes = 0;
  /// Second tries at a branch that have failed since one worked.
  int failed_tries = 0;
};

/// The domain and the op, as a translator is named.
std::string full_name(const NodeMessage& node);
/// Its own, or else its first output's.
std::string_view name_of(const NodeMessage& node);
/// Null unless the model defines the node's op itself.
const FunctionMessage* find_function(const ModelMessage& model, const NodeMessage& node);

/// Functions may call functions, so a small file can stand for any number of nodes.
void check_node_count(int64_t count);

/// The names of one ONNX graph or function call, and the graph that its nodes are added to.
class Scope {
 public:
  /// For the model's own graph.
  Scope(Context& context, ir::Graph& graph) : context_(context), graph_(graph), opsets_(&context.model.opsets) {}
  /// For a body or function inside `outer`. It sees none of the outer names.
  Scope(const Scope& outer, ir::Graph& graph);

  void define(std::string_view name, Results value) { names_[name] = std::move(value); }
  const Results& find(std::string_view name) const;
  /// Adds the graph's initializers and nodes, whose inputs must be defined, and returns its outputs.
  std::vector<Results> add(const GraphMessage& message);

  Context& context() const { return context_; }
  ir::Graph& graph() const { return graph_; }
  int64_t opset(std::string_view domain) const;
  Term constant(const TensorMessage& tensor);
  /// Inside a function: an attribute of its call, or null.
  const AttributeMessage* function_attribute(std::string_view name) const;

 private:
  void add(const NodeMessage& node, const std::string& layer);
  std::vector<Results> call(const FunctionMessage& function, const Step& step, const std::string& layer);

  Context& context_;
  ir::Graph& graph_;
  const Opsets* opsets_;
  /// Entries that lay among the nodes would leave the heap full of holes.
  std::pmr::monotonic_buffer_resource entries_;
  std::pmr::unordered_map<std::string_view, Results> names_{&entries_};
  int depth_ = 0;
  const Step* call_ = nullptr;
  const FunctionMessage* function_ = nullptr;
  /// Stands before the names of a function's layers.
  std::string prefix_;
};

/// Adds the names that a body reads from outside to `names`.
void add_outer_names(const GraphMessage& body, std::set<std::string_view>& names);

}  // namespace tannin::frontend::onnx
