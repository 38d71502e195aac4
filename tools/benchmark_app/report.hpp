#pragma once

// The lines that scripts written for OpenVINO's benchmark_app look for are kept as they are there.

#include <fmt/core.h>

#include "tannin/compiled_model.hpp"
#include "tools/benchmark_app/measurement.hpp"

namespace tannin::tools::benchmark {

void print_info(std::string_view line);
template <typename... Args>
void info(fmt::format_string<Args...> pattern, Args&&... arguments) {
  print_info(fmt::vformat(pattern, fmt::make_format_args(arguments...)));
}

void report_ports(const Model& model);
void report_properties(const CompiledModel& compiled);
/// What the process holds, and if the model has been compiled, what that holds on its device.
void report_memory(std::string_view moment, const CompiledModel& compiled = {});
void report_inputs(const std::vector<InputSet>& sets);
void report_steps(std::vector<ProfilingInfo> steps, const Options& options);
void report_measurement(const Measurement& measurement, const std::vector<InputSet>& sets, const Options& options);

}  // namespace tannin::tools::benchmark
