#pragma once

#include <chrono>
#include <exception>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "tannin/port.hpp"
#include "tannin/tensor.hpp"

namespace tannin {

class CompiledModel;

namespace runtime {
class Request;
}

/// What one step cost in the last inference.
struct ProfilingInfo {
  /// A step is OPTIMIZED_OUT if it needs no work, as a reshape does not.
  enum class Status { NOT_RUN, OPTIMIZED_OUT, EXECUTED };
  static constexpr Status NOT_RUN = Status::NOT_RUN, OPTIMIZED_OUT = Status::OPTIMIZED_OUT,  // NOLINT(*-naming)
      EXECUTED = Status::EXECUTED;                                                           // NOLINT(*-naming)

  Status status = Status::NOT_RUN;
  std::chrono::microseconds real_time{};
  /// The part of `real_time` that was spent on the host's processor.
  std::chrono::microseconds cpu_time{};
  std::string node_name;
  /// The algorithm.
  std::string exec_type;
  /// The op.
  std::string node_type;
  /// `real_time` without its rounding.
  std::chrono::nanoseconds exact_time{};
  /// The layers of the file that the step computes.
  std::vector<std::string> layers;
  /// Of its first output, as in f32[1,56,56,64].
  std::string output;
  /// Of the textbook algorithm, so Winograd's may seem to beat the processor's peak.
  uint64_t flops = 0;
  /// Of its inputs, weights and outputs, each counted once.
  uint64_t bytes = 0;
};

/// A value that a request carries from one inference to the next. Its calls throw Busy while the request runs.
class VariableState {
 public:
  VariableState() = default;
  VariableState(std::shared_ptr<runtime::Request> request, size_t index)
      : request_(std::move(request)), index_(index) {}

  std::string get_name() const;
  /// Both copy the elements.
  Tensor get_state() const;
  void set_state(const Tensor& state);
  /// The next inference starts from the initial value.
  void reset();

 private:
  runtime::Request& request() const;

  std::shared_ptr<runtime::Request> request_;
  size_t index_ = 0;
};

/// A shared handle to one set of bound tensors and working memory. It keeps its compiled model alive.
/// Different requests may run at once. While one is running, all but `wait`, `wait_for` and `cancel` throw Busy.
class InferRequest {
 public:
  InferRequest() = default;
  explicit InferRequest(std::shared_ptr<runtime::Request> request) : request_(std::move(request)) {}

  /// A tensor stays bound until another is set. Inputs are read, and outputs overwritten, by every inference.
  /// The request's own inputs start as zeros, with size 0 on dynamic axes: use `set_shape` before filling those.
  Tensor get_tensor(const std::string& name);
  Tensor get_tensor(const Output<const Node>& port);
  Tensor get_input_tensor();
  Tensor get_input_tensor(size_t index);
  Tensor get_output_tensor();
  Tensor get_output_tensor(size_t index);

  /// Binds the tensor without a copy; only one with gaps is copied, by each inference. Throws if its type or shape does
  /// not fit the port.
  void set_tensor(const std::string& name, const Tensor& tensor);
  void set_tensor(const Output<const Node>& port, const Tensor& tensor);
  void set_input_tensor(const Tensor& tensor);
  void set_input_tensor(size_t index, const Tensor& tensor);
  void set_output_tensor(const Tensor& tensor);
  void set_output_tensor(size_t index, const Tensor& tensor);
  /// Binds a batch as one tensor for each item, which each inference joins. The input's layout must begin with N.
  void set_tensors(const std::string& name, const TensorVector& items);
  void set_tensors(const Output<const Node>& port, const TensorVector& items);
  void set_input_tensors(const TensorVector& items);
  void set_input_tensors(size_t index, const TensorVector& items);

  /// Runs on the calling thread, and calls no callback.
  void infer();

  /// On the CPU, as many requests run at once as the model has streams. The others wait their turn.
  void start_async();
  /// Returns once the inference and its callback are done, and throws what either threw.
  void wait();
  /// The same, but false if the time runs out first.
  bool wait_for(std::chrono::milliseconds timeout);
  /// Makes the running inference, if any, end soon with Cancelled.
  void cancel();
  /// Called on the request's own thread after each `start_async`, with the error if there was one. It may read the
  /// outputs and start the request again.
  void set_callback(std::function<void(std::exception_ptr)> callback);

  /// Each request has variables of its own.
  std::vector<VariableState> query_state();
  void reset_state();

  /// In the order of running. Empty unless the model was compiled with `enable_profiling(true)` and has run.
  std::vector<ProfilingInfo> get_profiling_info() const;
  CompiledModel get_compiled_model() const;

  explicit operator bool() const noexcept { return request_ != nullptr; }
  bool operator==(const InferRequest& other) const noexcept { return request_ == other.request_; }
  bool operator!=(const InferRequest& other) const noexcept { return request_ != other.request_; }

 private:
  runtime::Request& request() const;

  std::shared_ptr<runtime::Request> request_;
};

}  // namespace tannin
