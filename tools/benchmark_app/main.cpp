#include "tannin/core.hpp"
#include "tools/benchmark_app/records.hpp"
#include "tools/benchmark_app/report.hpp"
#include "tools/benchmark_app/setup.hpp"
#include "tools/kit/failure.hpp"
#include "tools/kit/files.hpp"

namespace tannin::tools::benchmark {
namespace {

template <typename Action>
void timed(std::string_view what, const Action& action) {
  const Clock::time_point began = Clock::now();
  action();
  info("{} took {:.2f} ms", what, milliseconds(Clock::now() - began));
}

std::vector<InferRequest> make_requests(const CompiledModel& compiled, const Options& options) {
  const size_t wanted =
      options.requests > 0 ? options.requests : compiled.get_property(optimal_number_of_infer_requests);
  std::vector<InferRequest> requests(options.is_async ? wanted : 1);
  for (InferRequest& request : requests) request = compiled.create_infer_request();
  return requests;
}

void warm_up(std::vector<InferRequest>& requests) {
  timed("First inference", [&] { requests.front().infer(); });
  for (size_t i = 1; i < requests.size(); ++i) requests[i].infer();
  // A request's second run moves its arena to huge pages.
  for (InferRequest& request : requests) request.infer();
}

/// Gives the compiled model, and its ports with their layouts.
std::pair<CompiledModel, std::shared_ptr<Model>> load(const Core& core, const Options& options) {
  std::shared_ptr<Model> model;
  CompiledModel compiled;
  if (!options.compiles_file && !options.imports()) {
    timed("Read model", [&] { model = core.read_model(options.model, {}, options.properties); });
    report_memory("reading");
    adapt_model(model, options);
    timed("Compile model", [&] { compiled = core.compile_model(model, options.device, options.properties); });
    return {compiled, model};
  }
  if (options.edits_model()) {
    fmt::print(stderr,
               "[ WARNING ] With -lfile or a .blob, options that change the model, such as -shape, -b and -ip, have no "
               "effect.\n");
  }
  if (options.imports()) {
    std::ifstream file = open_file(options.model);
    timed("Import model", [&] { compiled = core.import_model(file, options.device, options.properties); });
  } else {
    timed("Compile model", [&] { compiled = core.compile_model(options.model, options.device, options.properties); });
  }
  // It is made anew for each call, and has the same ports.
  model = std::const_pointer_cast<Model>(compiled.get_runtime_model());
  apply_layouts(*model, options);
  return {compiled, model};
}

void run(int argc, char** argv) {
  const std::optional<Options> options = parse_options(argc, argv);
  if (!options) return;
  info("Tannin {}", get_version().buildNumber);
  const Core core;
  info("Device: {}", core.get_property(options->device, device::full_name));

  const auto [compiled, model] = load(core, *options);
  report_ports(*model);
  report_memory("compiling", compiled);
  report_properties(compiled);
  if (!options->dumped_configuration.empty()) dump_configuration(*options);
  const std::vector<InputSet> sets = make_inputs(*model, *options);
  report_inputs(sets);

  std::vector<InferRequest> requests = make_requests(compiled, *options);
  for (InferRequest& request : requests) fill(request, sets.front());
  if (!options->no_warmup) warm_up(requests);
  info("Start inference {}, {} inference requests, limits:{}{}", options->is_async ? "asynchronously" : "synchronously",
       requests.size(), options->seconds > 0 ? fmt::format(" {} ms duration", 1000 * options->seconds) : "",
       options->iterations > 0 ? fmt::format(" {} iterations", options->iterations) : "");
  const Measurement measurement = measure(requests, sets, *options);

  const auto steps =
      options->needs_steps() ? profile_steps(requests.front(), sets.front()) : std::vector<ProfilingInfo>();
  if (options->shows_steps) report_steps(steps, *options);
  report_memory("running", compiled);
  info("Execution Devices: [ {} ]", compiled.get_property(execution_devices.name()).as<std::string>());
  report_measurement(measurement, sets, *options);
  if (!options->report_type.empty()) write_reports(*options, measurement, steps);
  if (!options->trace.empty()) write_trace(options->trace, measurement, steps);
  if (!options->runtime_model.empty()) serialize(compiled.get_runtime_model(), options->runtime_model);
}

}  // namespace
}  // namespace tannin::tools::benchmark

int main(int argc, char** argv) {
  return tannin::tools::guarded("[ ERROR ] ", tannin::tools::benchmark::run, argc, argv);
}
