#include "runtime/execution/frame.hpp"

#include <algorithm>
#include <utility>

#include "ir/evaluation.hpp"
#include "runtime/execution/guards.hpp"
#include "runtime/execution/host_tensors.hpp"
#include "runtime/execution/observation.hpp"
#include "runtime/execution/profile.hpp"
#include "runtime/execution/working_memory.hpp"
#include "system/error.hpp"
#include "system/text.hpp"

namespace tannin::runtime {
namespace {

// Plans kept for each segment. One that has been dropped takes well under a millisecond to make again.
constexpr size_t most_plans = 16;
// A run that may be cancelled looks whether it is after kernels have written this many elements: some milliseconds.
constexpr int64_t elements_between_looks = 4 << 20;

}  // namespace

Frame::Frame(const Routine& routine, Queue& queue)
    : routine_(routine),
      queue_(queue),
      is_profiling_(routine.backend().settings().profiling),
      cells_(routine, queue),
      variables_(routine, queue),
      arena_(routine),
      stages_(routine.segments().size()) {
  if (routine.ports() == Ports::on_device) return;
  const std::shared_ptr<Ledger>& ledger = routine.shares_memory() ? routine.backend().ledger() : Ledger::host();
  inputs_ = {ledger, Purpose::ports, 0};
  while (outputs_.size() < routine.graph().results.size()) outputs_.emplace_back(ledger, Purpose::ports, 0);
}

void Frame::run(std::span<const Tensor> inputs, std::span<Tensor> outputs, const std::atomic<bool>* cancelled) {
  const std::vector<ir::Node*>& parameters = routine_.graph().parameters;
  size_t bytes = 0;
  for (size_t i = 0; i < inputs.size(); ++i) {
    cells_.set(parameters[i]->output(), inputs[i]);
    bytes += inputs[i].get_byte_size();
  }
  inputs_.resize(bytes);
  run_segments({outputs, variables_.next()}, cancelled);
  variables_.commit();
  for (ir::Node* parameter : parameters) cells_[routine_.id_of(parameter->output())].tensor = {};
}

void Frame::run(std::span<const Resident> inputs, std::span<Holder> outputs, const std::atomic<bool>* cancelled) {
  for (size_t i = 0; i < inputs.size(); ++i) cells_.set(routine_.graph().parameters[i]->output(), inputs[i]);
  run_segments({{}, outputs}, cancelled);
}

void Frame::run_segments(const Targets& targets, const std::atomic<bool>* cancelled) {
  cancelled_ = cancelled;
  has_run_ = false;
  for (size_t number = 0; number < stages_.size(); ++number) {
    Plan& plan = plan_for(routine_.segments()[number], stages_[number]);
    make_room(plan, targets);
    upload(plan);
    run_steps(plan, stages_[number]);
    deliver(plan, targets);
    cells_.conclude(plan);
    loans_.clear();
  }
  has_run_ = true;
}

Plan& Frame::plan_for(const Segment& segment, Stage& stage) {
  std::list<Plan>& plans = stage.plans;
  const auto found = std::ranges::find_if(plans, [&](const Plan& plan) { return plan.suits(cells_.facts()); });
  if (found != plans.end()) {
    plans.splice(plans.begin(), plans, found);
  } else {
    plans.emplace_front(routine_, segment, cells_.facts(), plans.empty() ? nullptr : &plans.front());
    if (plans.size() > most_plans) plans.pop_back();
  }
  return plans.front();
}

void Frame::make_room(Plan& plan, const Targets& targets) {
  const auto shapes = [&] {
    const auto shape_of = [&](ir::Node* node) { return cells_.facts()[routine_.id_of(node->output())]->to_string(); };
    return "With the inputs " + join(routine_.graph().parameters, ", ", shape_of);
  };
  with_context(shapes, [&] {
    size_targets(plan, targets);
    if (!routine_.shares_memory()) take_loans(plan, targets);
    bind(plan);
  });
}

void Frame::size_targets(const Plan& plan, const Targets& targets) {
  const std::vector<Slot>& slots = plan.segment().slots;
  for (const auto& [slot, target, is_in_place] : plan.segment().deliveries) {
    Cells::Cell& cell = cells_[slots[slots[slot].owner].id];
    if (target >= targets.tensors.size()) {
      Holder& holder = targets.holders[target - targets.tensors.size()];
      holder.resize(routine_, plan.fact(slot));
      if (is_in_place) cell.address = holder.memory.address();
      continue;
    }
    const ir::Fact& fact = *plan.fact(slot);
    outputs_[target].resize(bytes_of(fact));
    Tensor& output = targets.tensors[target];
    if (!output || output.get_element_type() != fact.type)
      output = routine_.backend().host_tensor(fact.type, ir::to_shape(fact.sizes()));
    if (!has_shape(output, fact)) {
      with_context([index = target] { return fmt::format("Output {}", index); },
                   [&] { output.set_shape(ir::to_shape(fact.sizes())); });
    }
    if (is_in_place && output.get_size() != 0) cell.address = cell.memory.borrow(routine_.backend(), memory_of(output));
  }
}

void Frame::take_loans(const Plan& plan, const Targets& targets) {
  loans_.clear();
  for (const int entry : plan.segment().entries) {
    const Slot& slot = plan.segment().slots[entry];
    if (slot.home == Home::outside && slot.is_on_device)
      loans_.offer(routine_.backend(), plan, entry, cells_[slot.id].tensor, false);
  }
  for (const auto& [slot, target, is_in_place] : plan.segment().deliveries) {
    if (target < targets.tensors.size()) loans_.offer(routine_.backend(), plan, slot, targets.tensors[target], true);
  }
}

void Frame::bind(Plan& plan) {
  Backend& backend = routine_.backend();
  const std::span<const Allocation> arena = arena_.reserve(plan);
  foreign_.clear();
  for (const int block : plan.foreign_blocks()) {
    const Slot& slot = plan.segment().slots[block];
    Cells::Cell& cell = cells_[slot.id];
    if (slot.home == Home::outside) {
      cell.address = cell.memory.borrow(backend, memory_of(cell.tensor));
    } else if (slot.home == Home::carried && slot.is_written_here) {
      cell.address =
          cell.memory.reserve(backend, bytes_of(*plan.fact(block)), Purpose::activations, routine_.is_sanitized());
    }
    foreign_.push_back(cell.address);
  }
  plan.bind(arena, foreign_, loans_.stand_ins(), queue_);
}

void Frame::upload(const Plan& plan) {
  if (routine_.is_guarded()) poison_new_blocks(plan, 0, queue_);
  if (routine_.shares_memory()) return;
  for (const int entry : plan.segment().entries) {
    const Slot& slot = plan.segment().slots[entry];
    if (slot.home != Home::outside || !slot.is_on_device) continue;
    const Tensor& tensor = cells_[slot.id].tensor;
    if (tensor.remote_memory() == nullptr) cells_.write(tensor, plan.address(entry));
  }
}

// Tasks that follow each other go to the queue together.
void Frame::run_steps(const Plan& plan, Stage& stage) {
  const Segment& segment = plan.segment();
  stage.times.resize(segment.steps.size());
  std::span<std::chrono::nanoseconds> times_left = stage.times;
  const auto next_times = [&](size_t count) {
    return std::exchange(times_left, times_left.subspan(count)).first(is_profiling_ ? count : 0);
  };
  int64_t elements = 0;
  const auto flush = [&] {
    if (cancelled_ != nullptr && *cancelled_) throw Cancelled("The inference was cancelled.");
    if (!tasks_.empty()) queue_.run(tasks_, next_times(tasks_.size()));
    tasks_.clear();
    elements = 0;
  };
  tasks_.clear();
  for (int position = 0; position < std::ssize(segment.steps); ++position) {
    const Step& step = segment.steps[position];
    const Launch* launch = plan.launch(position);
    if (routine_.is_guarded() && position > 0) poison_new_blocks(plan, position, queue_);
    if (step.runs_on_host()) {
      flush();
      // The time is not to include that of the tasks before.
      if (is_profiling_) cells_.wait();
      const auto start = std::chrono::steady_clock::now();
      step.placement == Placement::host ? run_reference(plan, step) : run_control(plan, step);
      std::ranges::fill(next_times(1), std::chrono::steady_clock::now() - start);
    } else if (launch != nullptr && routine_.is_guarded()) {
      flush();
      run_guarded(plan, step, position, next_times(1), queue_);
    } else if (launch != nullptr) {
      if (cancelled_ != nullptr && elements >= elements_between_looks) flush();
      tasks_.push_back(launch->task.get());
      elements += launch->views.back().count();
    }
    if (observer_) {
      flush();
      show_results(plan, position, observer_, queue_);
    }
  }
  flush();
}

void Frame::run_reference(const Plan& plan, const Step& step) {
  std::vector<Tensor> inputs;
  for (size_t i = 0; i < step.inputs.size(); ++i) {
    const int slot = step.inputs[i];
    inputs.push_back(step.reads[i] ? cells_.host_tensor(plan, slot) : plan.fact(slot)->constant->tensor());
  }
  cells_.wait();
  std::vector<Tensor> outputs(step.outputs.size());
  for (size_t i = 0; i < outputs.size() && !step.sizes_itself; ++i) {
    const int slot = step.outputs[i];
    outputs[i] = routine_.shares_memory() ? cells_.host_tensor(plan, slot) : tensor_for(*plan.fact(slot));
  }
  with_working_memory(routine_, [&] { ir::evaluate(*step.node, inputs, outputs); });
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (step.sizes_itself) {
      // The inputs' memory is about to be used again.
      const bool is_an_input =
          std::ranges::any_of(inputs, [&](const Tensor& x) { return x.data() == outputs[i].data(); });
      cells_.set(plan.segment().slots[step.outputs[i]].value, is_an_input ? copy_of(outputs[i]) : outputs[i]);
    } else if (!routine_.shares_memory()) {
      cells_.write(outputs[i], plan.address(step.outputs[i]));
    }
  }
}

void Frame::run_control(const Plan& plan, const Step& step) {
  const ir::Node& node = *step.node;
  const auto output = [&](size_t index) { return plan.segment().slots[step.outputs[index]].value; };
  const auto resident = [&](int slot) { return Resident{plan.fact(slot), plan.address(slot)}; };
  if (node.is("ReadValue")) return cells_.set(output(0), variables_.read(node, resident(step.inputs[0])));

  std::vector<Resident> inputs;
  std::vector<Tensor> host_inputs;
  for (const int slot : step.inputs) {
    if (node.op->host_inputs.contains(inputs.size())) host_inputs.push_back(cells_.host_tensor(plan, slot));
    inputs.push_back(resident(slot));
  }
  cells_.wait();
  std::unique_ptr<Control>& control = controls_[node.id];
  if (!control) control = make_control(routine_, node, queue_);
  with_context([&] { return node.to_string(); },
               [&] {
                 ir::Ints settings;
                 for (const Tensor& tensor : host_inputs) {
                   require(tensor.get_size() == 1, "Input {} must be one value, but is {}.", settings.size(),
                           fact_of(tensor));
                   settings.push_back(ir::to_ints(tensor)[0]);
                 }
                 const std::span<const Holder> results = control->run(settings, inputs, cancelled_);
                 for (size_t i = 0; i < step.outputs.size(); ++i) cells_.set(output(i), results[i].resident());
               });
}

void Frame::deliver(const Plan& plan, const Targets& targets) {
  for (const auto& [slot, target, is_in_place] : plan.segment().deliveries) {
    if (is_in_place) continue;
    if (target >= targets.tensors.size()) {
      cells_.copy(plan, slot, targets.holders[target - targets.tensors.size()].memory.address());
    } else if (const Tensor& output = targets.tensors[target]; output.remote_memory() == nullptr) {
      cells_.read(plan, slot, output);
    } else if (output.get_size() != 0 && loans_.address_of(output) != plan.address(slot)) {
      cells_.copy(plan, slot, loans_.address_of(output));
    }
  }
}

std::vector<StepProfile> Frame::profile() const {
  std::vector<StepProfile> entries;
  for (size_t number = 0; number < stages_.size() && has_run_ && is_profiling_; ++number) {
    add_profile(stages_[number].plans.front(), stages_[number].times, entries);
  }
  return entries;
}

}  // namespace tannin::runtime
