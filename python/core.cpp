#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>

#include <cstring>

#include "request.hpp"

namespace tannin::python {
namespace {

namespace fs = std::filesystem;

/// Nothing unless the object is bytes, a BytesIO or a Tensor.
std::optional<std::string> contents_of(nb::handle source) {
  if (nb::isinstance<Tensor>(source)) return contents_of(source.attr("data").attr("tobytes")());
  if (nb::hasattr(source, "getvalue")) return contents_of(source.attr("getvalue")());
  if (!nb::isinstance<nb::bytes>(source) && !nb::isinstance<nb::bytearray>(source)) return std::nullopt;
  const nb::bytes bytes(source);
  return std::string(bytes.c_str(), bytes.size());
}

fs::path path_of(nb::handle path) { return nb::cast<fs::path>(nb::module_::import_("os").attr("fspath")(path)); }

std::shared_ptr<Model> read_model(const Core& core, nb::handle model, nb::handle weights, nb::handle config) {
  std::optional<std::string> text = contents_of(model);
  if (!text && nb::isinstance<Tensor>(weights)) text = nb::cast<std::string>(model);
  if (!text) {
    return unlocked([&core, xml = path_of(model), bin = weights.is_none() ? fs::path() : path_of(weights),
                     properties = to_properties(config)] { return core.read_model(xml, bin, properties); });
  }
  const nb::object memory = nb::hasattr(weights, "getvalue") ? weights.attr("getvalue")() : nb::borrow(weights);
  const bool has_weights = nb::isinstance<Tensor>(memory) || (!memory.is_none() && nb::len(memory) != 0);
  const Tensor bytes = has_weights ? borrow(memory, {}).tensor : Tensor();
  return unlocked([&] { return core.read_model(*text, bytes); });
}

Compiled* compile_model(const Core& core, nb::handle source, const std::optional<std::string>& device,
                        nb::handle config, nb::handle weights) {
  const AnyMap properties = to_properties(config);
  const auto compile = [&](const auto& model) {
    return new Compiled(unlocked([&] { return core.compile_model(model, device.value_or("AUTO"), properties); }));
  };
  // Another thread may change the model as soon as the GIL is released.
  if (nb::isinstance<Model>(source)) return compile(nb::cast<const Model&>(source).clone());
  if (weights.is_none() && (nb::isinstance<nb::str>(source) || nb::hasattr(source, "__fspath__")))
    return compile(path_of(source));
  return compile(read_model(core, source, weights, nb::none()));
}

Compiled* import_model(const Core& core, nb::handle source, const std::string& device, nb::handle config) {
  std::optional<std::string> blob = contents_of(source);
  if (!blob && nb::hasattr(source, "read")) blob = contents_of(source.attr("read")());
  if (!blob) throw nb::type_error("An exported model is given as bytes, or as a binary stream.");
  std::istringstream stream(std::move(*blob));
  return new Compiled(
      unlocked([&, properties = to_properties(config)] { return core.import_model(stream, device, properties); }));
}

}  // namespace

void bind_core(nb::module_& module) {
  nb::class_<Version>(module, "Version")
      .def_ro("build_number", &Version::buildNumber)
      .def_prop_ro("major", [](const Version& self) { return std::stoi(self.buildNumber); })
      .def_prop_ro("minor", [](const Version& self) { return std::stoi(std::strchr(self.buildNumber, '.') + 1); })
      .def_ro("description", &Version::description);
  module.def("get_version", [] { return get_version().buildNumber; }).def("property_help", property_help, "key"_a);

  const auto get_property = [](const Core& self, const std::string& device, const std::string& key) {
    return property_value(key, unlocked([&] { return self.get_property(device, key); }));
  };
  nb::class_<Core> type(module, "Core", nb::dynamic_attr(), nb::is_weak_referenceable(),
                        "Reads and compiles models, and holds properties.");
  type.def(nb::init<>())
      .def("read_model", read_model, "model"_a, "weights"_a = nb::none(), "config"_a = nb::none(),
           "Takes paths, or the files' contents as bytes.")
      .def("compile_model", compile_model, "model"_a, "device_name"_a = nb::none(), "config"_a = nb::none(),
           nb::kw_only(), "weights"_a = nb::none())
      .def("import_model", import_model, "model_stream"_a, "device_name"_a, "config"_a = nb::none())
      .def(
          "query_model",
          [](const Core& self, const Model& model, const std::string& device, nb::handle config) {
            return unlocked([&, copy = model.clone(), properties = to_properties(config)] {
              return self.query_model(copy, device, properties);
            });
          },
          "model"_a, "device_name"_a, "config"_a = nb::none())
      .def("get_versions", &Core::get_versions, "device_name"_a)
      .def("get_property", get_property, "device_name"_a, "property"_a)
      .def(
          "get_property", [=](const Core& self, const std::string& key) { return get_property(self, "", key); },
          "property"_a)
      .def(
          "set_property",
          [](Core& self, const std::string& device, nb::handle properties) {
            self.set_property(device, to_properties(properties));
          },
          "device_name"_a, "properties"_a)
      .def(
          "set_property", [](Core& self, nb::handle properties) { self.set_property(to_properties(properties)); },
          "properties"_a);
  def_getter(type, "available_devices",
             [](const Core& self) { return unlocked([&] { return self.get_available_devices(); }); });
}

}  // namespace tannin::python
