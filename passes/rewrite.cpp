#include "passes/rewrite.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "ir/inference.hpp"
#include "passes/duplicates.hpp"
#include "passes/traces.hpp"
#include "system/error.hpp"

namespace tannin::passes {
namespace {

// A sweep only misses what it enabled behind itself, by taking a user away, so a few are enough.
constexpr int most_sweeps = 8;
// Only rules that undo each other come near this many steps for one node and all that is made from it. Decomposing may
// make more, so each node that a step adds beyond a handful buys further steps.
constexpr int64_t most_steps = 1000;
constexpr size_t handful = 32;
// More would cost time that grows with the square of a long run of merged nodes.
constexpr size_t most_origins = 64;

bool may_stand_for(const ir::Fact& fact, const ir::Fact& old) {
  return (fact.type == old.type || old.type.is_dynamic()) &&
         (!fact.shape || !old.shape || merge(*fact.shape, *old.shape));
}

// Adds what was known of the shape before.
void refine(ir::Fact& fact, const ir::Fact& old) {
  if (!old.shape) return;
  if (!fact.shape) {
    fact.shape = old.shape;
  } else if (std::optional<Dims> both = merge(*fact.shape, *old.shape)) {
    fact.shape = std::move(both);
  }
}

bool tells_the_same(const ir::Fact& a, const ir::Fact& b) {
  return a.type == b.type && a.shape == b.shape && a.values == b.values && !a.constant == !b.constant;
}

class Sweep {
 public:
  Sweep(Graph& graph, const std::vector<const Rules*>& rules, const Target& target)
      : graph_(graph), rules_(rules), target_(target), kept_(graph.sinks.begin(), graph.sinks.end()) {}

  bool run() {
    const size_t count = graph_.nodes().size();
    for (size_t id = 0; id < count; ++id) {
      steps_left_ = most_steps;
      for (worklist_ = {graph_.nodes()[id].get()}; !worklist_.empty();) {
        Node& node = *worklist_.back();
        worklist_.pop_back();
        visit(node);
      }
    }
    if (changed_ || graph_.nodes().size() != count) graph_.sort();
    return changed_;
  }

 private:
  void visit(Node& node) {
    // A node without inputs is a parameter or a constant, or has been released.
    if (node.inputs.empty()) return;
    if (stale_.erase(&node) > 0) refresh(node);
    raise_traces(node.output());
    if (node.is("Result") || kept_.contains(&node)) return;
    if (Node* twin = duplicates_.find_or_add(node)) {
      inherit_origins(*twin, node);
      return commit(node, Replacement(*twin).values, graph_.nodes().size());
    }
    for (const Rule* rule : rules_for(*node.op)) {
      if (apply(*rule, node)) return;
    }
  }

  void refresh(Node& node) {
    ir::Facts facts = ir::infer(node);
    for (size_t i = 0; i < facts.size(); ++i) {
      refine(facts[i], node.outputs[i].fact);
      announce(node.outputs[i], facts[i]);
      node.outputs[i].fact = std::move(facts[i]);
    }
  }

  void announce(const ir::Output& output, const ir::Fact& fact) {
    if (tells_the_same(output.fact, fact)) return;
    for (const ir::Use& use : output.uses) stale_.insert(use.node);
  }

  const std::vector<const Rule*>& rules_for(const ir::Op& op) {
    const auto [entry, is_new] = rules_by_op_.try_emplace(&op);
    if (!is_new) return entry->second;
    for (const Rules* list : rules_) {
      for (const Rule& rule : *list) {
        if (rule.pattern.may_match(op)) entry->second.push_back(&rule);
      }
    }
    return entry->second;
  }

  bool apply(const Rule& rule, Node& root) {
    return find_match(rule.pattern, root.output(), [&](const Bindings& bindings) {
      const size_t first = graph_.nodes().size();
      Match match(graph_, target_, root, bindings);
      Values values;
      try {
        values = rule.replace(match).values;
      } catch (const ir::UnknownRank&) {
        values.clear();
      }
      if (!fits(values, root)) {
        release_unused(first);
        return false;
      }
      const size_t added = graph_.nodes().size() - first;
      steps_left_ += added > handful ? static_cast<int64_t>(added * handful) : -1;
      if (steps_left_ < 0) fail("{}: The rule '{}' never comes to an end. This is a fault in Tannin.", root, rule.name);
      for (const auto& [term, value] : bindings) {
        if (term->op && !term->is_shared) match.absorbed.push_back(value.node);
      }
      label(first, match);
      commit(root, values, first);
      return true;
    });
  }

  static bool fits(const Values& values, const Node& root) {
    for (size_t i = 0; i < root.outputs.size(); ++i) {
      const ir::Output& old = root.outputs[i];
      if (i < values.size() && values[i] ? !may_stand_for(values[i].fact(), old.fact) : !old.uses.empty()) return false;
    }
    return !values.empty();
  }

  // New nodes take the root's name and the match's origins, unless the rule gave them another name.
  void label(size_t first, const Match& match) const {
    for (const auto& node : graph_.nodes().subspan(first)) {
      if (node->inputs.empty() || (!node->name.empty() && node->name != match.root.name)) continue;
      node->name = match.root.name;
      inherit_origins(*node, match.root);
      for (const Node* source : match.absorbed) inherit_origins(*node, *source);
    }
  }

  void commit(Node& root, const Values& values, size_t first) {
    for (int i = 0; i < std::ssize(values) && i < std::ssize(root.outputs); ++i) {
      if (!values[i]) continue;
      if (values[i].node->id >= first) refine(values[i].output().fact, root.outputs[i].fact);
      announce(root.outputs[i], values[i].fact());
      graph_.replace(root.output(i), values[i]);
      raise_traces(values[i]);
    }
    release(root);
    release_unused(first);
    for (size_t id = graph_.nodes().size(); id-- > first;) worklist_.push_back(graph_.nodes()[id].get());
    changed_ = true;
  }

  void release_unused(size_t first) {
    for (size_t id = graph_.nodes().size(); id-- > first;) release(*graph_.nodes()[id]);
  }

  // Unlinks a node that nothing uses, and all that only it used. So rules see true counts of users, and folding holds
  // no weights but the latest. Nobody counts the users of a small constant, which may be very many.
  void release(Node& unused) {
    for (std::vector<Node*> pending{&unused}; !pending.empty();) {
      Node& node = *pending.back();
      pending.pop_back();
      const auto is_used = [](const ir::Output& output) { return !output.uses.empty(); };
      if (node.is("Parameter") || kept_.contains(&node) || std::ranges::any_of(node.outputs, is_used)) continue;
      for (int i = 0; i < std::ssize(node.inputs); ++i) {
        const Value input = node.inputs[i];
        if (input.node->is("Constant") && input.fact().constant->count() <= ir::small_tensor_elements) continue;
        std::vector<ir::Use>& uses = input.output().uses;
        *std::ranges::find(uses, ir::Use{&node, i}) = uses.back();
        uses.pop_back();
        if (uses.empty()) pending.push_back(input.node);
      }
      node.inputs.clear();
      node.attributes = {};
      for (ir::Output& output : node.outputs) output.fact.constant.reset();
    }
  }

  Graph& graph_;
  const std::vector<const Rules*>& rules_;
  const Target& target_;
  const std::unordered_set<const Node*> kept_;
  std::unordered_map<const ir::Op*, std::vector<const Rule*>> rules_by_op_;
  std::vector<Node*> worklist_;
  /// Nodes to infer again, since more has become known of an input.
  std::unordered_set<const Node*> stale_;
  Duplicates duplicates_;
  int64_t steps_left_ = 0;
  bool changed_ = false;
};

}  // namespace

Value Match::operator[](const Pattern& part) const {
  for (const auto& [term, value] : bindings_) {
    if (term == &part.term()) return value;
  }
  return {};
}

Node& Match::remake(Values inputs, const ir::Attributes& changes) const {
  Node like{.op = root.op,
            .attributes = root.attributes,
            .outputs = std::vector<ir::Output>(root.outputs.size()),
            .channels_last = root.channels_last,
            .notes = root.notes};
  for (const auto& [name, value] : changes) like.attributes.set(name, value);
  return graph.add_like(like, std::move(inputs));
}

Replacement::Replacement(Node& node) {
  for (int i = 0; i < std::ssize(node.outputs); ++i) values.push_back(node.output(i));
}

bool sweep(Graph& graph, const std::vector<const Rules*>& rules, const Target& target) {
  return Sweep(graph, rules, target).run();
}

void rewrite(Graph& graph, const std::vector<const Rules*>& rules, const Target& target) {
  for (int count = 0; count < most_sweeps && sweep(graph, rules, target); ++count) {
  }
}

void inherit_origins(Node& node, const Node& source) {
  for (const std::string& origin : source.origins) {
    if (node.origins.size() < most_origins && !std::ranges::contains(node.origins, origin))
      node.origins.push_back(origin);
  }
}

}  // namespace tannin::passes
