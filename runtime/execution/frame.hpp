#pragma once

#include <list>
#include <vector>

#include "runtime/execution/plan.hpp"
#include "runtime/executor.hpp"

namespace tannin::runtime {

/// What one request holds to run one routine: its memory and its plans.
class Frame {
 public:
  Frame(const Routine& routine, Queue& queue);
  ~Frame();

  /// The tensors suit the graph's ports, and no output shares memory with another tensor. If it throws, work may still
  /// be queued.
  void run(std::span<const Tensor> inputs, std::span<Tensor> outputs, const std::atomic<bool>* cancelled);

  std::vector<StepProfile> profile() const;

 private:
  /// What a request keeps of one value.
  struct Cell {
    /// The elements of an outside value.
    Tensor tensor;
    /// Where a value that planning needs is read to.
    Tensor fetched;
    /// The last fact that was read off a tensor, and the contents in it.
    SharedFact observed;
    Tensor contents;
    Allocation memory;
  };

  struct Stage {
    /// The one that ran last comes first.
    std::list<Plan> plans;
    /// Of the steps that had work to do, in order.
    std::vector<std::chrono::nanoseconds> times;
  };

  void observe(ir::Value value, const Tensor& tensor);
  Plan& plan_for(const Segment& segment, Stage& stage);
  void size_outputs(const Segment& segment, const Plan& plan, std::span<Tensor> outputs);
  void bind(const Segment& segment, Plan& plan);
  void upload(const Segment& segment, const Plan& plan);
  void run_steps(const Segment& segment, const Plan& plan, Stage& stage);
  std::chrono::nanoseconds run_on_host(const Segment& segment, const Plan& plan, const Step& step);
  void conclude(const Segment& segment, const Plan& plan, std::span<Tensor> outputs);
  void write(const Tensor& source, const Address& address);
  /// The destination is filled by the next `wait`.
  void read(const Segment& segment, const Plan& plan, int slot, const Tensor& destination);
  Tensor host_tensor(const Segment& segment, const Plan& plan, int slot);
  void wait();

  const Routine& routine_;
  Queue& queue_;
  const bool is_profiling_;
  const std::atomic<bool>* cancelled_ = nullptr;
  /// By value number.
  std::vector<SharedFact> facts_;
  std::vector<Cell> cells_;
  /// All segments use it in turn.
  std::vector<Allocation> arena_;
  std::vector<Stage> stages_;
  bool has_run_ = false;

  /// Host tensors that queued transfers use.
  std::vector<Tensor> in_flight_;
  // Kept only so that a run allocates nothing.
  std::vector<Address> foreign_;
  std::vector<Task*> tasks_;
};

}  // namespace tannin::runtime
