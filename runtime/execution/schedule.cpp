#include "runtime/execution/schedule.hpp"

#include <algorithm>

#include "ir/inference.hpp"
#include "passes/queries.hpp"

namespace tannin::runtime {
namespace {

using ir::Node;
using ir::Value;

// Shape arithmetic may look things up in a constant of this many elements, but never reads weights.
constexpr int64_t largest_table = 4096;

// Positions, such as those of a sequence's tokens: integers along one axis of any length.
bool is_index_list(const ir::Fact& fact) {
  if (!fact.type.is_integral() || !fact.shape) return false;
  return std::ranges::count_if(*fact.shape, [](const ir::Dim& dim) { return dim.max() > 1; }) <= 1;
}

bool is_boundary(const Node& node) {
  return node.is("Parameter") || node.is("Constant") || node.is("Result") || node.is("Assign");
}

bool is_computable(const Node& node) {
  return !is_boundary(node) && !node.inputs.empty() && !node.op->is_impure && !passes::has_subgraph(node);
}

Placement ordinary_placement(const Node& node, const passes::Target& target) {
  if (is_boundary(node)) return Placement::boundary;
  if (passes::has_subgraph(node) || node.is("ReadValue")) return Placement::control;
  if (node.op->is_view) return Placement::view;
  return !node.op->is_data_sized && target.supports(node) ? Placement::device : Placement::host;
}

class Scheduler {
 public:
  Scheduler(const ir::Graph& graph, const passes::Target& target)
      : nodes_(graph.nodes()), assignments_(nodes_.size()), follows_from_shapes_(nodes_.size()) {
    for (const auto& node : nodes_) place(*node, target);
    for (size_t id = nodes_.size(); id-- > 0;) trace_contents(*nodes_[id]);
    for (const auto& node : nodes_) choose_segment(*node);
  }

  std::vector<Assignment> take() { return std::move(assignments_); }

 private:
  Assignment& of(const Node& node) { return assignments_[node.id]; }

  bool is_at_hand(Value value) {
    if (value.node->is("Constant")) return value.fact().constant->count() <= largest_table;
    return of(*value.node).placement == Placement::inferred;
  }

  // Shape arithmetic is what follows from shapes and stays small, or is a vector that would be the same in every run.
  void place(const Node& node, const passes::Target& target) {
    Assignment& assignment = of(node);
    assignment.is_planned_from.resize(node.outputs.size());
    const auto follows = [&](Value input) -> bool { return follows_from_shapes_[input.node->id]; };
    follows_from_shapes_[node.id] =
        node.is("Constant") || node.is("ShapeOf") || (is_computable(node) && std::ranges::all_of(node.inputs, follows));
    assignment.placement = node.is("ShapeOf") ? Placement::inferred : ordinary_placement(node, target);
    if (!is_computable(node) || !std::ranges::all_of(node.inputs, [&](Value input) { return is_at_hand(input); }))
      return;
    const auto is_cheap = [&](const ir::Output& output) {
      const ir::Fact& fact = output.fact;
      return is_small(fact) || is_index_list(fact) ||
             (assignment.placement == Placement::host && fact.shape && fact.rank() == 1);
    };
    if (std::ranges::all_of(node.outputs, is_cheap)) assignment.placement = Placement::inferred;
  }

  // Follows needed contents back through small tensors, up to the parameter or the real work that gives them.
  void trace_contents(const Node& node) {
    Assignment& assignment = of(node);
    const auto is_light = [&](Value input) { return follows_from_shapes_[input.node->id] || is_small(input.fact()); };
    if (std::ranges::contains(assignment.is_planned_from, true) && is_computable(node) &&
        std::ranges::all_of(node.inputs, is_light)) {
      assignment.placement = Placement::inferred;
    }
    assignment.sizes_itself = assignment.placement == Placement::control ||
                              (assignment.placement == Placement::host && node.op->is_data_sized);
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const Value input = node.inputs[i];
      if (assignment.needs_contents(node, i)) of(*input.node).is_planned_from[input.index] = true;
    }
  }

  void choose_segment(const Node& node) {
    Assignment& assignment = of(node);
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const Assignment& source = of(*node.inputs[i].node);
      const bool is_run = source.placement != Placement::boundary && source.placement != Placement::inferred;
      const bool waits = source.sizes_itself || (is_run && assignment.needs_contents(node, i));
      assignment.segment = std::max(assignment.segment, source.segment + (waits ? 1 : 0));
    }
  }

  std::span<const std::unique_ptr<Node>> nodes_;
  std::vector<Assignment> assignments_;
  std::vector<bool> follows_from_shapes_;
};

}  // namespace

bool Assignment::needs_contents(const Node& node, size_t input) const {
  if (placement == Placement::inferred) return !node.is("ShapeOf");
  return !sizes_itself && input + node.epilogue_inputs < node.inputs.size() && node.op->host_inputs.contains(input);
}

std::vector<Assignment> schedule(const ir::Graph& graph, const passes::Target& target) {
  return Scheduler(graph, target).take();
}

}  // namespace tannin::runtime
