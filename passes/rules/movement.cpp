#include <algorithm>

#include "passes/axes.hpp"
#include "passes/shaping.hpp"
#include "passes/stages.hpp"

namespace tannin::passes {
namespace {

Replacement input_if_same_shape(Match& m) { return same_shape(m.input(0), m.output()) ? m.input(0) : Value{}; }

// A target that is computed at run time can often be written with constants, and then its whole subgraph goes.
Replacement constant_target(Match& m) {
  return is_constant(m.input(1)) ? Value{} : simple_reshape(m.graph, m.input(0), dims_of(m.output()));
}

// view(view(x)) = view(x)
Replacement merged_views(Match& m) {
  const Value x = m.input(0).node->inputs[0];
  if (const Value direct = simple_reshape(m.graph, x, dims_of(m.output()))) return direct;
  if (m.root.is("Reshape") && !m.root.attributes.flag("special_zero")) return m.remake({x, m.input(1)});
  return {};
}

// transpose(transpose(x)) = transpose(x), and one that moves no element is a view.
Replacement simpler_transpose(Match& m) {
  const std::optional<Ints> order = order_of(m.root);
  if (!order) return {};
  if (order_of(*m.input(0).node)) return transpose(m.graph, m.input(0), *order);
  if (!moves_only_unit_axes(*order, dims_of(m.input(0)))) return {};
  return reshape(m.graph, m.input(0), picked(dims_of(m.input(0)), *order));
}

// view(transpose(view(x))) = transpose(view(x)), where the outer view only splits axes. That undoes a joining of batch
// and heads, which would keep other transposes from cancelling.
Replacement split_before_transpose(Match& m) {
  const Value x = m.input(0).node->inputs[0];
  const std::optional<Ints> order = order_of(*m.input(0).node);
  const Dims& dims = dims_of(m.output());
  if (!order || dims.size() <= order->size() || std::ranges::any_of(dims, [](const Dim& dim) { return dim.is(1); }))
    return {};
  std::vector<AxisGroup> groups = axis_groups(dims_of(m.input(0)), dims);
  if (std::ranges::any_of(groups, [](const AxisGroup& group) { return group.from.size() != 1; })) return {};
  std::ranges::sort(groups, {}, [&](const AxisGroup& group) { return (*order)[group.from.front()]; });
  Ints layout;
  for (const AxisGroup& group : groups) layout.append_range(group.to);
  const Value split = simple_reshape(m.graph, x, picked(dims, layout));
  return split ? transpose(m.graph, split, inverse(layout)) : Value{};
}

// x[a][b] = x[a, b], for slices along different axes.
Replacement merged_slices(Match& m) {
  const Node& inner = *m.input(0).node;
  if (inner.inputs.size() < 5 || m.root.inputs.size() < 5) return {};
  Values inputs{inner.inputs[0]};
  for (int i = 1; i < 5; ++i) {
    const auto list_of = [&](Value list) { return i == 4 ? axes_of(list, rank_of(m.output())) : list.fact().ints(); };
    std::optional<Ints> both = list_of(inner.inputs[i]);
    const std::optional<Ints> more = list_of(m.input(i));
    if (!both || !more || (i == 4 && std::ranges::find_first_of(*both, *more) != both->end())) return {};
    both->insert(both->end(), more->begin(), more->end());
    inputs.push_back(m.graph.add_ints(*both));
  }
  return m.remake(inputs);
}

Replacement whole_slice(Match& m) { return is_filled_with(m.input(3), 1) ? input_if_same_shape(m) : Replacement{}; }

Replacement no_padding(Match& m) {
  return is_filled_with(m.input(1), 0) && is_filled_with(m.input(2), 0) ? m.input(0) : Value{};
}

// gather(x, [a, a + s, a + 2s, ...]) = x[a::s]
Replacement gather_as_slice(Match& m) {
  const Value data = m.input(0);
  const std::optional<Ints> axes = axes_of(m.input(2), rank_of(data));
  const ir::Fact& list = m.input(1).fact();
  if (!axes || list.rank() > 1 || !list.values || data.fact().values || m.root.attributes.integer("batch_dims") != 0) {
    return {};
  }
  const Dim size = dims_of(data)[axes->front()];
  Ints indices = *list.ints();
  for (int64_t& index : indices) {
    if (index < 0 && size.is_static()) index += size.value();
    if (index < 0 || index >= size.min()) return {};
  }
  const int64_t step = indices.size() > 1 ? indices[1] - indices[0] : 1;
  const auto is_uneven = [&](int64_t a, int64_t b) { return b - a != step; };
  if (indices.empty() || step < 1 || std::ranges::adjacent_find(indices, is_uneven) != indices.end()) return {};
  const Value rows = slice(m.graph, {data, axes->front(), indices.front(), indices.back() + 1}, step);
  return list.rank() == 0 ? m.make("Squeeze", {rows, m.graph.add_ints(*axes)}) : rows;
}

int64_t concat_axis(const Node& concat) {
  return ir::normalize_axis(concat.attributes.integer("axis"), concat.outputs[0].fact.rank());
}

// concat(a, concat(b, c), nothing) = concat(a, b, c), and concat(a) = a.
Replacement flat_concat(Match& m) {
  // Splicing at every step of a long run would take time that grows with its square.
  constexpr size_t most_spliced = 64;
  const int64_t axis = concat_axis(m.root);
  Values parts;
  for (const Value input : m.root.inputs) {
    const Node& inner = *input.node;
    if (inner.is("Concat") && has_one_use(input) && concat_axis(inner) == axis && inner.inputs.size() <= most_spliced) {
      parts.append_range(inner.inputs);
      m.absorbed.push_back(&inner);
    } else if (!dims_of(input)[axis].is(0)) {
      parts.push_back(input);
    }
  }
  if (parts.size() == 1) return parts.front();
  return parts.empty() || parts == m.root.inputs ? Replacement{} : m.remake(parts);
}

// concat(a, b, c) = concat(concat(a, b), c), where the model has concat(a, b) anyway. Then each can be an alias inside
// the next, and a densely connected block copies nothing.
Replacement growing_concat(Match& m) {
  const Values& parts = m.root.inputs;
  if (parts.size() < 3) return {};
  const auto starts_parts = [&](const Node& other) {
    if (!other.is("Concat") || other.outputs[0].uses.empty() || concat_axis(other) != concat_axis(m.root)) return false;
    const Node* inner = &other;
    for (size_t end = parts.size() - 1; end >= 2 && inner->is("Concat") && concat_axis(*inner) == concat_axis(other);
         --end) {
      if (std::ranges::equal(inner->inputs, std::span(parts).first(end))) return true;
      if (inner->inputs.size() != 2 || inner->inputs[1] != parts[end - 1]) break;
      inner = inner->inputs[0].node;
    }
    return false;
  };
  for (const ir::Use& use : parts[parts.size() - 2].output().uses) {
    if (starts_parts(*use.node)) return m.remake({use.node->output(), parts.back()});
  }
  return {};
}

// concat(x[a:b], x[b:c]) = x[a:c]
Replacement concat_of_slices(Match& m) {
  const int64_t axis = concat_axis(m.root);
  Values parts;
  std::optional<Part> run;
  for (const Value input : m.root.inputs) {
    const std::optional<Part> part = part_of(input);
    if (run && part && part->whole == run->whole && part->axis == axis && part->begin == run->end) {
      run->end = part->end;
      parts.back() = slice(m.graph, *run);
    } else {
      run = part && part->axis == axis ? part : std::nullopt;
      parts.push_back(input);
    }
  }
  return parts.size() < m.root.inputs.size() ? m.remake(parts) : Replacement{};
}

// view(x)[..., a:b, :, :] = view(x[..., a * n : b * n]), where the view splits x's last axis. A part of a row is an
// alias.
Replacement slice_of_rows(Match& m) {
  const Value x = m.input(0).node->inputs[0];
  const Dims& dims = dims_of(m.input(0));
  const std::vector<AxisGroup> groups = axis_groups(dims_of(x), dims);
  const int64_t last = rank_of(x) - 1;
  const auto row = std::ranges::find(groups, Ints{last}, &AxisGroup::from);
  if (row == groups.end() || row->to.size() < 2 || !is_static(picked(dims, row->to))) return {};
  const int64_t inner = ir::product(picked(dims, Ints(row->to.begin() + 1, row->to.end()))).value();
  Values parts;
  for (int i = 0; i < std::ssize(m.root.outputs); ++i) {
    const std::optional<Part> part = part_of(m.root.output(i));
    if (!part || part->axis != row->to.front()) return {};
    const Value columns = slice(m.graph, {x, last, part->begin * inner, part->end * inner});
    parts.push_back(simple_reshape(m.graph, columns, dims_of(m.root.output(i))));
  }
  return parts;
}

}  // namespace

const Rules& movement_rules() {
  const Pattern x;
  static const Rules rules{
      {"idle view", view(x), input_if_same_shape},
      {"idle movement", any_op_of({"Broadcast", "Tile", "Split", "VariadicSplit"}), input_if_same_shape},
      {"merged views", view(view(x).shared()), merged_views},
      {"constant target", op("Reshape"), constant_target},
      {"simpler transpose", op("Transpose"), simpler_transpose},
      {"split before a transpose", view(op("Transpose", {view(x)})), split_before_transpose},
      {"whole slice", op("Slice"), whole_slice},
      {"merged slices", op("Slice", {op("Slice").shared()}), merged_slices},
      {"no padding", op("Pad"), no_padding},
      {"gather as slice", op("Gather", {x, constant()}), gather_as_slice},
      {"flat concat", op("Concat"), flat_concat},
      {"growing concat", op("Concat"), growing_concat},
      {"concat of slices", op("Concat"), concat_of_slices},
      {"slice of rows", any_op_of({"Slice", "Split", "VariadicSplit"}, {view(x).shared()}), slice_of_rows},
  };
  return rules;
}

}  // namespace tannin::passes
