// Shows how much GPU memory a model of static shape takes at each stage, and that all of it comes back.

#include <tannin/tannin.hpp>

namespace ov = tannin;

int main(int argc, char** argv) try {
  if (argc != 2) throw std::runtime_error("Usage: gpu_memory MODEL");
  ov::Core core;
  const auto report = [&](const char* stage) {
    uint64_t total = 0;
    for (const auto& [kind, bytes] : core.get_property("GPU", ov::intel_gpu::memory_statistics)) total += bytes;
    std::cout << stage << ": " << total << " bytes\n";
  };

  report("At the start");
  {
    ov::CompiledModel model = core.compile_model(argv[1], "GPU");
    report("Compiled");
    ov::InferRequest request = model.create_infer_request();
    request.infer();
    report("After an inference");
  }
  report("Released");
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
