// Classifies a stream of pictures of any sizes with several requests at once, and prints the results in order.

#include "picture.hpp"

int main(int argc, char** argv) try {
  if (argc < 4) throw std::runtime_error("Usage: stream MODEL DEVICE PICTURE...");
  const auto print_class = [](const std::string& path, ov::InferRequest& request) {
    const ov::Tensor output = request.get_output_tensor();
    const float* scores = output.data<float>();
    std::cout << "class " << std::max_element(scores, scores + output.get_size()) - scores << " in " << path << '\n';
  };
  run_stream(taking_pictures(ov::Core().read_model(argv[1])), argv[2], {argv + 3, argv + argc}, print_class);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
