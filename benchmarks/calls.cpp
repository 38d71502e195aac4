// What a call costs when the model does next to nothing, and what it costs to bring a 1080p frame down to 224 x 224.
// It builds against OpenVINO too.

#include "../tests/drop_in/program.hpp"

namespace {

using namespace ov::preprocess;
using Clock = std::chrono::steady_clock;

template <typename Action>
void time_of(const char* label, const Action& action) {
  std::vector<double> times;
  for (const auto end = Clock::now() + std::chrono::milliseconds(300); Clock::now() < end;) {
    const Clock::time_point began = Clock::now();
    action();
    times.push_back(std::chrono::duration<double, std::micro>(Clock::now() - began).count());
  }
  std::sort(times.begin(), times.end());
  show(label, times[times.size() / 2], "us");
}

void time_frame(ov::Core& core, const char* label, ColorFormat format, bool resizes_bytes) {
  const std::shared_ptr<ov::Model> model = core.read_model(path_of("picture"));
  model->reshape({1, 3, 224, 224});
  PrePostProcessor processor(model);
  processor.input().model().set_layout("NCHW");
  processor.input().tensor().set_element_type(ov::element::u8).set_layout("NHWC").set_color_format(format);
  processor.input().tensor().set_spatial_static_shape(1080, 1920);
  PreProcessSteps& steps = processor.input().preprocess();
  if (resizes_bytes) {
    steps.resize(ResizeAlgorithm::RESIZE_LINEAR).convert_element_type().convert_color(ColorFormat::RGB);
  } else {
    steps.convert_color(ColorFormat::RGB).convert_element_type().resize(ResizeAlgorithm::RESIZE_LINEAR);
  }
  steps.mean({124, 116, 104}).scale({58, 57, 57});
  ov::InferRequest request = core.compile_model(processor.build(), "CPU").create_infer_request();
  request.set_input_tensor(ramp<uint8_t>(model->input().get_shape()));
  time_of(label, [&] { request.infer(); });
}

}  // namespace

int main() try {
  ov::Core core;
  core.set_property("CPU", ov::hint::inference_precision(ov::element::f32));
  ov::InferRequest request = core.compile_model(path_of("picture"), "CPU").create_infer_request();
  time_of("infer", [&] { request.infer(); });
  time_of("start_async and wait", [&] {
    request.start_async();
    request.wait();
  });
  time_frame(core, "BGR frame, converted first", ColorFormat::BGR, false);
  time_frame(core, "BGR frame, resized first", ColorFormat::BGR, true);
  time_frame(core, "NV12 frame", ColorFormat::NV12_SINGLE_PLANE, false);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
