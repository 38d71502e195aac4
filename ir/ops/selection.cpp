// Ops that are a comparison, Gather or Scatter on positions that are computed first.

#include <cmath>

#include "ir/ops/signature.hpp"
#include "ir/ops/table.hpp"
#include "ir/term.hpp"
#include "system/error.hpp"

namespace tannin::ir {
namespace {

/// A vector, laid along `axis` of a tensor of `rank`.
Term along(const Term& vector, int64_t axis, int64_t rank) { return vector.unsqueezed(ints_between(1, rank - axis)); }

// (indices, depth, on, off)
Values decompose_one_hot(const Call& call, Graph& graph, const Values& inputs) {
  const Terms in = terms_of(graph, inputs);
  const int64_t rank = in[0].rank() + 1;
  const int64_t axis = normalize_axis(call.attributes().integer("axis"), rank);
  Term indices = in[0].to(element::i64).unsqueezed({axis});
  if (call.attributes().choice<bool>("negative_indices_mode", {"ignore_negative", "normalize"})) {
    indices = indices.apply("Less", {indices.like(0)}).select(indices + in[1].to(element::i64), indices);
  }
  return {indices.apply("Equal", {along(in[1].iota(), axis, rank)}).select(in[2], in[3])};
}

// (rows, columns, diagonal, batch shape)
Values decompose_eye(const Call& call, Graph& graph, const Values& inputs) {
  const Terms in = terms_of(graph, inputs);
  const Term shifted = in[0].iota().unsqueezed({1}) + in[2].to(element::i64);
  const Term eye = shifted.apply("Equal", {in[1].iota()}).to(call.attributes().type("output_type"));
  return {in.size() > 3 ? eye.expanded(concat({in[3].to(element::i64), eye.shape()})) : eye};
}

// Position t of a sequence of length n takes n - 1 - t, if t < n.
Values decompose_reverse_sequence(const Call& call, Graph& graph, const Values& inputs) {
  const Term x(graph, inputs[0]);
  const int64_t axis = normalize_axis(call.attributes().integer("seq_axis"), x.rank());
  const int64_t batch_axis = normalize_axis(call.attributes().integer("batch_axis"), x.rank());
  const Term lengths = along(Term(graph, inputs[1]).to(element::i64), batch_axis, x.rank());
  const Term time = along(x.size(axis).iota(), axis, x.rank());
  const Term sources = time.apply("Less", {lengths}).select(lengths - 1 - time, time);
  return {x.apply("GatherElements", {sources.expanded(x.shape())}, {{"axis", axis}})};
}

/// Combines row i into row segments[i] of `count` rows that hold `start`. Rows of other segments are dropped.
Term combined(const Term& rows, const Term& segments, const Term& count, const char* reduction, double start) {
  const Term size = count.to(element::i64).viewed({1});
  const Term ids = segments.to(element::i64);
  const Term places = ids.apply("Less", {ids.like(0)}).select(size, ids.apply("Minimum", {size}));
  const Term all = rows.like(start).expanded(concat({size + 1, rows.sizes(1)}));
  return all.apply("ScatterNDUpdate", {places.unsqueezed({1}), rows}, {{"reduction", std::string(reduction)}})
      .slice(0, 0, -1);
}

/// How many rows each segment has, shaped to broadcast against `rank` axes.
Term members(const Term& segments, const Term& count, int64_t rank) {
  return along(combined(segments.integer(1).expanded(segments.shape()), segments, count, "sum", 0), 0, rank);
}

bool averages(const Call& call) {
  return call.attributes().find("reduction") != nullptr && call.attributes().choice<bool>("reduction", {"sum", "mean"});
}

/// `options` are the row that an empty bag takes, if it is not negative, and a weight for each index.
Term bags(const Call& call, const Term& table, const Term& indices, const Term& segments, const Term& count,
          std::span<const Term> options) {
  Term rows = table.gather(indices);
  if (options.size() > 1) rows = rows * along(options[1], 0, table.rank());
  const Term sizes = members(segments, count, table.rank());
  Term sums = combined(rows, segments, count, "sum", 0);
  if (averages(call)) sums = sums / sizes.apply("Maximum", {sizes.like(1)}).to(sums.type());
  if (options.empty()) return sums;
  const Term fallback = options[0].apply("Less", {options[0].like(0)}).select(table.like(0), table.gather(options[0]));
  return sizes.apply("Equal", {sizes.like(0)}).select(fallback, sums);
}

// (table, indices, offsets, ...): a bag starts at each offset.
Values decompose_bag_offsets(const Call& call, Graph& graph, const Values& inputs) {
  const Terms in = terms_of(graph, inputs);
  const Term after = in[2].to(element::i64).apply("SearchSorted", {in[1].size(0).iota()}, {{"right_mode", true}});
  return {bags(call, in[0], in[1], after - 1, in[2].size(0), std::span(in).subspan(3))};
}

// (table, indices, segments, count, ...)
Values decompose_segments_sum(const Call& call, Graph& graph, const Values& inputs) {
  const Terms in = terms_of(graph, inputs);
  return {bags(call, in[0], in[1], in[2], in[3], std::span(in).subspan(4))};
}

// (table, indices [bags, size], weights)
Values decompose_bag_packed(const Call& call, Graph& graph, const Values& inputs) {
  const Terms in = terms_of(graph, inputs);
  Term rows = in[0].gather(in[1]);
  if (in.size() > 2) rows = rows * in[2].unsqueezed(ints_between(2, rows.rank()));
  return {rows.reduce(averages(call) ? "ReduceMean" : "ReduceSum", {1})};
}

// (rows, segments, count)
Values decompose_segment_max(const Call& call, Graph& graph, const Values& inputs) {
  const Terms in = terms_of(graph, inputs);
  const Term ids = concat({in[1].to(element::i64), in[1].ints({-1})});
  const Term count = in.size() > 2 ? in[2] : ids.reduce("ReduceMax", {0}) + 1;
  const element::Type type = in[0].type();
  const double lowest = type == element::f32   ? -0x1.fffffep127
                        : type == element::f16 ? -65504
                                               : -0x1.fffffffffffffp1023;
  const bool fills_lowest = call.attributes().choice<bool>("fill_mode", {"zero", "lowest"});
  const Term is_empty = members(in[1], count, in[0].rank()).apply("Equal", {ids.like(0)});
  return {is_empty.select(in[0].like(fills_lowest ? lowest : 0), combined(in[0], in[1], count, "max", -HUGE_VAL))};
}

// Without a range, the data's own is taken. The last bin includes its upper edge.
Values decompose_histogram(const Call& call, Graph& graph, const Values& inputs) {
  const Attributes& attributes = call.attributes();
  const Term x = Term(graph, inputs[0]).viewed({-1}).to(element::f64);
  const int64_t bins = bounded_integer(call, "bins", 1);
  const bool has_range = attributes.real("min") != attributes.real("max");
  Term low = has_range ? x.like(attributes.real("min")) : x.reduce("ReduceMin", {0});
  Term high = has_range ? x.like(attributes.real("max")) : x.reduce("ReduceMax", {0});
  const Term margin = low.apply("Equal", {high}).to(element::f64);
  low = low - margin;
  high = high + margin;
  const Term is_inside = x.apply("GreaterEqual", {low}).apply("LogicalAnd", {x.apply("LessEqual", {high})});
  const Term bin = is_inside.select(((x - low) * bins / (high - low)).apply("Minimum", {x.like(bins - 1)}), x.like(-1));
  return {
      members(bin, x.integer(bins), 1).to(attributes.flag("preserve_input_type") ? call.input(0).type : element::i32)};
}

// (values, dense shape, indices [count, 2], default) give the indices and values in order, with the default in column 0
// of each empty row, and which rows those are.
Values decompose_fill_empty_rows(const Call& /*call*/, Graph& graph, const Values& inputs) {
  const Terms in = terms_of(graph, inputs);
  const Term shape = in[1].to(element::i64), given = in[2].to(element::i64);
  const Term is_empty = members(given.at(1, 0), shape.at(0, 0), 1).apply("Equal", {shape.like(0)});
  const Term empty = is_empty.apply("NonZero").viewed({-1, 1});
  const Term indices = concat({given, empty * shape.ints({1, 0})}),
             values = concat({in[0], in[3].expanded(empty.size(0))});
  const Term keys = indices.at(1, 0) * shape.at(0, 1) + indices.at(1, 1);
  const Term order = keys.apply_all("TopK", {keys.size(0)}, {{"mode", std::string("min")}})[1];
  return {indices.gather(order).to(in[2].type()), values.gather(order), is_empty};
}

// (rows, weights [groups, n, k], where each group's rows end): a Loop appends one group's products in each round.
Values decompose_grouped_matmul(const Call& /*call*/, Graph& graph, const Values& inputs) {
  const Terms in = terms_of(graph, inputs);
  if (in.size() == 2) return {in[0].matmul(in[1], true)};
  const Term none = in[0].like(0).expanded(concat({in[0].ints({0}), in[1].size(1)}));
  const Values arguments{in[0].integer(1).to(element::boolean), none, in[0], in[1], in[2].to(element::i64)};
  Graph body;
  const Term round(body, body.add_parameter("", element::i64, Shape{}));
  Terms inner;
  for (const Value outer : std::span(arguments).subspan(1)) {
    inner.emplace_back(body, body.add_parameter("", outer.fact().type, PartialShape::dynamic(outer.fact().rank())));
  }
  const Term own = inner[1].slice(0, inner[0].size(0), inner[3].gather(round.unsqueezed({0})));
  body.add_result(round.integer(1).to(element::boolean));
  body.add_result(concat({inner[0], own.matmul(inner[2].gather(round), true)}));
  body.sort();
  const Term all = in[1].size(0).apply(
      "Loop", arguments, {{"body", std::make_shared<const Graph>(std::move(body))}, {"carried", int64_t{1}}});
  const Term shape = concat({in[0].size(0), in[1].size(1)});
  return {all.padded(all.ints({0, 0}), shape - all.shape()).reshaped({shape})};
}

Op bag_op(std::string_view name, Op::Arity inputs, decltype(Op::decompose) decompose) {
  Op op{.name = name, .inputs = inputs, .decompose = decompose};
  if (!name.ends_with("Sum")) op.attributes.set("reduction", std::string("sum"));
  return op;
}

const Rows rows{
    {.name = "OneHot",
     .inputs = {4},
     .attributes = {{"axis", int64_t{-1}}, {"negative_indices_mode", std::string("ignore_negative")}},
     .host_inputs = {1},
     .decompose = decompose_one_hot},
    {.name = "Eye",
     .inputs = {3, 4},
     .attributes = {{"output_type", element::f32}},
     .host_inputs = {0, 1, 3},
     .decompose = decompose_eye},
    {.name = "ReverseSequence",
     .inputs = {2},
     .attributes = {{"batch_axis", int64_t{0}}, {"seq_axis", int64_t{1}}},
     .decompose = decompose_reverse_sequence},
    bag_op("EmbeddingBagOffsets", {3, 5}, decompose_bag_offsets),
    bag_op("EmbeddingBagOffsetsSum", {3, 5}, decompose_bag_offsets),
    bag_op("EmbeddingBagPacked", {2, 3}, decompose_bag_packed),
    bag_op("EmbeddingBagPackedSum", {2, 3}, decompose_bag_packed),
    {.name = "EmbeddingSegmentsSum", .inputs = {4, 6}, .host_inputs = {3}, .decompose = decompose_segments_sum},
    {.name = "Histc",
     .attributes = {{"bins", int64_t{100}}, {"min", 0.0}, {"max", 0.0}, {"preserve_input_type", true}},
     .decompose = decompose_histogram},
    {.name = "SparseFillEmptyRows",
     .inputs = {4},
     .outputs = 3,
     .host_inputs = {1},
     .decompose = decompose_fill_empty_rows,
     .is_data_sized = true},
    {.name = "GroupedMatMul", .inputs = {2, 3}, .decompose = decompose_grouped_matmul},
    {.name = "SegmentMax",
     .inputs = {2, 3},
     .attributes = {{"fill_mode", std::string("zero")}},
     .host_inputs = {1, 2},
     .decompose = decompose_segment_max},
};

}  // namespace
}  // namespace tannin::ir
