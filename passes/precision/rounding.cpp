// Where bf16 and f16 round. No device is asked, so emulated and native kernels see the same numbers.
//
// A product reads rounded operands. If all other readers of an operand can bear it, the tensor itself is rounded where
// it is computed, above any movement. If not, the products share a rounded copy.

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "ir/ops/window.hpp"
#include "ir/pieces.hpp"
#include "passes/precision/roles.hpp"
#include "passes/stages.hpp"
#include "passes/traces.hpp"
#include "system/text.hpp"

namespace tannin::passes {
namespace {

// A sum of no more terms than a homogeneous coordinate has is geometry, and takes no time.
constexpr int64_t most_coordinates = 4;

bool is_any_of(const Node& node, std::initializer_list<std::string_view> names) {
  return std::ranges::contains(names, node.op->name);
}

// A small relative error in an input stays small.
bool is_smooth(const Node& node) {
  return is_any_of(node, {"Add", "Subtract", "Multiply", "Divide", "Negative", "Maximum", "Minimum", "Clamp", "Relu",
                          "LeakyRelu", "Elu", "Swish", "Gelu", "Mish", "HSwish", "HSigmoid", "Sigmoid", "Tanh"});
}

// The input is a position, an index or an angle, whose absolute error counts.
bool reads_coordinate(const ir::Use& use) {
  const Node& node = *use.node;
  if (node.op->host_inputs.contains(use.index) || is_any_of(node, {"Sin", "Cos", "Floor", "Ceiling", "Round"}))
    return true;
  if (node.is("ShapeOf")) return false;
  return node.outputs[0].fact.type.is_integral() || (use.index > 0 && is_streaming(node));
}

bool sums_coordinates(const Node& product) {
  if (!product.is("MatMul")) return false;
  const Dims& dims = dims_of(product.inputs[0]);
  return dims.end()[dims.size() > 1 && product.attributes.flag("transpose_a") ? -2 : -1].max() <= most_coordinates;
}

// It takes no time either, and may sum a quantized product's terms, which cancel.
bool filters_one_channel(const Node& product) {
  const std::optional<ir::Convolution> c = convolution_of(ir::Call(product));
  return c && c->groups * c->inputs * c->outputs == 1;
}

bool overflows_f16(const ir::Constant& weights) {
  if (holds_exactly(element::f16, weights.stored_type()) || weights.compression() != nullptr) return false;
  bool overflows = false;
  ir::for_each_piece(weights, [&](int64_t /*first*/, std::span<const float> values) {
    overflows = overflows || std::ranges::any_of(values, [](float x) { return std::abs(x) > 65504; });
  });
  return overflows;
}

class Rounding {
 public:
  Rounding(Graph& graph, const Precision& precision)
      : graph_(graph),
        precision_(precision),
        scale_(precision.type == element::f16 ? std::max(precision.activations_scale, 1.0) : 1),
        roles_(graph.nodes().size()) {}

  void run() {
    const size_t count = roles_.size();
    for (size_t id = count; id-- > 0;) find_coordinates(*graph_.nodes()[id]);
    for (const auto& node : graph_.nodes()) choose_role(*node);
    for (size_t id = count; id-- > 0;) find_tolerance(*graph_.nodes()[id]);
    for (size_t id = count; id-- > 0;) find_demand(*graph_.nodes()[id]);
    for (size_t id = 0; id < count; ++id) round(*graph_.nodes()[id]);
    graph_.sort();
  }

 private:
  enum class Role : uint8_t { other, exact, product, streaming, carrier };
  /// An `idle` demand is only met where it takes no pass over the tensor of its own.
  enum class Demand : uint8_t { none, idle, firm };

  template <typename Visit>
  static void for_outputs(Node& node, const Visit& visit) {
    for (int i = 0; i < std::ssize(node.outputs); ++i) visit(node.output(i));
  }

  static bool all_outputs_in(const std::set<Value>& set, Node& node) {
    bool all = true;
    for_outputs(node, [&](Value output) { all = all && set.contains(output); });
    return all;
  }

  // Of a product.
  static int operand_count(const Node& node) { return node.is("Attention") ? 3 : 2; }

  void find_coordinates(Node& node) {
    for_outputs(node, [&](Value output) {
      const auto leads_to_one = [&](const ir::Use& use) {
        const bool passes = is_elementwise(*use.node->op) || is_carrier(*use.node);
        return reads_coordinate(use) || (passes && coordinates_.contains(use.node));
      };
      if (std::ranges::any_of(output.output().uses, leads_to_one)) coordinates_.insert(&node);
    });
  }

  bool is_kept(const Node& node) const {
    return std::ranges::any_of(precision_.kept, [&](const std::string& pattern) {
      return std::ranges::any_of(node.origins, [&](const std::string& layer) { return matches(pattern, layer); });
    });
  }

  bool must_stay_exact(const Node& product) const {
    const auto overflows = [&](Value operand) {
      return precision_.type == element::f16 && is_constant(operand) && overflows_f16(*operand.fact().constant);
    };
    if (sums_coordinates(product) || filters_one_channel(product)) return true;
    if (coordinates_.contains(&product) && !approximate_.contains(&product)) return true;
    return (is_byte_weight(product.inputs[1]) && zero_point_of(product.inputs[0])) ||
           std::ranges::any_of(product.inputs, overflows);
  }

  Role role_of(const Node& node) const {
    if (is_kept(node) && !is_carrier(node) && !node.is("ShapeOf")) return Role::exact;
    if (is_product(node))
      return must_stay_exact(node) ? Role::exact : is_depthwise(node) ? Role::streaming : Role::product;
    if (node.outputs[0].fact.type != element::f32) return Role::other;
    if (node.is("Attention")) return scale_ == 1 ? Role::product : Role::exact;
    return is_streaming(node) ? Role::streaming : is_carrier(node) ? Role::carrier : Role::other;
  }

  void choose_role(const Node& node) {
    const auto is_approximate = [&](Value input) {
      return !node.is("ShapeOf") && (approximate_.contains(input.node) || roles_[input.node->id] == Role::product);
    };
    if (std::ranges::any_of(node.inputs, is_approximate)) approximate_.insert(&node);
    roles_[node.id] = role_of(node);
  }

  bool tolerates(const ir::Use& use) const {
    Node& user = *use.node;
    switch (roles_[user.id]) {
      case Role::exact: return false;
      case Role::product: return use.index < operand_count(user);
      case Role::streaming: return use.index == 0;
      case Role::carrier: return carries(user, use.index) && all_outputs_in(tolerant_, user);
      default: return user.is("ShapeOf") || (is_smooth(user) && all_outputs_in(tolerant_, user));
    }
  }

  void find_tolerance(Node& node) {
    for_outputs(node, [&](Value output) {
      const auto& uses = output.output().uses;
      if (scale_ == 1 && std::ranges::all_of(uses, [&](const ir::Use& use) { return tolerates(use); }))
        tolerant_.insert(output);
    });
  }

  // A layer norm reads the residual stream, or a tensor that is small beside the products round it.
  static bool is_layer_norm(const Node& node) {
    if (!node.is("Normalize")) return false;
    const int64_t rank = rank_of(node.inputs[0]);
    return ir::normalize_axis(node.attributes.integer("first_axis"), rank) == rank - 1;
  }

  Demand demand_of(const Node& user) const {
    switch (roles_[user.id]) {
      case Role::product: return Demand::firm;
      case Role::streaming: return is_layer_norm(user) ? Demand::none : Demand::idle;
      case Role::carrier: return demands_.contains(&user) ? demands_.at(&user) : Demand::none;
      default: return Demand::none;
    }
  }

  void find_demand(Node& node) {
    // Copying a cache of keys and values in every run would cost more than narrow attention gains.
    const auto is_shared = [&](Value operand) { return is_constant(operand) || tolerant_.contains(operand); };
    if (node.is("Attention") && !std::ranges::all_of(std::span(node.inputs).first(3), is_shared))
      roles_[node.id] = Role::exact;
    if (node.inputs.empty() || !all_outputs_in(tolerant_, node)) return;
    Demand most = Demand::none;
    bool is_residual = false;
    for (const ir::Output& output : node.outputs) {
      for (const ir::Use& use : output.uses) {
        most = std::max(most, demand_of(*use.node));
        is_residual = is_residual || (is_elementwise(*use.node->op) && !use.node->is("Multiply"));
      }
    }
    if (most == Demand::firm || (most == Demand::idle && !is_residual)) demands_[&node] = most;
  }

  Value add_rounding(Value value, const Node& owner) {
    const Value result = add_for(graph_, owner, "RoundTo", {value}, {{"type", precision_.type}});
    rounded_.insert(result);
    return result;
  }

  Value rounded_copy(Value value) {
    if (rounded_.contains(value)) return value;
    Value& copy = copies_[value];
    if (copy) return copy;
    if (is_constant(value)) {
      const ir::Constant& contents = *value.fact().constant;
      if (holds_exactly(precision_.type, contents.stored_type())) return copy = value;
      return copy = graph_.add_constant(contents.rounded(precision_.type).widened(element::f32));
    }
    copy = add_rounding(scaled(value, 1 / scale_), *value.node);
    if (scale_ != 1) copy_traces(value, copy, {.scale = scale_});
    return copy;
  }

  Value scaled(Value value, double factor) {
    if (factor == 1) return value;
    return add_for(graph_, *value.node, "Multiply", {value, graph_.add_scalar(element::f32, factor)});
  }

  void round_operands(Node& product) {
    double scale = 1;
    for (int i = 0; i < operand_count(product); ++i) {
      if (!is_constant(product.inputs[i])) scale *= scale_;
      graph_.set_input(product, i, rounded_copy(product.inputs[i]));
    }
    product.operand_type = precision_.type;
    graph_.replace(product.output(), scaled(product.output(), scale));
  }

  // Returns whether the results are rounded, since all that the carrier takes them from is.
  bool round_carried(Node& carrier, Demand demand) {
    Ints missing;
    bool has_rounded = false;
    for (int i = 0; i < std::ssize(carrier.inputs); ++i) {
      if (!carries(carrier, i)) continue;
      rounded_.contains(carrier.inputs[i]) ? void(has_rounded = true) : missing.push_back(i);
    }
    if (!has_rounded || (!missing.empty() && demand != Demand::firm)) return false;
    for (const int64_t i : missing) graph_.set_input(carrier, static_cast<int>(i), rounded_copy(carrier.inputs[i]));
    return true;
  }

  void round(Node& node) {
    const Role role = roles_[node.id];
    const Demand demand = demands_.contains(&node) ? demands_[&node] : Demand::none;
    if (role == Role::product) round_operands(node);
    if (role == Role::carrier && round_carried(node, demand))
      return for_outputs(node, [&](Value output) { rounded_.insert(output); });
    const bool has_epilogue = role == Role::product || role == Role::streaming || is_elementwise(*node.op);
    if (demand == Demand::none || (demand == Demand::idle && !has_epilogue)) return;
    for_outputs(node, [&](Value output) {
      if (output.fact().type == element::f32 && !output.output().uses.empty())
        graph_.replace(output, add_rounding(output, node));
    });
  }

  Graph& graph_;
  const Precision& precision_;
  double scale_;
  std::vector<Role> roles_;
  /// Nodes whose results become coordinates, and those that depend on a rounded product.
  std::set<const Node*> coordinates_;
  std::set<const Node*> approximate_;
  /// Values that all their readers could read rounded.
  std::set<Value> tolerant_;
  std::map<const Node*, Demand> demands_;
  std::set<Value> rounded_;
  std::map<Value, Value> copies_;
};

}  // namespace

void assign_rounding(Graph& graph, const Precision& precision) {
  if (precision.type != element::f32) Rounding(graph, precision).run();
}

}  // namespace tannin::passes
