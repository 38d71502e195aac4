// Reductions, norms, matrix products and losses.

#include <algorithm>
#include <cmath>

#include "frontend/onnx/step.hpp"
#include "system/error.hpp"

namespace tannin::frontend::onnx {
namespace {

using ir::ints_between;
using S = const Step&;

/// From `first`, which may count from the end, to the last.
Term axes_from(const Term& x, int64_t first) {
  if (first < 0) return x.ints(ints_between(std::max<int64_t>(first, -64), 0));
  return x.shape().shape().iota().slice(0, first, ir::Dim::infinity);
}

// No axes stand for all of them, unless the node says that they stand for none.
Term reduced(S s, const Term& x, std::string_view op, bool keeps_dims) {
  Term axes = s.list(1, "axes", {});
  if (axes.fact().shape == ir::Dims{0} && !s.flag("noop_with_empty_axes")) axes = axes_from(x, 0);
  return x.apply(op, {axes}, {{"keep_dims", keeps_dims}});
}

Term reduced(S s, const Term& x, std::string_view op) { return reduced(s, x, op, s.flag("keepdims", true)); }

Translator reduction(std::string_view op) {
  return [op](S s) { return reduced(s, s[0], op); };
}

/// What to take off before `exp`, given the largest value.
Term finite_or_zero(const Term& largest) { return largest.apply("IsFinite").select(largest, largest.like(0)); }

Term log_sum_exp(S s) {
  const Term shift = finite_or_zero(reduced(s, s[0], "ReduceMax", true));
  return reduced(s, (s[0] - shift).apply("Exp"), "ReduceSum").apply("Log") + reduced(s, shift, "ReduceMax");
}

// Each prefix is a row of a triangle, so that each has a shift of its own.
Term log_cumulative_sum_exp(S s) {
  const int64_t axis = s.integer("axis", 0);
  const Term x = s[0].moved(axis, -1), index = x.size(-1).iota();
  const Term rows = index.apply("LessEqual", {index.unsqueezed({1})}).select(x.unsqueezed({-2}), x.like(-HUGE_VAL));
  const Term shift = finite_or_zero(rows.reduce("ReduceMax", {-1}));
  return ((rows - shift.unsqueezed({-1})).apply("Exp").reduce("ReduceSum", {-1}).apply("Log") + shift).moved(-1, axis);
}

Terms top(const Term& x, const Term& k, int64_t axis, bool is_largest) {
  return x.apply_all(
      "TopK", {k},
      {{"axis", axis}, {"mode", std::string(is_largest ? "max" : "min")}, {"index_element_type", element::i64}});
}

Translator position_of_best(bool is_largest) {
  return [is_largest](S s) {
    const int64_t axis = s.integer("axis", 0);
    const bool takes_last = s.flag("select_last_index");
    const Term x = takes_last ? s[0].apply("Reverse", {s.vector({axis})}) : s[0];
    Term position = top(x, x.integer(1), axis, is_largest)[1];
    if (takes_last) position = x.size(axis) - 1 - position;
    return s.flag("keepdims", true) ? position : position.squeezed({axis});
  };
}

Term hardmax(const Term& x, int64_t axis) {
  return top(x, x.integer(1), axis, true)[1].squeezed({axis}).apply("OneHot", {x.size(axis), x.like(1), x.like(0)},
                                                                    {{"axis", axis}});
}

Term softmax(const Term& x, int64_t axis) { return x.apply("Softmax", {}, {{"axis", axis}}); }
Term log_softmax(const Term& x, int64_t axis) { return x.apply("LogSoftmax", {}, {{"axis", axis}}); }

// Before opset 13 the axis and all after it count as one.
Translator along_axis(Term (*apply)(const Term&, int64_t)) {
  return [apply](S s) {
    const Term x = s[0];
    const int64_t axis = s.integer("axis", s.opset() < 13 ? 1 : -1);
    if (s.opset() >= 13 || axis == -1 || (x.fact().shape && axis == x.rank() - 1)) return apply(x, axis);
    return apply(x.reshaped({x.sizes(0, axis), x.ints({-1})}), -1).reshaped({x.shape()});
  };
}

Translator scan(std::string_view op) {
  return [op](S s) {
    return s[0].apply(op, {s[1]}, {{"exclusive", s.flag("exclusive")}, {"reverse", s.flag("reverse")}});
  };
}

Term gemm(S s) {
  Term y = s[0].apply("MatMul", {s[1]}, {{"transpose_a", s.flag("transA")}, {"transpose_b", s.flag("transB")}});
  if (s.real("alpha", 1) != 1) y = y * s.real("alpha", 1);
  return s.has(2) && s.real("beta", 1) != 0 ? y + s[2] * s.real("beta", 1) : y;
}

Term fused_matmul(S s) {
  require(!s.flag("transBatchA") && !s.flag("transBatchB"), "transBatchA and transBatchB are not supported.");
  return gemm(s);
}

// (tokens [m, k], weights [groups, k, n], groups [m, choices], bias)
Term grouped_matmul(S s) {
  const Term products = s[0].unsqueezed({1, 2}).matmul(s[1].gather(s[2]), s.flag("transB")).squeezed({2});
  return s.has(3) ? products + s[3].gather(s[2]) : products;
}

Term einsum(S s) {
  const AttributeMessage* equation = s.attribute("equation");
  require(equation != nullptr && equation->texts.size() == 1, "It needs an equation.");
  return s[0].apply("Einsum", values_of(s.inputs(1)), {{"equation", std::string(equation->texts[0])}});
}

Term standardized(const Term& x, const Term& axes, double epsilon) {
  return x.apply("MVN", {axes}, {{"eps", epsilon}});
}
Term mean_of(const Term& x, const Term& axes) { return x.apply("ReduceMean", {axes}, {{"keep_dims", true}}); }

Term root_mean_square_norm(const Term& x, const Term& axes, double epsilon) {
  return x / (mean_of(x * x, axes) + epsilon).apply("Sqrt");
}

Terms layer_norm(S s) {
  const Term x = s[0], axes = axes_from(x, s.integer("axis", -1));
  const double epsilon = s.real("epsilon", 1e-5);
  const Term y = standardized(x, axes, epsilon) * s[1];
  if (s.output_count() == 1) return {s.has(2) ? y + s[2] : y};
  const Term wide = x.to(s.type("stash_type", element::f32)), mean = mean_of(wide, axes);
  return {s.has(2) ? y + s[2] : y, mean, 1 / (mean_of((wide - mean) * (wide - mean), axes) + epsilon).apply("Sqrt")};
}

Term rms_norm(S s) {
  const Term wide = s[0].type() == element::f64 ? s[0] : s[0].to(element::f32);
  return root_mean_square_norm(wide, axes_from(wide, s.integer("axis", -1)), s.real("epsilon", 1e-5)).to(s[1].type()) *
         s[1];
}

// (x, skip, gamma, beta, bias); the simplified one has no beta. The fourth output is the sum.
Translator skip_norm(bool is_simplified) {
  return [is_simplified](S s) {
    const int bias = is_simplified ? 3 : 4;
    const Term sum = (s.has(bias) ? s[0] + s[bias] : s[0]) + s[1];
    const auto normalize = is_simplified ? root_mean_square_norm : standardized;
    const Term y = normalize(sum, s.vector({-1}), s.real("epsilon", 1e-12)) * s[2];
    return Terms{!is_simplified && s.has(3) ? y + s[3] : y, {}, {}, sum};
  };
}

// (ids, segment ids, words, positions, segments, gamma, beta, mask, position ids) give the normalized sum of the
// embeddings, each row's number of tokens, and the sum.
Terms embed_layer_norm(S s) {
  Term sum = s[2].gather(s[0]) + s[3].gather(s.has(8) ? s[8] : s[0].size(1).iota());
  if (s.has(1)) sum = sum + s[4].gather(s[1]);
  const Term tokens = s.has(7) ? s[7].reduce("ReduceSum", {1}) : s.scalar(element::i32, 0).expanded(s[0].size(0));
  return {standardized(sum, s.vector({-1}), s.real("epsilon", 1e-12)) * s[5] + s[6], tokens, sum};
}

Term per_channel(const Term& vector, const Term& x) {
  return vector.to(x.type()).unsqueezed(ints_between(1, x.rank() - 1));
}

Terms batch_norm(S s) {
  const Term x = s[0];
  const auto normalized = [&](const Term& mean, const Term& variance) {
    return x.apply("BatchNormInference",
                   {s[1].to(x.type()), s[2].to(x.type()), mean.to(x.type()), variance.to(x.type())},
                   {{"epsilon", s.real("epsilon", 1e-5)}});
  };
  if (!s.flag("training_mode")) return {normalized(s[3], s[4])};
  Ints axes = ints_between(2, x.rank());
  axes.push_back(0);
  const Term mean = x.reduce("ReduceMean", axes);
  const Term variance = x.apply("SquaredDifference", {per_channel(mean, x)}).reduce("ReduceMean", axes);
  const double momentum = s.real("momentum", 0.9);
  return {normalized(mean, variance), s[3] * momentum + mean * (1 - momentum),
          s[4] * momentum + variance * (1 - momentum)};
}

Term instance_norm(S s) {
  const Term x = s[0];
  return standardized(x, axes_from(x, 2), s.real("epsilon", 1e-5)) * per_channel(s[1], x) + per_channel(s[2], x);
}

// Before opset 21 there is one scale and one bias for each group.
Term group_norm(S s) {
  const int64_t groups = s.count("num_groups");
  const auto spread = [&](const Term& vector) {
    return s.opset() >= 21 ? vector : vector.gather(s[0].size(1).iota() / (s[0].size(1) / vector.size(0)));
  };
  return s[0].apply("GroupNormalization", {spread(s[1]), spread(s[2])},
                    {{"num_groups", groups}, {"epsilon", s.real("epsilon", 1e-5)}});
}

Term lp_norm(S s) {
  const Term norm = s[0].reduce(s.integer("p", 2) == 1 ? "ReduceL1" : "ReduceL2", {s.integer("axis", -1)}, true);
  return norm.apply("Equal", {norm.like(0)}).select(norm, s[0] / norm);
}

Term lrn(S s) {
  return s[0].apply("LRN", {s.vector({1})},
                    {{"alpha", s.real("alpha", 1e-4)},
                     {"beta", s.real("beta", 0.75)},
                     {"bias", s.real("bias", 1)},
                     {"size", s.integer("size")}});
}

// -weight[target] * scores[target], over the targets that are not ignored.
Term likelihood_loss(S s, const Term& scores) {
  const Term target = s[1].to(element::i64), zero = scores.like(0);
  const Term counts = target.apply("NotEqual", {target.integer(s.integer("ignore_index", INT64_MIN))});
  const Term weights = counts.select(s.has(2) ? s[2].gather(target) : scores.like(1), zero);
  // An ignored target need not be a class.
  const Term classes = counts.select(target, target.integer(0));
  const Term picked = scores.apply("GatherElements", {classes.unsqueezed({1})}, {{"axis", int64_t{1}}}).squeezed({1});
  const Term losses = counts.select(-picked * weights, zero);
  const std::string how = s.text("reduction", "mean");
  const auto total = [](const Term& x) { return x.viewed({-1}).reduce("ReduceSum", {0}); };
  return how == "none" ? losses : how == "sum" ? total(losses) : total(losses) / total(weights);
}

Terms cross_entropy_loss(S s) {
  const Term scores = log_softmax(s[0], 1);
  return {likelihood_loss(s, scores), scores};
}

Term global_lp_pool(S s) {
  const double p = s.integer("p", 2);
  const Term powers = s[0].apply("Abs").apply("Power", {s[0].like(p)});
  return powers.apply("ReduceSum", {axes_from(powers, 2)}, {{"keep_dims", true}}).apply("Power", {s[0].like(1 / p)});
}

const Translators rows{
    {"ArgMax", position_of_best(true)},
    {"ArgMin", position_of_best(false)},
    {"BatchNormalization", batch_norm},
    {"CumProd", scan("CumProd")},
    {"CumSum", scan("CumSum")},
    {"Det", as("Determinant")},
    {"Einsum", einsum},
    {"Gemm", gemm},
    {"GlobalAveragePool", [](S s) { return mean_of(s[0], axes_from(s[0], 2)); }},
    {"GlobalLpPool", global_lp_pool},
    {"GlobalMaxPool", [](S s) { return s[0].apply("ReduceMax", {axes_from(s[0], 2)}, {{"keep_dims", true}}); }},
    {"GroupNormalization", group_norm},
    {"GroupedMatMul", grouped_matmul},
    {"Hardmax", along_axis(hardmax)},
    {"InstanceNormalization", instance_norm},
    {"LRN", lrn},
    {"LayerNormalization", layer_norm},
    {"LogCumSumExp", log_cumulative_sum_exp},
    {"LogSoftmax", along_axis(log_softmax)},
    {"LpNormalization", lp_norm},
    {"MatMul", as("MatMul")},
    {"MeanVarianceNormalization",
     [](S s) {
       return s[0].apply("MVN", {s.vector(s.ints("axes", {0, 2, 3}))},
                         {{"eps", s.real("epsilon", 1e-9)}, {"eps_mode", std::string("outside_sqrt")}});
     }},
    {"NegativeLogLikelihoodLoss", [](S s) { return likelihood_loss(s, s[0]); }},
    {"RMSNormalization", rms_norm},
    {"ReduceL1", reduction("ReduceL1")},
    {"ReduceL2", reduction("ReduceL2")},
    {"ReduceLogSum", [](S s) { return reduced(s, s[0], "ReduceSum").apply("Log"); }},
    {"ReduceLogSumExp", log_sum_exp},
    {"ReduceMax", reduction("ReduceMax")},
    {"ReduceMean", reduction("ReduceMean")},
    {"ReduceMin", reduction("ReduceMin")},
    {"ReduceProd", reduction("ReduceProd")},
    {"ReduceSum", reduction("ReduceSum")},
    {"ReduceSumSquare", [](S s) { return reduced(s, s[0] * s[0], "ReduceSum"); }},
    {"SimplifiedLayerNormalization", rms_norm},
    {"Softmax", along_axis(softmax)},
    {"SoftmaxCrossEntropyLoss", cross_entropy_loss},
    {"TopK", [](S s) { return top(s[0], s.list(1, "k", {}), s.integer("axis", -1), s.flag("largest", true)); }},
    {"com.microsoft.EmbedLayerNormalization", embed_layer_norm},
    {"com.microsoft.FusedMatMul", fused_matmul},
    {"com.microsoft.SkipLayerNormalization", skip_norm(false)},
    {"com.microsoft.SkipSimplifiedLayerNormalization", skip_norm(true)},
};

}  // namespace
}  // namespace tannin::frontend::onnx
