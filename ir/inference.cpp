#include "ir/inference.hpp"

#include <algorithm>

#include "ir/contents.hpp"
#include "ir/partial_values.hpp"
#include "system/error.hpp"

namespace tannin::ir {
namespace {

constexpr size_t largest_rank = 64;
// Inference never reads weights: an input with more elements than this is not worth a small result.
constexpr int64_t largest_input_read = 4096;

Fact infer_chain(const Call& call) {
  Fact result(call.node().op->chain(call).back().type, Dims{});
  for (int i = 0; i < call.input_count() && result.shape; ++i) {
    const std::optional<Dims>& shape = call.input(i).shape;
    result.shape = shape ? broadcast(*result.shape, *shape) : shape;
  }
  return result;
}

Facts unknown_outputs(const Call& call) { return Facts(call.output_count(), Fact(call.input(0).type, std::nullopt)); }

Facts infer_decomposition(const Call& call) {
  Graph graph;
  Values inputs;
  for (int i = 0; i < call.input_count(); ++i) {
    if (!call.input(i).shape) return unknown_outputs(call);
    inputs.push_back(graph.add("Parameter", {}));
    inputs.back().output().fact = call.input(i);
  }
  Facts facts;
  for (const Value output : call.node().op->decompose(call, graph, inputs)) facts.push_back(output.fact());
  return facts.empty() ? unknown_outputs(call) : facts;
}

Facts infer_by_row(const Call& call) {
  const Op& op = *call.node().op;
  try {
    if (op.infer != nullptr) return op.infer(call);
    return op.chain != nullptr ? Facts{infer_chain(call)} : infer_decomposition(call);
  } catch (const UnknownRank&) {
    return unknown_outputs(call);
  }
}

bool can_compute(const Node& node, std::span<const Fact* const> inputs, const Facts& outputs) {
  const auto is_at_hand = [](const Fact* fact) {
    return fact->constant && fact->constant->count() <= largest_input_read;
  };
  // A loop, which may lie in a branch, may never end, and only an executor can be cancelled.
  return !inputs.empty() && !node.is("Loop") && !node.is("If") && !node.op->is_impure && !outputs.front().constant &&
         std::ranges::all_of(inputs, is_at_hand) && std::ranges::all_of(outputs, is_small);
}

// Gives every unknown a symbol, and turns values that are all known into contents.
void complete(Fact& fact) {
  if (fact.shape) std::ranges::transform(*fact.shape, fact.shape->begin(), &Dim::with_symbol);
  if (!fact.values || fact.constant) return;
  std::ranges::transform(*fact.values, fact.values->begin(), &Dim::with_symbol);
  if (!is_static(*fact.values)) return;
  fact = known_fact(std::make_shared<const Constant>(make_tensor(fact.type, fact.sizes(), to_ints(*fact.values))));
}

Facts infer_widened(const Node& node, std::span<const Fact* const> inputs) {
  Facts wide(inputs.size());
  std::vector<const Fact*> seen(inputs.begin(), inputs.end());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (is_widened(node, i, inputs[i]->type)) seen[i] = &(wide[i] = Fact(element::f32, inputs[i]->shape));
  }
  return infer_op(Call(node, seen));
}

Facts infer_node(const Node& node, std::span<const Fact* const> inputs) {
  const Call call(node, inputs);
  Facts facts = node.widens_inputs ? infer_widened(node, inputs) : infer_op(call);
  if (node.channels_last) {
    Dims dims = facts[0].dims();
    std::rotate(dims.begin() + 1, dims.begin() + 2, dims.end());
    facts[0] = {facts[0].type, std::move(dims)};
  }
  if (!node.epilogue.empty() && node.op->chain == nullptr) {
    facts[0] = {node.epilogue.back().type, facts[0].shape};
  } else if (!can_compute(node, inputs, facts) && std::ranges::all_of(facts, is_small)) {
    propagate_values(call, facts);
  }
  return facts;
}

}  // namespace

bool is_small(const Fact& fact) { return fact.is_static() && product(*fact.shape).value() <= small_tensor_elements; }

std::vector<const Fact*> facts_of_inputs(const Node& node) {
  std::vector<const Fact*> facts;
  facts.reserve(node.inputs.size());
  for (const Value input : node.inputs) facts.push_back(&input.fact());
  return facts;
}

bool is_widened(const Node& node, size_t index, element::Type type) {
  return node.widens_inputs && is_narrow(type) && index + node.epilogue_inputs < node.inputs.size() &&
         !node.op->host_inputs.contains(index);
}

Facts infer_op(const Call& call) {
  const Op& op = *call.node().op;
  const int count = call.input_count();
  require(count >= op.inputs.min, "It has {} inputs, but needs at least {}.", count, op.inputs.min);
  require(count <= op.inputs.max, "It has {} inputs, but takes at most {}.", count, op.inputs.max);
  Facts facts = infer_by_row(call);
  require(std::ssize(facts) >= call.output_count(), "It has {} outputs, but gives only {}.", call.output_count(),
          facts.size());
  facts.resize(call.output_count());
  for (Fact& fact : facts) {
    if (!fact.shape) continue;
    require(fact.shape->size() <= largest_rank, "An output has rank {}; the limit is {}.", fact.rank(), largest_rank);
    std::ranges::transform(*fact.shape, fact.shape->begin(), &Dim::as_size);
  }
  return facts;
}

Facts infer(const Node& node, std::span<const Fact* const> inputs) {
  Facts facts = with_context([&] { return node.to_string(); }, [&] { return infer_node(node, inputs); });
  if (can_compute(node, inputs, facts)) return compute_contents(node, inputs, facts);
  std::ranges::for_each(facts, complete);
  return facts;
}

Facts infer(const Node& node) { return infer(node, facts_of_inputs(node)); }

std::optional<Chain> chain_of(const Node& node) {
  if (node.op->chain == nullptr) return std::nullopt;
  return node.op->chain(Call(node));
}

}  // namespace tannin::ir
