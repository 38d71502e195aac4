#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tannin/any.hpp"

namespace tannin::tools::benchmark {

/// The command line. Empty text and 0 mean that an option was not given.
struct Options {
  std::string model;
  std::string device = "CPU";
  std::vector<std::string> input_files;
  AnyMap properties;

  std::string shape;
  std::string data_shape;
  std::string layout;
  int batch = 0;
  std::string input_type;
  std::string output_type;
  std::string port_types;
  std::string means;
  std::string scales;

  bool is_async = true;
  int requests = 0;
  int iterations = 0;
  double seconds = 0;
  /// Inferences started in a second.
  double max_rate = 0;
  bool no_warmup = false;

  int percentile = 50;
  bool shows_steps = false;
  bool sorts_steps = false;
  bool hides_idle_steps = false;
  bool shows_each_shape = false;
  std::string report_type;
  std::string report_folder = ".";
  bool reports_json = false;
  std::string dumped_configuration;

  bool reports_steps() const { return !report_type.empty() && report_type != "no_counters"; }
};

/// Nothing if the help was asked for.
std::optional<Options> parse_options(int argc, char** argv);

}  // namespace tannin::tools::benchmark
