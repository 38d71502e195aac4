// Prints the likeliest classes of a picture. Resizing and conversion are built into the model.

#include <stb/stb_image.h>

#include <iomanip>
#include <tannin/tannin.hpp>

namespace ov = tannin;

namespace {

/// A rough sketch of an NHWC image's first channel.
void sketch(const ov::Tensor& image) {
  const ov::Shape& shape = image.get_shape();
  constexpr size_t rows = 14;
  constexpr size_t columns = 28;
  for (size_t row = 0; row < rows; ++row) {
    for (size_t column = 0; column < columns; ++column) {
      const size_t pixel = row * shape[1] / rows * shape[2] + column * shape[2] / columns;
      std::cout << "#+. "[image.data<uint8_t>()[pixel * shape[3]] / 64];
    }
    std::cout << '\n';
  }
}

void classify(const std::string& model_path, const std::string& image_path, const std::string& device) {
  ov::Core core;
  const std::shared_ptr<ov::Model> model = core.read_model(model_path);

  const size_t channels = model->input().get_partial_shape()[1].get_length();
  if (channels != 1 && channels != 3) throw std::runtime_error("The model must take one grey or RGB image, as NCHW.");
  int width = 0;
  int height = 0;
  const std::unique_ptr<stbi_uc, void (*)(void*)> pixels(
      stbi_load(image_path.c_str(), &width, &height, nullptr, static_cast<int>(channels)), stbi_image_free);
  if (!pixels) throw std::runtime_error("Cannot read the picture " + image_path + ": " + stbi_failure_reason());
  const ov::Tensor image(ov::element::u8, {1, static_cast<size_t>(height), static_cast<size_t>(width), channels},
                         pixels.get());

  ov::preprocess::PrePostProcessor processor(model);
  processor.input().tensor().set_element_type(ov::element::u8).set_layout("NHWC").set_shape(image.get_shape());
  processor.input().preprocess().convert_element_type().resize(ov::preprocess::ResizeAlgorithm::RESIZE_LINEAR);
  processor.input().model().set_layout("NCHW");
  processor.output().tensor().set_element_type(ov::element::f32);

  ov::InferRequest request = core.compile_model(processor.build(), device).create_infer_request();
  request.set_input_tensor(image);
  request.infer();

  const ov::Tensor output = request.get_output_tensor();
  const float* scores = output.data<float>();
  std::vector<size_t> classes(output.get_size());
  std::iota(classes.begin(), classes.end(), 0);
  std::stable_sort(classes.begin(), classes.end(), [&](size_t a, size_t b) { return scores[a] > scores[b]; });
  classes.resize(std::min<size_t>(classes.size(), 3));
  sketch(image);
  std::cout << std::fixed << std::setprecision(3);
  for (const size_t index : classes) std::cout << "class " << index << ": " << scores[index] << '\n';
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3 && argc != 4) throw std::runtime_error("Usage: classify MODEL PICTURE [DEVICE]");
  classify(argv[1], argv[2], argc == 4 ? argv[3] : "CPU");
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
