#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "ir/inference.hpp"
#include "passes/stages.hpp"

namespace tannin::passes {
namespace {

using ir::Chain;
using ir::Operand;

// What a device can keep in registers or kernel arguments.
constexpr size_t most_inputs = 8;
constexpr size_t most_steps = 32;

// Whether an input is a number that a double holds exactly, and has no say in the node's shape.
bool is_literal(const Node& node, Value input) {
  const std::optional<double> number = scalar_of(input);
  if (!number || (input.fact().type.is_integral() && std::abs(*number) >= 0x1p53)) return false;
  return std::ranges::any_of(node.inputs, [&](Value other) {
    return !is_scalar_constant(other) && rank_of(input) <= (other.fact().shape ? rank_of(other) : 0);
  });
}

// A ShapeOf reads the first tensor that has its shape, and so stands in the way of as little fusion as it can.
void hoist_shapes(Graph& graph, const Target& target) {
  std::map<std::vector<std::pair<int64_t, uint64_t>>, Value> first_with_shape;
  const auto first_like = [&](Value value) {
    if (!value.fact().shape || value.fact().is_static()) return value;
    std::vector<std::pair<int64_t, uint64_t>> key;
    for (const Dim& dim : dims_of(value)) key.emplace_back(dim.is_static() ? dim.value() : -1, dim.symbol());
    const Value first = first_with_shape.try_emplace(key, value).first->second;
    return same_shape(first, value) ? first : value;
  };
  if (std::ranges::none_of(graph.nodes(), [](const auto& node) { return node->is("ShapeOf"); })) return;
  for (const auto& node : graph.nodes()) {
    if (node->is("ShapeOf")) graph.set_input(*node, 0, first_like(node->inputs[0]));
    for (int i = 0; i < std::ssize(node->outputs); ++i) {
      if (!node->outputs[i].uses.empty()) first_like(node->output(i));
    }
  }
  graph.sort();
  // Merges the shape arithmetic that has become the same.
  sweep(graph, {}, target);
}

// Element-wise nodes that become one chain. Only the first, the root, has users outside.
struct Group {
  std::vector<Node*> members;
  Values inputs;
  size_t steps = 0;
};

class Fusion {
 public:
  Fusion(Graph& graph, const Target& target) : graph_(graph), target_(target), states_(graph.nodes().size()) {}

  void run() {
    for (const auto& node : graph_.nodes()) survey(*node);
    for (size_t id = states_.size(); id-- > 0;) {
      if (!states_[id].chain.empty()) place(*graph_.nodes()[id]);
    }
    for (size_t index = groups_.size(); index-- > 0;) emit(groups_[index]);
    graph_.sort();
  }

 private:
  static constexpr size_t no_group = std::numeric_limits<size_t>::max();

  struct State {
    /// Empty unless the node is element-wise.
    Chain chain;
    bool is_supported = false;
    /// The latest node whose epilogue this one could become part of; for such a node, itself.
    Node* head = nullptr;
    /// Whether a user could join this node's head: the first output goes to nothing but element-wise nodes and
    /// ShapeOfs.
    bool offers_head = false;
    size_t group = no_group;
    /// No less than that of any node that it depends on.
    size_t position = 0;
  };

  State& state_of(const Node& node) { return states_[node.id]; }

  void survey(Node& node) {
    State& state = state_of(node);
    state.position = node.inputs.empty() ? 0 : node.id;
    if (node.inputs.empty() || node.op->is_view || node.is("Result")) return;
    const ir::Output& output = node.outputs[0];
    state.offers_head = !output.uses.empty() && std::ranges::all_of(output.uses, [](const ir::Use& use) {
      return is_elementwise(*use.node->op) || use.node->is("ShapeOf");
    });
    if (!is_elementwise(*node.op)) {
      const element::Type type = output.fact.type;
      const Chain probe{{ir::Formula::add, type, {Operand::head(type), Operand::literal(type, 1)}}};
      const bool may_fuse = state.offers_head && node.epilogue.empty() && !output.fact.values;
      if (may_fuse && target_.supports(node) && target_.supports_epilogue(node, probe)) state.head = &node;
      return;
    }
    state.chain = *ir::chain_of(node);
    state.is_supported = target_.supports(as_chain({{&node}}));
    for (const Value input : node.inputs) {
      const State& source = state_of(*input.node);
      if (source.head == nullptr || !source.offers_head || input.index != 0 || !same_shape(input, node.output()))
        continue;
      if (state.is_supported && (state.head == nullptr || source.head->id > state.head->id)) state.head = source.head;
    }
  }

  static Values inputs_after_joining(Values inputs, Node& node) {
    std::erase(inputs, node.output());
    for (const Value input : node.inputs) {
      if (!is_literal(node, input) && !std::ranges::contains(inputs, input)) inputs.push_back(input);
    }
    return inputs;
  }

  // A node joins its users' group if they are all in one, unless that would repeat its work or take it from another
  // head.
  bool may_join(Node& node, size_t index) {
    if (index == no_group) return false;
    const State& state = state_of(node);
    const Group& group = groups_[index];
    Node& root = *group.members.front();
    return std::ranges::all_of(node.outputs[0].uses,
                               [&](const ir::Use& use) { return state_of(*use.node).group == index; }) &&
           state.is_supported == state_of(root).is_supported &&
           (state.head == nullptr || state.head == state_of(root).head) &&
           !is_broadcast(node.output(), root.output()) && group.steps + state.chain.size() <= most_steps &&
           inputs_after_joining(group.inputs, node).size() <= most_inputs;
  }

  void place(Node& node) {
    State& state = state_of(node);
    const std::vector<ir::Use>& uses = node.outputs[0].uses;
    state.group = uses.empty() ? no_group : state_of(*uses.front().node).group;
    if (!may_join(node, state.group)) {
      state.group = groups_.size();
      groups_.emplace_back();
    }
    Group& group = groups_[state.group];
    group.members.push_back(&node);
    group.inputs = inputs_after_joining(std::move(group.inputs), node);
    group.steps += state.chain.size();
  }

  // Producers first. What follows from the head comes before a step's other operands, as devices expect it.
  void order_members(Node& node, const Group& group, Value head, std::vector<Node*>& order) {
    if (!std::ranges::contains(group.members, &node) || std::ranges::contains(order, &node)) return;
    Values inputs = node.inputs;
    std::ranges::stable_partition(inputs, [&](Value input) { return state_of(*input.node).head == head.node; });
    for (const Value input : inputs) order_members(*input.node, group, head, order);
    order.push_back(&node);
  }

  // The group as one chain. It appends what it reads, but for the head, to `inputs`.
  Chain compose(const Group& group, Value head, Values& inputs) {
    const size_t first_input = inputs.size();
    Chain chain;
    std::vector<bool> follows_head;
    std::map<Value, int> steps;
    std::vector<Node*> order;
    order_members(*group.members.front(), group, head, order);
    for (Node* member : order) {
      Node& node = *member;
      std::vector<Operand> operands;
      for (const Value input : node.inputs) {
        const element::Type type = input.fact().type;
        if (input == head) {
          operands.push_back(Operand::head(type));
        } else if (steps.contains(input)) {
          operands.push_back(Operand::step(type, steps[input]));
        } else if (is_literal(node, input)) {
          operands.push_back(Operand::literal(type, *scalar_of(input)));
        } else {
          const auto index = std::find(inputs.begin() + first_input, inputs.end(), input) - inputs.begin();
          if (index == std::ssize(inputs)) inputs.push_back(input);
          operands.push_back(Operand::input(type, static_cast<int>(index)));
        }
      }
      const int first_step = static_cast<int>(chain.size());
      const auto is_from_head = [&](const Operand& x) {
        return x.kind == Operand::Kind::head || (x.kind == Operand::Kind::step && follows_head[x.index]);
      };
      for (ir::Instruction instruction : state_of(node).chain) {
        std::vector<Operand>& arguments = instruction.arguments;
        for (Operand& argument : arguments) {
          if (argument.kind == Operand::Kind::step) {
            argument.index += first_step;
          } else if (argument.kind == Operand::Kind::input) {
            argument = operands[argument.index];
          }
        }
        // Devices look for head * scale + bias, with the head's side first.
        const bool commutes = instruction.formula == ir::Formula::add || instruction.formula == ir::Formula::multiply;
        if (commutes && !is_from_head(arguments[0]) && is_from_head(arguments[1]))
          std::swap(arguments[0], arguments[1]);
        follows_head.push_back(std::ranges::any_of(arguments, is_from_head));
        chain.push_back(std::move(instruction));
      }
      steps[node.output()] = static_cast<int>(chain.size()) - 1;
    }
    return chain;
  }

  // A node for the group that is not part of the graph.
  Node as_chain(const Group& group) {
    static const ir::Op& chain_op = ir::op_named("Chain");
    Node node{.op = &chain_op, .outputs = {{.fact = group.members.front()->outputs[0].fact}}};
    node.epilogue = compose(group, {}, node.inputs);
    return node;
  }

  bool become_epilogue(const Group& group, Node& head) {
    Node& root = *group.members.front();
    // A ShapeOf may go on reading the head, if no operand of the epilogue can depend on it.
    size_t limit = no_group;
    for (const ir::Use& use : head.outputs[0].uses) {
      if (use.node->is("ShapeOf")) {
        limit = std::min(limit, use.node->id);
      } else if (state_of(*use.node).group != state_of(root).group) {
        return false;
      }
    }
    Values inputs = head.inputs;
    Chain chain = compose(group, head.output(), inputs);
    size_t position = state_of(head).position;
    for (const Value input : inputs) position = std::max(position, state_of(*input.node).position);
    if (position >= limit || !head.epilogue.empty()) return false;
    head.epilogue_inputs = static_cast<int>(inputs.size() - head.inputs.size());
    std::swap(head.inputs, inputs);
    if (!target_.supports_epilogue(head, chain)) {
      head.inputs = std::move(inputs);
      head.epilogue_inputs = 0;
      return false;
    }
    head.epilogue = std::move(chain);
    head.outputs[0].fact = root.outputs[0].fact;
    head.outputs[0].names.clear();
    head.outputs[0].traces.clear();
    state_of(head).position = position;
    for (size_t member = group.members.size(); member-- > 0;) inherit_origins(head, *group.members[member]);
    graph_.replace(root.output(), head.output());
    return true;
  }

  // Groups are emitted in the order of their roots. Nodes change in place, and `uses` are left for the final sort:
  // those that are read until then belong to nodes that have not been emitted.
  void emit(const Group& group) {
    Node& root = *group.members.front();
    if (Node* head = state_of(root).head; head != nullptr && become_epilogue(group, *head)) return;
    Node fused = as_chain(group);
    if (group.members.size() > 1 && state_of(root).is_supported && !target_.supports(fused)) {
      for (size_t member = group.members.size(); member-- > 0;)
        become_chain(*group.members[member], as_chain({{group.members[member]}}));
      return;
    }
    for (const Node* member : group.members) inherit_origins(fused, *member);
    root.origins = fused.origins;
    become_chain(root, std::move(fused));
  }

  static void become_chain(Node& node, Node chain) {
    node.op = chain.op;
    node.attributes = {};
    node.inputs = std::move(chain.inputs);
    node.epilogue = std::move(chain.epilogue);
  }

  Graph& graph_;
  const Target& target_;
  std::vector<State> states_;
  std::vector<Group> groups_;
};

}  // namespace

void fuse(Graph& graph, const Target& target) {
  hoist_shapes(graph, target);
  Fusion(graph, target).run();
}

}  // namespace tannin::passes
