// The Reduce ops, Softmax and LogSoftmax.

#include "ir/ops/reduction.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "ir/graph.hpp"
#include "ir/ops/matmul.hpp"
#include "ir/ops/signature.hpp"
#include "ir/ops/table.hpp"
#include "system/error.hpp"

namespace tannin::ir {
namespace {

using Kind = Reduction::Kind;

/// In the order of Reduction::Kind.
constexpr std::string_view reduce_names[] = {"ReduceSum", "ReduceMean",       "ReduceProd",
                                             "ReduceMin", "ReduceMax",        "ReduceL1",
                                             "ReduceL2",  "ReduceLogicalAnd", "ReduceLogicalOr"};

std::optional<Kind> kind_of(const Node& node) {
  const auto* name = std::ranges::find(reduce_names, node.op->name);
  if (name == std::end(reduce_names)) return std::nullopt;
  return static_cast<Kind>(name - reduce_names);
}

/// What is known of a whole shape tensor, reduced to one number.
std::optional<Dims> reduced_values(Kind kind, const Dims& values) {
  if (values.empty() || (kind != Kind::sum && kind != Kind::product && kind != Kind::min && kind != Kind::max)) {
    return std::nullopt;
  }
  Dim result = values[0];
  for (const Dim& value : std::span(values).subspan(1)) {
    result = kind == Kind::sum       ? result + value
             : kind == Kind::product ? result * value
             : kind == Kind::min     ? minimum(result, value)
                                     : maximum(result, value);
  }
  return Dims{result};
}

std::optional<Dims> reduced_along_unknown_axes(const Call& call) {
  Dims dims = call.input(0).dims();
  if (call.attributes().flag("keep_dims")) {
    for (Dim& dim : dims) dim = either(dim, 1);
    return dims;
  }
  if (!call.input(1).is_static()) return std::nullopt;
  const int64_t count = product(call.input(1).sizes());
  require(count <= std::ssize(dims), "{} axes are listed, but the input is {}", count, call.input(0));
  return Dims(dims.size() - count, Dim::any_size());
}

Facts infer_reduce(const Call& call) {
  const Fact& input = call.input(0);
  const std::optional<std::vector<bool>> reduced = listed_axes(call);
  if (!reduced) return {{input.type, reduced_along_unknown_axes(call)}};

  const bool keeps_dims = call.attributes().flag("keep_dims");
  Dims dims;
  for (size_t axis = 0; axis < reduced->size(); ++axis) {
    if (!(*reduced)[axis] || keeps_dims) dims.push_back((*reduced)[axis] ? 1 : input.dims()[axis]);
  }
  Fact output(input.type, dims);
  if (input.values && !is_static(*input.values) && product(dims).is(1)) {
    output.values = reduced_values(*kind_of(call.node()), *input.values);
  }
  return {output};
}

/// Integers are reduced as uint64_t, which wraps as every integer type does.
template <typename Wide>
Wide combine(Kind kind, Wide total, Wide x, bool is_signed) {
  const auto less = [&](Wide a, Wide b) {
    if constexpr (std::is_integral_v<Wide>)
      return is_signed ? static_cast<int64_t>(a) < static_cast<int64_t>(b) : a < b;
    return a < b;
  };
  switch (kind) {
    case Kind::product: return total * x;
    case Kind::min: return less(x, total) || std::isnan(x) ? x : total;
    case Kind::max: return less(total, x) || std::isnan(x) ? x : total;
    case Kind::l1: return total + (less(x, 0) ? -x : x);
    case Kind::l2: return total + x * x;
    case Kind::all: return total != 0 && x != 0;
    case Kind::any: return total != 0 || x != 0;
    default: return total + x;
  }
}

/// Element i belongs to the result `slots[i]`.
Reals reduce_reals(Kind kind, const Reals& x, const Ints& slots, size_t results) {
  const double identity = kind == Kind::min   ? HUGE_VAL
                          : kind == Kind::max ? -HUGE_VAL
                                              : kind == Kind::product || kind == Kind::all;
  Reals y(results, identity);
  for (size_t i = 0; i < x.size(); ++i) y[slots[i]] = combine(kind, y[slots[i]], x[i], true);
  for (double& total : y) {
    if (kind == Kind::mean) total /= static_cast<double>(x.size()) / static_cast<double>(results);
    if (kind == Kind::l2) total = std::sqrt(total);
  }
  return y;
}

/// Each result has at least one element.
Ints reduce_ints(Kind kind, const Ints& x, const Ints& slots, size_t results, bool is_signed) {
  Ints y(results, kind == Kind::product || kind == Kind::all ? 1 : 0);
  if (kind == Kind::min || kind == Kind::max) {
    for (size_t i = 0; i < x.size(); ++i) y[slots[i]] = x[i];
  }
  for (size_t i = 0; i < x.size(); ++i) y[slots[i]] = combine<uint64_t>(kind, y[slots[i]], x[i], is_signed);
  if (kind == Kind::mean) {
    const int64_t count = x.size() / results;
    for (int64_t& total : y)
      total = is_signed ? total / count : static_cast<int64_t>(static_cast<uint64_t>(total) / count);
  }
  return y;
}

void evaluate_reduce(const Call& call, std::span<const Tensor> inputs, std::span<Tensor> outputs) {
  const Kind kind = *kind_of(call.node());
  const element::Type type = call.input(0).type;
  const std::vector<bool> reduced = *listed_axes(call);
  const Ints sizes = sizes_of(inputs[0]);
  Ints kept = sizes;
  for (size_t axis = 0; axis < kept.size(); ++axis) {
    if (reduced[axis]) kept[axis] = 1;
  }
  const Ints slots = broadcast_positions(sizes, kept);
  if (type.is_real() || kind == Kind::l2 || slots.empty()) {
    Reals y = reduce_reals(kind, to_reals(inputs[0]), slots, outputs[0].get_size());
    if (type == element::boolean && kind == Kind::max) std::ranges::fill(y, 0);
    assign(outputs[0], y);
  } else {
    assign(outputs[0], reduce_ints(kind, to_ints(inputs[0]), slots, outputs[0].get_size(), type.is_signed()));
  }
}

Op reduce(Kind kind) {
  return {.name = reduce_names[std::to_underlying(kind)],
          .inputs = {2},
          .attributes = {{"keep_dims", false}},
          .host_inputs = {1},
          .infer = infer_reduce,
          .evaluate = evaluate_reduce};
}

Facts infer_softmax(const Call& call) {
  softmax_of(call);
  return {{shared_real_type(call, {0}), call.input(0).shape}};
}

// y = exp(x - max) / sum(exp(x - max)), or its logarithm.
void evaluate_softmax(const Call& call, std::span<const Tensor> inputs, std::span<Tensor> outputs) {
  const Softmax softmax = *softmax_of(call);
  const auto [outer, middle, inner] = extents_of(sizes_of(inputs[0]), softmax.axes);
  Reals x = to_reals(inputs[0]);
  for (int64_t line = 0; line < outer * inner && middle > 0; ++line) {
    const auto at = [&, first = line / inner * middle * inner + line % inner](int64_t i) -> double& {
      return x[first + i * inner];
    };
    double largest = -HUGE_VAL;
    double total = 0;
    for (int64_t i = 0; i < middle; ++i) largest = std::max(largest, at(i));
    for (int64_t i = 0; i < middle; ++i) total += std::exp(at(i) -= largest);
    for (int64_t i = 0; i < middle; ++i)
      at(i) = softmax.logarithmic ? at(i) - std::log(total) : std::exp(at(i)) / total;
  }
  assign(outputs[0], x);
}

const Rows rows{
    reduce(Kind::sum),
    reduce(Kind::mean),
    reduce(Kind::product),
    reduce(Kind::min),
    reduce(Kind::max),
    reduce(Kind::l1),
    reduce(Kind::l2),
    reduce(Kind::all),
    reduce(Kind::any),
    {.name = "Softmax", .attributes = {{"axis", int64_t{1}}}, .infer = infer_softmax, .evaluate = evaluate_softmax},
    {.name = "LogSoftmax", .attributes = {{"axis", int64_t{1}}}, .infer = infer_softmax, .evaluate = evaluate_softmax},
};

}  // namespace

Extents extents_of(std::span<const int64_t> sizes, AxisRange axes) {
  return {product(sizes.first(axes.first)), product(sizes.subspan(axes.first, axes.last - axes.first)),
          product(sizes.subspan(axes.last))};
}

std::optional<std::vector<bool>> listed_axes(const Call& call) {
  require_integers(call, 1, "the axes");
  const int64_t rank = call.input(0).rank();
  const bool lists_none = call.input(1).shape && product(call.input(1).dims()).is(0);
  const std::optional<Ints> axes = lists_none ? Ints() : call.input(1).ints();
  if (!axes) return std::nullopt;
  std::vector<bool> listed(rank);
  for (const int64_t axis : *axes) {
    // A scalar may be reduced along axis 0 or -1, which leaves it as it is.
    const int64_t position = normalize_axis(axis, std::max<int64_t>(rank, 1));
    if (rank > 0) listed[position] = true;
  }
  return listed;
}

std::optional<Reduction> reduction_of(const Call& call) {
  const std::optional<Kind> kind = kind_of(call.node());
  if (!kind || !call.input(0).shape) return std::nullopt;
  const std::optional<std::vector<bool>> reduced = listed_axes(call);
  if (!reduced) return std::nullopt;

  const Dims& dims = call.input(0).dims();
  std::optional<AxisRange> range;
  bool has_ended = false;
  for (int64_t axis = 0; axis < std::ssize(dims); ++axis) {
    if (dims[axis].is(1)) continue;
    if (!(*reduced)[axis]) {
      has_ended = range.has_value();
    } else if (has_ended) {
      return std::nullopt;
    } else {
      range = AxisRange{range ? range->first : axis, axis + 1};
    }
  }
  return Reduction{*kind, range.value_or(AxisRange{})};
}

std::optional<Softmax> softmax_of(const Call& call) {
  if (call.node().op->infer != infer_softmax || !call.input(0).shape) return std::nullopt;
  const int64_t rank = call.input(0).rank();
  const int64_t axis = normalize_axis(call.attributes().integer("axis"), std::max<int64_t>(rank, 1));
  return Softmax{call.node().is("LogSoftmax"), {axis, std::min(axis + 1, rank)}};
}

}  // namespace tannin::ir
