#pragma once

#include <list>
#include <map>
#include <vector>

#include "runtime/execution/arena.hpp"
#include "runtime/execution/cells.hpp"
#include "runtime/execution/control.hpp"
#include "runtime/execution/loans.hpp"
#include "runtime/execution/variables.hpp"
#include "runtime/executor.hpp"

namespace tannin::runtime {

/// What one request holds to run one routine: its memory and its plans.
class Frame {
 public:
  Frame(const Routine& routine, Queue& queue);

  /// For a model, and for a body. The tensors suit the graph's ports, and no output shares memory with another tensor.
  /// If either throws, work may still be queued.
  void run(std::span<const Tensor> inputs, std::span<Tensor> outputs, const std::atomic<bool>* cancelled);
  void run(std::span<const Resident> inputs, std::span<Holder> outputs, const std::atomic<bool>* cancelled);

  void observe(Observer observer) { observer_ = std::move(observer); }
  Variables& variables() { return variables_; }
  std::vector<StepProfile> profile() const;

 private:
  /// Deliveries go to the tensors, and those that are numbered past them to the holders.
  struct Targets {
    std::span<Tensor> tensors;
    std::span<Holder> holders;
  };

  struct Stage {
    /// The one that ran last comes first.
    std::list<Plan> plans;
    /// Of the steps that had work to do, in order.
    std::vector<std::chrono::nanoseconds> times;
  };

  void run_segments(const Targets& targets, const std::atomic<bool>* cancelled);
  Plan& plan_for(const Segment& segment, Stage& stage);
  void make_room(Plan& plan, const Targets& targets);
  void size_targets(const Plan& plan, const Targets& targets);
  void take_loans(const Plan& plan, const Targets& targets);
  void bind(Plan& plan);
  void upload(const Plan& plan);
  void run_steps(const Plan& plan, Stage& stage);
  void run_reference(const Plan& plan, const Step& step);
  void run_control(const Plan& plan, const Step& step);
  void deliver(const Plan& plan, const Targets& targets);

  const Routine& routine_;
  Queue& queue_;
  const bool is_profiling_;
  const std::atomic<bool>* cancelled_ = nullptr;
  Observer observer_;
  Cells cells_;
  Variables variables_;
  Loans loans_;
  Arena arena_;
  /// The tensors that were last run on. They are the host's, and count for the model if it works in them.
  Ledger::Charge inputs_;
  std::vector<Ledger::Charge> outputs_;
  std::vector<Stage> stages_;
  /// By node id.
  std::map<size_t, std::unique_ptr<Control>> controls_;
  bool has_run_ = false;

  // Kept only so that a run allocates nothing.
  std::vector<Address> foreign_;
  std::vector<Task*> tasks_;
};

}  // namespace tannin::runtime
