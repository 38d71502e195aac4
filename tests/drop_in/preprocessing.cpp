#include "program.hpp"

namespace {

using namespace ov::preprocess;

/// Runs a model that gives its f32 [1,3,4,4] input back, on a ramp of bytes.
template <typename T = float, typename Describe>
void try_steps(ov::Core& core, const std::string& label, const Describe& describe) {
  const std::shared_ptr<ov::Model> model = core.read_model(path_of("picture"));
  PrePostProcessor processor(model);
  InputInfo& input = processor.input();
  input.model().set_layout("NCHW");
  input.tensor().set_element_type(ov::element::u8).set_layout("NHWC");
  describe(input.tensor(), input.preprocess(), processor.output());
  if (const std::string result = outcome([&] { processor.build(); }); result != "returns") return show(label, result);
  ov::InferRequest request = core.compile_model(model, "CPU").create_infer_request();
  for (const auto& port : model->inputs()) {
    show(label, port.get_any_name(), port.get_element_type(), port.get_partial_shape(),
         ov::layout::get_layout(port).to_string());
    const ov::Shape shape = port.get_partial_shape().is_static() ? port.get_shape() : ov::Shape{1, 6, 10, 3};
    request.set_tensor(port.get_any_name(), ramp<uint8_t>(shape, 20, 7));
  }
  request.infer();
  show(label, elements<T>(request.get_output_tensor()));
}

}  // namespace

void try_preprocessing(ov::Core& core) {
  try_steps(core, "Implicit", [](auto&, auto&, auto&) {});
  try_steps(core, "Normalised", [](auto& tensor, auto& steps, auto&) {
    tensor.set_color_format(ColorFormat::BGR);
    steps.convert_element_type(ov::element::f32).convert_color(ColorFormat::RGB).mean({1, 2, 3}).scale({2, 4, 10});
  });
  try_steps(core, "Scaled bytes", [](auto&, auto& steps, auto&) { steps.scale(2); });
  for (const ResizeAlgorithm algorithm : {ResizeAlgorithm::RESIZE_LINEAR, ResizeAlgorithm::RESIZE_NEAREST}) {
    try_steps(core, "Any size", [&](auto& tensor, auto& steps, auto&) {
      tensor.set_spatial_dynamic_shape();
      steps.convert_element_type().reverse_channels().resize(algorithm);
    });
  }
  try_steps(core, "Letterbox", [](auto& tensor, auto& steps, auto&) {
    tensor.set_spatial_static_shape(6, 10);
    steps.convert_element_type().crop({0, 2, 1, 0}, {1, 6, 9, 3}).resize(ResizeAlgorithm::RESIZE_LINEAR, 2, 4);
    steps.convert_layout("NCHW").pad({0, 0, 1, 0}, {0, 0, 1, 0}, 114, PaddingMode::CONSTANT);
  });
  try_steps(core, "Grey", [](auto& tensor, auto& steps, auto&) {
    tensor.set_shape({1, 4, 4, 3}).set_color_format(ColorFormat::RGB);
    steps.convert_element_type()
        .convert_color(ColorFormat::GRAY)
        .scale(3)
        .pad({0, 0, 0, 0}, {0, 0, 0, 2}, 0, PaddingMode::CONSTANT);
  });
  for (const ColorFormat format : {ColorFormat::NV12_SINGLE_PLANE, ColorFormat::NV12_TWO_PLANES,
                                   ColorFormat::I420_SINGLE_PLANE, ColorFormat::I420_THREE_PLANES}) {
    try_steps(core, "YUV", [&](auto& tensor, auto& steps, auto&) {
      std::vector<std::string> planes;
      if (format == ColorFormat::NV12_TWO_PLANES) planes = {"y", "uv"};
      if (format == ColorFormat::I420_THREE_PLANES) planes = {"y", "u", "v"};
      tensor.set_color_format(format, planes).set_spatial_static_shape(8, 16);
      steps.convert_color(ColorFormat::BGR).convert_element_type().resize(ResizeAlgorithm::RESIZE_LINEAR);
    });
  }
  try_steps<uint8_t>(core, "Output", [](auto&, auto&, OutputInfo& output) {
    output.model().set_layout("NCHW");
    output.postprocess().convert_element_type(ov::element::u8);
    output.tensor().set_element_type(ov::element::u8).set_layout("NHWC");
  });
}
