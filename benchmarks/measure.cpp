// Tannin's side of a comparison. It takes the same arguments and prints the same figures as peer.py, which defines
// them.

#include <algorithm>

#include "tannin/core.hpp"
#include "tools/kit/command_line.hpp"
#include "tools/kit/failure.hpp"
#include "tools/kit/files.hpp"
#include "tools/kit/npy.hpp"
#include "tools/kit/process.hpp"

namespace tannin::tools {
namespace {

namespace fs = std::filesystem;

TensorVector read_inputs(const fs::path& folder) {
  TensorVector inputs;
  for (fs::path file; fs::exists(file = folder / fmt::format("in_{}.npy", inputs.size()));) {
    inputs.push_back(read_npy(file));
  }
  return inputs;
}

void infer(InferRequest& request, const TensorVector& inputs) {
  for (size_t i = 0; i < inputs.size(); ++i) request.set_input_tensor(i, inputs[i]);
  request.infer();
}

void write_outputs(InferRequest& request, const fs::path& folder) {
  make_folder(folder);
  for (size_t i = 0; i < request.get_compiled_model().outputs().size(); ++i) {
    write_npy(folder / fmt::format("out_{}.npy", i), request.get_output_tensor(i));
  }
}

void measure(int argc, char** argv) {
  std::string model;
  std::string device = "CPU";
  std::string precision = "f32";
  std::vector<std::string> folders;
  std::string output;
  double seconds = 0;
  const Command command("measure", "Runs sets of inputs through one request, and times the last.");
  command.required("-m", model, "The model.");
  command.option("-d", device, "The device.");
  command.option("-p", precision, "What products read: f32, f16 or bf16.");
  command.option("-i", folders, "Folders that hold in_<i>.npy.");
  command.required("-o", output, "The outputs of set k go to <k>/out_<i>.npy in this folder.");
  command.option("-t", seconds, 3600, "Seconds to time the last set for.");
  if (!command.parse(argc, argv)) return;
  if (folders.empty()) refuse("-i names no folder.");
  const TensorVector first = read_inputs(folders.front());

  const double resident = memory_mb("VmRSS:");
  const Clock::time_point began = Clock::now();
  InferRequest request =
      Core().compile_model(model, device, {{hint::inference_precision.name(), precision}}).create_infer_request();
  infer(request, first);
  const double start = milliseconds_since(began);
  const double peak = memory_mb("VmHWM:") - resident;

  for (size_t set = 0; set < folders.size(); ++set) {
    if (set > 0) infer(request, read_inputs(folders[set]));
    write_outputs(request, fs::path(output) / std::to_string(set));
  }
  std::vector<double> times;
  for (const Clock::time_point first_run = Clock::now(); milliseconds_since(first_run) < 1000 * seconds;) {
    const Clock::time_point before = Clock::now();
    request.infer();
    times.push_back(milliseconds_since(before));
  }
  std::ranges::sort(times);
  fmt::print("{{\"latency_ms\": {}, \"start_ms\": {}, \"peak_mb\": {}}}\n", times.empty() ? 0 : times[times.size() / 2],
             start, peak);
}

}  // namespace
}  // namespace tannin::tools

int main(int argc, char** argv) { return tannin::tools::guarded("", tannin::tools::measure, argc, argv); }
