// libFuzzer's way into the readers, and on through compiling and running. An input is a .npy file, an exported model,
// an ONNX model, or an .xml, a zero byte and a .bin.

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <sstream>

#include "tannin/tannin.hpp"
#include "tools/kit/failure.hpp"
#include "tools/kit/npy.hpp"

namespace tannin::test {
namespace {

void read_as_npy(const std::string& bytes) {
  static const int file = memfd_create("input", 0);
  if (ftruncate(file, 0) != 0 || pwrite(file, bytes.data(), bytes.size(), 0) < 0) std::abort();
  tools::read_npy(fmt::format("/proc/self/fd/{}", file));
}

CompiledModel compile(Core& core, std::string bytes) {
  const AnyMap limits{{"MEMORY_LIMIT", 16 << 20}, {"INFERENCE_NUM_THREADS", 1}, {"COMPILATION_NUM_THREADS", 1}};
  if (bytes.starts_with("Tannin")) {
    std::istringstream stream(bytes);
    return core.import_model(stream, "CPU", limits);
  }
  const size_t end = bytes.starts_with('<') ? bytes.find('\0') : std::string::npos;
  if (end == std::string::npos) return core.compile_model(core.read_model(bytes, Tensor()), "CPU", limits);
  const Tensor weights(element::u8, {bytes.size() - end - 1}, &bytes[end + 1]);
  return core.compile_model(core.read_model(bytes.substr(0, end), weights), "CPU", limits);
}

void run(InferRequest request) {
  request.start_async();
  if (request.wait_for(std::chrono::seconds(1))) return;
  request.cancel();
  request.wait();
}

}  // namespace
}  // namespace tannin::test

// Only the errors that explain themselves are caught.
extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {  // NOLINT(readability-identifier-naming)
  using namespace tannin;
  static Core core;
  const std::string bytes(data, size);
  try {
    bytes.starts_with("\x93NUMPY") ? test::read_as_npy(bytes)
                                   : test::run(test::compile(core, bytes).create_infer_request());
  } catch (const Exception&) {
    return 0;
  }
  return 0;
}
