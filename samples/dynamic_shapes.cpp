// Leaves a model's batch size open, and runs several sizes through one request, with no further compiling.

#include <tannin/tannin.hpp>

namespace ov = tannin;

int main(int argc, char** argv) try {
  if (argc != 2 && argc != 3) throw std::runtime_error("Usage: dynamic_shapes MODEL [DEVICE]");
  ov::Core core;
  const std::shared_ptr<ov::Model> model = core.read_model(argv[1]);
  ov::PartialShape shape = model->input().get_partial_shape();
  shape[0] = ov::Dimension(1, 16);
  model->reshape(shape);
  std::cout << shape << " gives " << model->output().get_partial_shape() << '\n';

  ov::InferRequest request = core.compile_model(model, argc == 3 ? argv[2] : "CPU").create_infer_request();
  ov::Tensor input = request.get_input_tensor();
  for (const int batch : {1, 16, 5}) {
    shape[0] = batch;
    input.set_shape(shape.to_shape());
    std::memset(input.data(), 0, input.get_byte_size());
    request.infer();
    std::cout << input.get_shape() << " gives " << request.get_output_tensor().get_shape() << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
