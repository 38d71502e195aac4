// The norms that files hold, and the internal Normalize that devices run.

#include <algorithm>
#include <cmath>
#include <utility>

#include "ir/graph.hpp"
#include "ir/ops/reduction.hpp"
#include "ir/ops/signature.hpp"
#include "ir/ops/table.hpp"
#include "ir/term.hpp"
#include "system/error.hpp"

namespace tannin::ir {
namespace {

/// The formula of Normalization, in place.
void normalize(const Normalization& p, Reals& x) {
  if (x.empty()) return;
  const double count = 1.0 * p.middle * p.group_size;
  for (int64_t set = 0; set < p.outer * p.groups; ++set) {
    const auto for_each = [&](const auto& visit) {
      for (int64_t m = 0; m < p.middle; ++m) {
        double* group = &x[((set / p.groups * p.middle + m) * p.groups + set % p.groups) * p.group_size];
        std::for_each(group, group + p.group_size, visit);
      }
    };
    double sum = 0;
    double squares = 0;
    if (p.subtract_mean) for_each([&](double value) { sum += value; });
    for_each([&](double& value) { squares += std::pow(value -= sum / count, 2); });
    const double deviation =
        p.eps_inside_sqrt ? std::sqrt(squares / count + p.eps) : std::sqrt(squares / count) + p.eps;
    for_each([&](double& value) { value /= deviation; });
  }
}

Facts infer_normalize(const Call& call) {
  const Dims& dims = call.input(0).dims();
  const int64_t groups = bounded_integer(call, "groups", 1);
  normalize_axis(call.attributes().integer("first_axis"), std::ssize(dims));
  require(!dims.back().is_static() || dims.back().value() % groups == 0,
          "the last axis of {} does not split into {} groups", call.input(0), groups);
  return {{shared_real_type(call, {0}), dims}};
}

void evaluate_normalize(const Call& call, std::span<const Tensor> inputs, std::span<Tensor> outputs) {
  Reals x = to_reals(inputs[0]);
  normalize(normalization_of(call), x);
  assign(outputs[0], x);
}

Facts infer_group_normalization(const Call& call) {
  const Dims& dims = call.input(0).dims();
  require(dims.size() >= 2, "the input is {}, but must have a batch and channels", call.input(0));
  const int64_t groups = bounded_integer(call, "num_groups", 1);
  require(!dims[1].is_static() || dims[1].value() % groups == 0, "{} channels do not split into {} groups", dims[1],
          groups);
  dims_like(call, 1, {dims[1]}, "the scale");
  dims_like(call, 2, {dims[1]}, "the bias");
  return {{shared_real_type(call, {0, 1, 2}), dims}};
}

// y = scale[c] * (x - mean) / sqrt(variance + epsilon) + bias[c], with statistics over each group of channels.
void evaluate_group_normalization(const Call& call, std::span<const Tensor> inputs, std::span<Tensor> outputs) {
  const auto [batch, channels, space] = extents_of(sizes_of(inputs[0]), {1, 2});
  const int64_t groups = call.attributes().integer("num_groups");
  Reals x = to_reals(inputs[0]);
  normalize({.outer = batch,
             .middle = 1,
             .groups = groups,
             .group_size = channels / groups * space,
             .subtract_mean = true,
             .eps_inside_sqrt = true,
             .eps = call.attributes().real("epsilon")},
            x);
  const Reals scale = to_reals(inputs[1]);
  const Reals bias = to_reals(inputs[2]);
  for (int64_t i = 0; i < std::ssize(x); ++i) x[i] = x[i] * scale[i / space % channels] + bias[i / space % channels];
  assign(outputs[0], x);
}

Facts infer_along_listed_axes(const Call& call) {
  listed_axes(call);
  return {{shared_real_type(call, {0}), call.input(0).shape}};
}

/// Builds in f32 at least, since a square overflows f16 from 256 on.
class WideFormula {
 public:
  WideFormula(Graph& graph, Value input)
      : graph_(graph),
        type_(input.fact().type),
        wide_(type_ == element::f64 ? type_ : element::f32),
        input_(convert(input, wide_)) {}

  Value input() const { return input_; }
  Value number(double value) const { return graph_.add_scalar(wide_, value); }
  Value reduce(std::string_view op, Value x, Value axes) const {
    return graph_.add(op, {x, axes}, {{"keep_dims", true}});
  }
  Value square(Value x) const { return graph_.add("Multiply", {x, x}); }
  Values result(Value y) const { return {convert(y, type_)}; }

 private:
  Value convert(Value x, element::Type type) const {
    return x.fact().type == type ? x : graph_.add("Convert", {x}, {{"destination_type", type}});
  }

  Graph& graph_;
  element::Type type_;
  element::Type wide_;
  Value input_;
};

// y = x - mean, divided by sqrt(variance + eps) or sqrt(variance) + eps.
Values decompose_mvn(const Call& call, Graph& graph, const Values& inputs) {
  const WideFormula f(graph, inputs[0]);
  const Value centred = graph.add("Subtract", {f.input(), f.reduce("ReduceMean", f.input(), inputs[1])});
  if (!call.attributes().flag("normalize_variance")) return f.result(centred);
  const Value variance = f.reduce("ReduceMean", f.square(centred), inputs[1]);
  const Value eps = f.number(call.attributes().real("eps"));
  const Value deviation = call.attributes().choice<bool>("eps_mode", {"outside_sqrt", "inside_sqrt"})
                              ? graph.add("Sqrt", {graph.add("Add", {variance, eps})})
                              : graph.add("Add", {graph.add("Sqrt", {variance}), eps});
  return f.result(graph.add("Divide", {centred, deviation}));
}

// y = x / sqrt(sum(x^2) + eps), or with max(sum(x^2), eps).
Values decompose_normalize_l2(const Call& call, Graph& graph, const Values& inputs) {
  const WideFormula f(graph, inputs[0]);
  const Value squares = f.reduce("ReduceSum", f.square(f.input()), inputs[1]);
  const bool takes_max = call.attributes().choice<bool>("eps_mode", {"add", "max"});
  const Value guarded = graph.add(takes_max ? "Maximum" : "Add", {squares, f.number(call.attributes().real("eps"))});
  return f.result(graph.add("Divide", {f.input(), graph.add("Sqrt", {guarded})}));
}

// GRN is NormalizeL2 across the channels.
Values decompose_grn(const Call& call, Graph& graph, const Values& inputs) {
  return {graph.add("NormalizeL2", {inputs[0], graph.add_ints({1})}, {{"eps", call.attributes().real("bias")}})};
}

Facts infer_lrn(const Call& call) {
  bounded_integer(call, "size", 1);
  return infer_along_listed_axes(call);
}

// y = x / (bias + alpha / size^axes * sum(x^2))^beta. Along each listed axis the sum runs over `size` neighbours,
// from (size - 1) / 2 before the element.
Values decompose_lrn(const Call& call, Graph& graph, const Values& inputs) {
  constexpr int64_t longest_unrolled = 32;
  const Attributes& attributes = call.attributes();
  const int64_t size = attributes.integer("size");
  const std::optional<std::vector<bool>> listed = listed_axes(call);
  if (!listed || size > longest_unrolled) return {};
  const Term x(graph, inputs[0]);
  Term sums = x * x;
  double alpha = attributes.real("alpha");
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (!(*listed)[axis]) continue;
    Ints before(x.rank());
    Ints after(x.rank());
    before[axis] = (size - 1) / 2;
    after[axis] = size / 2;
    const Term terms = sums.padded(x.ints(before), x.ints(after));
    sums = terms.slice(axis, size - 1, Dim::infinity);
    for (int64_t i = 0; i + 1 < size; ++i) sums = sums + terms.slice(axis, i, i + 1 - size);
    alpha /= size;
  }
  return {x * (sums * alpha + attributes.real("bias")).apply("Power", {x.like(-attributes.real("beta"))})};
}

void evaluate_lrn(const Call& call, std::span<const Tensor> inputs, std::span<Tensor> outputs) {
  const Attributes& attributes = call.attributes();
  const int64_t size = attributes.integer("size");
  const std::vector<bool> listed = *listed_axes(call);
  const Ints sizes = sizes_of(inputs[0]);
  Reals x = to_reals(inputs[0]);
  Reals means = x;
  for (double& value : means) value *= value;
  for (int64_t axis = 0; axis < std::ssize(sizes); ++axis) {
    if (!listed[axis]) continue;
    const Extents extents = extents_of(sizes, {axis, axis + 1});
    const Reals terms = std::exchange(means, Reals(x.size()));
    for (int64_t i = 0; i < std::ssize(x); ++i) {
      const int64_t own = i / extents.inner % extents.middle;
      const int64_t last = std::min(own + size / 2, extents.middle - 1);
      for (int64_t j = std::max<int64_t>(own - (size - 1) / 2, 0); j <= last; ++j) {
        means[i] += terms[i + (j - own) * extents.inner] / size;
      }
    }
  }
  const double bias = attributes.real("bias"), alpha = attributes.real("alpha"), beta = attributes.real("beta");
  for (size_t i = 0; i < x.size(); ++i) x[i] /= std::pow(bias + alpha * means[i], beta);
  assign(outputs[0], x);
}

const Rows rows{
    {.name = "Normalize",
     .attributes = {{"first_axis", int64_t{-1}},
                    {"groups", int64_t{1}},
                    {"subtract_mean", true},
                    {"eps", 0.0},
                    {"eps_inside_sqrt", true}},
     .infer = infer_normalize,
     .evaluate = evaluate_normalize,
     .is_internal = true},
    {.name = "GroupNormalization",
     .inputs = {3},
     .attributes = {{"num_groups", int64_t{1}}, {"epsilon", 1e-5}},
     .infer = infer_group_normalization,
     .evaluate = evaluate_group_normalization},
    {.name = "MVN",
     .inputs = {2},
     .attributes = {{"eps", 1e-9}, {"normalize_variance", true}, {"eps_mode", std::string("inside_sqrt")}},
     .host_inputs = {1},
     .infer = infer_along_listed_axes,
     .decompose = decompose_mvn},
    {.name = "NormalizeL2",
     .inputs = {2},
     .attributes = {{"eps", 1e-12}, {"eps_mode", std::string("add")}},
     .host_inputs = {1},
     .infer = infer_along_listed_axes,
     .decompose = decompose_normalize_l2},
    {.name = "GRN", .attributes = {{"bias", 1.0}}, .decompose = decompose_grn},
    {.name = "LRN",
     .inputs = {2},
     .attributes = {{"alpha", 1e-4}, {"beta", 0.75}, {"bias", 1.0}, {"size", int64_t{1}}},
     .host_inputs = {1},
     .infer = infer_lrn,
     .evaluate = evaluate_lrn,
     .decompose = decompose_lrn},
};

}  // namespace

Normalization normalization_of(const Call& call) {
  const Attributes& attributes = call.attributes();
  const Ints sizes = call.input(0).sizes();
  const int64_t rank = std::ssize(sizes);
  const Extents extents = extents_of(sizes, {normalize_axis(attributes.integer("first_axis"), rank), rank - 1});
  const int64_t groups = attributes.integer("groups");
  return {.outer = extents.outer,
          .middle = extents.middle,
          .groups = groups,
          .group_size = extents.inner / groups,
          .subtract_mean = attributes.flag("subtract_mean"),
          .eps_inside_sqrt = attributes.flag("eps_inside_sqrt"),
          .eps = attributes.real("eps")};
}

}  // namespace tannin::ir
