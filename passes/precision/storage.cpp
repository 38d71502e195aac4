// Which rounded tensors lie narrow in memory. Each gets a narrow twin, and each reader is offered it. A twin that no
// kernel takes is dropped, which leaves emulation: the same numbers, in f32.

#include <algorithm>
#include <map>
#include <set>

#include "passes/precision/roles.hpp"
#include "passes/stages.hpp"
#include "passes/traces.hpp"

namespace tannin::passes {
namespace {

// The f32 value is `narrow - zero`.
struct Twin {
  Value narrow;
  int zero = 0;
  /// It is made from the f32 value, which must therefore stay.
  bool is_copy = false;
};

bool is_quantized_product(const Node& node) {
  return is_product(node) && is_byte_weight(node.inputs[1]) && zero_point_of(node.inputs[0]);
}

class Storage {
 public:
  Storage(Graph& graph, const Target& target) : graph_(graph), target_(target) {}

  void run() {
    const size_t count = graph_.nodes().size();
    for (size_t id = 0; id < count; ++id) find_twins(*graph_.nodes()[id]);
    if (twins_.empty()) return;
    for (size_t id = count; id-- > 0;) offer(*graph_.nodes()[id]);
    for (size_t id = 0; id < count; ++id) settle(*graph_.nodes()[id]);
    graph_.sort();
  }

 private:
  Value convert(Value value, element::Type type, const Node& owner) {
    return add_for(graph_, owner, "Convert", {value}, {{"destination_type", type}});
  }

  // Nothing if the value is not known to fit.
  Value as(element::Type type, Value value) {
    if (is_constant(value)) {
      const ir::Constant& contents = *value.fact().constant;
      if (!holds_exactly(type, contents.stored_type())) return {};
      Value& narrow = constants_[{value, type.to_string()}];
      return narrow ? narrow : narrow = graph_.add_constant(contents.widened(type));
    }
    const auto twin = twins_.find(value);
    return twin != twins_.end() && twin->second.narrow.fact().type == type ? twin->second.narrow : Value{};
  }

  void find_twins(Node& node) {
    if (node.outputs[0].fact.type != element::f32 || node.inputs.empty()) return;
    const Value input = node.inputs[0];
    if (node.is("RoundTo")) {
      // Converting to a float rounds, but converting to an integer truncates.
      const element::Type type = node.attributes.type("type");
      twins_[node.output()] = {convert(type.is_real() ? input : node.output(), type, node)};
    } else if (node.is("Convert") && input.fact().type == element::u8) {
      twins_[node.output()] = {input};
    } else if (node.is("Subtract") && twins_.contains(input)) {
      if (const std::optional<int> zero = zero_point_of(node.output()))
        twins_[node.output()] = {twins_[input].narrow, *zero};
    } else if (is_carrier(node)) {
      carry_twins(node);
    }
  }

  void carry_twins(Node& carrier) {
    const auto first = std::ranges::find_if(carrier.inputs, [&](Value input) { return twins_.contains(input); });
    if (first == carrier.inputs.end()) return;
    const int zero = twins_[*first].zero;
    const element::Type type = twins_[*first].narrow.fact().type;
    Values inputs = carrier.inputs;
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (!carries(carrier, i)) continue;
      if (zero != (twins_.contains(inputs[i]) ? twins_[inputs[i]].zero : 0)) return;
      if (inputs[i] = as(type, inputs[i]); !inputs[i]) return;
    }
    Node& narrow = graph_.add_like(carrier, inputs);
    const bool is_supported = carrier.op->is_view || target_.supports(narrow) || !target_.supports(carrier);
    for (int i = 0; i < std::ssize(carrier.outputs); ++i) {
      const Value wide = carrier.output(i);
      narrow.outputs[i].fact.shape = wide.fact().shape;
      twins_[wide] = {is_supported ? narrow.output(i) : convert(shifted(wide, -zero, carrier), type, carrier), zero,
                      !is_supported};
    }
  }

  Value shifted(Value value, int zero, const Node& owner) {
    return zero == 0 ? value : add_for(graph_, owner, "Subtract", {value, graph_.add_scalar(element::f32, zero)});
  }

  // Gives the node narrow inputs, of which the first are of these types, if the device has a kernel for that.
  bool take(Node& node, const std::vector<element::Type>& types) {
    Node narrow = node;
    for (size_t i = 0; i < types.size(); ++i) {
      if (narrow.inputs[i] = as(types[i], node.inputs[i]); !narrow.inputs[i]) return false;
    }
    narrow.widens_inputs = true;
    narrow.is_native = node.operand_type != element::f32;
    narrow.zero_point = twins_.contains(node.inputs[0]) ? twins_[node.inputs[0]].zero : 0;
    if (!target_.supports(narrow)) return false;
    for (int i = 0; i < std::ssize(types); ++i) {
      stored_.insert(node.inputs[i]);
      graph_.set_input(node, i, narrow.inputs[i]);
    }
    node.widens_inputs = true;
    node.is_native = narrow.is_native;
    node.zero_point = narrow.zero_point;
    return true;
  }

  bool is_stored(Value value) const {
    return stored_.contains(value) && twins_.contains(value) && !twins_.at(value).is_copy;
  }

  bool has_stored_output(Node& node) const {
    return std::ranges::any_of(Replacement(node).values, [&](Value output) { return is_stored(output); });
  }

  void offer(Node& node) {
    const element::Type type = node.operand_type;
    if (type == element::u8) {
      take(node, {type, element::i8});
    } else if (type != element::f32) {
      take(node, std::vector(node.is("Attention") ? 3 : 2, type));
    } else if (has_stored_output(node)) {
      if (is_carrier(node) || node.is("Subtract")) stored_.insert(node.inputs.begin(), node.inputs.end());
    } else if (!node.inputs.empty() && twins_.contains(node.inputs[0]) && (is_streaming(node) || is_product(node))) {
      const element::Type own = twins_[node.inputs[0]].narrow.fact().type;
      if (own.is_real()) take(node, {own});
    }
  }

  // The readers of a stored tensor that want f32 widen it: an element-wise one in its own chain, and the rest at once.
  void settle(Node& node) {
    bool follows = is_carrier(node);
    for (size_t i = 0; i < node.inputs.size(); ++i)
      follows = follows && (!carries(node, i) || widened_.contains(node.inputs[i]));
    for (const Value wide : Replacement(node).values) {
      if (follows) stored_.insert(wide);
      if (!is_stored(wide) || node.is("Subtract") || node.is("Convert")) continue;
      const Twin& twin = twins_[wide];
      copy_traces(wide, twin.narrow, {.offset = -1.0 * twin.zero});
      const auto widen = [&](const Node& owner) {
        const Value value = shifted(convert(twin.narrow, element::f32, owner), twin.zero, owner);
        widened_.insert(value);
        return value;
      };
      const Value shared = widen(node);
      for (const auto [user, index] : std::vector(wide.output().uses)) {
        if (user == twin.narrow.node) continue;
        graph_.set_input(*user, index,
                         user->is("ShapeOf")         ? twin.narrow
                         : is_elementwise(*user->op) ? widen(*user)
                                                     : shared);
      }
    }
  }

  Graph& graph_;
  const Target& target_;
  std::map<Value, Twin> twins_;
  std::map<std::pair<Value, std::string>, Value> constants_;
  /// The f32 values whose twins are needed, and what their other readers now read.
  std::set<Value> stored_;
  std::set<Value> widened_;
};

}  // namespace

void assign_storage(Graph& graph, const Target& target, const Precision& precision) {
  for (const auto& node : graph.nodes()) {
    if (is_quantized_product(*node)) node->operand_type = element::u8;
  }
  if (!precision.is_emulated) Storage(graph, target).run();
}

}  // namespace tannin::passes
