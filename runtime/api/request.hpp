#pragma once

#include "runtime/api/compilation.hpp"
#include "runtime/api/job.hpp"
#include "runtime/executor.hpp"
#include "tannin/infer_request.hpp"

namespace tannin::runtime {

/// What stands behind an InferRequest.
class Request {
 public:
  struct Slot {
    bool is_input;
    size_t position;
  };

  explicit Request(std::shared_ptr<const Compilation> compilation);

  const std::shared_ptr<const Compilation>& compilation() const { return compilation_; }
  const PortList& inputs() const { return compilation_->inputs; }
  const PortList& outputs() const { return compilation_->outputs; }
  Job& job() { return job_; }

  /// Throws, listing the ports, if there is no such one.
  Slot slot(const std::string& name) const;
  Slot slot(const Output<const Node>& port) const;
  Tensor tensor(Slot slot);
  void bind(Slot slot, const Tensor& tensor);
  std::vector<ProfilingInfo> profile() const;

  /// Calls a method of the executor, unless the request is running.
  template <typename Method, typename... Args>
  auto when_idle(Method method, const Args&... arguments) {
    const auto lock = job_.hold();
    return (executor_.*method)(arguments...);
  }

 private:
  const PortList& ports(Slot slot) const { return slot.is_input ? inputs() : outputs(); }
  Tensor& bound(Slot slot) { return (slot.is_input ? input_tensors_ : output_tensors_)[slot.position]; }
  /// A port that the user has bound nothing to gets its memory here, when it is first needed.
  const Tensor& allocated(Slot slot);
  void run(const std::atomic<bool>& cancelled);

  std::shared_ptr<const Compilation> compilation_;
  Executor executor_;
  TensorVector input_tensors_;
  TensorVector output_tensors_;
  /// Last, so that a running inference ends before the rest is destroyed.
  Job job_;
};

}  // namespace tannin::runtime
