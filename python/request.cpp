#include "request.hpp"

#include <unordered_set>
#include <utility>

namespace tannin::python {
namespace {

// The GIL guards both.
std::unordered_set<Request*>& live_requests() {
  static auto& all = *new std::unordered_set<Request*>;
  return all;
}
bool is_exiting = false;

bool is_array(nb::handle value) { return nb::isinstance<Tensor>(value) || nb::hasattr(value, "__dlpack__"); }

void settle(InferRequest& request) {
  try {
    request.wait();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): nobody is left to tell.
  }
}

/// The Python exception that `action` raises, or null.
template <typename Action>
nb::object raised_by(const Action& action) {
  try {
    action();
    return {};
  } catch (const nb::python_error& error) {
    return nb::borrow(error.value());
  }
}

}  // namespace

Request::Request(const CompiledModel& compiled)
    : request(compiled.create_infer_request()),
      model(compiled),
      output_ports_(nb::tuple(nb::cast(ports_of(model.outputs())))),
      results_type_(nb::module_::import_("tannin._results").attr("OVDict")),
      own_inputs_(model.inputs().size()),
      lent_outputs_(model.outputs().size()) {
  request.set_callback([this](const std::exception_ptr& error) { conclude(error); });
  live_requests().insert(this);
}

Request::~Request() {
  live_requests().erase(this);
  // A VariableState may keep the request, but nothing can start it again.
  unlocked([&] {
    settle(request);
    request = {};
  });
}

void Request::keep_input_tensors() {
  for (size_t i = 0; i < own_inputs_.size(); ++i) own_inputs_[i] = request.get_input_tensor(i);
}

size_t Request::input_position(nb::handle key) const {
  const auto& ports = model.inputs();
  if (PyIndex_Check(key.ptr()) != 0) return &model.input(nb::cast<size_t>(key)) - ports.data();
  if (nb::isinstance<nb::str>(key)) return &model.input(nb::cast<std::string>(key)) - ports.data();
  if (!nb::isinstance<Port>(key)) throw nb::type_error("An input is given by its position, name or port.");
  const Port port = nb::cast<Port>(key);
  const auto found = std::ranges::find(ports, Output<const Node>(port));
  return (found != ports.end() ? &*found : &model.input(port.get_any_name())) - ports.data();
}

void Request::feed_one(size_t position, nb::handle value, bool shares) {
  if (nb::isinstance<Tensor>(value)) return request.set_input_tensor(position, nb::cast<const Tensor&>(value));
  const auto [tensor, is_read_only] = borrow(value, model.input(position).get_element_type());
  // This checks the tensor, and that the request is not running.
  request.set_input_tensor(position, tensor);
  if (shares && !is_read_only) return;
  Tensor& own = own_inputs_[position];
  if (!own) own = Tensor(tensor.get_element_type(), tensor.get_shape());
  tensor.copy_to(own);
  request.set_input_tensor(position, own);
}

void Request::feed(nb::handle inputs, bool shares) {
  if (inputs.is_none()) return;
  const bool is_list = nb::isinstance<nb::list>(inputs) || nb::isinstance<nb::tuple>(inputs);
  if (is_list && (own_inputs_.size() != 1 || nb::len(inputs) == 0 || is_array(inputs[0]))) {
    size_t position = 0;
    for (const nb::handle value : inputs) feed_one(position++, value, shares);
  } else if (nb::isinstance<nb::dict>(inputs)) {
    for (const auto [key, value] : nb::borrow<nb::dict>(inputs)) feed_one(input_position(key), value, shares);
  } else if (!is_list && nb::hasattr(inputs, "keys")) {
    feed(to_dict(inputs), shares);
  } else {
    model.input();
    feed_one(0, inputs, shares);
  }
}

void Request::note_latency() { latency_ms = std::chrono::duration<double, std::milli>(Clock::now() - began_).count(); }

void Request::infer() {
  began_ = Clock::now();
  unlocked([&] { request.infer(); });
  note_latency();
}

void Request::start() {
  if (is_exiting) throw_exception("No request can be started while Python exits.");
  if (self_) throw Busy("The request is running. Call wait first, or use another request.");
  began_ = Clock::now();
  if (callback) self_ = nb::find(this).release();
  try {
    request.start_async();
  } catch (...) {
    std::exchange(self_, {}).dec_ref();
    throw;
  }
}

void Request::conclude(const std::exception_ptr& error) {
  note_latency();
  if (!self_) return;
  const nb::gil_scoped_acquire gil;
  const nb::object self = nb::steal(std::exchange(self_, {}));
  // The callback may replace itself and its data.
  const nb::object handler = error ? on_error : callback;
  if (!handler) return;
  const nb::object argument =
      error ? raised_by(nb::cpp_function([error] { std::rethrow_exception(error); })) : userdata;
  const nb::object raised = raised_by([&] { handler(argument); });
  if (raised && !failure) failure = raised;
}

bool Request::wait(std::chrono::milliseconds timeout) {
  // Between slices, Ctrl-C gets through.
  constexpr std::chrono::milliseconds slice(100);
  for (; !unlocked([&] { return request.wait_for(std::min(timeout, slice)); }); timeout -= slice) {
    if (timeout <= slice) return false;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  }
  if (const nb::object raised = std::exchange(failure, {})) {
    PyErr_SetObject(raised.type().ptr(), raised.ptr());
    throw nb::python_error();
  }
  return true;
}

nb::object Request::results(bool shares) {
  nb::list arrays;
  for (size_t i = 0; i < lent_outputs_.size(); ++i) {
    const Tensor output = request.get_output_tensor(i);
    arrays.append(array_of(shares ? output : copy_of(output)));
  }
  return results_type_(output_ports_, arrays);
}

nb::object Request::call(nb::handle inputs, bool shares) {
  feed(inputs, shares);
  for (size_t i = 0; i < lent_outputs_.size(); ++i) {
    auto& [last, other] = lent_outputs_[i];
    // The tensor and this question hold its memory.
    const auto is_free = [](const Tensor& tensor) { return tensor && tensor.share_data().use_count() == 2; };
    if (is_free(last)) continue;
    std::swap(last, other);
    if (!is_free(last)) last = Tensor(model.output(i));
    request.set_output_tensor(i, last);
  }
  infer();
  return results(true);
}

void Request::finish_all() {
  is_exiting = true;
  std::vector<InferRequest> requests;
  for (const Request* each : live_requests()) requests.push_back(each->request);
  unlocked([&] {
    std::ranges::for_each(requests, settle);
    requests.clear();
  });
}

std::unique_ptr<Request> Compiled::take() {
  if (only_) return nullptr;
  if (idle_.empty()) {
    auto made = std::make_unique<Request>(model);
    if (made->request.query_state().empty()) return made;
    if (!only_) only_ = std::move(made);
    return nullptr;
  }
  std::unique_ptr<Request> request = std::move(idle_.back());
  idle_.pop_back();
  return request;
}

nb::object Compiled::call(nb::handle inputs, bool shares) {
  std::unique_ptr<Request> request = take();
  if (!request) {
    const auto lock = unlocked([&] { return std::unique_lock(only_mutex_); });
    return only_->call(inputs, shares);
  }
  nb::object results = request->call(inputs, shares);
  idle_.push_back(std::move(request));
  return results;
}

std::vector<VariableState> Compiled::query_state() {
  return take() ? std::vector<VariableState>() : only_->request.query_state();
}

}  // namespace tannin::python
