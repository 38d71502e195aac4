// Gathers and scatters whose indices say less than they might.

#include "passes/shaping.hpp"
#include "passes/stages.hpp"

namespace tannin::passes {
namespace {

// The list that `indices` repeats along every axis but one, where those axes have the sizes of `data`.
Value repeated_list(Graph& graph, Value indices, Value data, int64_t axis) {
  const Node& repeat = *indices.node;
  const int64_t rank = rank_of(data);
  if (!repeat.is("Broadcast") || repeat.inputs.size() != 2 || rank_of(indices) != rank) return {};
  Dims own = dims_of(repeat.inputs[0]);
  own.insert(own.begin(), rank - std::ssize(own), 1);
  for (int64_t i = 0; i < rank; ++i) {
    if (i != axis && !(own[i].is(1) && same(dims_of(indices)[i], dims_of(data)[i]))) return {};
  }
  return same(own[axis], dims_of(indices)[axis]) ? simple_reshape(graph, repeat.inputs[0], {own[axis]}) : Value{};
}

// gather_elements(x, broadcast(list)) = gather(x, list)
Replacement gathered_rows(Match& m) {
  const int64_t axis = ir::normalize_axis(m.root.attributes.integer("axis"), rank_of(m.input(0)));
  const Value list = repeated_list(m.graph, m.input(1), m.input(0), axis);
  return list ? m.make("Gather", {m.input(0), list, m.graph.add_scalar(element::i64, axis)}) : Value{};
}

// scatter_elements(x, broadcast(list), y) = scatter(x, list, y), as in PyTorch's x[list] = y.
Replacement scattered_rows(Match& m) {
  const std::optional<Ints> axes = axes_of(m.input(3), rank_of(m.input(0)));
  if (!axes || m.root.attributes.text("reduction") != "none") return {};
  const Value list = repeated_list(m.graph, m.input(1), m.input(0), axes->front());
  return list ? m.make("ScatterUpdate", {m.input(0), list, m.input(2), m.input(3)}) : Value{};
}

// convert(broadcast(x)) = broadcast(convert(x))
Replacement convert_before_broadcast(Match& m) {
  Values inputs = m.input(0).node->inputs;
  inputs[0] = m.remake({inputs[0]}).output();
  return m.make("Broadcast", inputs, m.input(0).node->attributes);
}

// Exporters narrow indices to i32, which changes none that is in range.
Replacement wide_indices(Match& m) {
  const Value wide = m.input(1).node->inputs[0];
  if (wide.fact().type != element::i64 || m.input(1).fact().type != element::i32) return {};
  Node& gather = m.remake({m.input(0), wide, m.input(2)});
  return m.target.supports(gather) ? gather : Replacement{};
}

}  // namespace

const Rules& indexing_rules() {
  static const Rules rules{
      {"gathered rows", op("GatherElements"), gathered_rows},
      {"scattered rows", op("ScatterElementsUpdate"), scattered_rows},
      {"convert before a broadcast", op("Convert", {op("Broadcast")}), convert_before_broadcast},
      {"wide indices", op("Gather", {Pattern(), op("Convert").shared()}), wide_indices},
  };
  return rules;
}

}  // namespace tannin::passes
