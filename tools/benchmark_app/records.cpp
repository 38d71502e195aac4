#include "tools/benchmark_app/records.hpp"

#include <nlohmann/json.hpp>

#include "tannin/printable.hpp"
#include "tannin/properties.hpp"
#include "tools/kit/failure.hpp"
#include "tools/kit/files.hpp"

namespace tannin::tools::benchmark {
namespace {

using Json = nlohmann::ordered_json;

void write_json(const std::filesystem::path& path, const Json& json) {
  write_file(path, {json.dump(2, ' ', false, Json::error_handler_t::replace), "\n"});
}

/// Text is quoted where it must be, and never starts as a spreadsheet's formula would.
std::string cell(const Json& value) {
  if (!value.is_string()) return value.dump();
  std::string text = printable(value.get<std::string>());
  if (text.find_first_of("=+-@") == 0) text.insert(0, "'");
  if (text.find_first_of(";,\"") == std::string::npos) return text;
  std::string quoted;
  for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
  return '"' + quoted + '"';
}

struct Entry {
  const char* json_key;
  const char* csv_label;
  Json value;
};

void write_summary(const std::filesystem::path& stem, const Options& options, const Measurement& measurement) {
  const Latency latency = summarize(measurement.all_latencies(), options.percentile);
  const std::vector<Entry> setup{{"topology", "topology", options.model},
                                 {"target_device", "target device", options.device},
                                 {"api", "API", options.is_async ? "async" : "sync"}};
  const std::vector<Entry> results{{"execution_time", "total execution time (ms)", measurement.duration_ms},
                                   {"iterations_num", "total number of iterations", measurement.iterations},
                                   {"latency_median", "latency (ms)", latency.percentile},
                                   {"latency_avg", "avg latency", latency.average},
                                   {"latency_min", "min latency", latency.min},
                                   {"latency_max", "max latency", latency.max},
                                   {"throughput", "throughput", measurement.frames_per_second()}};
  Json json;
  std::string csv;
  const auto add_section = [&](const char* key, const char* title, const std::vector<Entry>& entries) {
    csv += fmt::format("{}\n", title);
    for (const Entry& entry : entries) {
      json[key][entry.json_key] = entry.value;
      csv += fmt::format("{};{}\n", entry.csv_label, cell(entry.value));
    }
    csv += "\n";
  };
  add_section("configuration_setup", "Configuration setup", setup);
  add_section("execution_results", "Execution results", results);
  options.reports_json ? write_json(stem.string() + ".json", json) : write_file(stem.string() + ".csv", {csv});
}

void write_steps(const std::filesystem::path& stem, const Options& options, const std::vector<ProfilingInfo>& steps) {
  Json nodes = Json::array();
  std::string csv = "layerName;execStatus;layerType;execType;realTime (ms);cpuTime (ms);\n";
  for (const ProfilingInfo& step : steps) {
    nodes.push_back({{"name", step.node_name},
                     {"status", status_of(step)},
                     {"node_type", step.node_type},
                     {"exec_type", step.exec_type},
                     {"real_time", milliseconds(step.exact_time)},
                     {"cpu_time", milliseconds(step.cpu_time)}});
    for (const Json& value : nodes.back()) csv += cell(value) + ";";
    csv += "\n";
  }
  options.reports_json ? write_json(stem.string() + ".json", {{"avg_performance", {{"nodes", nodes}}}})
                       : write_file(stem.string() + ".csv", {csv});
}

}  // namespace

std::map<std::string, AnyMap> load_configuration(const std::string& path) {
  // Nothing lies deeper in a configuration, and a limit keeps the parsed tree's recursion shallow.
  bool is_flat = true;
  const auto check_depth = [&](int depth, Json::parse_event_t, Json&) { return is_flat = is_flat && depth <= 2; };
  const Json json = Json::parse(open_file(path), check_depth, false);
  if (!is_flat || !json.is_object() || !std::ranges::all_of(json, &Json::is_object)) {
    refuse(R"({} is not JSON of the form {{"CPU": {{"NUM_STREAMS": "2"}}}}.)", path);
  }
  std::map<std::string, AnyMap> all;
  for (const auto& section : json.items()) {
    AnyMap& properties = all[section.key()];
    for (const auto& entry : section.value().items()) {
      properties[entry.key()] = entry.value().is_string() ? entry.value().get<std::string>() : entry.value().dump();
    }
  }
  return all;
}

void dump_configuration(const Options& options) {
  const std::string section_prefix = device::properties("", {}).first;
  Json json{{options.device, Json::object()}};
  for (const auto& [key, value] : options.properties) {
    if (!key.starts_with(section_prefix)) {
      json[options.device].emplace(key, value.as<std::string>());
      continue;
    }
    for (const auto& [own_key, own] : value.as<AnyMap>())
      json[key.substr(section_prefix.size())][own_key] = own.as<std::string>();
  }
  write_json(options.dumped_configuration, json);
}

void write_reports(const Options& options, const Measurement& measurement, const std::vector<ProfilingInfo>& steps) {
  const std::filesystem::path folder = options.report_folder;
  make_folder(folder);
  write_summary(folder / "benchmark_report", options, measurement);
  if (options.reports_steps())
    write_steps(folder / fmt::format("benchmark_{}_report", options.report_type), options, steps);
}

void write_trace(const std::string& path, const Measurement& measurement, const std::vector<ProfilingInfo>& steps) {
  Json events = Json::array();
  const auto add = [&](const std::string& name, int group, size_t row, double start_ms, double length_ms) -> Json& {
    return events.emplace_back(Json{
        {"name", name}, {"ph", "X"}, {"pid", group}, {"tid", row}, {"ts", 1000 * start_ms}, {"dur", 1000 * length_ms}});
  };
  for (const auto& [group, name] : {std::pair(1, "Requests"), std::pair(2, "Steps of one request running alone")}) {
    events.push_back({{"name", "process_name"}, {"ph", "M"}, {"pid", group}, {"args", {{"name", name}}}});
  }
  for (const Measurement::Span& span : measurement.spans)
    add("Inference", 1, span.request, span.start_ms, span.length_ms);
  double start_ms = 0;
  for (const ProfilingInfo& step : steps) {
    if (step.status != ProfilingInfo::EXECUTED) continue;
    add(step.node_name, 2, 0, start_ms, milliseconds(step.exact_time))["args"] = {
        {"op", step.node_type},  {"algorithm", step.exec_type}, {"output", step.output},
        {"layers", step.layers}, {"flops", step.flops},         {"bytes", step.bytes}};
    start_ms += milliseconds(step.exact_time);
  }
  write_json(path, {{"traceEvents", events}});
}

}  // namespace tannin::tools::benchmark
