// Models, their layers and their ports.

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/unordered_set.h>

#include <set>

#include "binding.hpp"

namespace tannin::python {
namespace {

using Names = descriptor::Tensor::Names;

template <typename Nodes>
NodeVector layers(const Nodes& nodes) {
  return {nodes.begin(), nodes.end()};
}

std::string describe(const Port& port) {
  std::string names;
  for (const std::string& name : std::set(port.get_names().begin(), port.get_names().end())) {
    names += (names.empty() ? "" : ", ") + name;
  }
  return "<Output: names[" + names + "] shape" + port.get_partial_shape().to_string() +
         " type: " + port.get_element_type().to_string() + ">";
}

using Keys = std::vector<std::string>;

Keys keys_of(nb::handle path) {
  if (nb::isinstance<nb::str>(path)) return {nb::cast<std::string>(path)};
  return nb::cast<Keys>(path);
}

/// The entry at `path` in the rt_info of a model or a layer.
Anything note(nb::handle owner, const Any& value, const Keys& path = {}) {
  return nb::module_::import_("tannin._notes").attr("entry")(to_python(value), owner.attr("set_rt_info"), path);
}

op::v0::Parameter& parameter(Node& layer) {
  auto* found = dynamic_cast<op::v0::Parameter*>(&layer);
  if (found == nullptr)
    throw_exception("Only a model's input can be changed, unlike this ", layer.get_type_name(), ".");
  return *found;
}

void bind_port(nb::class_<Port>& type) {
  type.def(
          "__eq__",
          [](const Port& self, nb::handle other) {
            return nb::isinstance<Port>(other) && self == nb::cast<Port>(other);
          },
          "other"_a.none())
      .def("__hash__",
           [](const Port& self) { return std::hash<Node*>()(self.get_node()) / sizeof(Node) + self.get_index(); })
      .def("__repr__", [](const Port& self) { return describe(self); })
      .def("__copy__", [](const Port& self) { return Port(self); })
      .def("add_names", [](const Port& self, const Names& names) { self.add_names(names); });
  def_accessors(type, "names", &Port::get_names, [](const Port& self, const Names& names) { self.set_names(names); });
  def_getter(type, "any_name", &Port::get_any_name);
  def_getter(type, "element_type", &Port::get_element_type);
  def_getter(type, "shape", &Port::get_shape);
  def_getter(type, "partial_shape", &Port::get_partial_shape);
  def_getter(type, "index", &Port::get_index);
  def_getter(type, "node", &Port::get_node_shared_ptr);
  // A port has all the calls of its tensor's description.
  def_getter(type, "tensor", [](const Port& self) { return Port(self); });
}

void bind_layer(nb::class_<Node>& type) {
  type.def("get_type_name", &Node::get_type_name)
      .def("get_input_size", &Node::get_input_size)
      .def("input_value", &Node::input_value)
      .def("input_values", &Node::input_values)
      .def("get_input_element_type",
           [](const Node& self, size_t index) { return self.input_value(index).get_element_type(); })
      .def("get_input_shape", [](const Node& self, size_t index) { return self.input_value(index).get_shape(); })
      .def("get_input_partial_shape",
           [](const Node& self, size_t index) { return self.input_value(index).get_partial_shape(); })
      .def("get_output_size", &Node::get_output_size)
      .def("output", nb::overload_cast<size_t>(&Node::output))
      .def("outputs", &Node::outputs)
      .def("get_output_tensor", nb::overload_cast<size_t>(&Node::output))
      .def("get_output_element_type", &Node::get_output_element_type, nb::rv_policy::copy)
      .def("get_output_shape", &Node::get_output_shape, nb::rv_policy::copy)
      .def("get_output_partial_shape", &Node::get_output_partial_shape, nb::rv_policy::copy)
      .def(
          "set_rt_info",
          [](Node& self, nb::handle value, nb::handle path) {
            const Keys keys = keys_of(path);
            if (keys.size() != 1) throw_exception("A layer's rt_info is set one whole entry at a time.");
            self.get_rt_info()[keys[0]] = to_any(value);
          },
          "value"_a, "key"_a)
      .def("__repr__", [](const Node& self) {
        return std::string("<") + self.get_type_name() + ": '" + self.get_friendly_name() + "'>";
      });
  def_accessors(type, "friendly_name", &Node::get_friendly_name, &Node::set_friendly_name);
  def_accessors(type, "layout", &Node::get_layout,
                [](Node& self, nb::handle layout) { self.set_layout(as<Layout>(layout)); });
  def_accessors(type, "element_type", &Node::get_element_type,
                [](Node& self, nb::handle value) { parameter(self).set_element_type(as<element::Type>(value)); });
  def_getter(type, "name", &Node::get_friendly_name);
  def_getter(type, "shape", &Node::get_shape);
  def_accessors(type, "partial_shape", &Node::get_partial_shape,
                [](Node& self, nb::handle shape) { parameter(self).set_partial_shape(as<PartialShape>(shape)); });
  def_getter(type, "rt_info", [](const Node& self) { return note(nb::find(self), self.get_rt_info()); });
}

void reshape(Model& model, nb::handle shapes) {
  if (!nb::isinstance<nb::dict>(shapes)) return model.reshape(as<PartialShape>(shapes));
  std::map<Port, PartialShape> by_port;
  for (const auto [key, shape] : nb::borrow<nb::dict>(shapes)) {
    by_port[nb::cast<Port>(nb::isinstance<Port>(key) ? nb::borrow(key) : nb::find(model).attr("input")(key))] =
        as<PartialShape>(shape);
  }
  model.reshape(by_port);
}

OutputVector add_outputs(Model& model, nb::handle tensors) {
  if (nb::isinstance<Port>(tensors)) return {model.add_output(nb::cast<Port>(tensors))};
  if (nb::isinstance<nb::str>(tensors)) return {model.add_output(nb::cast<std::string>(tensors))};
  if (std::pair<std::string, size_t> place; nb::try_cast(tensors, place))
    return {model.add_output(place.first, place.second)};
  OutputVector added;
  for (const nb::handle tensor : tensors) std::ranges::copy(add_outputs(model, tensor), std::back_inserter(added));
  return added;
}

/// The position of a model's parameter or result, which is given as a layer or as its port, or else -1.
int64_t position_in(const std::vector<Port>& ports, nb::handle key) {
  const Port port = nb::isinstance<Node>(key) ? nb::cast<Node&>(key).output(0) : nb::cast<Port>(key);
  const auto found = std::ranges::find(ports, port);
  return found == ports.end() ? -1 : found - ports.begin();
}

}  // namespace

Port port_of(const Output<const Node>& port) {
  return {std::const_pointer_cast<Node>(port.get_node_shared_ptr()), port.get_index()};
}

std::vector<Port> ports_of(const std::vector<Output<const Node>>& ports) {
  std::vector<Port> all(ports.size());
  std::ranges::transform(ports, all.begin(), port_of);
  return all;
}

std::string describe(const std::string& title, const std::vector<Port>& inputs, const std::vector<Port>& outputs) {
  const auto lines = [](const std::vector<Port>& ports) {
    std::string text;
    for (const Port& port : ports) text += (text.empty() ? "\n" : ",\n") + describe(port);
    return text + "\n";
  };
  return "<" + title + "\ninputs[" + lines(inputs) + "]\noutputs[" + lines(outputs) + "]>";
}

void bind_model(nb::module_& module) {
  nb::class_<Port> port(module, "Output", "An input or output of a model, or an output of one of its layers.");
  nb::class_<Node> layer(module, "Node", "A layer of a model.");
  bind_port(port);
  bind_layer(layer);

  nb::class_<Model> type(module, "Model", nb::dynamic_attr(), nb::is_weak_referenceable(),
                         "A network as Core.read_model gives it.");
  def_ports(type, std::identity());
  type.def("clone", &Model::clone)
      .def("__deepcopy__", [](const Model& self, nb::handle /*memo*/) { return self.clone(); })
      .def("reshape", reshape, "partial_shapes"_a, "Takes a shape, or a dict of them by position, name or port.")
      .def("reshape", reshape, nb::kw_only(), "partial_shape"_a)
      .def("validate_nodes_and_infer_types", &Model::validate_nodes_and_infer_types)
      .def("add_outputs", add_outputs, "outputs"_a, "Takes a tensor's name, a (layer, index) pair, a port, or a list.")
      .def("get_ops", &Model::get_ops)
      .def("get_ordered_ops", &Model::get_ordered_ops)
      .def("get_output_size", &Model::get_output_size)
      .def("get_output_op", [](Model& self, size_t index) { return self.output(index).get_node_shared_ptr(); })
      .def("get_output_element_type", &Model::get_output_element_type, nb::rv_policy::copy)
      .def("get_output_shape", &Model::get_output_shape, nb::rv_policy::copy)
      .def("get_output_partial_shape", &Model::get_output_partial_shape, nb::rv_policy::copy)
      .def("get_parameter_index", [](Model& self, nb::handle layer) { return position_in(self.inputs(), layer); })
      .def("get_result_index", [](Model& self, nb::handle layer) { return position_in(self.outputs(), layer); })
      .def("is_dynamic", &Model::is_dynamic)
      .def_prop_ro("dynamic", &Model::is_dynamic)
      .def(
          "get_rt_info",
          [](const Model& self, nb::handle path) {
            return note(nb::find(self), self.get_rt_info<Any>(keys_of(path)), keys_of(path));
          },
          "path"_a)
      .def(
          "has_rt_info", [](const Model& self, nb::handle path) { return self.has_rt_info(keys_of(path)); }, "path"_a)
      .def(
          "set_rt_info",
          [](Model& self, nb::handle value, nb::handle path) { self.set_rt_info(to_any(value), keys_of(path)); },
          "obj"_a, "path"_a)
      .def("__enter__", [](const std::shared_ptr<Model>& self) { return self; })
      .def("__exit__", [](const Model& /*self*/, const nb::args& /*error*/) {})
      .def("__repr__", [](Model& self) {
        return describe("Model: '" + self.get_friendly_name() + "'", self.inputs(), self.outputs());
      });
  def_getter(type, "rt_info", [](const Model& self) { return note(nb::find(self), self.get_rt_info()); });
  def_accessors(type, "friendly_name", &Model::get_friendly_name, &Model::set_friendly_name);
  def_getter(type, "name", &Model::get_name);
  def_getter(type, "parameters", [](const Model& self) { return layers(self.get_parameters()); });
  def_getter(type, "results", [](const Model& self) { return layers(self.get_results()); });
  def_getter(type, "result", [](const Model& self) -> std::shared_ptr<Node> { return self.get_result(); });

  module.def(
            "get_batch", [](const std::shared_ptr<Model>& model) { return get_batch(model); }, "model"_a)
      .def(
          "set_batch",
          [](const std::shared_ptr<Model>& model, nb::handle size) { set_batch(model, as<Dimension>(size)); },
          "model"_a, "batch_size"_a)
      .def(
          "save_model",
          [](const Model& model, const std::filesystem::path& xml, bool compresses) {
            return unlocked([&, copy = model.clone()] { return save_model(copy, xml, compresses); });
          },
          "model"_a, "output_model"_a, "compress_to_fp16"_a = true)
      .def(
          "serialize",
          [](const std::shared_ptr<Model>& model, const std::filesystem::path& xml, const std::filesystem::path& bin,
             const std::string& version) {
            if (version != "UNSPECIFIED" && version != "IR_V11")
              throw_exception("Tannin writes IR_V11, not ", version, ".");
            serialize(model, xml, bin);
          },
          "model"_a, "xml_path"_a, "bin_path"_a = "", "version"_a = "UNSPECIFIED");
}

}  // namespace tannin::python
