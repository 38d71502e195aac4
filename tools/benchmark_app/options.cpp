#include "tools/benchmark_app/options.hpp"

#include "tannin/properties.hpp"
#include "tools/benchmark_app/records.hpp"
#include "tools/kit/command_line.hpp"

namespace tannin::tools::benchmark {
namespace {

void add_to_section(AnyMap& properties, const std::string& device, const std::string& key, const Any& value) {
  Any& section = properties[device::properties(device, {}).first];
  auto entries = section.as<AnyMap>();
  entries.emplace(key, value);
  section = entries;
}

/// The value may be a list for several devices, as in CPU:2,GPU:4.
void set_by_device(AnyMap& properties, const std::string& key, const std::string& value) {
  if (key == cache_dir || !value.contains(':')) {
    properties.emplace(key, value);
    return;
  }
  for (const auto& [device, own] : Any("{" + value + "}").as<AnyMap>()) add_to_section(properties, device, key, own);
}

/// Adds what the options have left unset.
void add_configuration(Options& options, const std::string& path) {
  const AnyMap given = options.properties;
  for (const auto& [device, entries] : load_configuration(path)) {
    for (const auto& [key, value] : entries) {
      if (given.contains(key)) continue;
      if (device == options.device) {
        options.properties.emplace(key, value);
      } else {
        add_to_section(options.properties, device, key, value);
      }
    }
  }
}

}  // namespace

std::optional<Options> parse_options(int argc, char** argv) {
  constexpr int no_limit = std::numeric_limits<int>::max();
  Options options;
  std::string mode;
  std::string api;
  std::string order;
  std::string configuration;
  std::string pinning;
  bool is_inference_only = true;
  std::vector<std::string> properties;
  std::map<std::string, std::string> settings;

  const Command command("benchmark_app", "Measures a model's latency and throughput. Long names take one dash or two.");
  command.required("-m,--path_to_model", options.model, "The model: an .xml or .onnx file, or an exported .blob.");
  command.option("-d,--target_device", options.device, "CPU, GPU, GPU.<n> or AUTO.");
  command.option("-i,--paths_to_input", options.input_files,
                 "Input files or folders, each as PATH or NAME:PATH. Without any, inputs are random.");
  command.choice("--hint,--perf_hint", mode,
                 {"latency", "throughput", "tput", "cumulative_throughput", "ctput", "none"},
                 "What to favour. The default is throughput, or latency with -api sync.");
  command.option("-t,--time", options.seconds, 1e9, "Seconds to run. The default is 60, unless -niter is given.");
  command.option("--niter,--number_iterations", options.iterations, no_limit, "Inferences to run.");
  command.option("--max_irate,--maximum_inference_rate", options.max_rate, 1e9,
                 "The most inferences to start in a second.");
  command.choice("--api,--api_type", api, {"sync", "async"}, "The default is async, or sync with -hint latency.");
  command.option("--nireq,--number_infer_requests", options.requests, 4096, "Requests to run at once.");
  command.flag("--no_warmup", options.no_warmup, "Count the first inference too.");
  command.flag("--inference_only", is_inference_only, "With =false, each inference also copies its inputs in.");

  command.option("--shape", options.shape, "Reshape the model: [1,3,224,224], or a[1,?],b[1,1..8].");
  command.option("--data_shape", options.data_shape, "Shapes for dynamic inputs, used in turn: a[1,16][1,64].");
  command.option("--layout", options.layout, "What the inputs' axes mean: [NCHW], or a[NCHW],b[NC].");
  command.option("-b,--batch_size", options.batch, no_limit, "Reshape the model to this batch size.");
  command.option("--ip,--input_precision", options.input_type, "The type of all input tensors, such as u8.");
  command.option("--op,--output_precision", options.output_type, "The type of all output tensors.");
  command.option("--iop,--input_output_precision", options.port_types, "Types by name: image:u8,scores:f16.");
  command.option("--mean_values", options.means, "Subtract from each channel: [124,116,104], or a[...],b[...].");
  command.option("--scale_values", options.scales, "Then divide each channel by these.");

  command.option("--nstreams,--number_streams", settings[num_streams.name()], num_streams.help());
  command.option("--nthreads,--number_threads", settings[inference_num_threads.name()], inference_num_threads.help());
  command.option("--infer_precision", settings[hint::inference_precision.name()], hint::inference_precision.help());
  command.choice("--pin,--infer_threads_pinning", pinning,
                 {"YES", "NO", "TRUE", "FALSE", "CORE", "NONE", "NUMA", "HYBRID_AWARE"},
                 hint::enable_cpu_pinning.help());
  command.option("--cdir,--cache_dir", settings[cache_dir.name()], cache_dir.help());
  command.flag("--lfile,--load_from_file", options.compiles_file, "Compile from the path, without read_model.");
  command.option("-p,--property", properties, "Any other properties, as KEY=VALUE.");

  command.option("--latency_percentile", options.percentile, 100, "Report this percentile in place of the median.");
  command.flag("--pc,--perf_counts", options.shows_steps, "Show each step's time and algorithm.");
  command.choice("--pcsort,--perf_counts_sort", order, {"no_sort", "sort", "simple_sort"},
                 "The same, slowest first. simple_sort leaves out the steps that did no work.");
  command.flag("--pcseq", options.shows_each_shape, "Show the latency of each -data_shape apart.");
  command.choice("--report_type", options.report_type, {"no_counters", "average_counters", "detailed_counters"},
                 "Write the results as CSV, without or with the steps.");
  command.option("--report_folder", options.report_folder, "Where those files go.");
  command.flag("--json_stats", options.reports_json, "Write them as JSON.");
  command.option("--exec_graph_path", options.runtime_model, "Write the graph as it ran to this .xml file.");
  command.option("--trace", options.trace,
                 "Write a timeline of inferences and steps, for ui.perfetto.dev, to this file.");
  command.option("--load_config", configuration, "Read properties from a JSON file. Other options override them.");
  command.option("--dump_config", options.dumped_configuration, "Write the properties that were set to such a file.");
  if (!command.parse(argc, argv)) return std::nullopt;

  options.properties = parse_properties(properties);
  if (mode == "tput") mode = "throughput";
  if (mode == "ctput") mode = "cumulative_throughput";
  if (mode != "none") settings[hint::performance_mode.name()] = mode;
  if (!pinning.empty()) {
    settings[hint::enable_cpu_pinning.name()] =
        pinning == "YES" || pinning == "TRUE" || pinning == "CORE" ? "YES" : "NO";
  }
  for (const auto& [key, value] : settings) {
    if (!value.empty()) set_by_device(options.properties, key, value);
  }
  if (!configuration.empty()) add_configuration(options, configuration);
  if (mode.empty()) options.properties.emplace(hint::performance_mode.name(), api == "sync" ? "LATENCY" : "THROUGHPUT");

  options.is_async = api.empty() ? mode != "latency" || options.requests > 1 : api == "async";
  if (options.reports_json && options.report_type.empty()) options.report_type = "no_counters";
  if (options.iterations == 0 && options.seconds == 0) options.seconds = 60;
  options.shows_steps = options.shows_steps || !order.empty();
  options.sorts_steps = order == "sort" || order == "simple_sort";
  options.hides_idle_steps = order == "simple_sort";
  options.times_inputs = !is_inference_only;
  if (options.needs_steps()) options.properties[enable_profiling.name()] = true;
  return options;
}

}  // namespace tannin::tools::benchmark
