// Classifies a stream of pictures of any sizes with several requests at once, and prints the results in order.

#include "picture.hpp"

int main(int argc, char** argv) try {
  if (argc < 4) throw std::runtime_error("Usage: stream MODEL DEVICE PICTURE...");
  const std::vector<std::string> paths(argv + 3, argv + argc);

  ov::Core core;
  const ov::CompiledModel model = core.compile_model(taking_pictures(core.read_model(argv[1])), argv[2],
                                                     ov::hint::performance_mode(ov::hint::PerformanceMode::THROUGHPUT));
  std::vector<ov::InferRequest> ring(model.get_property(ov::optimal_number_of_infer_requests));
  for (ov::InferRequest& request : ring) request = model.create_infer_request();

  // Picture i goes to request i % n, which first hands in the result for picture i - n.
  for (size_t i = 0; i < paths.size() + ring.size(); ++i) {
    ov::InferRequest& request = ring[i % ring.size()];
    if (i >= ring.size()) {
      request.wait();
      const ov::Tensor output = request.get_output_tensor();
      const float* scores = output.data<float>();
      std::cout << "class " << std::max_element(scores, scores + output.get_size()) - scores << " in "
                << paths[i - ring.size()] << '\n';
    }
    if (i < paths.size()) {
      request.set_input_tensor(read_picture(paths[i], model));
      request.start_async();
    }
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
