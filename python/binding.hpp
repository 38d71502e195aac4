#pragma once

// What the parts of the module tannin._core share.

#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "tannin/tannin.hpp"

namespace tannin::python {

namespace nb = nanobind;
using namespace nb::literals;

void bind_values(nb::module_& module);
void bind_tensor(nb::module_& module);
void bind_model(nb::module_& module);
void bind_preprocessing(nb::module_& module);
void bind_requests(nb::module_& module);
void bind_core(nb::module_& module);
void bind_analysis(nb::module_& module);

/// An object that the stubs call Any.
struct Anything : nb::any {
  using nb::any::any;
  Anything(nb::object value) : nb::any(value.release(), nb::detail::steal_t()) {}
};

/// Python has one class for both kinds of port.
using Port = Output<Node>;
Port port_of(const Output<const Node>& port);
std::vector<Port> ports_of(const std::vector<Output<const Node>>& ports);

/// As in "<Model: 'name' inputs[...] outputs[...]>", for anything that has those ports.
std::string describe(const std::string& title, const std::vector<Port>& inputs, const std::vector<Port>& outputs);

/// The object, or what T's Python constructor makes of it.
template <typename T>
T as(nb::handle value) {
  return nb::isinstance<T>(value) ? nb::cast<T>(value) : nb::cast<T>(nb::type<T>()(value));
}

inline nb::dict to_dict(nb::handle mapping) { return nb::borrow<nb::dict>(nb::handle(&PyDict_Type)(mapping)); }

Any to_any(nb::handle value);
/// From a dict, a (key, value) pair or None.
AnyMap to_properties(nb::handle config);
Anything to_python(const Any& value);
/// The same for a property whose text stands for something else.
Anything property_value(const std::string& key, const Any& value);

/// A tensor over an array's memory, which it keeps alive, or else over a converted copy.
struct Borrowed {
  Tensor tensor;
  bool is_read_only = false;
};
/// A dynamic `type` keeps the array's own.
Borrowed borrow(nb::handle array, element::Type type);
/// A NumPy array over the tensor's memory, which it keeps alive.
nb::object array_of(const Tensor& tensor);
Tensor copy_of(const Tensor& tensor);

/// Releases the GIL for as long as it lives.
class Unlocked {
 public:
  Unlocked() : state_(PyEval_SaveThread()) {}
  Unlocked(const Unlocked&) = delete;
  ~Unlocked();

 private:
  PyThreadState* state_;
};

template <typename Action>
auto unlocked(const Action& action) {
  const Unlocked others_may_run;
  return action();
}

/// Defines a getter both as `get_<name>()` and as the property `<name>`.
template <typename Class, typename Getter>
void def_getter(Class& type, const char* name, Getter getter) {
  type.def((std::string("get_") + name).c_str(), getter, nb::rv_policy::copy);
  type.def_prop_ro(name, getter, nb::rv_policy::copy);
}

/// The same with `set_<name>(value)`.
template <typename Class, typename Getter, typename Setter>
void def_accessors(Class& type, const char* name, Getter getter, Setter setter) {
  type.def((std::string("get_") + name).c_str(), getter, nb::rv_policy::copy);
  type.def((std::string("set_") + name).c_str(), setter);
  type.def_prop_rw(name, getter, setter, nb::rv_policy::copy);
}

/// Defines `inputs`, `input(...)`, `outputs` and `output(...)` for whatever `owner` gives.
template <typename Self, typename Owner>
void def_ports(nb::class_<Self>& type, Owner owner) {
  type.def_prop_ro("inputs", [=](const Self& self) { return ports_of(owner(self).inputs()); })
      .def("input", [=](const Self& self) { return port_of(owner(self).input()); })
      .def(
          "input", [=](const Self& self, size_t index) { return port_of(owner(self).input(index)); }, "index"_a)
      .def(
          "input", [=](const Self& self, const std::string& name) { return port_of(owner(self).input(name)); },
          "tensor_name"_a)
      .def_prop_ro("outputs", [=](const Self& self) { return ports_of(owner(self).outputs()); })
      .def("output", [=](const Self& self) { return port_of(owner(self).output()); })
      .def(
          "output", [=](const Self& self, size_t index) { return port_of(owner(self).output(index)); }, "index"_a)
      .def(
          "output", [=](const Self& self, const std::string& name) { return port_of(owner(self).output(name)); },
          "tensor_name"_a);
}

}  // namespace tannin::python
