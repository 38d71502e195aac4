#pragma once

#include <mutex>

#include "runtime/api/port.hpp"
#include "tannin/model.hpp"

namespace tannin::runtime {

/// A graph and the ports through which users see it. Names, layouts and notes are edited here, not in the graph.
class ModelState : public std::enable_shared_from_this<ModelState> {
 public:
  /// A copy of the graph with those edits.
  ir::Graph edited_graph() const;
  /// The same, to change, compile or save, with the shapes and types that were set on its parameters. Throws for a
  /// runtime model.
  ir::Graph snapshot() const;
  /// Takes a snapshot that has been changed. Ports keep their identity by position; there may be more than before.
  /// Inner layers keep theirs if nodes have only been appended.
  void adopt(ir::Graph graph, bool has_only_grown = false);

  NodeVector layers() const;
  /// The position of a layer in the graph. Throws if it is not of this model as it is now.
  size_t id_of(const Node& layer) const;
  static OutputVector inputs_of(const Node& layer);

  bool is_runtime_model = false;
  std::string name;
  AnyMap notes;
  ParameterVector parameters;
  ResultVector results;
  PortList inputs{"input"};
  PortList outputs{"output"};

 private:
  std::shared_ptr<Node> layer(const ir::Node& node) const;
  void attach(const std::shared_ptr<Node>& layer, const ir::Node& node) const;

  ir::Graph graph_;
  /// By position in the graph. An inner layer is made when it is first asked for.
  mutable NodeVector layers_;
  mutable std::mutex layers_mutex_;
};

/// After a parameter has changed. Throws if a tensor would be past the limits.
void infer_again(ir::Graph& graph);
std::shared_ptr<Model> make_model(ir::Graph graph);
/// Throws if the pointer is null.
ModelState& state_of(const std::shared_ptr<const Model>& model);

}  // namespace tannin::runtime
