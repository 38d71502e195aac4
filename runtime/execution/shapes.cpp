#include "runtime/execution/shapes.hpp"

#include <algorithm>
#include <cstring>

#include "ir/contents.hpp"
#include "ir/inference.hpp"
#include "runtime/execution/twins.hpp"
#include "system/error.hpp"

namespace tannin::runtime {
namespace {

using ir::Fact;

bool is_same(const Fact& a, const Fact& b) {
  if (a.type != b.type || a.shape != b.shape || a.values != b.values || !a.constant != !b.constant) return false;
  if (a.values || a.constant == b.constant) return true;
  const Tensor x = a.constant->tensor();
  return x.get_size() == 0 || std::memcmp(x.data(), b.constant->tensor().data(), x.get_byte_size()) == 0;
}

bool has_contents(const Fact& fact) { return fact.constant && fact.constant->stored_type() == fact.type; }

// Kernels were created for the graph's facts, and inference does not look at an epilogue's operands. Both rest on the
// inputs fitting together, which a layer that has been fused away may have been the one to check.
void check_fit(const ir::Node& node, std::span<const Fact* const> inputs, const ir::Facts& outputs) {
  const auto allows = [](const ir::Dim& wide, const ir::Dim& size) { return wide.may_be(size.min()); };
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Fact& expected = node.outputs[i].fact;
    if (!outputs[i].is_static()) fail("{}: The shape of its output, {}, depends on data.", node, outputs[i]);
    if (expected.shape && !std::ranges::equal(*expected.shape, *outputs[i].shape, allows)) {
      fail("{}: With these inputs it gives {}, where the model needs {}.", node, outputs[i], expected);
    }
  }
  if (node.op->chain != nullptr) return;
  const ir::Dims& full = *outputs[0].shape;
  for (const Fact* operand : inputs.last(node.epilogue_inputs)) {
    const ir::Dims& own = *operand->shape;
    const auto broadcasts = [](const ir::Dim& a, const ir::Dim& b) { return a.is(1) || a == b; };
    if (own.size() > full.size() || !std::equal(own.rbegin(), own.rend(), full.rbegin(), broadcasts)) {
      fail("{}: Its output, {}, is combined with {}, but the two shapes do not match.", node, outputs[0], *operand);
    }
  }
}

}  // namespace

bool Shapes::agree(const Shapes& other, std::span<const int> slots) const {
  return std::ranges::all_of(slots, [&](int slot) { return facts[slot] == other.facts[slot]; });
}

Shapes infer_shapes(const Segment& segment, std::span<const SharedFact> known, const Shapes* before) {
  Shapes shapes;
  shapes.regions.resize(segment.steps.size());
  shapes.facts.reserve(segment.slots.size());
  for (const Slot& slot : segment.slots) shapes.facts.push_back(known[slot.id]);
  for (const int slot : segment.entries) {
    if (before != nullptr && same_fact(shapes.facts[slot], before->facts[slot]))
      shapes.facts[slot] = before->facts[slot];
  }

  std::vector<const Fact*> inputs;
  for (size_t position = 0; position < segment.steps.size(); ++position) {
    const Step& step = segment.steps[position];
    const ir::Node& node = *step.node;
    if (step.sizes_itself) {
      for (const int slot : step.outputs) shapes.facts[slot] = nullptr;
      continue;
    }
    if (before != nullptr && shapes.agree(*before, step.inputs)) {
      for (const int slot : step.outputs) shapes.facts[slot] = before->facts[slot];
      shapes.regions[position] = before->regions[position];
      continue;
    }
    if (step.twin >= 0 && matches_twin(segment, step, shapes.facts)) {
      const std::vector<int>& given = segment.steps[step.twin].outputs;
      for (size_t i = 0; i < given.size(); ++i) shapes.facts[step.outputs[i]] = shapes.facts[given[i]];
      shapes.regions[position] = shapes.regions[step.twin];
      continue;
    }
    inputs.clear();
    for (const int slot : step.inputs) inputs.push_back(shapes.facts[slot].get());
    ir::Facts outputs = ir::infer(node, inputs);
    // Inference itself only computes small tensors.
    if (step.placement == Placement::inferred && !std::ranges::all_of(outputs, has_contents)) {
      outputs = ir::compute_contents(node, inputs, outputs);
    }
    check_fit(node, inputs, outputs);
    if (step.kernel != nullptr && node.op->regions != nullptr) {
      shapes.regions[position] = std::make_shared<const ir::Regions>(
          with_context([&] { return node.to_string(); }, [&] { return node.op->regions({node, inputs}, outputs); }));
    }
    for (size_t i = 0; i < outputs.size(); ++i) {
      Fact& fact = outputs[i];
      if (step.placement != Placement::inferred) fact = {fact.type, std::move(fact.shape)};
      const int slot = step.outputs[i];
      if (before != nullptr && is_same(fact, *before->facts[slot])) {
        shapes.facts[slot] = before->facts[slot];
      } else {
        shapes.facts[slot] = std::make_shared<const Fact>(std::move(fact));
      }
    }
  }
  return shapes;
}

bool same_fact(const SharedFact& a, const SharedFact& b) { return a == b || is_same(*a, *b); }

int64_t count_of(const Fact& fact) { return product(*fact.shape).value(); }

}  // namespace tannin::runtime
