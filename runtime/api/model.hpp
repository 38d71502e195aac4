#pragma once

#include "runtime/api/port.hpp"
#include "tannin/model.hpp"

namespace tannin::runtime {

/// A graph and the ports through which users see it. Names, layouts and notes are edited here, not in the graph.
class ModelState {
 public:
  explicit ModelState(ir::Graph graph);

  /// A copy of the graph with those edits.
  ir::Graph snapshot() const;
  /// Takes a snapshot that has been changed. Ports keep their identity by position; there may be more than before.
  void adopt(ir::Graph graph);

  std::string name;
  AnyMap notes;
  ParameterVector parameters;
  ResultVector results;
  PortList inputs{"input"};
  PortList outputs{"output"};

 private:
  ir::Graph graph_;
};

std::shared_ptr<Model> make_model(ir::Graph graph);
/// Throws if the pointer is null.
ModelState& state_of(const std::shared_ptr<const Model>& model);

}  // namespace tannin::runtime
