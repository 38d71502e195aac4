// Models, their layers and their ports.

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/unordered_set.h>

#include "binding.hpp"

namespace tannin::python {
namespace {

using Names = descriptor::Tensor::Names;

template <typename Nodes>
NodeVector layers(const Nodes& nodes) {
  return {nodes.begin(), nodes.end()};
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
      .def("__repr__", [](const Port& self) { return "<Output: " + self.get_tensor().to_string() + ">"; })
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
      .def("get_output_size", &Node::get_output_size)
      .def("output", nb::overload_cast<size_t>(&Node::output))
      .def("outputs", &Node::outputs)
      .def("get_output_tensor", nb::overload_cast<size_t>(&Node::output))
      .def("get_output_element_type", &Node::get_output_element_type, nb::rv_policy::copy)
      .def("get_output_shape", &Node::get_output_shape, nb::rv_policy::copy)
      .def("get_output_partial_shape", &Node::get_output_partial_shape, nb::rv_policy::copy)
      .def("__repr__", [](const Node& self) {
        return std::string("<") + self.get_type_name() + ": '" + self.get_friendly_name() + "'>";
      });
  def_accessors(type, "friendly_name", &Node::get_friendly_name, &Node::set_friendly_name);
  def_accessors(type, "layout", &Node::get_layout,
                [](Node& self, nb::handle layout) { self.set_layout(as<Layout>(layout)); });
  def_getter(type, "element_type", &Node::get_element_type);
  def_getter(type, "shape", &Node::get_shape);
  def_getter(type, "partial_shape", &Node::get_partial_shape);
  def_getter(type, "rt_info", [](const Node& self) { return to_python(self.get_rt_info()); });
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

std::vector<std::string> keys_of(nb::handle path) {
  if (nb::isinstance<nb::str>(path)) return {nb::cast<std::string>(path)};
  return nb::cast<std::vector<std::string>>(path);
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

void bind_model(nb::module_& module) {
  nb::class_<Port> port(module, "Output", "An input or output of a model, or an output of one of its layers.");
  nb::class_<Node> layer(module, "Node", "A layer of a model.");
  bind_port(port);
  bind_layer(layer);

  nb::class_<Model> type(module, "Model", "A network as Core.read_model gives it.");
  def_ports(type, std::identity());
  type.def("clone", &Model::clone)
      .def("__deepcopy__", [](const Model& self, nb::handle /*memo*/) { return self.clone(); })
      .def("reshape", reshape, "partial_shapes"_a, "Takes a shape, or a dict of them by position, name or port.")
      .def("add_outputs", add_outputs, "outputs"_a, "Takes a tensor's name, a (layer, index) pair, a port, or a list.")
      .def("get_ops", &Model::get_ops)
      .def("get_ordered_ops", &Model::get_ordered_ops)
      .def("get_output_size", &Model::get_output_size)
      .def("is_dynamic", &Model::is_dynamic)
      .def_prop_ro("dynamic", &Model::is_dynamic)
      .def_prop_ro(
          "rt_info", [](const Model& self) { return to_python(self.get_rt_info()); }, "A copy.")
      .def("get_rt_info", [](const Model& self) { return to_python(self.get_rt_info()); })
      .def(
          "get_rt_info",
          [](const Model& self, nb::handle path) -> Anything {
            return nb::module_::import_("tannin._results")
                .attr("Note")(to_python(self.get_rt_info<Any>(keys_of(path))));
          },
          "path"_a)
      .def(
          "has_rt_info", [](const Model& self, nb::handle path) { return self.has_rt_info(keys_of(path)); }, "path"_a)
      .def(
          "set_rt_info",
          [](Model& self, nb::handle value, nb::handle path) { self.set_rt_info(to_any(value), keys_of(path)); },
          "obj"_a, "path"_a)
      .def("__repr__", [](const Model& self) { return "<Model: '" + self.get_friendly_name() + "'>"; });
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
          [](const std::shared_ptr<Model>& model, const std::filesystem::path& xml, const std::filesystem::path& bin) {
            serialize(model, xml, bin);
          },
          "model"_a, "xml_path"_a, "bin_path"_a = "");
}

}  // namespace tannin::python
