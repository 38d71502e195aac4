#include "passes/traces.hpp"

#include <algorithm>
#include <utility>

#include "passes/precision/quantized.hpp"

namespace tannin::passes {
namespace {

using ir::Trace;

template <typename Change>
void add_changed(Value source, Value bearer, const Change& change) {
  for (const auto& old : std::vector(source.output().traces)) {
    Trace trace = *old;
    change(trace);
    const auto is_alike = [&](const auto& other) {
      return other->tensor == trace.tensor && other->is_quantized == trace.is_quantized;
    };
    if (std::ranges::any_of(bearer.output().traces, is_alike)) continue;
    bearer.output().traces.push_back(std::make_shared<const Trace>(std::move(trace)));
  }
}

// How the value follows from its node's first input.
std::optional<Trace::Move> move_of(Value value) {
  const Node& node = *value.node;
  if (node.inputs.empty() || !value.fact().shape || !node.inputs[0].fact().shape) return std::nullopt;
  if (const std::optional<Ints> order = order_of(node)) return Trace::Transpose{*order};
  if (const std::optional<Part> part = part_of(value)) return Trace::Slice{part->axis, part->begin, part->end};
  if (!node.op->is_view) return std::nullopt;
  const Dims& before = dims_of(node.inputs[0]);
  Ints sizes;
  for (const Dim& dim : dims_of(value)) {
    const bool stays = sizes.size() < before.size() && same(dim, before[sizes.size()]);
    sizes.push_back(dim.is_static() ? dim.value() : stays ? Trace::same_size : Trace::other_size);
  }
  return Trace::Reshape{sizes};
}

// Fusion decides which step of a dequantization is stored, so each keeps the traces.
void copy_to_codes(Value value) {
  const std::optional<Dequantized> x = dequantized_of(value);
  if (!x || !x->step.is_scalar() || !x->offset.is_scalar()) return;
  const Dequantized source = x->centred == value ? x->uncentred() : *x;
  if (source.centred == value) return;
  copy_traces(value, source.centred, {.scale = source.step.values[0], .offset = source.offset.values[0]});
  raise_traces(source.centred);
}

}  // namespace

void copy_traces(Value source, Value bearer, const Trace& relation) {
  add_changed(source, bearer, [&](Trace& trace) {
    trace.offset += relation.offset * trace.scale;
    trace.scale *= relation.scale;
    trace.is_quantized |= relation.is_quantized;
  });
}

void copy_traces_to_part(Value source, Value part, const Node& original) {
  add_changed(source, part,
              [&](Trace& trace) { trace.layer = original.origins.empty() ? original.name : original.origins.front(); });
  raise_traces(part);
}

void raise_traces(Value value) {
  if (value.output().traces.empty()) return;
  while (const std::optional<Trace::Move> move = move_of(value)) {
    const Value bearer = value.node->inputs[0];
    add_changed(value, bearer, [&](Trace& trace) { trace.moves.insert(trace.moves.begin(), *move); });
    std::exchange(value, bearer).output().traces.clear();
  }
  copy_to_codes(value);
}

}  // namespace tannin::passes
