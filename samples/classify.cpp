// Prints the likeliest classes of a picture. Resizing and conversion are built into the model.

#include <iomanip>

#include "picture.hpp"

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
  const ov::CompiledModel model = core.compile_model(taking_pictures(core.read_model(model_path)), device);
  const ov::Tensor image = read_picture(image_path, model);
  ov::InferRequest request = model.create_infer_request();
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
