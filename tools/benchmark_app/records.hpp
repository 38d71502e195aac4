#pragma once

// The files that benchmark_app reads and writes for other programs.

#include "tools/benchmark_app/measurement.hpp"

namespace tannin::tools::benchmark {

/// A configuration is JSON of the form {"CPU": {"NUM_STREAMS": "2"}}. Loading gives the properties of each device.
std::map<std::string, AnyMap> load_configuration(const std::string& path);
void dump_configuration(const Options& options);

/// Writes benchmark_report and, if there are steps, benchmark_<type>_report, as .csv or .json.
void write_reports(const Options& options, const Measurement& measurement, const std::vector<ProfilingInfo>& steps);
/// Chrome's trace format: a row of inferences for each request, and one with the steps, end to end.
void write_trace(const std::string& path, const Measurement& measurement, const std::vector<ProfilingInfo>& steps);

}  // namespace tannin::tools::benchmark
