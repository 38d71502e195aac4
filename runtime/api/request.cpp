#include "runtime/api/request.hpp"

#include <algorithm>
#include <cstring>

#include "system/error.hpp"
#include "tannin/compiled_model.hpp"

namespace tannin {
namespace runtime {

Request::Request(std::shared_ptr<const Compilation> compilation)
    : compilation_(std::move(compilation)),
      member_(compilation_->least_busy()),
      executor_(member_.program),
      input_bindings_(inputs().all().size()),
      output_bindings_(outputs().all().size()),
      job_(std::bind_front(&Request::run, this)) {
  const std::scoped_lock lock(member_.requests_mutex);
  member_.requests.insert(this);
}

Request::~Request() {
  const std::scoped_lock lock(member_.requests_mutex);
  member_.requests.erase(this);
}

void Request::release_memory() {
  try {
    const auto lock = job_.hold();
    executor_.release_memory();
    for (auto* bindings : {&input_bindings_, &output_bindings_})
      std::ranges::for_each(*bindings, &Binding::drop_stand_in);
    std::ranges::for_each(output_bindings_, &Binding::trim);
  } catch (const Busy&) {  // NOLINT(bugprone-empty-catch): it needs what it holds.
  }
}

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

Binding& Request::allocated(Slot slot) {
  Binding& bound = binding(slot);
  if (bound.tensor() || bound.is_batch()) return bound;
  const Output<const Node>& port = ports(slot)[slot.position];
  const auto make = [&] {
    const PartialShape& shape = port.get_partial_shape();
    return shape.is_static() ? member_.program->backend().host_tensor(port.get_element_type(), shape.to_shape())
                             : Tensor(port);
  };
  const Tensor tensor = with_context([&] { return ports(slot).label(slot.position); }, make);
  if (tensor.get_size() != 0) std::memset(tensor.data(), 0, tensor.get_byte_size());
  bound.adopt(tensor);
  return bound;
}

Tensor Request::tensor(Slot slot) {
  const auto lock = job_.hold();
  if (binding(slot).is_batch()) fail("A batch of tensors is bound to {}, not one.", ports(slot).label(slot.position));
  return allocated(slot).tensor();
}

void Request::check(Slot slot, element::Type type, const Shape& shape) const {
  const Output<const Node>& port = ports(slot)[slot.position];
  const PartialShape& allowed = port.get_partial_shape();
  // A dynamic output is sized by each inference, and an empty tensor may be given its shape after it is bound.
  const bool is_sized_later = allowed.is_dynamic() && (!slot.is_input || shape_size(shape) == 0);
  const auto fits = [](const Dimension& sizes, size_t size) { return sizes.compatible(static_cast<int64_t>(size)); };
  const bool type_fits = port.get_element_type() == type;
  if (type_fits && (is_sized_later || allowed.rank().is_dynamic() || std::ranges::equal(allowed, shape, fits))) return;
  fail("Cannot bind a tensor of {}{} to {}.{}", type, shape, ports(slot).label(slot.position),
       type_fits ? describe_misfit(allowed, shape)
                 : " Give it the port's element type, or change that with a PrePostProcessor.");
}

void Request::bind(Slot slot, const Tensor& tensor) {
  if (!tensor) fail("Cannot bind an empty Tensor handle to {}.", ports(slot).label(slot.position));
  check(slot, tensor.get_element_type(), tensor.get_shape());
  // The old tensor is released after the lock: it may own anything.
  Tensor old;
  const auto lock = job_.hold();
  old = binding(slot).tensor();
  binding(slot).set(tensor);
}

void Request::bind_batch(Slot slot, const TensorVector& items) {
  if (items.size() == 1) return bind(slot, items.front());
  const std::string label = ports(slot).label(slot.position);
  const Layout axes = layout::get_layout(ports(slot)[slot.position]);
  require(slot.is_input && layout::has_batch(axes) && layout::batch_idx(axes) == 0,
          "Only an input whose layout begins with N takes a batch of tensors, unlike {} {}.", label, axes);
  require(!items.empty(), "The batch for {} has no tensors.", label);
  for (const Tensor& item : items) {
    Shape whole = item.get_shape();
    require(whole == items.front().get_shape() && !whole.empty() && whole[0] == 1,
            "The items of a batch for {} must have one shape, which begins with 1. One has {}.", label, whole);
    whole[0] = items.size();
    check(slot, item.get_element_type(), whole);
  }
  const auto lock = job_.hold();
  binding(slot).set_batch(items);
}

void Request::run(const std::atomic<bool>& cancelled, bool is_async) {
  require(!member_.is_orphaned(), gpu_after_fork);
  const Turnstile::Pass pass = is_async ? member_.wait_for_stream(cancelled) : nullptr;
  dense_.clear();
  for (size_t i = 0; i < input_bindings_.size(); ++i) dense_.push_back(allocated({true, i}).input());
  for (Binding& output : output_bindings_) dense_.push_back(output.output());
  const std::span tensors(dense_);
  executor_.run(tensors.first(input_bindings_.size()), tensors.last(output_bindings_.size()), &cancelled);
  for (size_t i = 0; i < output_bindings_.size(); ++i) output_bindings_[i].deliver(dense_[input_bindings_.size() + i]);
  dense_.clear();
  if (member_.is_profiled) member_.runtime_model.record(executor_.profile());
}

std::vector<ProfilingInfo> Request::profile() const {
  const auto lock = job_.hold();
  std::vector<ProfilingInfo> infos;
  for (const StepProfile& step : executor_.profile()) {
    const auto time = std::chrono::round<std::chrono::microseconds>(step.time);
    const bool is_on_host = member_.runs_on_host || step.placement != Placement::device;
    infos.push_back({.status = step.executed ? ProfilingInfo::EXECUTED : ProfilingInfo::OPTIMIZED_OUT,
                     .real_time = time,
                     .cpu_time = is_on_host ? time : std::chrono::microseconds(),
                     .node_name = step.node->name,
                     .exec_type = step.algorithm,
                     .node_type = std::string(step.node->op->name),
                     .exact_time = step.time,
                     .layers = step.node->origins,
                     .output = step.node->outputs.empty() ? "" : step.node->outputs[0].fact.to_string(),
                     .flops = step.work.flops,
                     .bytes = step.work.bytes});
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

void InferRequest::set_tensors(const std::string& name, const TensorVector& items) {
  request().bind_batch(request().slot(name), items);
}
void InferRequest::set_tensors(const Output<const Node>& port, const TensorVector& items) {
  request().bind_batch(request().slot(port), items);
}
void InferRequest::set_input_tensors(const TensorVector& items) { set_input_tensors(request().inputs().only(), items); }
void InferRequest::set_input_tensors(size_t index, const TensorVector& items) {
  request().bind_batch({true, request().inputs().position(index)}, items);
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
  request().when_idle(&runtime::Executor::set_state, index_, runtime::dense(state));
}
void VariableState::reset() { request().when_idle(&runtime::Executor::reset_state, index_); }

}  // namespace tannin
