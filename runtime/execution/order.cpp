#include "runtime/execution/order.hpp"

#include <algorithm>

namespace tannin::runtime {
namespace {

using ir::Node;
using ir::Value;
using Order = std::vector<Node*>;

// A size that is not known yet counts as this, within its bounds.
constexpr int64_t usual_size = 64;
// Aliases and scratch are not counted here, so a smaller gain may be none.
constexpr double required_share = 0.95;

double usual_bytes(const ir::Fact& fact) {
  double bytes = static_cast<double>(fact.type.bitwidth()) / 8;
  for (const ir::Dim& dim : fact.shape.value_or(ir::Dims{usual_size})) {
    bytes *= static_cast<double>(std::clamp(usual_size, dim.min(), dim.max()));
  }
  return bytes;
}

// Each node just before its first user, and a user's longest chain of producers first. So what is cheap to make from
// the inputs does not wait in memory for a late user.
Order on_demand(const ir::Graph& graph) {
  std::vector<int> depths(graph.nodes().size());
  for (const auto& node : graph.nodes()) {
    for (const Value input : node->inputs) depths[node->id] = std::max(depths[node->id], depths[input.node->id] + 1);
  }
  Order pending;
  for (const Order* roots : {&graph.parameters, &graph.sinks, &graph.results}) {
    pending.insert(pending.end(), roots->rbegin(), roots->rend());
  }
  Order order;
  std::vector<int> visits(depths.size());
  while (!pending.empty()) {
    Node* node = pending.back();
    if (const int visit = visits[node->id]++; visit > 0) {
      if (visit == 1) order.push_back(node);
      pending.pop_back();
      continue;
    }
    const auto first = std::ssize(pending);
    for (const Value input : node->inputs) pending.push_back(input.node);
    std::ranges::stable_sort(pending.begin() + first, pending.end(), {}, [&](const Node* x) { return depths[x->id]; });
  }
  return order;
}

// Counts the bytes that are alive as nodes run.
class Trial {
 public:
  explicit Trial(const Routine& routine)
      : routine_(&routine),
        owners_(routine.value_count()),
        bytes_(routine.value_count()),
        readers_(routine.value_count()) {
    for (const auto& node : routine.graph().nodes()) {
      const Placement placement = routine.assignment(*node).placement;
      waiting_.push_back(static_cast<int>(node->inputs.size()));
      for (const Value input : node->inputs) ++readers_[owner_of(input)];
      for (int i = 0; i < std::ssize(node->outputs); ++i) {
        const int id = routine.id_of(node->output(i));
        owners_[id] = placement == Placement::view ? owner_of(node->inputs[0]) : id;
        if (placement == Placement::device || placement == Placement::host) {
          bytes_[id] = usual_bytes(node->outputs[i].fact);
        }
      }
    }
  }

  /// If it `is_eager`, a node that frees at least what it takes runs as soon as it can.
  Trial following(const Order& preferred, bool is_eager) const {
    Trial trial = *this;
    Order ready;
    for (Node* next : preferred) {
      for (ready.push_back(next); !ready.empty();) {
        Node& node = *ready.back();
        ready.pop_back();
        if (trial.waiting_[node.id] != done) trial.run(node, is_eager ? &ready : nullptr);
      }
    }
    return trial;
  }

  Order order;
  double peak = 0;

 private:
  static constexpr int done = -1;

  int owner_of(Value value) const { return owners_[routine_->id_of(value)]; }

  double made_by(Node& node) const {
    double bytes = 0;
    for (int i = 0; i < std::ssize(node.outputs); ++i) bytes += bytes_[routine_->id_of(node.output(i))];
    return bytes;
  }

  double freed_by(const Node& node) const {
    double bytes = 0;
    for (const Value input : node.inputs) bytes += readers_[owner_of(input)] == 1 ? bytes_[owner_of(input)] : 0;
    return bytes;
  }

  void run(Node& node, Order* ready) {
    order.push_back(&node);
    waiting_[node.id] = done;
    alive_ += made_by(node);
    peak = std::max(peak, alive_);
    if (node.is("Result") || node.is("Assign")) return;
    for (const Value input : node.inputs) alive_ -= --readers_[owner_of(input)] == 0 ? bytes_[owner_of(input)] : 0;
    for (const ir::Output& output : node.outputs) {
      for (const auto& [user, index] : output.uses) {
        if (--waiting_[user->id] == 0 && ready != nullptr && freed_by(*user) >= made_by(*user)) ready->push_back(user);
      }
    }
  }

  const Routine* routine_;
  /// By value number: whose memory it is; and for an owner, its size and the nodes still to read it.
  std::vector<int> owners_;
  std::vector<double> bytes_;
  std::vector<int> readers_;
  /// By node id: its inputs that are still to be made.
  std::vector<int> waiting_;
  double alive_ = 0;
};

// They take no step, and nothing should wait for them.
Order with_sources_first(Order order) {
  std::ranges::stable_partition(order, [](const Node* node) { return node->inputs.empty(); });
  return order;
}

}  // namespace

std::vector<Node*> low_peak_order(const Routine& routine) {
  Order given;
  for (const auto& node : routine.graph().nodes()) given.push_back(node.get());
  const Trial start(routine);
  Trial best = start.following(given, false);
  for (const Order& preferred : {given, on_demand(routine.graph())}) {
    Trial trial = start.following(with_sources_first(preferred), true);
    if (trial.peak < required_share * best.peak) best = std::move(trial);
  }
  return std::move(best.order);
}

}  // namespace tannin::runtime
