#include <nanobind/stl/shared_ptr.h>

#include "binding.hpp"

namespace tannin::python {
namespace {

using namespace preprocess;

// A part keeps its processor alive. A step gives back the very object that it was called on.
constexpr auto part = nb::rv_policy::reference_internal;
constexpr auto itself = nb::rv_policy::none;

void bind_enums(nb::module_& module) {
  using enum ColorFormat;
  nb::enum_<ColorFormat>(module, "ColorFormat")
      .value("UNDEFINED", UNDEFINED)
      .value("NV12_SINGLE_PLANE", NV12_SINGLE_PLANE)
      .value("NV12_TWO_PLANES", NV12_TWO_PLANES)
      .value("I420_SINGLE_PLANE", I420_SINGLE_PLANE)
      .value("I420_THREE_PLANES", I420_THREE_PLANES)
      .value("RGB", RGB)
      .value("BGR", BGR)
      .value("GRAY", GRAY)
      .value("RGBX", RGBX)
      .value("BGRX", BGRX);
  using enum ResizeAlgorithm;
  nb::enum_<ResizeAlgorithm>(module, "ResizeAlgorithm")
      .value("RESIZE_LINEAR", RESIZE_LINEAR)
      .value("RESIZE_CUBIC", RESIZE_CUBIC)
      .value("RESIZE_NEAREST", RESIZE_NEAREST)
      .value("RESIZE_BILINEAR_PILLOW", RESIZE_BILINEAR_PILLOW)
      .value("RESIZE_BICUBIC_PILLOW", RESIZE_BICUBIC_PILLOW);
  using enum PaddingMode;
  nb::enum_<PaddingMode>(module, "PaddingMode")
      .value("CONSTANT", CONSTANT)
      .value("REFLECT", REFLECT)
      .value("SYMMETRIC", SYMMETRIC)
      .value("EDGE", EDGE);
}

template <typename Info>
nb::class_<Info> def_tensor_info(nb::module_& module, const char* name) {
  return nb::class_<Info>(module, name)
      .def(
          "set_element_type",
          [](Info& self, nb::handle type) { return &self.set_element_type(as<element::Type>(type)); }, "type"_a, itself)
      .def(
          "set_layout", [](Info& self, nb::handle layout) { return &self.set_layout(as<Layout>(layout)); }, "layout"_a,
          itself);
}

template <typename Steps>
nb::class_<Steps> def_steps(nb::module_& module, const char* name) {
  return nb::class_<Steps>(module, name)
      .def(
          "convert_element_type",
          [](Steps& self, nb::handle type) { return &self.convert_element_type(as<element::Type>(type)); },
          "type"_a = "dynamic", itself)
      .def(
          "convert_layout", [](Steps& self, const std::vector<uint64_t>& order) { return &self.convert_layout(order); },
          "dims"_a, itself)
      .def(
          "convert_layout", [](Steps& self, nb::handle layout) { return &self.convert_layout(as<Layout>(layout)); },
          "dst_layout"_a = "", itself)
      .def("convert_color", &Steps::convert_color, "dst_format"_a, itself)
      .def("clamp", &Steps::clamp, "min_value"_a, "max_value"_a, itself);
}

template <typename Self, typename Part>
void def_parts(nb::class_<Self>& type, const char* name, const char* index, Part& (Self::*only)(),
               Part& (Self::*at)(size_t), Part& (Self::*called)(const std::string&)) {
  type.def(name, only, part)
      .def(name, at, "index"_a, part)
      .def(name, at, nb::kw_only(), nb::arg(index), part)
      .def(name, called, "tensor_name"_a, part);
}

}  // namespace

void bind_preprocessing(nb::module_& module) {
  bind_enums(module);
  using Info = InputTensorInfo;
  def_tensor_info<Info>(module, "InputTensorInfo")
      .def("set_color_format", &Info::set_color_format, "format"_a, "sub_names"_a = std::vector<std::string>(), itself)
      .def(
          "set_shape", [](Info& self, nb::handle shape) { return &self.set_shape(as<PartialShape>(shape)); }, "shape"_a,
          itself)
      .def(
          "set_from", [](Info& self, nb::handle example) { return &self.set_from(borrow(example, {}).tensor); },
          "runtime_tensor"_a, itself)
      .def("set_spatial_static_shape", &Info::set_spatial_static_shape, "height"_a, "width"_a, itself)
      .def("set_spatial_dynamic_shape", &Info::set_spatial_dynamic_shape, itself);
  def_tensor_info<OutputTensorInfo>(module, "OutputTensorInfo");
  nb::class_<ModelInfo>(module, "ModelInfo")
      .def(
          "set_layout", [](ModelInfo& self, nb::handle layout) { return &self.set_layout(as<Layout>(layout)); },
          "layout"_a, itself)
      .def("set_color_format", &ModelInfo::set_color_format, "format"_a, itself);

  using Steps = PreProcessSteps;
  using Floats = const std::vector<float>&;
  def_steps<Steps>(module, "PreProcessSteps")
      .def("reverse_channels", &Steps::reverse_channels, itself)
      .def("mean", nb::overload_cast<float>(&Steps::mean), "value"_a, itself)
      .def("mean", nb::overload_cast<Floats>(&Steps::mean), "values"_a, itself)
      .def("scale", nb::overload_cast<float>(&Steps::scale), "value"_a, itself)
      .def("scale", nb::overload_cast<Floats>(&Steps::scale), "values"_a, itself)
      .def("resize", nb::overload_cast<ResizeAlgorithm>(&Steps::resize), "alg"_a, itself)
      .def("resize", nb::overload_cast<ResizeAlgorithm, size_t, size_t>(&Steps::resize), "alg"_a, "dst_height"_a,
           "dst_width"_a, itself)
      .def("crop", &Steps::crop, "begin"_a, "end"_a, itself)
      .def("pad", &Steps::pad, "pads_begin"_a, "pads_end"_a, "value"_a, "mode"_a, itself);
  def_steps<PostProcessSteps>(module, "PostProcessSteps");

  nb::class_<InputInfo>(module, "InputInfo")
      .def("tensor", &InputInfo::tensor, part)
      .def("preprocess", &InputInfo::preprocess, part)
      .def("model", &InputInfo::model, part);
  nb::class_<OutputInfo>(module, "OutputInfo")
      .def("tensor", &OutputInfo::tensor, part)
      .def("postprocess", &OutputInfo::postprocess, part)
      .def("model", &OutputInfo::model, part);

  using Processor = PrePostProcessor;
  nb::class_<Processor> type(module, "PrePostProcessor", "Builds conversions of inputs and outputs into a model.");
  type.def(nb::init<const std::shared_ptr<Model>&>(), "model"_a)
      .def("build", &Processor::build)
      .def("__str__", [](const Processor& self) { return (std::ostringstream() << self).str(); });
  def_parts<Processor, InputInfo>(type, "input", "input_index", &Processor::input, &Processor::input,
                                  &Processor::input);
  def_parts<Processor, OutputInfo>(type, "output", "output_index", &Processor::output, &Processor::output,
                                   &Processor::output);
}

}  // namespace tannin::python
