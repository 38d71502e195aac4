#include <algorithm>
#include <cmath>

#include "ir/ops/reduction.hpp"
#include "passes/axes.hpp"
#include "passes/normalize.hpp"
#include "passes/shaping.hpp"
#include "passes/stages.hpp"

namespace tannin::passes {
namespace {

// Sorted, and without repeats.
std::optional<Ints> listed_axes(const Node& node) {
  if (rank_of(node.inputs[0]) == 0) return std::nullopt;
  std::optional<Ints> axes = axes_of(node.inputs[1], rank_of(node.inputs[0]));
  if (!axes) return std::nullopt;
  std::ranges::sort(*axes);
  axes->erase(std::unique(axes->begin(), axes->end()), axes->end());
  return axes;
}

// The axes that both means run over. The first may be absent.
std::optional<Ints> shared_axes(Value mean, Value variance) {
  const auto kept_axes = [](const Node& node) {
    return node.attributes.flag("keep_dims") ? listed_axes(node) : std::nullopt;
  };
  const std::optional<Ints> axes = kept_axes(*variance.node);
  const bool fits =
      axes && !axes->empty() && variance.fact().type.is_real() && (!mean || kept_axes(*mean.node) == axes);
  return fits ? axes : std::nullopt;
}

Value mvn(Match& m, Value x, const Ints& axes, Value eps, bool is_inside) {
  return m.make("MVN", {x, m.graph.add_ints(axes)},
                {{"eps", *scalar_of(eps)}, {"eps_mode", std::string(is_inside ? "inside_sqrt" : "outside_sqrt")}});
}

ir::Attributes formula_of(const Node& mvn) {
  return {{"eps", mvn.attributes.real("eps")}, {"eps_inside_sqrt", mvn.attributes.text("eps_mode") == "inside_sqrt"}};
}

// Channels last, where a convolution on either side wants them.
Value group_norm(Graph& graph, Value x, int64_t groups, ir::Attributes formula) {
  const int64_t rank = rank_of(x);
  formula.set("first_axis", int64_t{1});
  formula.set("groups", groups);
  return transpose(graph, graph.add("Normalize", {transpose(graph, x, to_channels_last(rank))}, std::move(formula)),
                   to_channels_first(rank));
}

Rules make_rules() {
  const Pattern x;
  const Pattern eps(Pattern::Term{.test = [](Value value) { return scalar_of(value).value_or(-1) >= 0; }});
  const Pattern mean = op("ReduceMean", {x});
  const Pattern centred = x - mean;
  const Pattern y = one_of({centred, x});
  const Pattern variance = op("ReduceMean", {one_of({y * y, op("SquaredDifference", {x, mean})})});
  const Pattern inside = op("Sqrt", {variance + eps});
  const Pattern deviation = one_of({inside, op("Sqrt", {variance}) + eps});
  const Pattern gamma = constant();
  const Pattern beta = constant();
  const Pattern factor = 1 / deviation * gamma;
  const Pattern norm = op("MVN", {view(x)});
  return {
      // y / sqrt(mean(y^2) + eps) is a layer or instance norm if y = x - mean(x), and otherwise an RMS norm.
      {"norm", one_of({y / deviation, y * (1 / deviation)}),
       [=](Match& m) -> Replacement {
         const std::optional<Ints> axes = shared_axes(m[mean], m[variance]);
         if (!axes || (m[mean] && !m[centred])) return {};
         if (m[centred]) return mvn(m, m[x], *axes, m[eps], bool{m[inside]});
         return normalize(
             m.graph, m[x], *axes,
             {{"subtract_mean", false}, {"eps", *scalar_of(m[eps])}, {"eps_inside_sqrt", bool{m[inside]}}});
       }},
      // x * f + (beta - mean(x) * f), with f = gamma / sqrt(variance + eps), is how TensorFlow writes norm(x) * gamma +
      // beta.
      {"norm with scale", x * factor + (beta - mean * factor),
       [=](Match& m) -> Replacement {
         const std::optional<Ints> axes = shared_axes(m[mean], m[variance]);
         if (!axes || (m[y] && !m[centred])) return {};
         return m.make("Add", {m.make("Multiply", {mvn(m, m[x], *axes, m[eps], bool{m[inside]}), m[gamma]}), m[beta]});
       }},
      // An instance norm of x seen as [N, groups, ...] is a group norm.
      {"group norm", view(norm),
       [=](Match& m) -> Replacement {
         const Node& inner = *m[norm].node;
         const Dims& dims = dims_of(m[x]);
         const Dims& grouped = dims_of(m[norm]);
         if (dims.size() < 3 || grouped.size() < 3 || !same_shape(m[x], m.output()) || !same(dims[0], grouped[0]))
           return {};
         if (!inner.attributes.flag("normalize_variance") ||
             listed_axes(inner) != ir::ints_between(2, std::ssize(grouped)))
           return {};
         const Dim groups = grouped[1];
         if (!dims[1].is_static() || !groups.is_static() || groups.is(0) || dims[1].value() % groups.value() != 0)
           return {};
         return group_norm(m.graph, m[x], groups.value(), formula_of(inner));
       }},
  };
}

Replacement lowered_mvn(Match& m) {
  const std::optional<Ints> axes = listed_axes(m.root);
  if (!axes || !m.root.attributes.flag("normalize_variance")) return {};
  return normalize(m.graph, m.input(0), *axes, formula_of(m.root));
}

Replacement lowered_group_norm(Match& m) {
  Dims per_channel(rank_of(m.input(0)) - 1, 1);
  per_channel[0] = dims_of(m.input(1)).at(0);
  const Value scale = reshape(m.graph, m.input(1), per_channel);
  per_channel[0] = dims_of(m.input(2)).at(0);
  const Value shift = reshape(m.graph, m.input(2), per_channel);
  const ir::Attributes& attributes = m.root.attributes;
  const Value y =
      group_norm(m.graph, m.input(0), attributes.integer("num_groups"), {{"eps", attributes.real("epsilon")}});
  return m.make("Add", {m.make("Multiply", {y, scale}), shift});
}

// x / sqrt(sum(x^2) + eps) = x / sqrt(mean(x^2) + eps / n) / sqrt(n)
Replacement lowered_l2(Match& m) {
  const std::optional<Ints> axes = listed_axes(m.root);
  if (!axes || axes->empty() || m.root.attributes.text("eps_mode") != "add") return {};
  const Dim count = ir::product(picked(dims_of(m.input(0)), *axes));
  if (!count.is_static() || count.is(0) || !m.input(0).fact().type.is_real()) return {};
  const auto n = static_cast<double>(count.value());
  const Value y =
      normalize(m.graph, m.input(0), *axes, {{"subtract_mean", false}, {"eps", m.root.attributes.real("eps") / n}});
  return m.make("Multiply", {y, m.graph.add_scalar(y.fact().type, 1 / std::sqrt(n))});
}

// Devices reduce one run of axes at a time. A mean of means, or a norm of norms, is that of the whole.
Replacement reduced_in_runs(Match& m) {
  const std::optional<Ints> axes = listed_axes(m.root);
  if (!axes || m.input(0).fact().type != element::f32 || reduction_of(ir::Call(m.root))) return {};
  const auto last_run =
      std::adjacent_find(axes->rbegin(), axes->rend(), [](int64_t a, int64_t b) { return b + 1 < a; }).base() - 1;
  const Value part = m.remake({m.input(0), m.graph.add_ints({last_run, axes->end()})}).output();
  return m.remake({part, m.graph.add_ints({axes->begin(), last_run})});
}

}  // namespace

const Rules& norm_rules() {
  static const Rules rules = make_rules();
  return rules;
}

const Rules& norm_lowering_rules() {
  static const Rules rules{
      {"lowered MVN", op("MVN"), lowered_mvn},
      {"lowered group norm", op("GroupNormalization"), lowered_group_norm},
      {"lowered L2 norm", op("NormalizeL2"), lowered_l2},
      {"reduced in runs", op_if([](const ir::Op& op) { return op.name.starts_with("Reduce"); }), reduced_in_runs},
  };
  return rules;
}

}  // namespace tannin::passes
