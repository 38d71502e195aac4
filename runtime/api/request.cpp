#include "runtime/api/request.hpp"

#include <cstring>

#include "system/error.hpp"
#include "tannin/compiled_model.hpp"

namespace tannin {
namespace runtime {
namespace {

Shape initial_shape(const PartialShape& shape) {
  if (shape.rank().is_dynamic()) return {0};
  Shape sizes;
  for (const Dimension& size : shape) sizes.push_back(size.is_static() ? size.get_length() : 0);
  return sizes;
}

}  // namespace

Request::Request(std::shared_ptr<const Compilation> compilation)
    : compilation_(std::move(compilation)),
      executor_(compilation_->program),
      input_tensors_(inputs().all().size()),
      output_tensors_(outputs().all().size()),
      job_([this](const std::atomic<bool>& cancelled) { run(cancelled); }) {}

Request::Slot Request::slot(const std::string& name) const {
  if (const auto position = inputs().find(name)) return {true, *position};
  if (const auto position = outputs().find(name)) return {false, *position};
  fail("The compiled model has no port called '{:.200}'. It has {}; and {}.", name, inputs(), outputs());
}

Request::Slot Request::slot(const Output<const Node>& port) const {
  if (const auto position = inputs().find(port)) return {true, *position};
  if (const auto position = outputs().find(port)) return {false, *position};
  fail("The port {} is not of this compiled model, which has {}; and {}.", port.get_tensor(), inputs(), outputs());
}

const Tensor& Request::allocated(Slot slot) {
  Tensor& tensor = bound(slot);
  if (tensor) return tensor;
  const Output<const Node>& port = ports(slot)[slot.position];
  tensor = with_context([&] { return ports(slot).label(slot.position); },
                        [&] { return Tensor(port.get_element_type(), initial_shape(port.get_partial_shape())); });
  if (tensor.get_size() != 0) std::memset(tensor.data(), 0, tensor.get_byte_size());
  return tensor;
}

Tensor Request::tensor(Slot slot) {
  const auto lock = job_.hold();
  return allocated(slot);
}

void Request::bind(Slot slot, const Tensor& tensor) {
  const Output<const Node>& port = ports(slot)[slot.position];
  const PartialShape& shape = port.get_partial_shape();
  if (!tensor) fail("Cannot bind an empty Tensor handle to {}.", ports(slot).label(slot.position));
  // A dynamic output is sized by each inference, and an empty tensor may be given its shape after it is bound.
  const bool is_sized_later = shape.is_dynamic() && (!slot.is_input || tensor.get_size() == 0);
  const bool type_fits = port.get_element_type() == tensor.get_element_type();
  if (!type_fits || !(is_sized_later || shape.compatible(tensor.get_shape()))) {
    fail("Cannot bind a tensor of {}{} to {}. {}", tensor.get_element_type(), tensor.get_shape(),
         ports(slot).label(slot.position),
         type_fits ? "Give it the port's shape, or reshape the model before compiling it."
                   : "Give it the port's element type, or change that with a PrePostProcessor.");
  }
  const auto lock = job_.hold();
  bound(slot) = tensor;
}

void Request::run(const std::atomic<bool>& cancelled) {
  for (size_t i = 0; i < input_tensors_.size(); ++i) allocated({true, i});
  executor_.run(input_tensors_, output_tensors_, &cancelled);
}

std::vector<ProfilingInfo> Request::profile() const {
  const auto lock = job_.hold();
  std::vector<ProfilingInfo> infos;
  for (const StepProfile& step : executor_.profile()) {
    const auto time = std::chrono::round<std::chrono::microseconds>(step.time);
    const bool is_on_host = compilation_->runs_on_host || step.placement != Placement::device;
    infos.push_back({.status = step.executed ? ProfilingInfo::EXECUTED : ProfilingInfo::OPTIMIZED_OUT,
                     .real_time = time,
                     .cpu_time = is_on_host ? time : std::chrono::microseconds(),
                     .node_name = step.node->name,
                     .exec_type = step.algorithm,
                     .node_type = std::string(step.node->op->name),
                     .exact_time = step.time,
                     .layers = step.node->origins,
                     .output = step.node->outputs.empty() ? "" : step.node->outputs[0].fact.to_string()});
  }
  return infos;
}

}  // namespace runtime

runtime::Request& InferRequest::request() const {
  if (!request_) throw_empty_handle("InferRequest", "CompiledModel::create_infer_request");
  return *request_;
}

Tensor InferRequest::get_tensor(const std::string& name) { return request().tensor(request().slot(name)); }
Tensor InferRequest::get_tensor(const Output<const Node>& port) { return request().tensor(request().slot(port)); }
Tensor InferRequest::get_input_tensor() { return get_input_tensor(request().inputs().only()); }
Tensor InferRequest::get_output_tensor() { return get_output_tensor(request().outputs().only()); }
Tensor InferRequest::get_input_tensor(size_t index) {
  return request().tensor({true, request().inputs().position(index)});
}
Tensor InferRequest::get_output_tensor(size_t index) {
  return request().tensor({false, request().outputs().position(index)});
}

void InferRequest::set_tensor(const std::string& name, const Tensor& tensor) {
  request().bind(request().slot(name), tensor);
}
void InferRequest::set_tensor(const Output<const Node>& port, const Tensor& tensor) {
  request().bind(request().slot(port), tensor);
}
void InferRequest::set_input_tensor(const Tensor& tensor) { set_input_tensor(request().inputs().only(), tensor); }
void InferRequest::set_output_tensor(const Tensor& tensor) { set_output_tensor(request().outputs().only(), tensor); }
void InferRequest::set_input_tensor(size_t index, const Tensor& tensor) {
  request().bind({true, request().inputs().position(index)}, tensor);
}
void InferRequest::set_output_tensor(size_t index, const Tensor& tensor) {
  request().bind({false, request().outputs().position(index)}, tensor);
}

void InferRequest::infer() { request().job().run(); }
void InferRequest::start_async() { request().job().start(); }
void InferRequest::wait() { request().job().wait(std::nullopt); }
bool InferRequest::wait_for(std::chrono::milliseconds timeout) { return request().job().wait(timeout); }
void InferRequest::cancel() { request().job().cancel(); }
void InferRequest::set_callback(std::function<void(std::exception_ptr)> callback) {
  request().job().set_callback(std::move(callback));
}

std::vector<VariableState> InferRequest::query_state() {
  std::vector<VariableState> states(request().when_idle(&runtime::Executor::variable_names).size());
  for (size_t i = 0; i < states.size(); ++i) states[i] = {request_, i};
  return states;
}

void InferRequest::reset_state() {
  for (VariableState& state : query_state()) state.reset();
}

std::vector<ProfilingInfo> InferRequest::get_profiling_info() const { return request().profile(); }
CompiledModel InferRequest::get_compiled_model() const { return CompiledModel(request().compilation()); }

runtime::Request& VariableState::request() const {
  if (!request_) throw_empty_handle("VariableState", "InferRequest::query_state");
  return *request_;
}

std::string VariableState::get_name() const { return request().when_idle(&runtime::Executor::variable_names)[index_]; }
Tensor VariableState::get_state() const { return request().when_idle(&runtime::Executor::state, index_); }
void VariableState::set_state(const Tensor& state) {
  request().when_idle(&runtime::Executor::set_state, index_, state);
}
void VariableState::reset() { request().when_idle(&runtime::Executor::reset_state, index_); }

}  // namespace tannin
