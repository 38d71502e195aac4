// The classes CompiledModel and InferRequest.

#include <nanobind/stl/chrono.h>
#include <nanobind/stl/shared_ptr.h>

#include "request.hpp"

namespace tannin::python {
namespace {

struct Results : nb::object {
  static constexpr auto Name = nb::detail::const_name("tannin._results.OVDict");  // NOLINT(*-identifier-naming)
  using nb::object::object;
  Results(nb::object results) : nb::object(std::move(results)) {}
};

// A callback often refers to its request, so the garbage collector must see both.
constexpr std::array held{&Request::callback, &Request::on_error, &Request::userdata, &Request::failure};

int visit_held(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  if (!nb::inst_ready(self)) return 0;
  for (const auto member : held) Py_VISIT((nb::inst_ptr<Request>(self)->*member).ptr());
  return 0;
}

int clear_held(PyObject* self) {
  for (const auto member : held) nb::inst_ptr<Request>(self)->*member = nb::object();
  return 0;
}

std::string describe(const std::string& title, const CompiledModel& model) {
  return python::describe(title, ports_of(model.inputs()), ports_of(model.outputs()));
}

/// Defines `get_<role>_tensor`, `set_<role>_tensor`, `set_<role>_tensors` and `<role>_tensors`.
template <bool IsInput>
void def_tensors(nb::class_<Request>& type, const std::string& role) {
  const auto get = [](Request& self, auto... index) {
    return IsInput ? self.request.get_input_tensor(index...) : self.request.get_output_tensor(index...);
  };
  const auto set = [](Request& self, const auto&... arguments) {
    IsInput ? self.request.set_input_tensor(arguments...) : self.request.set_output_tensor(arguments...);
  };
  const auto ports = [](const Request& self) { return ports_of(IsInput ? self.model.inputs() : self.model.outputs()); };
  const std::string getter = "get_" + role + "_tensor";
  const std::string setter = "set_" + role + "_tensor";
  type.def(getter.c_str(), [=](Request& self) { return get(self); })
      .def(
          getter.c_str(), [=](Request& self, size_t index) { return get(self, index); }, "index"_a)
      .def(
          setter.c_str(), [=](Request& self, const Tensor& tensor) { set(self, tensor); }, "tensor"_a)
      .def(
          setter.c_str(), [=](Request& self, size_t index, const Tensor& tensor) { set(self, index, tensor); },
          "index"_a, "tensor"_a)
      .def((setter + "s").c_str(),
           [=](Request& self, const nb::dict& tensors) {
             for (const auto [index, tensor] : tensors) set(self, nb::cast<size_t>(index), nb::cast<Tensor>(tensor));
           },
           nb::arg(IsInput ? "inputs" : "outputs"))
      .def_prop_ro(("model_" + role + "s").c_str(), ports)
      .def_prop_ro((role + "_tensors").c_str(), [=](Request& self) {
        TensorVector tensors(ports(self).size());
        for (size_t i = 0; i < tensors.size(); ++i) tensors[i] = get(self, i);
        return tensors;
      });
}

template <typename Key>
void def_tensors_by(nb::class_<Request>& type, const char* name) {
  type.def(
          "get_tensor", [](Request& self, const Key& key) { return self.request.get_tensor(key); }, nb::arg(name))
      .def(
          "set_tensor",
          [](Request& self, const Key& key, const Tensor& tensor) { self.request.set_tensor(key, tensor); },
          nb::arg(name), "tensor"_a)
      .def(
          "set_tensors",
          [](Request& self, const Key& key, const TensorVector& items) { self.request.set_tensors(key, items); },
          nb::arg(name), "tensors"_a);
}

void bind_details(nb::module_& module) {
  nb::class_<ProfilingInfo> step(module, "ProfilingInfo", "What one step cost in the last inference.");
  nb::enum_<ProfilingInfo::Status>(step, "Status")
      .value("NOT_RUN", ProfilingInfo::NOT_RUN)
      .value("OPTIMIZED_OUT", ProfilingInfo::OPTIMIZED_OUT)
      .value("EXECUTED", ProfilingInfo::EXECUTED)
      .export_values();
  step.def_ro("status", &ProfilingInfo::status)
      .def_ro("real_time", &ProfilingInfo::real_time)
      .def_ro("cpu_time", &ProfilingInfo::cpu_time)
      .def_ro("node_name", &ProfilingInfo::node_name)
      .def_ro("node_type", &ProfilingInfo::node_type)
      .def_ro("exec_type", &ProfilingInfo::exec_type)
      .def_ro("layers", &ProfilingInfo::layers)
      .def_ro("flops", &ProfilingInfo::flops)
      .def_ro("bytes", &ProfilingInfo::bytes);
  nb::class_<VariableState>(module, "VariableState", "A value that a request carries from one inference to the next.")
      .def_prop_ro("name", &VariableState::get_name)
      .def_prop_rw("state", &VariableState::get_state, &VariableState::set_state, nb::rv_policy::move)
      .def("reset", &VariableState::reset);
}

void bind_request(nb::class_<Request>& type) {
  def_tensors<true>(type, "input");
  def_tensors<false>(type, "output");
  def_tensors_by<std::string>(type, "name");
  def_tensors_by<Port>(type, "port");
  type.def("set_input_tensors", [](Request& self, const TensorVector& items) { self.request.set_input_tensors(items); })
      .def("set_input_tensors",
           [](Request& self, size_t index, const TensorVector& items) { self.request.set_input_tensors(index, items); })
      .def(
          "set_tensors",
          [](nb::handle self, const nb::dict& tensors) {
            for (const auto [key, tensor] : tensors) self.attr("set_tensor")(key, tensor);
          },
          "inputs"_a)
      .def(
          "infer",
          [](Request& self, nb::handle inputs, bool shares_inputs, bool shares_outputs,
             bool /*decodes_strings*/) -> Results {
            self.feed(inputs, shares_inputs);
            self.infer();
            return self.results(shares_outputs);
          },
          "inputs"_a = nb::none(), "share_inputs"_a = false, "share_outputs"_a = false, nb::kw_only(),
          "decode_strings"_a = true)
      .def(
          "start_async",
          [](Request& self, nb::handle inputs, const nb::object& userdata, bool shares_inputs) {
            self.feed(inputs, shares_inputs);
            self.start();
            if (!userdata.is_none()) self.userdata = userdata;
          },
          "inputs"_a = nb::none(), "userdata"_a = nb::none(), "share_inputs"_a = false)
      .def(
          "set_callback",
          [](Request& self, const nb::callable& callback, const nb::object& userdata, const nb::object& on_error) {
            self.callback = callback;
            self.userdata = userdata;
            self.on_error = on_error.is_none() ? nb::object() : on_error;
          },
          "callback"_a, "userdata"_a = nb::none(), nb::kw_only(), "on_error"_a = nb::none(),
          "After each start_async, callback(userdata) is called, or on_error(exception) if the inference failed.")
      .def("wait", [](Request& self) { self.wait(std::chrono::milliseconds::max()); })
      .def(
          "wait_for", [](Request& self, int64_t ms) { return self.wait(std::chrono::milliseconds(ms)); }, "timeout"_a)
      .def("cancel", [](Request& self) { self.request.cancel(); })
      .def_prop_ro("results", [](Request& self) -> Results { return self.results(false); })
      .def_prop_ro("userdata", [](const Request& self) -> Anything { return self.userdata; })
      .def_ro("latency", &Request::latency_ms, "Of the last inference, in milliseconds.")
      .def("query_state", [](Request& self) { return self.request.query_state(); })
      .def("reset_state", [](Request& self) { self.request.reset_state(); })
      .def("get_compiled_model", [](const Request& self) { return new Compiled(self.model); })
      .def("__repr__", [](const Request& self) { return describe("InferRequest:", self.model); });
  def_getter(type, "profiling_info", [](const Request& self) { return self.request.get_profiling_info(); });
}

void bind_compiled(nb::class_<Compiled>& type) {
  def_ports(type, [](const Compiled& self) -> const CompiledModel& { return self.model; });
  type.def(
          "__init__", [](Compiled* self, const Compiled& other) { new (self) Compiled(other.model); }, "other"_a,
          "Another handle to the same model, as a subclass needs. It has state of its own.")
      .def("__repr__", [](const Compiled& self) { return describe("CompiledModel:", self.model); })
      .def(
          "__call__",
          [](Compiled& self, nb::handle inputs, bool shares_inputs, bool /*shares_outputs*/,
             bool /*decodes_strings*/) -> Results { return self.call(inputs, shares_inputs); },
          "inputs"_a = nb::none(), "share_inputs"_a = true, "share_outputs"_a = false, nb::kw_only(),
          "decode_strings"_a = true,
          "Runs the model. Any number of threads may call it at once, and no call changes another's results.")
      .def(
          "infer_new_request",
          [](const Compiled& self, nb::handle inputs) -> Results { return Request(self.model).call(inputs, true); },
          "inputs"_a = nb::none())
      .def("create_infer_request",
           [](const Compiled& self) {
             auto request = std::make_unique<Request>(self.model);
             request->keep_input_tensors();
             return request.release();
           })
      .def("release_memory", [](const Compiled& self) { self.model.release_memory(); })
      .def("query_state", &Compiled::query_state)
      .def("reset_state",
           [](Compiled& self) {
             for (VariableState& state : self.query_state()) state.reset();
           })
      .def(
          "get_property",
          [](const Compiled& self, const std::string& key) {
            return property_value(key, self.model.get_property(key));
          },
          "property"_a)
      .def("get_runtime_model",
           [](const Compiled& self) { return std::const_pointer_cast<Model>(self.model.get_runtime_model()); })
      .def(
          "export_model",
          [](const Compiled& self, nb::object stream) -> Anything {
            std::ostringstream blob;
            unlocked([&] { self.model.export_model(blob); });
            const nb::bytes contents(blob.view().data(), blob.view().size());
            if (stream.is_none()) return nb::module_::import_("io").attr("BytesIO")(contents);
            stream.attr("write")(contents);
            return stream;
          },
          "model_stream"_a = nb::none(), "Writes to the stream, or to a new BytesIO, and returns that.");
}

}  // namespace

void bind_requests(nb::module_& module) {
  static const std::array<PyType_Slot, 3> collected{
      {{Py_tp_traverse, reinterpret_cast<void*>(visit_held)}, {Py_tp_clear, reinterpret_cast<void*>(clear_held)}}};
  bind_details(module);
  nb::class_<Request> request(module, "InferRequest", nb::type_slots(collected.data()), nb::dynamic_attr(),
                              nb::is_weak_referenceable(), "One set of bound tensors and working memory.");
  nb::class_<Compiled> compiled(module, "CompiledModel", nb::dynamic_attr(), nb::is_weak_referenceable(),
                                "A model that is ready to run on a device.");
  bind_request(request);
  bind_compiled(compiled);
  nb::module_::import_("atexit").attr("register")(nb::cpp_function(Request::finish_all));
}

}  // namespace tannin::python
