// Shows what computing in bf16 does to a model's answer. A device that lacks bf16 rounds as one that has it would.

#include "picture.hpp"

int main(int argc, char** argv) try {
  if (argc != 3 && argc != 4) throw std::runtime_error("Usage: bf16 MODEL PICTURE [DEVICE]");
  ov::Core core;
  const std::shared_ptr<ov::Model> model = taking_pictures(core.read_model(argv[1]));
  const auto answer = [&](ov::element::Type type) {
    const ov::CompiledModel compiled =
        core.compile_model(model, argc == 4 ? argv[3] : "CPU", ov::hint::inference_precision(type));
    ov::InferRequest request = compiled.create_infer_request();
    request.set_input_tensor(read_picture(argv[2], compiled));
    request.infer();
    const ov::Tensor output = request.get_output_tensor();
    std::vector<float> values(output.data<float>(), output.data<float>() + output.get_size());
    std::cout << compiled.get_property(ov::hint::inference_precision) << ": element "
              << std::max_element(values.begin(), values.end()) - values.begin() << " is the largest\n";
    return values;
  };

  const std::vector<float> exact = answer(ov::element::f32);
  const std::vector<float> rounded = answer(ov::element::bf16);
  double error = 0;
  double size = 0;
  for (size_t i = 0; i < std::min(exact.size(), rounded.size()); ++i) {
    error += std::pow(rounded[i] - exact[i], 2);
    size += std::pow(exact[i], 2);
  }
  std::cout << "Relative L2 error: " << std::sqrt(error / size) << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
