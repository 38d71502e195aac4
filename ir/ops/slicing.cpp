// Slice, and the ops that are written with it.

#include <algorithm>

#include "ir/ops/signature.hpp"
#include "ir/ops/stretches.hpp"
#include "ir/ops/table.hpp"
#include "ir/term.hpp"
#include "system/error.hpp"

namespace tannin::ir {
namespace {

/// What a Slice takes from one axis.
struct Cut {
  int64_t axis;
  Dim first;
  Dim length;
  Dim step;
};

// A bound as Python reads it: a negative one counts from the end, and it is clamped to [low, size + low].
Dim position_of(const Dim& bound, const Dim& size, int64_t low) {
  // Exporters write the largest 32-bit integer for "to the end".
  if (!size.is_static() && bound.min() >= INT32_MAX) return size + low;
  if (!size.is_static() && bound.max() <= -INT32_MAX) return low;
  if (bound.min() >= 0) return minimum(bound, size + low);
  if (bound.max() < 0) return maximum(bound + size, low);
  return Dim::between(low, size.max());
}

Cut cut_of(int64_t axis, const Dim& size, const Dim& start, const Dim& stop, const Dim& step) {
  require(!step.is(0), "the step along axis {} is 0", axis);
  if (!step.is_static()) return {axis, 0, Dim::between(0, size.max()), step};
  const int64_t low = step.value() > 0 ? 0 : -1;
  const Dim first = position_of(start, size, low);
  const Dim last = position_of(stop, size, low);
  Dim distance = maximum(low == 0 ? last - first : first - last, 0);
  if (!size.is_static() && start.is_static() && stop.is_static()) {
    if (low == 0 && start.value() < 0 && !first.is(0) && same(last, size)) distance = minimum(0 - start, size);
    if (low < 0 && last.is(-1) && (start.is(-1) || start.value() >= INT32_MAX)) distance = size;
  }
  distance = Dim::between(distance.min(), std::min(distance.max(), size.max()), distance.symbol());
  return {axis, first, steps_within(distance, step.value()), step};
}

/// Nothing while the axes are unknown.
std::optional<std::vector<Cut>> cuts_of(const Call& call) {
  const Dims& dims = call.input(0).dims();
  const std::optional<Dims> listed = call.input(call.input_count() > 4 ? 4 : 1).partial_ints();
  if (!listed || (call.input_count() > 4 && !is_static(*listed))) return std::nullopt;
  const int64_t count = std::ssize(*listed);
  const Ints axes = distinct_axes(call.input_count() > 4 ? to_ints(*listed) : ints_between(0, count), std::ssize(dims));
  const Dims starts = integer_list(call, 1, count, "start");
  const Dims stops = integer_list(call, 2, count, "stop");
  const Dims steps = integer_list(call, 3, count, "step");
  std::vector<Cut> cuts;
  cuts.reserve(count);
  for (int64_t i = 0; i < count; ++i) cuts.push_back(cut_of(axes[i], dims[axes[i]], starts[i], stops[i], steps[i]));
  return cuts;
}

Facts infer_slice(const Call& call) {
  Dims dims = call.input(0).dims();
  if (const std::optional<std::vector<Cut>> cuts = cuts_of(call)) {
    for (const Cut& cut : *cuts) dims[cut.axis] = cut.length;
  } else {
    for (Dim& dim : dims) dim = Dim::between(0, dim.max());
  }
  return {{call.input(0).type, dims}};
}

Regions slice_regions(const Call& call, std::span<const Fact> outputs) {
  const Ints sizes = call.input(0).sizes();
  std::vector<Stretches> axes = whole_stretches(sizes);
  const std::vector<Cut> cuts = cuts_of(call).value();
  for (const Cut& cut : cuts) axes[cut.axis] = {{0, cut.length.value(), cut.first.value(), cut.step.value()}};
  return stretch_regions(sizes, outputs[0].sizes(), axes);
}

/// A StridedSlice's masks, sorted into what happens to each axis.
struct SliceEntries {
  /// Positions in begin, end and stride, and the input's axis for each.
  Ints kept;
  Ints axes;
  /// For each kept entry.
  Ints open_begin;
  Ints open_end;
  Ints shrinks;
  /// The input's axes that go, and the output's axes that are new.
  Ints dropped;
  Ints added;
};

SliceEntries entries_of(const Attributes& attributes, int64_t count, int64_t rank) {
  const auto is_set = [&](std::string_view mask, int64_t i) {
    return i < std::ssize(attributes.ints(mask)) && attributes.ints(mask)[i] != 0;
  };
  int64_t ellipses = 0;
  int64_t unnamed = rank;
  for (int64_t i = 0; i < count; ++i) {
    ellipses += is_set("ellipsis_mask", i);
    unnamed -= !is_set("ellipsis_mask", i) && !is_set("new_axis_mask", i);
  }
  require(ellipses <= 1, "ellipsis_mask may have one bit set, but has {}", ellipses);
  require(unnamed >= 0, "it slices {} axes, but the input has only {}", rank - unnamed, rank);
  SliceEntries entries;
  for (int64_t i = 0, axis = 0; i < count; ++i) {
    if (is_set("ellipsis_mask", i)) {
      axis += unnamed;
    } else if (is_set("new_axis_mask", i)) {
      entries.added.push_back(axis - std::ssize(entries.dropped) + std::ssize(entries.added));
    } else {
      const bool shrinks = is_set("shrink_axis_mask", i);
      if (shrinks) entries.dropped.push_back(axis);
      entries.kept.push_back(i);
      entries.axes.push_back(axis++);
      entries.open_begin.push_back(is_set("begin_mask", i));
      entries.open_end.push_back(is_set("end_mask", i));
      entries.shrinks.push_back(shrinks);
    }
  }
  return entries;
}

// A masked bound is the farthest one in its direction, and a shrunk axis is x[begin : begin + 1], squeezed.
Values decompose_strided_slice(const Call& call, Graph& graph, const Values& inputs) {
  const std::optional<Dims> listed = call.input(1).partial_ints();
  if (!listed) return {};
  const Terms in = terms_of(graph, inputs);
  const SliceEntries entries = entries_of(call.attributes(), std::ssize(*listed), in[0].rank());
  Term result = in[0];
  if (!entries.kept.empty()) {
    const auto list = [&](int index) {
      integer_list(call, index, std::ssize(*listed), "a bound or stride");
      return in[index].to(element::i64).viewed({-1}).gather(result.ints(entries.kept));
    };
    const auto mask = [&](const Ints& bits) { return result.ints(bits).to(element::boolean); };
    const Term one = result.integer(1), first = result.integer(0), last = result.integer(Dim::infinity);
    const Term shrinks = mask(entries.shrinks);
    const Term step = shrinks.select(one, in.size() > 3 ? list(3) : one);
    const Term forwards = step.apply("Greater", {first});
    const Term begin = mask(entries.open_begin).select(forwards.select(first, last), list(1));
    const Term end = mask(entries.open_end).select(forwards.select(last, result.integer(-Dim::infinity)), list(2));
    const Term index = shrinks.select(begin, first);
    const Term next = index.apply("Equal", {index.like(-1)}).select(last, index + one);
    result = result.apply("Slice", {begin, shrinks.select(next, end), step, result.ints(entries.axes)});
  }
  for (const int64_t axis : entries.dropped) {
    require(result.dims()[axis].may_be(1), "the index along axis {} is out of range for {}", axis, call.input(0));
  }
  return {result.squeezed(entries.dropped).unsqueezed(entries.added)};
}

// The slice of a tensor of positions says where each update goes.
Values decompose_slice_scatter(const Call& /*call*/, Graph& graph, const Values& inputs) {
  const Term data(graph, inputs[0]);
  const Term positions = data.shape().reduce("ReduceProd", {0}).iota().reshaped({data.shape()});
  const Term targets = positions.apply("Slice", {inputs.begin() + 2, inputs.end()}).viewed({-1});
  const Term updates = Term(graph, inputs[1]).viewed({-1});
  return {data.viewed({-1}).apply("ScatterUpdate", {targets, updates, data.integer(0)}).reshaped({data.shape()})};
}

const Rows rows{
    {.name = "Slice", .inputs = {4, 5}, .host_inputs = {1, 2, 3, 4}, .infer = infer_slice, .regions = slice_regions},
    {.name = "StridedSlice",
     .inputs = {3, 4},
     .attributes = {{"begin_mask", Ints{}},
                    {"end_mask", Ints{}},
                    {"new_axis_mask", Ints{}},
                    {"shrink_axis_mask", Ints{}},
                    {"ellipsis_mask", Ints{}}},
     .host_inputs = {1, 2, 3},
     .decompose = decompose_strided_slice},
    {.name = "SliceScatter", .inputs = {5, 6}, .host_inputs = {2, 3, 4, 5}, .decompose = decompose_slice_scatter},
};

}  // namespace
}  // namespace tannin::ir
