#include "ir/graph.hpp"

#include <algorithm>

#include "ir/inference.hpp"
#include "system/error.hpp"
#include "system/text.hpp"

namespace tannin::ir {
namespace {

void infer_in_place(Node& node) {
  Facts facts = infer(node);
  for (size_t i = 0; i < node.outputs.size(); ++i) node.outputs[i].fact = std::move(facts[i]);
}

void link(Node& node) {
  for (size_t i = 0; i < node.inputs.size(); ++i) node.inputs[i].output().uses.push_back({&node, static_cast<int>(i)});
}

Attributes with_defaults(const Op& op, const Attributes& given) {
  Attributes all = op.attributes;
  for (const auto& [name, value] : given) {
    const AttributeValue* known = all.find(name);
    require(known != nullptr, "{} has no attribute '{}'.", op.name, name);
    if (std::holds_alternative<double>(*known) && std::holds_alternative<int64_t>(value)) {
      all.set(name, static_cast<double>(std::get<int64_t>(value)));
    } else {
      require(known->index() == value.index(), "The attribute '{}' of {} is of the wrong kind.", name, op.name);
      all.set(name, value);
    }
  }
  return all;
}

// Which nodes each node reads, by id. A search through this stays in the cache, where one through the nodes would wait
// for memory at every step.
class Producers {
 public:
  explicit Producers(std::span<const std::unique_ptr<Node>> nodes) {
    starts_.reserve(nodes.size() + 1);
    for (const auto& node : nodes) {
      for (const Value input : node->inputs) ids_.push_back(input.node->id);
      starts_.push_back(ids_.size());
    }
  }

  // Visits the nodes that `root` needs, producers first, skipping those that are `seen`. There is no recursion, since
  // a graph may be very deep.
  template <typename Visit>
  void visit(size_t root, std::vector<bool>& seen, const Visit& visit) {
    const auto enter = [&](size_t id) {
      if (!seen[id]) path_.emplace_back(id, starts_[id]);
      seen[id] = true;
    };
    for (enter(root); !path_.empty();) {
      auto& [id, next] = path_.back();
      if (next < starts_[id + 1]) {
        enter(ids_[next++]);
      } else {
        visit(id);
        path_.pop_back();
      }
    }
  }

 private:
  std::vector<size_t> starts_{0};
  std::vector<size_t> ids_;
  /// Each node on the way, and the place in `ids_` of its next producer.
  std::vector<std::pair<size_t, size_t>> path_;
};

}  // namespace

std::string Node::to_string() const {
  const std::string& label = name.empty() && !origins.empty() ? origins.front() : name;
  return label.empty() ? std::string(op->name) : fmt::format("layer '{}' ({})", label, op->name);
}

Graph Graph::clone() const {
  Graph copy;
  copy.name = name;
  copy.notes = notes;
  copy.nodes_.reserve(nodes_.size());
  for (const auto& node : nodes_) copy.nodes_.push_back(std::make_unique<Node>(*node));
  const auto twin = [&](const Node* node) { return copy.nodes_[node->id].get(); };
  for (const auto& node : copy.nodes_) {
    for (Value& input : node->inputs) input.node = twin(input.node);
    for (Output& output : node->outputs) {
      for (Use& use : output.uses) use.node = twin(use.node);
    }
  }
  for (const auto list : {&Graph::parameters, &Graph::results, &Graph::sinks}) {
    for (const Node* node : this->*list) (copy.*list).push_back(twin(node));
  }
  return copy;
}

Node& Graph::add_like(const Node& like, Values inputs) {
  auto node = std::make_unique<Node>(Node{.op = like.op,
                                          .name = like.name,
                                          .attributes = with_defaults(*like.op, like.attributes),
                                          .inputs = std::move(inputs),
                                          .channels_last = like.channels_last,
                                          .operand_type = like.operand_type,
                                          .is_native = like.is_native,
                                          .widens_inputs = like.widens_inputs,
                                          .zero_point = like.zero_point,
                                          .epilogue = like.epilogue,
                                          .epilogue_inputs = like.epilogue_inputs,
                                          .origins = like.origins,
                                          .notes = like.notes,
                                          .id = nodes_.size()});
  node->outputs.resize(like.outputs.empty() ? like.op->outputs : like.outputs.size());
  infer_in_place(*node);
  link(*node);
  if (node->is("Parameter")) parameters.push_back(node.get());
  if (node->is("Result")) results.push_back(node.get());
  return *nodes_.emplace_back(std::move(node));
}

Node& Graph::add_node(std::string_view op, Values inputs, Attributes attributes, int output_count) {
  return add_like(
      {.op = &op_named(op), .attributes = std::move(attributes), .outputs = std::vector<Output>(output_count)},
      std::move(inputs));
}

Value Graph::add(std::string_view op, Values inputs, Attributes attributes) {
  return add_node(op, std::move(inputs), std::move(attributes)).output();
}

Value Graph::add_parameter(const std::string& name, element::Type type, const PartialShape& shape) {
  Node& node = add_node("Parameter", {}, {{"element_type", type}, {"shape", shape}});
  node.name = name;
  if (!name.empty()) node.outputs[0].names = {name};
  return node.output();
}

Node& Graph::add_result(Value value) { return add_node("Result", {value}); }

Value Graph::add_constant(const Constant& contents) {
  return add("Constant", {}, {{"value", std::make_shared<const Constant>(contents)}});
}

Value Graph::add_ints(const Ints& values) {
  return add_constant(make_tensor(element::i64, {std::ssize(values)}, values));
}

Value Graph::add_scalar(element::Type type, double value) { return add_constant(make_tensor(type, {}, Reals{value})); }

void Graph::set_input(Node& node, int index, Value value) {
  std::erase(node.inputs[index].output().uses, Use{&node, index});
  node.inputs[index] = value;
  value.output().uses.push_back({&node, index});
}

void Graph::replace(Value old, Value replacement) {
  if (old == replacement) return;
  Output& from = old.output();
  Output& to = replacement.output();
  std::erase_if(from.uses, [&](const Use& use) {
    if (use.node == replacement.node) return false;
    use.node->inputs[use.index] = replacement;
    to.uses.push_back(use);
    return true;
  });
  // Into the longer list, so that names handed down a long run of removed nodes cost little each.
  if (from.names.size() > to.names.size()) std::swap(from.names, to.names);
  for (std::string& name : from.names) {
    const auto place = std::ranges::lower_bound(to.names, name);
    if (place == to.names.end() || *place != name) to.names.insert(place, std::move(name));
  }
  from.names.clear();
  to.traces.append_range(from.traces);
  from.traces.clear();
}

void Graph::sort() {
  Producers producers(nodes_);
  std::vector<bool> needed(nodes_.size());
  for (const auto* roots : {&parameters, &results, &sinks}) {
    for (const Node* root : *roots) producers.visit(root->id, needed, [](size_t) {});
  }
  std::vector<bool> placed(nodes_.size());
  std::vector<std::unique_ptr<Node>> sorted;
  sorted.reserve(nodes_.size());
  const auto place = [&](size_t id) {
    Node& node = *sorted.emplace_back(std::move(nodes_[id]));
    node.id = sorted.size() - 1;
    for (Output& output : node.outputs) output.uses.clear();
    link(node);
  };
  for (size_t id = 0; id < nodes_.size(); ++id) {
    if (needed[id]) producers.visit(id, placed, place);
  }
  nodes_ = std::move(sorted);
}

void Graph::infer() {
  sort();
  for (const auto& node : nodes_) infer_in_place(*node);
}

std::string to_string(const Graph& graph) {
  const auto label = [](const Value& value) {
    if (value.node->is("Constant"))
      return value.fact().values ? to_string(*value.fact().values) : value.fact().to_string();
    return value.index == 0 ? fmt::format("%{}", value.node->id) : fmt::format("%{}.{}", value.node->id, value.index);
  };
  std::string text;
  for (const auto& node : graph.nodes()) {
    if (node->is("Constant")) continue;
    text += fmt::format("%{} = {}{}({}){}{} -> {}\n", node->id, node->op->name, node->channels_last ? ".last" : "",
                        join(node->inputs, ", ", label), node->epilogue.empty() ? "" : " ", to_string(node->epilogue),
                        join(node->outputs, ", ", [](const Output& output) { return output.fact.to_string(); }));
  }
  return text;
}

}  // namespace tannin::ir
