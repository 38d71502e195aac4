// Tints each pixel of a picture by its class, and writes the result. The model gives scores as [1,classes,H,W].

#include <stb/stb_image_write.h>

#include "picture.hpp"

namespace {

/// The likeliest class at a place, with the sides of the picture as 1.
size_t class_at(const ov::Tensor& scores, double y, double x) {
  const ov::Shape& shape = scores.get_shape();
  const size_t area = shape[2] * shape[3];
  const float* pixel = scores.data<float>() + static_cast<size_t>(y * static_cast<double>(shape[2])) * shape[3] +
                       static_cast<size_t>(x * static_cast<double>(shape[3]));
  size_t best = 0;
  for (size_t other = 1; other < shape[1]; ++other) best = pixel[other * area] > pixel[best * area] ? other : best;
  return best;
}

void segment(const std::string& model_path, const std::string& from, const std::string& to, const std::string& device) {
  ov::Core core;
  const ov::CompiledModel model = core.compile_model(taking_pictures(core.read_model(model_path)), device);
  const ov::Tensor picture = read_picture(from, model);
  ov::InferRequest request = model.create_infer_request();
  request.set_input_tensor(picture);
  request.infer();
  const ov::Tensor scores = request.get_output_tensor();
  if (scores.get_shape().size() != 4) throw std::runtime_error("The model must give scores as [1,classes,H,W].");

  const auto height = static_cast<int>(picture.get_shape()[1]);
  const auto width = static_cast<int>(picture.get_shape()[2]);
  const size_t channels = picture.get_shape()[3];
  const uint8_t* pixel = picture.data<uint8_t>();
  std::vector<uint8_t> tinted;
  std::map<size_t, size_t> areas;
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x, pixel += channels) {
      const size_t label = class_at(scores, (y + 0.5) / height, (x + 0.5) / width);
      ++areas[label];
      constexpr std::array<size_t, 3> steps{233, 89, 157};
      for (size_t c = 0; c < 3; ++c) tinted.push_back((pixel[c % channels] + label * steps[c] % 256) / 2);
    }
  }
  if (stbi_write_png(to.c_str(), width, height, 3, tinted.data(), 0) == 0)
    throw std::runtime_error("Cannot write " + to);
  for (const auto& [label, area] : areas) std::cout << "class " << label << ": " << area << " pixels\n";
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4 && argc != 5) throw std::runtime_error("Usage: segment MODEL PICTURE RESULT.png [DEVICE]");
  segment(argv[1], argv[2], argv[3], argc == 5 ? argv[4] : "CPU");
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
