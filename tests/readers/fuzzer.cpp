// libFuzzer's way into the readers, and on through compiling and running. The argument --reader=NAME picks one.

#include <fstream>
#include <iostream>
#include <span>
#include <sstream>

#include "tannin/tannin.hpp"
#include "tools/kit/failure.hpp"
#include "tools/kit/npy.hpp"

namespace tannin::test {
namespace {

namespace fs = std::filesystem;

const AnyMap& limits() {
  static const AnyMap map{{"MEMORY_LIMIT", 16 << 20}, {"INFERENCE_NUM_THREADS", 1}, {"COMPILATION_NUM_THREADS", 1}};
  return map;
}

void run(const CompiledModel& compiled) {
  InferRequest request = compiled.create_infer_request();
  request.start_async();
  if (request.wait_for(std::chrono::seconds(1))) return;
  request.cancel();
  request.wait();
}

/// An ONNX model, or an .xml, a zero byte and a .bin.
void read_model(const std::string& bytes) {
  const size_t end = bytes.starts_with('<') ? bytes.find('\0') : std::string::npos;
  std::string bin = end == std::string::npos ? "" : bytes.substr(end + 1);
  const auto model = Core().read_model(bytes.substr(0, end), Tensor(element::u8, {bin.size()}, bin.data()));
  run(Core().compile_model(model, "CPU", limits()));
}

void read_blob(const std::string& bytes) {
  std::istringstream stream(bytes);
  run(Core().import_model(stream, "CPU", limits()));
}

void read_npy(const std::string& bytes) {
  std::istringstream stream(bytes);
  tools::read_npy(stream, bytes.size());
}

std::string text_of(const fs::path& file) { return (std::ostringstream() << std::ifstream(file).rdbuf()).str(); }

/// The input is written somewhere over the one entry of a cache, which then ends there if the input's size is odd.
/// Whatever it holds, the answer must be right and the entry whole again.
void read_cache(const std::string& bytes) noexcept {
  static const auto model = Core().read_model(R"(<net version="11"><layers>
    <layer id="0" type="Parameter" version="opset1"><data element_type="f32" shape="1"/><output><port id="0"/></output></layer>
    <layer id="1" type="Exp" version="opset1"><input><port id="0"/></input><output><port id="1"/></output></layer>
    <layer id="2" type="Result" version="opset1"><input><port id="0"/></input></layer></layers><edges>
    <edge from-layer="0" from-port="0" to-layer="1" to-port="0"/><edge from-layer="1" from-port="1" to-layer="2" to-port="0"/>
    </edges></net>)",
                                              Tensor());
  const auto answer = [] {
    InferRequest request = Core()
                               .compile_model(model, "GPU", cache_dir("fuzzed-cache"), log::level(log::Level::ERR))
                               .create_infer_request();
    request.infer();
    return *request.get_output_tensor().data<float>();
  };
  static const fs::path entry =
      (fs::remove_all("fuzzed-cache"), answer(), fs::directory_iterator("fuzzed-cache")->path());
  static const std::string whole = text_of(entry);
  // The first bytes say where the rest go.
  const size_t place = std::hash<std::string>()(bytes.substr(0, 3)) % whole.size();
  const std::string patch = bytes.substr(std::min<size_t>(3, bytes.size()));
  std::ofstream(entry) << std::string(whole).replace(place, bytes.size() % 2 == 0 ? patch.size() : whole.size(), patch);
  if (answer() == 1 && text_of(entry) == whole) return;
  // A driver may have taken over the signal that libFuzzer reports.
  std::cerr << "The answer is wrong, or " << entry << " was not mended.\n";
  std::abort();
}

void (*reader)(const std::string&) = nullptr;

}  // namespace
}  // namespace tannin::test

// NOLINTBEGIN(readability-identifier-naming)
extern "C" int LLVMFuzzerInitialize(const int* count, char*** arguments) {
  using namespace tannin::test;
  const std::map<std::string_view, decltype(reader)> readers{{"--reader=ir", read_model},
                                                             {"--reader=onnx", read_model},
                                                             {"--reader=npy", read_npy},
                                                             {"--reader=blob", read_blob},
                                                             {"--reader=cache", read_cache}};
  for (const char* argument : std::span(*arguments, *count)) {
    if (readers.contains(argument)) reader = readers.at(argument);
  }
  if (reader == nullptr) tannin::tools::refuse("Name a reader: --reader=ir, onnx, npy, blob or cache.");
  return 0;
}

// Only the errors that explain themselves are caught.
extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  try {
    tannin::test::reader({data, size});
  } catch (const tannin::Exception&) {
    return 0;
  }
  return 0;
}
// NOLINTEND(readability-identifier-naming)
