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
  bool compiles_file = false;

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
  /// Whether copying the inputs into the requests is part of each timed inference.
  bool times_inputs = false;

  int percentile = 50;
  bool shows_steps = false;
  bool sorts_steps = false;
  bool hides_idle_steps = false;
  bool shows_each_shape = false;
  std::string report_type;
  std::string report_folder = ".";
  bool reports_json = false;
  std::string dumped_configuration;
  std::string runtime_model;
  std::string trace;

  bool imports() const { return model.ends_with(".blob"); }
  bool edits_model() const {
    return batch > 0 || !(shape + input_type + output_type + port_types + means + scales).empty();
  }
  bool reports_steps() const { return !report_type.empty() && report_type != "no_counters"; }
  bool needs_steps() const { return shows_steps || reports_steps() || !runtime_model.empty() || !trace.empty(); }
};

/// Nothing if the help was asked for.
std::optional<Options> parse_options(int argc, char** argv);

}  // namespace tannin::tools::benchmark
