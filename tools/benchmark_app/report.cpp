#include "tools/benchmark_app/report.hpp"

#include <algorithm>
#include <cmath>

#include "tannin/printable.hpp"
#include "tools/kit/process.hpp"

namespace tannin::tools::benchmark {
namespace {

/// Two decimals, as in OpenVINO, and more where those would not show three digits.
std::string figure(double value) {
  const int decimals = value > 0 ? std::clamp(2 - static_cast<int>(std::floor(std::log10(value))), 2, 6) : 2;
  return fmt::format("{:.{}f}", value, decimals);
}

void report_latency(std::vector<float> latencies, int percentile) {
  if (latencies.empty()) return;
  const Latency latency = summarize(std::move(latencies), percentile);
  const auto line = [](std::string_view label, double value) { info("   {:18}{} ms", label, figure(value)); };
  line(percentile == 50 ? "Median:" : fmt::format("{} percentile:", percentile), latency.percentile);
  line("Average:", latency.average);
  line("Min:", latency.min);
  line("Max:", latency.max);
}

std::string shapes_of(const InputSet& set) {
  std::string text;
  for (const Tensor& tensor : set.tensors) {
    text += " " + tensor.get_element_type().to_string() + tensor.get_shape().to_string();
  }
  return text;
}

void report_port_list(std::string_view title, const std::vector<Output<const Node>>& ports) {
  info("{}", title);
  for (const auto& port : ports) {
    info("    {} (node: {}) : {} / {} / {}", port.get_names().empty() ? "***NO_NAME***" : port.get_any_name(),
         port.get_node()->get_friendly_name(), port.get_element_type().to_string(),
         layout::get_layout(port).to_string(), port.get_partial_shape().to_string());
  }
}

double per_nanosecond(uint64_t count, const ProfilingInfo& step) {
  return step.exact_time.count() > 0 ? static_cast<double>(count) / static_cast<double>(step.exact_time.count()) : 0;
}

void report_algorithms(const std::vector<ProfilingInfo>& steps, double total_ms) {
  struct Sum {
    double ms = 0;
    int steps = 0;
  };
  std::map<std::string, Sum> by_algorithm;
  for (const ProfilingInfo& step : steps) {
    if (step.status != ProfilingInfo::EXECUTED) continue;
    Sum& sum = by_algorithm[step.node_type + " " + step.exec_type];
    sum.ms += milliseconds(step.exact_time);
    ++sum.steps;
  }
  std::vector<std::pair<std::string, Sum>> sums(by_algorithm.begin(), by_algorithm.end());
  std::ranges::sort(sums, std::greater(), [](const auto& entry) { return entry.second.ms; });
  info("By op and algorithm:");
  for (const auto& [name, sum] : sums) {
    info("{:10.4f} ms {:5.1f}% {:4} x {}", sum.ms, total_ms > 0 ? 100 * sum.ms / total_ms : 0, sum.steps, name);
  }
}

}  // namespace

void print_info(std::string_view line) {
  fmt::print("[ INFO ] {}\n", printable(line));
  std::fflush(stdout);
}

void report_ports(const Model& model) {
  report_port_list("Model inputs:", model.inputs());
  report_port_list("Model outputs:", model.outputs());
}

void report_properties(const CompiledModel& compiled) {
  info("Model:");
  for (const std::string& key : compiled.get_property(supported_properties)) {
    if (key != supported_properties) info("  {}: {}", key, compiled.get_property(key).as<std::string>());
  }
  std::string inputs;
  for (const auto& port : compiled.inputs()) inputs += " " + port.get_element_type().to_string();
  info("Precision: inputs{}, weights {}, compute {}", inputs,
       compiled.get_property(weights_precision.name()).as<std::string>(),
       compiled.get_property(hint::inference_precision).to_string());
}

void report_memory(std::string_view moment, const CompiledModel& compiled) {
  info("Memory after {}: {:.1f} MiB resident, {:.1f} MiB at the peak", moment, memory_mb("VmRSS:"),
       memory_mb("VmHWM:"));
  if (!compiled) return;
  const std::map<std::string, uint64_t> bytes = compiled.get_property(memory_statistics);
  std::string line;
  for (const char* key : {"weights", "activations", "scratch", "inputs_outputs", "state", "total", "peak"}) {
    line += fmt::format("{}{} {:.1f}", line.empty() ? "" : ", ", key, static_cast<double>(bytes.at(key)) / 0x1p20);
  }
  info("  On the device, in MiB: {}", line);
}

void report_inputs(const std::vector<InputSet>& sets) {
  for (size_t i = 0; i < sets.size(); ++i) info("Input set {}:{}", i, shapes_of(sets[i]));
  info("Model batch size: {}", sets.front().frames);
}

void report_steps(std::vector<ProfilingInfo> steps, const Options& options) {
  if (options.sorts_steps) std::ranges::stable_sort(steps, std::greater(), &ProfilingInfo::exact_time);
  double total_ms = 0;
  info("Performance counts, as medians of one request running alone:");
  for (const ProfilingInfo& step : steps) {
    if (step.status != ProfilingInfo::EXECUTED && options.hides_idle_steps) continue;
    total_ms += milliseconds(step.exact_time);
    const std::string& name = step.node_name;
    constexpr size_t width = 40;
    info("{:{}} {:13} layerType: {:20} execType: {:24} realTime (ms): {:9.4f} {:8.1f} GFLOP/s {:7.1f} GB/s  {}",
         name.size() > width ? "..." + name.substr(name.size() - width + 3) : name, width, status_of(step),
         step.node_type, step.exec_type.empty() ? "none" : step.exec_type, milliseconds(step.exact_time),
         per_nanosecond(step.flops, step), per_nanosecond(step.bytes, step), step.output);
  }
  report_algorithms(steps, total_ms);
  info("Total time: {} milliseconds", figure(total_ms));
}

void report_measurement(const Measurement& measurement, const std::vector<InputSet>& sets, const Options& options) {
  if (measurement.was_interrupted) info("Interrupted. These are the results so far.");
  info("Count:               {} iterations", measurement.iterations);
  info("Duration:            {} ms", figure(measurement.duration_ms));
  info("Latency:");
  report_latency(measurement.all_latencies(), options.percentile);
  for (size_t i = 0; options.shows_each_shape && i < sets.size(); ++i) {
    info("Latency of input set {}:{}", i, shapes_of(sets[i]));
    report_latency(measurement.latencies[i], options.percentile);
  }
  info("Throughput:          {} FPS", figure(measurement.frames_per_second()));
}

}  // namespace tannin::tools::benchmark
