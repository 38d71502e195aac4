// Finds objects in a stream of frames of any sizes, with several requests at once. The boxes come out in the order of
// the frames, and in each frame's own pixels. The model is an SSD that takes BGR and gives rows of [image, class,
// score, left, top, right, bottom], with the sides of the frame as 1.

#include "picture.hpp"

namespace {

void print_boxes(const std::string& path, ov::InferRequest& request) {
  const ov::Shape frame = request.get_input_tensor().get_shape();
  const ov::Tensor boxes = request.get_output_tensor();
  if (boxes.get_shape().empty() || boxes.get_shape().back() != 7) {
    throw std::runtime_error("The model must give rows of 7 numbers, as DetectionOutput does.");
  }
  const auto x = [&](float share) { return std::lround(std::clamp(share, 0.0F, 1.0F) * static_cast<float>(frame[2])); };
  const auto y = [&](float share) { return std::lround(std::clamp(share, 0.0F, 1.0F) * static_cast<float>(frame[1])); };
  // A row whose image is -1 ends the list.
  const float* end = boxes.data<float>() + boxes.get_size();
  for (const float* box = boxes.data<float>(); box < end && box[0] >= 0; box += 7) {
    if (box[2] < 0.5F) continue;
    std::cout << path << ": class " << box[1] << " from (" << x(box[3]) << ", " << y(box[4]) << ") to (" << x(box[5])
              << ", " << y(box[6]) << "), score " << box[2] << '\n';
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 4) throw std::runtime_error("Usage: detect MODEL DEVICE FRAME...");
  run_stream(taking_pictures(ov::Core().read_model(argv[1]), true), argv[2], {argv + 3, argv + argc}, print_boxes);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
