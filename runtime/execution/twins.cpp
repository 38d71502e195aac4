#include "runtime/execution/twins.hpp"

#include <algorithm>
#include <unordered_map>
#include <utility>

namespace tannin::runtime {
namespace {

using ir::Node;

// Steps of one look that do different things are few, and this bounds the search if they are not.
constexpr size_t most_candidates = 8;

// The same for steps whose tensors may well have the same shapes.
size_t look_of(const Node& node) {
  size_t hash = std::hash<const ir::Op*>()(node.op);
  const auto add = [&](const std::optional<ir::Dims>& dims) {
    for (size_t i = 0; dims && i < dims->size(); ++i) hash = hash * 1000003 + (*dims)[i].min();
  };
  for (const ir::Value input : node.inputs) {
    add(input.fact().shape);
    add(input.fact().values);
  }
  return hash;
}

// What is checked of one step's outputs must hold for the other's.
bool allow_the_same(const ir::Output& a, const ir::Output& b) {
  const auto same_range = [](const ir::Dim& x, const ir::Dim& y) { return x.min() == y.min() && x.max() == y.max(); };
  return a.fact.type == b.fact.type && a.fact.shape && b.fact.shape &&
         std::ranges::equal(*a.fact.shape, *b.fact.shape, same_range);
}

// An epilogue changes no shape.
bool are_inferred_alike(const Step& first, const Step& second) {
  const Node& a = *first.node;
  const Node& b = *second.node;
  return first.placement == second.placement && a.op == b.op && a.channels_last == b.channels_last &&
         a.widens_inputs == b.widens_inputs && a.inputs.size() == b.inputs.size() &&
         a.epilogue_inputs == b.epilogue_inputs &&
         (first.placement != Placement::inferred || (a.epilogue.empty() && b.epilogue.empty())) &&
         std::ranges::equal(a.attributes, b.attributes, {}, &ir::Attribute::value, &ir::Attribute::value) &&
         std::ranges::equal(a.outputs, b.outputs, allow_the_same);
}

}  // namespace

void find_twins(Segment& segment) {
  std::unordered_map<size_t, std::vector<int>> by_look;
  for (int position = 0; position < std::ssize(segment.steps); ++position) {
    Step& step = segment.steps[position];
    if (step.sizes_itself) continue;
    std::vector<int>& candidates = by_look[look_of(*step.node)];
    const auto twin =
        std::ranges::find_if(candidates, [&](int other) { return are_inferred_alike(segment.steps[other], step); });
    if (twin != candidates.end()) {
      step.twin = std::exchange(*twin, position);
    } else if (candidates.size() < most_candidates) {
      candidates.push_back(position);
    }
  }
}

bool matches_twin(const Segment& segment, const Step& step, std::span<const SharedFact> facts) {
  for (size_t i = 0; i < step.inputs.size(); ++i) {
    const SharedFact& own = facts[step.inputs[i]];
    const SharedFact& other = facts[segment.steps[step.twin].inputs[i]];
    if (own == other) continue;
    const bool needs_contents = step.placement == Placement::inferred || step.node->op->host_inputs.contains(i);
    if (needs_contents ? !own->values || !same_fact(own, other)
                       : own->type != other->type || own->shape != other->shape)
      return false;
  }
  return true;
}

}  // namespace tannin::runtime
