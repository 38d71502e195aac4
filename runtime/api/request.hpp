#pragma once

#include "runtime/api/binding.hpp"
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
  ~Request();

  const std::shared_ptr<const Compilation>& compilation() const { return compilation_; }
  const PortList& inputs() const { return compilation_->inputs; }
  const PortList& outputs() const { return compilation_->outputs; }
  Job& job() { return job_; }

  /// Throws, listing the ports, if there is no such one.
  Slot slot(const std::string& name) const;
  Slot slot(const Output<const Node>& port) const;
  Tensor tensor(Slot slot);
  void bind(Slot slot, const Tensor& tensor);
  void bind_batch(Slot slot, const TensorVector& items);
  std::vector<ProfilingInfo> profile() const;
  /// Does nothing while it is running.
  void release_memory();

  /// Calls a method of the executor, unless the request is running.
  template <typename Method, typename... Args>
  auto when_idle(Method method, const Args&... arguments) {
    const auto lock = job_.hold();
    return (executor_.*method)(arguments...);
  }

 private:
  const PortList& ports(Slot slot) const { return slot.is_input ? inputs() : outputs(); }
  Binding& binding(Slot slot) { return (slot.is_input ? input_bindings_ : output_bindings_)[slot.position]; }
  void check(Slot slot, element::Type type, const Shape& shape) const;
  /// A port that the user has bound nothing to gets its memory here, when it is first needed.
  Binding& allocated(Slot slot);
  void run(const std::atomic<bool>& cancelled, bool is_async);

  std::shared_ptr<const Compilation> compilation_;
  /// The one among its members that this request runs on.
  const Compilation& member_;
  Executor executor_;
  std::vector<Binding> input_bindings_;
  std::vector<Binding> output_bindings_;
  /// What the executor is given, inputs first.
  TensorVector dense_;
  /// Last, so that a running inference ends before the rest is destroyed.
  Job job_;
};

}  // namespace tannin::runtime
