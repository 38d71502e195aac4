// Ops that keep their input's elements and change only its shape, and ops that make a tensor from sizes.

#include <algorithm>
#include <cmath>
#include <utility>

#include "ir/graph.hpp"
#include "ir/ops/signature.hpp"
#include "ir/ops/table.hpp"
#include "system/error.hpp"

namespace tannin::ir {
namespace {

// product(whole) / product(parts). Sizes that stand on both sides cancel, even if they are unknown or zero.
Dim quotient(Dims whole, Dims parts) {
  std::erase_if(parts, [&](const Dim& part) {
    const auto twin = std::ranges::find_if(whole, [&](const Dim& dim) { return same(dim, part); });
    if (twin == whole.end()) return false;
    whole.erase(twin);
    return true;
  });
  const auto take_known = [](Dims& dims) {
    Dim known = 1;
    for (Dim& dim : dims) known = dim.is_static() ? known * std::exchange(dim, 1) : known;
    return known.value();
  };
  const int64_t above = take_known(whole);
  const int64_t below = take_known(parts);
  if (below == 0) return 0;
  const Dim rest = same(product(whole), product(parts)) ? Dim(1) : floor_div(product(whole), product(parts));
  if (product(parts).is(1) || rest.is(1)) {
    return above % below == 0 ? rest * (above / below) : floor_div(rest * above, below);
  }
  return floor_div(product(whole) * above, product(parts) * below);
}

Facts infer_reshape(const Call& call) {
  const Fact& input = call.input(0);
  require_integers(call, 1, "the target shape");
  std::optional<Dims> target = call.input(1).partial_ints();
  if (!target) return {{input.type, std::nullopt}};
  Dims& dims = *target;
  const auto refuse = [&] { fail("{} cannot be reshaped to {}", input, to_string(*call.input(1).partial_ints())); };
  std::optional<size_t> rest;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    Dim& dim = dims[axis];
    if (dim.max() < -1 || (dim.is(-1) && rest)) refuse();
    if (dim.is(-1)) {
      rest = axis;
    } else if (dim.is(0) && call.attributes().flag("special_zero")) {
      if (input.shape && axis >= input.dims().size()) refuse();
      dim = input.shape ? input.dims()[axis] : Dim::any_size();
    } else if (dim.min() < 0) {
      dim = Dim::any_size();
    }
  }
  if (rest) {
    Dims others = dims;
    others.erase(others.begin() + *rest);
    dims[*rest] = input.shape ? quotient(input.dims(), others) : Dim::any_size();
  }
  if (input.shape && !merge(product(input.dims()), product(dims))) refuse();
  return {{input.type, dims}};
}

// A listed axis whose size is not 1 stays. One of unknown size is taken to go, unless `allow_axis_skip` is set.
Facts infer_squeeze(const Call& call) {
  const Fact& input = call.input(0);
  const std::optional<Ints> axes = call.input_count() > 1 ? call.input(1).ints() : Ints{};
  const bool may_skip = call.attributes().flag("allow_axis_skip");
  if (!axes) {
    const std::optional<Dims> unknown = call.input(1).partial_ints();
    if (!unknown || may_skip || unknown->size() > input.dims().size()) return {{input.type, std::nullopt}};
    return {{input.type, Dims(input.dims().size() - unknown->size(), Dim::any_size())}};
  }
  std::vector<bool> listed(std::max<int64_t>(input.rank(), 1), axes->empty());
  for (const int64_t axis : *axes) listed[normalize_axis(axis, std::ssize(listed))] = true;
  Dims dims;
  for (int64_t axis = 0; axis < input.rank(); ++axis) {
    const Dim dim = input.dims()[axis];
    if (!listed[axis] || !dim.may_be(1)) {
      dims.push_back(dim);
    } else if (!dim.is_static() && (may_skip || axes->empty())) {
      return {{input.type, std::nullopt}};
    }
  }
  return {{input.type, dims}};
}

Facts infer_unsqueeze(const Call& call) {
  const Fact& input = call.input(0);
  require_integers(call, 1, "the axes");
  const std::optional<Dims> listed = call.input(1).partial_ints();
  if (!listed) return {{input.type, std::nullopt}};
  const int64_t rank = input.rank() + std::ssize(*listed);
  if (!is_static(*listed)) return {{input.type, Dims(rank, input.rank() == 0 ? 1 : Dim::any_size())}};
  Ints axes = distinct_axes(to_ints(*listed), rank);
  std::ranges::sort(axes);
  Dims dims = input.dims();
  for (const int64_t axis : axes) dims.insert(dims.begin() + axis, 1);
  return {{input.type, dims}};
}

Facts infer_bit_cast(const Call& call) {
  const element::Type type = call.attributes().type("type");
  require(type.bitwidth() == call.input(0).type.bitwidth(), "{} and {} differ in width", call.input(0).type, type);
  return {{type, call.input(0).shape}};
}

void evaluate_bit_cast(const Call& /*call*/, std::span<const Tensor> inputs, std::span<Tensor> outputs) {
  Tensor(outputs[0].get_element_type(), inputs[0].get_shape(), inputs[0].data()).copy_to(outputs[0]);
}

Facts infer_shape_of(const Call& call) {
  const std::optional<Dims>& shape = call.input(0).shape;
  Fact result(index_type(call, "output_type"), Dims{shape ? Dim(std::ssize(*shape)) : Dim::any_size()});
  result.values = shape;
  return {result};
}

// The number of elements in start, start + step, ... before stop. For an integer result, all three are truncated first.
Dim range_length(const Call& call) {
  for (int i = 0; i < 3; ++i) {
    require(!call.input(i).shape || product(call.input(i).dims()).may_be(1), "input {} must be a scalar, but is {}", i,
            call.input(i));
  }
  const auto is_real = [&](int index) { return call.input(index).type.is_real(); };
  if (call.attributes().type("output_type").is_real() && (is_real(0) || is_real(1) || is_real(2))) {
    if (!call.input(0).constant || !call.input(1).constant || !call.input(2).constant) return Dim::any_size();
    const double count = std::ceil((call.reals(1)[0] - call.reals(0)[0]) / call.reals(2)[0]);
    require(count < 0x1p62 && call.reals(2)[0] != 0, "the step is {}, so the range has no end", call.reals(2)[0]);
    return static_cast<int64_t>(std::max(count, 0.0));
  }
  const auto value = [&](int index) { return call.input(index).partial_ints().value_or(Dims{Dim::any_value()})[0]; };
  const Dim step = value(2);
  require(!step.is(0), "the step must not be 0");
  if (!step.is_static()) return Dim::any_size();
  const Dim distance = step.value() > 0 ? value(1) - value(0) : value(0) - value(1);
  return steps_within(maximum(distance, 0), step.value());
}

void evaluate_range(const Call& call, std::span<const Tensor> /*inputs*/, std::span<Tensor> outputs) {
  const auto fill = [&]<typename T>(T start, T step) {
    std::vector<T> values(outputs[0].get_size());
    for (size_t i = 0; i < values.size(); ++i) values[i] = start + static_cast<T>(i) * step;
    assign(outputs[0], values);
  };
  if (outputs[0].get_element_type().is_real()) return fill(call.reals(0)[0], call.reals(2)[0]);
  fill(call.ints(0)[0], call.ints(2)[0]);
}

const Rows rows{
    {.name = "Identity", .infer = infer_like_input, .is_view = true},
    {.name = "BitCast",
     .attributes = {{"type", element::dynamic}},
     .infer = infer_bit_cast,
     .evaluate = evaluate_bit_cast,
     .is_internal = true},
    {.name = "Reshape",
     .inputs = {2},
     .attributes = {{"special_zero", false}},
     .host_inputs = {1},
     .infer = infer_reshape,
     .is_view = true},
    {.name = "Squeeze",
     .inputs = {1, 2},
     .attributes = {{"allow_axis_skip", false}},
     .host_inputs = {1},
     .infer = infer_squeeze,
     .is_view = true},
    {.name = "Unsqueeze", .inputs = {2}, .host_inputs = {1}, .infer = infer_unsqueeze, .is_view = true},
    {.name = "ShapeOf",
     .attributes = {{"output_type", element::i64}},
     .infer = infer_shape_of,
     .evaluate = [](const Call& call, std::span<const Tensor> /*inputs*/,
                    std::span<Tensor> outputs) { assign(outputs[0], call.input(0).sizes()); }},
    {.name = "Range",
     .inputs = {3},
     .attributes = {{"output_type", element::i64}},
     .host_inputs = {0, 1, 2},
     .infer = [](const Call& call) { return Facts{{call.attributes().type("output_type"), Dims{range_length(call)}}}; },
     .evaluate = evaluate_range},
};

}  // namespace
}  // namespace tannin::ir
