#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "ir/work.hpp"
#include "runtime/program.hpp"

namespace tannin::runtime {

/// What one node cost in the last run.
struct StepProfile {
  /// It has the name, the op and the origins, and lives as long as the Program.
  const ir::Node* node = nullptr;
  Placement placement = Placement::device;
  /// False if there was nothing to do: a view, shape arithmetic, an empty output, or a copy that an alias replaced.
  bool executed = false;
  std::string algorithm;
  std::chrono::nanoseconds time{};
  ir::Work work;
};

/// Sentences, each after a space, on a shape that an input does not allow: the bound that it exceeds, and what to do.
std::string describe_misfit(const PartialShape& allowed, const Shape& shape);

/// Sees a dense copy of a kernel's result. If it changes the copy and returns true, later steps read the new contents.
using Observer = std::function<bool(ir::Value value, const Tensor& contents)>;

/// Runs a Program for one request, whose memory it owns. One thread uses it at a time.
class Executor {
 public:
  explicit Executor(std::shared_ptr<const Program> program);
  ~Executor();

  /// Takes one tensor for each parameter and one for each result, and checks their types and the inputs' shapes.
  /// Each output gets `set_shape` and is filled in place; an empty handle is allocated. No input is written to, unless
  /// its memory is an output's too. Throws Cancelled soon after another thread sets `*cancelled`.
  /// After any error the executor can run again.
  void run(std::span<const Tensor> inputs, std::span<Tensor> outputs, const std::atomic<bool>* cancelled = nullptr);

  /// One entry for each node but parameters, constants and results, in the order of running. Empty before the first
  /// run, and unless `Settings::profiling` is set.
  std::vector<StepProfile> profile() const;

  /// Later runs wait after each kernel, and each reference whose sizes are known, and show the results that bear
  /// traces.
  void observe(Observer observer);

  /// The model's variables. Their values last from one run to the next, and a run that fails does not change them.
  std::vector<std::string> variable_names() const;
  /// A copy. After a reset it is the initial value if that is a constant, and else zeros of the least sizes allowed.
  Tensor state(size_t variable) const;
  /// Copies the tensor, which must have the variable's type and a shape that it allows.
  void set_state(size_t variable, const Tensor& value);
  /// The next run starts from the initial value.
  void reset_state(size_t variable);

  /// Frees all but the values of the variables. The next run plans and allocates again.
  void release_memory();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace tannin::runtime
