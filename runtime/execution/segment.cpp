#include <algorithm>

#include "runtime/execution/order.hpp"
#include "runtime/execution/routine.hpp"
#include "runtime/execution/twins.hpp"

namespace tannin::runtime {
namespace {

using ir::Node;
using ir::Value;

class Cutter {
 public:
  Cutter(const Routine& routine, std::span<const std::unique_ptr<Kernel>> kernels)
      : routine_(routine), kernels_(kernels), records_(routine.value_count()), slots_(routine.value_count(), -1) {
    for (const auto& node : routine.graph().nodes()) survey(*node);
    ends_.assign(routine.graph().results.begin(), routine.graph().results.end());
    for (const Variable& variable : routine.variables()) ends_.push_back(variable.assign);
    for (const Node* end : ends_) {
      if (end == nullptr) continue;
      const Value owner = record(end->inputs[0]).owner;
      const bool is_in_reach = routine.shares_memory() || routine.ports() == Ports::on_device || end->is("Assign");
      if (is_in_reach && home_of(owner) != Home::result && is_written_by_step(owner) &&
          segment_of(*owner.node) == segment_of(*end)) {
        record(owner).end = end;
      }
    }
  }

  std::vector<Segment> cut() {
    // Steps that size themselves go last: nothing in their segment reads them, and the host waits only once for them.
    std::vector<std::vector<Node*>> members(1);
    const std::vector<Node*> order = low_peak_order(routine_);
    for (const bool late : {false, true}) {
      for (Node* node : order) {
        const Assignment& assignment = routine_.assignment(*node);
        members.resize(std::max<size_t>(members.size(), assignment.segment + 1));
        if (assignment.placement != Placement::boundary && assignment.sizes_itself == late) {
          members[assignment.segment].push_back(node);
        }
      }
    }
    std::vector<Segment> segments;
    segments.reserve(members.size());
    for (const std::vector<Node*>& nodes : members) segments.push_back(make(static_cast<int>(segments.size()), nodes));
    return segments;
  }

 private:
  struct Record {
    Value owner;
    /// The last segment that has a slot for the value, and for an owner the last that reads its memory.
    int last_named = 0;
    int last_read = 0;
    /// The Result or Assign whose target is an owner's memory.
    const Node* end = nullptr;
  };

  Record& record(Value value) { return records_[routine_.id_of(value)]; }
  int segment_of(const Node& node) const { return routine_.assignment(node).segment; }

  bool reads(const Node& node, size_t input) const {
    const Assignment& assignment = routine_.assignment(node);
    if (assignment.placement == Placement::view || assignment.placement == Placement::inferred) return false;
    if (assignment.needs_contents(node, input) || is_built_in(node, input)) return false;
    return assignment.placement != Placement::device || !kernels_[node.id]->keeps_input(static_cast<int>(input));
  }

  bool is_written_by_step(Value value) const {
    const Assignment& assignment = routine_.assignment(*value.node);
    return assignment.placement == Placement::device ||
           (assignment.placement == Placement::host && !assignment.sizes_itself);
  }

  bool is_fetched(Value value) const {
    const Assignment& assignment = routine_.assignment(*value.node);
    return assignment.is_planned_from[value.index] &&
           (is_written_by_step(value) || assignment.placement == Placement::view);
  }

  void survey(Node& node) {
    const int segment = segment_of(node);
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      Record& input = record(node.inputs[i]);
      Record& owner = record(input.owner);
      input.last_named = std::max(input.last_named, segment);
      owner.last_named = std::max(owner.last_named, segment);
      if (reads(node, i)) owner.last_read = std::max(owner.last_read, segment);
    }
    for (int i = 0; i < std::ssize(node.outputs); ++i) {
      const bool is_view = routine_.assignment(node).placement == Placement::view;
      const Value owner = record(node.output(i)).owner = is_view ? record(node.inputs[0]).owner : node.output(i);
      if (is_fetched(node.output(i))) record(owner).last_read = std::max(record(owner).last_read, segment);
    }
  }

  Home home_of(Value owner) {
    if (owner.node->is("Constant")) return Home::constant;
    if (routine_.assignment(*owner.node).placement == Placement::inferred) return Home::table;
    if (routine_.assignment(*owner.node).placement == Placement::control) return Home::held;
    if (owner.node->is("Parameter") && routine_.ports() == Ports::on_device) return Home::held;
    if (!is_written_by_step(owner)) return Home::outside;
    if (record(owner).end != nullptr) return Home::result;
    return record(owner).last_read > segment_of(*owner.node) ? Home::carried : Home::arena;
  }

  int slot_for(Value value, bool is_made_here = false) {
    const int id = routine_.id_of(value);
    if (slots_[id] >= 0) return slots_[id];
    const bool is_owner = record(value).owner == value;
    const int owner = is_owner ? static_cast<int>(segment_.slots.size()) : slot_for(record(value).owner);
    const int slot = slots_[id] = static_cast<int>(segment_.slots.size());
    segment_.slots.push_back(
        {.value = value, .id = id, .owner = owner, .home = is_owner ? home_of(value) : Home::arena});
    if (!is_made_here && !value.node->is("Constant")) segment_.entries.push_back(slot);
    return slot;
  }

  // Records that step `position` reads or writes a slot's memory: its kernel if it has one, or else the executor.
  Slot& touch(int slot, int position, const Kernel* kernel) {
    Slot& owner = segment_.slots[segment_.slots[slot].owner];
    owner.last = std::max(owner.last, position);
    owner.is_on_device |= kernel != nullptr || is_written_by_step(owner.value) || owner.home == Home::held;
    owner.takes_row_strides &= kernel != nullptr && kernel->takes_row_strides();
    return owner;
  }

  void add_step(Node& node, int end) {
    const Assignment& assignment = routine_.assignment(node);
    const int position = static_cast<int>(segment_.steps.size());
    Step step{&node, assignment.placement, assignment.sizes_itself, kernels_[node.id].get()};
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      step.inputs.push_back(slot_for(node.inputs[i]));
      step.reads.push_back(reads(node, i));
      if (step.reads.back()) touch(step.inputs.back(), position, step.kernel).is_on_device |= !step.reads_on_host(i);
    }
    for (int i = 0; i < std::ssize(node.outputs); ++i) {
      const Value output = node.output(i);
      const int slot = step.outputs.emplace_back(slot_for(output, true));
      if (is_written_by_step(output)) {
        Slot& written = touch(slot, position, step.kernel);
        written.first = position;
        written.is_written_here = true;
      }
      if (is_fetched(output)) {
        touch(segment_.fetches.emplace_back(slot), end, nullptr);
      } else if (!step.sizes_itself && record(output).last_named > assignment.segment) {
        segment_.exits.push_back(slot);
      }
    }
    segment_.steps.push_back(std::move(step));
  }

  Segment make(int number, const std::vector<Node*>& nodes) {
    segment_ = {};
    const int end = static_cast<int>(nodes.size());
    for (Node* node : nodes) add_step(*node, end);
    for (size_t target = 0; target < ends_.size(); ++target) {
      if (ends_[target] == nullptr || segment_of(*ends_[target]) != number) continue;
      const int slot = slot_for(ends_[target]->inputs[0]);
      const Value owner = touch(slot, end, nullptr).value;
      segment_.deliveries.push_back({slot, target, record(owner).end == ends_[target]});
    }
    for (const Slot& slot : segment_.slots) slots_[slot.id] = -1;
    find_twins(segment_);
    return std::move(segment_);
  }

  const Routine& routine_;
  std::span<const std::unique_ptr<Kernel>> kernels_;
  std::vector<Record> records_;
  /// The Result or Assign, if any, for each target.
  std::vector<const Node*> ends_;
  /// The segment being made, and by value number its slots, or -1.
  Segment segment_;
  std::vector<int> slots_;
};

}  // namespace

std::vector<Segment> make_segments(const Routine& routine, std::span<const std::unique_ptr<Kernel>> kernels) {
  return Cutter(routine, kernels).cut();
}

}  // namespace tannin::runtime
