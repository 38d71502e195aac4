#include "tannin/core.hpp"
#include "tools/benchmark_app/records.hpp"
#include "tools/benchmark_app/report.hpp"
#include "tools/benchmark_app/setup.hpp"
#include "tools/kit/failure.hpp"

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

void warm_up(std::vector<InferRequest>& requests, const InputSet& inputs) {
  for (InferRequest& request : requests) bind(request, inputs);
  timed("First inference", [&] { requests.front().infer(); });
  for (size_t i = 1; i < requests.size(); ++i) requests[i].infer();
}

void run(int argc, char** argv) {
  const std::optional<Options> options = parse_options(argc, argv);
  if (!options) return;
  info("Tannin {}", get_version().buildNumber);
  const Core core;
  info("Device: {}", core.get_property(options->device, device::full_name));

  std::shared_ptr<Model> model;
  timed("Read model", [&] { model = core.read_model(options->model, {}, options->properties); });
  adapt_model(model, *options);
  report_ports(*model);
  const std::vector<InputSet> sets = make_inputs(*model, *options);
  report_inputs(sets);

  CompiledModel compiled;
  timed("Compile model", [&] { compiled = core.compile_model(model, options->device, options->properties); });
  report_properties(compiled);
  if (!options->dumped_configuration.empty()) dump_configuration(*options);

  std::vector<InferRequest> requests = make_requests(compiled, *options);
  if (!options->no_warmup) warm_up(requests, sets.front());
  info("Start inference {}, {} inference requests, limits:{}{}", options->is_async ? "asynchronously" : "synchronously",
       requests.size(), options->seconds > 0 ? fmt::format(" {} ms duration", 1000 * options->seconds) : "",
       options->iterations > 0 ? fmt::format(" {} iterations", options->iterations) : "");
  const Measurement measurement = measure(requests, sets, *options);

  const bool needs_steps = options->shows_steps || options->reports_steps();
  const auto steps = needs_steps ? profile_steps(requests.front(), sets.front()) : std::vector<ProfilingInfo>();
  if (options->shows_steps) report_steps(steps, *options);
  info("Execution Devices: [ {} ]", compiled.get_property(execution_devices.name()).as<std::string>());
  report_measurement(measurement, sets, *options);
  if (!options->report_type.empty()) write_reports(*options, measurement, steps);
}

}  // namespace
}  // namespace tannin::tools::benchmark

int main(int argc, char** argv) {
  return tannin::tools::guarded("[ ERROR ] ", tannin::tools::benchmark::run, argc, argv);
}
