#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "passes/pattern.hpp"
#include "passes/pipeline.hpp"
#include "passes/queries.hpp"

namespace tannin::passes {

/// One place where a rule's pattern was found. The rule adds nodes to `graph`, and changes none that were there.
class Match {
 public:
  Match(Graph& graph, const Target& target, Node& root, const Bindings& bindings)
      : graph(graph), target(target), root(root), bindings_(bindings) {}

  /// What a part of the pattern stands for; nothing if it lies in a choice that was not taken.
  Value operator[](const Pattern& part) const;
  Value input(int index) const { return root.inputs[index]; }
  Value output() const { return root.output(); }
  Value make(std::string_view op, Values inputs, ir::Attributes attributes = {}) const {
    return graph.add(op, std::move(inputs), std::move(attributes));
  }
  /// A copy of the root on other inputs, with some attributes changed.
  Node& remake(Values inputs, const ir::Attributes& changes = {}) const;

  Graph& graph;
  const Target& target;
  /// The node to replace.
  Node& root;
  /// Nodes outside the pattern whose work the replacement takes over, and whose origins it inherits.
  std::vector<const Node*> absorbed;

 private:
  const Bindings& bindings_;
};

/// A stand-in for each output of the root. A rule declines with none, or with a null one for an output that is used.
struct Replacement {
  Replacement() = default;
  Replacement(Value value) : values{value} {}
  Replacement(Values values) : values(std::move(values)) {}
  Replacement(Node& node);

  Values values;
};

struct Rule {
  std::string_view name;
  Pattern pattern;
  std::function<Replacement(Match&)> replace;
};

using Rules = std::vector<Rule>;

/// Visits each node of a sorted graph once, producers first, and the nodes that a rule adds straight after they are
/// made. A node that repeats an earlier one is merged with it; any other is replaced by the first rule that accepts it.
/// A replacement whose type or shape contradicts the root's is dropped, as is a rule that meets an unknown rank.
/// Nodes keep their ids until the end, when the graph is sorted again. Returns whether anything changed.
bool sweep(Graph& graph, const std::vector<const Rules*>& rules, const Target& target);

/// Sweeps until nothing changes.
void rewrite(Graph& graph, const std::vector<const Rules*>& rules, const Target& target);

/// Adds the layers that `source` stands for to those of `node`.
void inherit_origins(Node& node, const Node& source);

}  // namespace tannin::passes
