#pragma once

#include <mutex>

#include "binding.hpp"

namespace tannin::python {

/// An InferRequest that takes and gives arrays. Only a thread that holds the GIL may call it.
class Request {
 public:
  explicit Request(const CompiledModel& model);
  Request(const Request&) = delete;
  /// Waits for a running inference.
  ~Request();

  /// Makes the request's own input tensors those that arrays are copied to, so that a handle to one stays bound.
  void keep_input_tensors();
  /// Takes None, an array or Tensor, a list of them, or a dict of them by position, name or port.
  void feed(nb::handle inputs, bool shares);
  void infer();
  /// The request stays alive until its callback has run.
  void start();
  /// Raises, once, what the callback raised.
  bool wait(std::chrono::milliseconds timeout);
  nb::object results(bool shares);
  /// Runs into tensors that no array shows any more, so that the results need no copy.
  nb::object call(nb::handle inputs, bool shares);

  /// Lets all started requests finish, and refuses new ones.
  static void finish_all();

  InferRequest request;
  CompiledModel model;
  nb::object callback;
  nb::object on_error;
  nb::object userdata = nb::none();
  nb::object failure;
  double latency_ms = 0;

 private:
  using Clock = std::chrono::steady_clock;

  size_t input_position(nb::handle key) const;
  void feed_one(size_t position, nb::handle value, bool shares);
  void note_latency();
  void conclude(const std::exception_ptr& error);

  nb::object output_ports_;
  nb::object results_type_;
  TensorVector own_inputs_;
  /// For each output, two: in a loop, the last result still lives while the next is computed.
  std::vector<std::array<Tensor, 2>> lent_outputs_;
  Clock::time_point began_;
  /// While a callback is due, a reference to this object.
  nb::handle self_;
};

/// A CompiledModel that can be called from many threads at once.
class Compiled {
 public:
  explicit Compiled(CompiledModel compiled) : model(std::move(compiled)) {}

  nb::object call(nb::handle inputs, bool shares);
  /// The variables that calls carry forward.
  std::vector<VariableState> query_state();

  const CompiledModel model;

 private:
  /// Null for a model with state.
  std::unique_ptr<Request> take();

  /// A model with state has only this one, for one call at a time.
  std::unique_ptr<Request> only_;
  std::mutex only_mutex_;
  std::vector<std::unique_ptr<Request>> idle_;
};

}  // namespace tannin::python
