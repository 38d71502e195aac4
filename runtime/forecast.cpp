#include "runtime/forecast.hpp"

#include <algorithm>
#include <numeric>

#include "ir/inference.hpp"
#include "runtime/execution/plan.hpp"
#include "system/error.hpp"
#include "system/text.hpp"

namespace tannin::runtime {
namespace {

using system::in_units;

// Null if a size has no bound.
SharedFact at_its_bounds(const ir::Fact& fact) {
  if (!fact.shape || std::ranges::contains(*fact.shape, ir::Dim::infinity, &ir::Dim::max)) return nullptr;
  ir::Dims largest;
  for (const ir::Dim& dim : *fact.shape) largest.emplace_back(dim.max());
  return std::make_shared<const ir::Fact>(fact.type, std::move(largest));
}

// Follows a Frame's first run.
class Rehearsal {
 public:
  Rehearsal(const Routine& routine, bool takes_bounds) : routine_(routine), takes_bounds_(takes_bounds) {
    for (int id = 0; id < routine.value_count(); ++id) known_.push_back(routine.constant_fact(id));
  }

  Forecast run(std::span<const SharedFact> inputs, bool are_exact) {
    forecast_.is_exact = are_exact;
    for (size_t i = 0; i < inputs.size(); ++i) {
      learn(routine_.graph().parameters[i]->output(), inputs[i]);
      if (inputs[i] && counts_ports()) forecast_.usage[Purpose::ports] += bytes_of(*inputs[i]);
    }
    for (const Segment& segment : routine_.segments()) {
      if (!rehearse(segment)) break;
    }
    forecast_.arena_bytes = std::reduce(buffers_.begin(), buffers_.end());
    arena_[Purpose::activations] += forecast_.arena_bytes - arena_.total();
    forecast_.usage += arena_;
    forecast_.usage[Purpose::scratch] += queue_bytes_;
    return std::move(forecast_);
  }

 private:
  bool counts_ports() const { return routine_.ports() == Ports::on_host && routine_.shares_memory(); }

  // Nothing can be planned from contents that only a run gives.
  void learn(ir::Value value, const SharedFact& fact) {
    known_[routine_.id_of(value)] = routine_.assignment(*value.node).is_planned_from[value.index] ? nullptr : fact;
  }

  bool rehearse(const Segment& segment) {
    if (std::ranges::any_of(segment.entries, [&](int slot) { return !known_[segment.slots[slot].id]; })) {
      return forecast_.is_exact = false;
    }
    try {
      const size_t before = routine_.backend().ledger()->total();
      const Plan plan(routine_, segment, known_, nullptr, true);
      // Tasks may hold small tables of their own.
      forecast_.usage[Purpose::scratch] += routine_.backend().ledger()->total() - before;
      count(plan);
      draw(plan);
      for (const int slot : segment.exits) known_[segment.slots[slot].id] = plan.fact(slot);
      for (const Step& step : segment.steps) {
        if (step.sizes_itself) guess(plan, step);
      }
    } catch (const Exception&) {
      // Sizes that were guessed need not fit together.
      if (forecast_.is_exact) throw;
      return false;
    }
    return true;
  }

  void count(const Plan& plan) {
    const Segment& segment = plan.segment();
    const std::vector<size_t>& sizes = plan.layout().buffer_bytes;
    buffers_.resize(std::max(buffers_.size(), sizes.size()));
    for (size_t i = 0; i < sizes.size(); ++i) buffers_[i] = std::max(buffers_[i], sizes[i]);
    if (plan.layout().total() > arena_.total()) arena_ = plan.arena_usage();
    Usage& usage = forecast_.usage;
    usage[Purpose::activations] += plan.table_bytes();
    for (const int block : plan.foreign_blocks()) {
      const Slot& slot = segment.slots[block];
      if (slot.home == Home::carried && slot.is_written_here)
        usage[Purpose::activations] += bytes_of(*plan.fact(block));
    }
    for (const Segment::Delivery& delivery : segment.deliveries) {
      const size_t bytes = bytes_of(*plan.fact(delivery.slot));
      if (delivery.target >= routine_.graph().results.size()) {
        usage[Purpose::state] += bytes;
      } else if (counts_ports() || routine_.ports() == Ports::on_device) {
        usage[counts_ports() ? Purpose::ports : Purpose::activations] += bytes;
      }
    }
    for (size_t step = 0; step < segment.steps.size(); ++step) {
      if (const Launch* launch = plan.launch(step)) queue_bytes_ = std::max(queue_bytes_, launch->task->queue_bytes());
    }
  }

  void draw(const Plan& plan) {
    const Segment& segment = plan.segment();
    const std::vector<size_t>& sizes = plan.layout().buffer_bytes;
    std::vector<size_t> starts(sizes.size());
    std::exclusive_scan(sizes.begin(), sizes.end(), starts.begin(), size_t{0});
    const int before = static_cast<int>(forecast_.steps.size());
    const int last_step = std::max(static_cast<int>(segment.steps.size()) - 1, 0);
    for (size_t i = 0; i < plan.blocks().size(); ++i) {
      const auto& [slot, lifetime] = plan.blocks()[i];
      const auto& [buffer, offset] = plan.layout().spots[i];
      const bool is_scratch = slot == Plan::scratch;
      forecast_.blocks.push_back({is_scratch ? segment.steps[lifetime.first].node : segment.slots[slot].value.node,
                                  is_scratch ? nullptr : plan.fact(slot), plan.purpose_of(plan.blocks()[i]),
                                  starts[buffer] + offset, lifetime.bytes, before + lifetime.first,
                                  before + std::min(lifetime.last, last_step)});
    }
    for (const Step& step : segment.steps) forecast_.steps.push_back(step.node);
    forecast_.live_bytes = std::max(forecast_.live_bytes, plan.peak().bytes);
  }

  // A variable starts as its initial value. All else that sizes itself depends on data.
  void guess(const Plan& plan, const Step& step) {
    const ir::Node& node = *step.node;
    if (node.is("ReadValue")) {
      forecast_.usage[Purpose::state] += bytes_of(*plan.fact(step.inputs[0]));
      const ir::Fact& initial = *plan.fact(step.inputs[0]);
      return learn(plan.segment().slots[step.outputs[0]].value, at_its_bounds(initial));
    }
    forecast_.is_exact = false;
    if (!takes_bounds_) return;
    std::vector<const ir::Fact*> inputs;
    inputs.reserve(step.inputs.size());
    for (const int slot : step.inputs) inputs.push_back(plan.fact(slot).get());
    const ir::Facts outputs = ir::infer(node, inputs);
    for (size_t i = 0; i < outputs.size(); ++i) {
      const SharedFact largest = at_its_bounds(outputs[i]);
      learn(plan.segment().slots[step.outputs[i]].value, largest);
      // An If's outputs are its branch's, but a Loop copies or stacks its body's.
      if (largest && node.is("Loop")) forecast_.usage[Purpose::activations] += bytes_of(*largest);
    }
    for (const Body& body : routine_.bodies(node)) {
      if (!body.routine) continue;
      std::vector<SharedFact> arguments;
      for (const int input : body.arguments) {
        const bool is_round = node.is("Loop") && input == 1;
        arguments.push_back(at_its_bounds(is_round ? ir::Fact(element::i64, ir::Dims()) : *inputs[input]));
      }
      forecast_.usage += Rehearsal(*body.routine, true).run(arguments, false).usage;
    }
  }

  const Routine& routine_;
  const bool takes_bounds_;
  /// By value number.
  std::vector<SharedFact> known_;
  Forecast forecast_;
  std::vector<size_t> buffers_;
  /// Of the largest plan.
  Usage arena_;
  size_t queue_bytes_ = 0;
};

}  // namespace

Forecast forecast(const Program& program, bool takes_bounds) {
  bool is_static = true;
  std::vector<SharedFact> inputs;
  for (const ir::Node* parameter : program.graph().parameters) {
    const ir::Fact& fact = parameter->outputs[0].fact;
    inputs.push_back(fact.is_static() || takes_bounds ? at_its_bounds(fact) : nullptr);
    is_static &= fact.is_static();
  }
  Forecast result = Rehearsal(program.routine(), takes_bounds).run(inputs, is_static);
  result.usage[Purpose::weights] =
      program.backend().ledger()->bytes(Purpose::weights) + program.routine().bytes_to_load();
  return result;
}

std::string describe_shortage(const Program& program, const Forecast& forecast) {
  const Usage& usage = forecast.usage;
  const auto streams = static_cast<size_t>(std::max(program.backend().settings().streams, 1));
  const size_t weights = usage[Purpose::weights];
  const size_t request = usage.total() - weights;
  const size_t needed = weights + streams * request;
  const system::Room room = program.backend().ledger()->room_for(needed);
  const size_t free = room.free();
  if (needed <= free) return {};

  std::vector<std::string> ways;
  if (const size_t saved = std::min(program.routine().f32_weight_bytes(), weights) / 2; needed - saved <= free) {
    ways.push_back(fmt::format("FP16 weights (`tannin convert --fp16`; {} in all)", in_units(needed - saved)));
  }
  if (weights + request <= free) ways.push_back(fmt::format("NUM_STREAMS={}", (free - weights) / request));
  if (const size_t percent = weights < free ? (free - weights) * 100 / (streams * request) : 0; percent > 0) {
    ways.push_back(fmt::format("a batch or input of about {}% of this size", percent));
  }
  if (needed <= room.capacity) ways.emplace_back("the memory that other models or programs hold");
  const std::string use = streams == 1 ? "to run" : fmt::format("for each of {} streams", streams);
  const std::string amount =
      forecast.is_exact
          ? fmt::format("{} ({} of weights and {} {})", in_units(needed), in_units(weights), in_units(request), use)
          : fmt::format("at least {} ({} of weights, and what its shapes take)", in_units(needed), in_units(weights));
  return fmt::format(
      "The model needs {}, but {}. {}", amount, room,
      ways.empty() ? "Use narrower weights and smaller inputs, or a device with more memory."
                   : fmt::format("It {} fit with {}.", forecast.is_exact ? "would" : "may", join(ways, ", or with ")));
}

}  // namespace tannin::runtime
