#include "runtime/execution/frame.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "ir/evaluation.hpp"
#include "runtime/execution/guards.hpp"
#include "runtime/execution/host_tensors.hpp"
#include "system/error.hpp"

namespace tannin::runtime {
namespace {

// Plans kept for each segment. One that has been dropped takes well under a millisecond to make again.
constexpr size_t most_plans = 16;
// A run that may be cancelled looks whether it is after kernels have written this many elements: some milliseconds.
constexpr int64_t elements_between_looks = 4 << 20;

bool runs_on_host(const Step& step) {
  return step.placement == Placement::host || step.placement == Placement::control;
}

}  // namespace

Frame::Frame(const Routine& routine, Queue& queue)
    : routine_(routine),
      queue_(queue),
      is_profiling_(routine.backend().settings().profiling),
      cells_(routine.value_count()),
      stages_(routine.segments().size()) {
  for (int id = 0; id < routine.value_count(); ++id) facts_.push_back(routine.constant_fact(id));
}

Frame::~Frame() = default;

void Frame::run(std::span<const Tensor> inputs, std::span<Tensor> outputs, const std::atomic<bool>* cancelled) {
  cancelled_ = cancelled;
  has_run_ = false;
  const std::vector<ir::Node*>& parameters = routine_.graph().parameters;
  for (size_t i = 0; i < inputs.size(); ++i) {
    cells_[routine_.id_of(parameters[i]->output())].tensor = inputs[i];
    observe(parameters[i]->output(), inputs[i]);
  }
  for (size_t number = 0; number < stages_.size(); ++number) {
    const Segment& segment = routine_.segments()[number];
    Plan& plan = plan_for(segment, stages_[number]);
    size_outputs(segment, plan, outputs);
    bind(segment, plan);
    upload(segment, plan);
    run_steps(segment, plan, stages_[number]);
    conclude(segment, plan, outputs);
  }
  for (ir::Node* parameter : parameters) cells_[routine_.id_of(parameter->output())].tensor = {};
  has_run_ = true;
}

// Takes a value's fact from its tensor: the same object as before, if nothing in it has changed.
void Frame::observe(ir::Value value, const Tensor& tensor) {
  const int id = routine_.id_of(value);
  Cell& cell = cells_[id];
  const bool needs_contents = routine_.assignment(*value.node).is_planned_from[value.index];
  if (!cell.observed || !has_shape(tensor, *cell.observed) ||
      (needs_contents && !std::ranges::equal(memory_of(tensor), memory_of(cell.contents)))) {
    cell.observed = nullptr;
    if (needs_contents) cell.contents = copy_of(tensor);
    cell.observed =
        needs_contents ? std::make_shared<const ir::Fact>(ir::Constant(cell.contents))
                       : std::make_shared<const ir::Fact>(tensor.get_element_type(), ir::to_dims(ir::sizes_of(tensor)));
  }
  facts_[id] = cell.observed;
}

Plan& Frame::plan_for(const Segment& segment, Stage& stage) {
  std::list<Plan>& plans = stage.plans;
  const auto found = std::ranges::find_if(plans, [&](const Plan& plan) { return plan.suits(facts_); });
  if (found != plans.end()) {
    plans.splice(plans.begin(), plans, found);
  } else {
    plans.emplace_front(routine_, segment, facts_, plans.empty() ? nullptr : &plans.front(), queue_);
    if (plans.size() > most_plans) plans.pop_back();
  }
  return plans.front();
}

void Frame::size_outputs(const Segment& segment, const Plan& plan, std::span<Tensor> outputs) {
  for (const auto& [slot, result, is_in_place] : segment.deliveries) {
    const ir::Fact& fact = *plan.fact(slot);
    Tensor& output = outputs[result];
    if (!output || !has_shape(output, fact)) {
      const Shape shape = ir::to_shape(fact.sizes());
      if (!output || output.get_element_type() != fact.type) output = Tensor(fact.type, shape);
      with_context([index = result] { return fmt::format("Output {}", index); }, [&] { output.set_shape(shape); });
    }
    if (is_in_place && output.get_size() != 0) {
      cells_[segment.slots[segment.slots[slot].owner].id].memory.borrow(routine_.backend(), memory_of(output));
    }
  }
}

void Frame::bind(const Segment& segment, Plan& plan) {
  Backend& backend = routine_.backend();
  const std::vector<size_t>& sizes = plan.arena_bytes();
  arena_.resize(std::max(arena_.size(), sizes.size()));
  for (size_t i = 0; i < sizes.size(); ++i)
    arena_[i].reserve(backend, sizes[i], Purpose::activations, routine_.is_sanitized());
  foreign_.clear();
  for (const int block : plan.foreign_blocks()) {
    const Slot& slot = segment.slots[block];
    Cell& cell = cells_[slot.id];
    if (slot.home == Home::outside) {
      cell.memory.borrow(backend, memory_of(cell.tensor));
    } else if (slot.home == Home::carried && slot.is_written_here) {
      cell.memory.reserve(backend, bytes_of(*plan.fact(block)), Purpose::activations, routine_.is_sanitized());
    }
    foreign_.push_back(cell.memory.address());
  }
  plan.bind(arena_, foreign_);
}

void Frame::upload(const Segment& segment, const Plan& plan) {
  if (routine_.is_guarded()) poison_new_blocks(plan, 0, queue_);
  if (routine_.shares_memory()) return;
  for (const int entry : segment.entries) {
    const Slot& slot = segment.slots[entry];
    if (slot.home == Home::outside && slot.is_on_device) write(cells_[slot.id].tensor, plan.address(entry));
  }
}

// Tasks that follow each other go to the queue together.
void Frame::run_steps(const Segment& segment, const Plan& plan, Stage& stage) {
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
    if (runs_on_host(step)) {
      flush();
      const std::chrono::nanoseconds time = run_on_host(segment, plan, step);
      std::ranges::fill(next_times(1), time);
    } else if (launch != nullptr && routine_.is_guarded()) {
      flush();
      run_guarded(plan, step, position, next_times(1), queue_);
    } else if (launch != nullptr) {
      if (cancelled_ != nullptr && elements >= elements_between_looks) flush();
      tasks_.push_back(launch->task.get());
      elements += launch->views.back().count();
    }
  }
  flush();
}

std::chrono::nanoseconds Frame::run_on_host(const Segment& segment, const Plan& plan, const Step& step) {
  std::vector<Tensor> inputs;
  for (size_t i = 0; i < step.inputs.size(); ++i) {
    const int slot = step.inputs[i];
    inputs.push_back(step.reads[i] ? host_tensor(segment, plan, slot) : plan.fact(slot)->constant->tensor());
  }
  wait();
  std::vector<Tensor> outputs;
  for (const int slot : step.outputs) {
    if (step.sizes_itself) {
      outputs.emplace_back();
    } else {
      outputs.push_back(routine_.shares_memory() ? host_tensor(segment, plan, slot) : tensor_for(*plan.fact(slot)));
    }
  }

  const auto start = std::chrono::steady_clock::now();
  ir::evaluate(*step.node, inputs, outputs);
  const std::chrono::nanoseconds time = std::chrono::steady_clock::now() - start;

  for (size_t i = 0; i < outputs.size(); ++i) {
    const Slot& slot = segment.slots[step.outputs[i]];
    if (step.sizes_itself) {
      // The inputs' memory is about to be used again.
      const bool is_an_input =
          std::ranges::any_of(inputs, [&](const Tensor& x) { return x.data() == outputs[i].data(); });
      cells_[slot.id].tensor = is_an_input ? copy_of(outputs[i]) : outputs[i];
      observe(slot.value, outputs[i]);
    } else if (!routine_.shares_memory()) {
      write(in_flight_.emplace_back(outputs[i]), plan.address(step.outputs[i]));
    }
  }
  return time;
}

void Frame::conclude(const Segment& segment, const Plan& plan, std::span<Tensor> outputs) {
  for (const auto& [slot, result, is_in_place] : segment.deliveries) {
    if (!is_in_place) read(segment, plan, slot, outputs[result]);
  }
  for (const int slot : segment.fetches) {
    Tensor& copy = cells_[segment.slots[slot].id].fetched;
    if (!copy || !has_shape(copy, *plan.fact(slot))) copy = tensor_for(*plan.fact(slot));
    read(segment, plan, slot, copy);
  }
  wait();
  for (const int slot : segment.fetches) observe(segment.slots[slot].value, cells_[segment.slots[slot].id].fetched);
  for (const int slot : segment.exits) facts_[segment.slots[slot].id] = plan.fact(slot);
}

void Frame::write(const Tensor& source, const Address& address) {
  if (source.get_size() != 0) queue_.write(*address.buffer, address.offset, memory_of(source));
}

void Frame::read(const Segment& segment, const Plan& plan, int slot, const Tensor& destination) {
  if (destination.get_size() == 0) return;
  const int owner = segment.slots[slot].owner;
  switch (segment.slots[owner].home) {
    case Home::constant:
    case Home::table: return plan.fact(owner)->constant->read_stored(0, memory_of(destination));
    case Home::outside:
      std::memcpy(destination.data(), cells_[segment.slots[owner].id].tensor.data(), destination.get_byte_size());
      return;
    default: return queue_.read(*plan.address(slot).buffer, plan.address(slot).offset, memory_of(destination));
  }
}

// The slot's own memory if the host can reach it, or else a copy that is filled by the next `wait`.
Tensor Frame::host_tensor(const Segment& segment, const Plan& plan, int slot) {
  const ir::Fact& fact = *plan.fact(slot);
  const auto over = [&](void* memory) { return Tensor(fact.type, ir::to_shape(fact.sizes()), memory); };
  const int owner = segment.slots[slot].owner;
  const Home home = segment.slots[owner].home;
  if (home == Home::outside) return over(cells_[segment.slots[owner].id].tensor.data());
  if (home == Home::constant || home == Home::table) {
    if (slot == owner) return fact.constant->tensor();
  } else if (routine_.shares_memory()) {
    return over(plan.address(slot).buffer->host() + plan.address(slot).offset);
  }
  read(segment, plan, slot, in_flight_.emplace_back(tensor_for(fact)));
  return in_flight_.back();
}

void Frame::wait() {
  queue_.finish();
  in_flight_.clear();
}

std::vector<StepProfile> Frame::profile() const {
  std::vector<StepProfile> entries;
  for (size_t number = 0; number < stages_.size() && has_run_ && is_profiling_; ++number) {
    const std::vector<Step>& steps = routine_.segments()[number].steps;
    auto time = stages_[number].times.begin();
    for (size_t position = 0; position < steps.size(); ++position) {
      StepProfile& entry = entries.emplace_back(StepProfile{steps[position].node, steps[position].placement});
      const Launch* launch = stages_[number].plans.front().launch(position);
      entry.executed = launch != nullptr || runs_on_host(steps[position]);
      if (!entry.executed) continue;
      entry.algorithm = launch != nullptr ? launch->task->algorithm() : "host";
      entry.time = *time++;
    }
  }
  return entries;
}

}  // namespace tannin::runtime
