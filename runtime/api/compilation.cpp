#include "runtime/api/compilation.hpp"

#include <algorithm>

#include "runtime/api/precision.hpp"
#include "runtime/api/properties.hpp"
#include "runtime/api/request.hpp"
#include "system/error.hpp"
#include "system/memory.hpp"
#include "tannin/compiled_model.hpp"

namespace tannin {
namespace runtime {
namespace {

template <typename Port>
void add_ports(PortList& list, const std::vector<ir::Node*>& nodes) {
  for (const ir::Node* node : nodes) {
    const auto port = std::make_shared<Port>();
    describe(*port, *node);
    list.add(port);
  }
}

/// Constants that are small enough to be shapes or axes do not count.
std::vector<std::string> weight_types(const ir::Graph& graph) {
  std::map<std::string, int64_t> counts;
  for (const auto& node : graph.nodes()) {
    if (!node->is("Constant")) continue;
    const ir::Constant& constant = *node->outputs[0].fact.constant;
    if (constant.count() > ir::small_tensor_elements) counts[constant.stored_type().to_string()] += constant.count();
  }
  std::vector<std::string> types;
  types.reserve(counts.size());
  for (const auto& entry : counts) types.push_back(entry.first);
  std::ranges::sort(types, std::greater(), [&](const std::string& type) { return counts[type]; });
  return types;
}

/// Weights that have no file must be kept for `export_model`. This lets the device's copy stand in for them.
bool make_relocatable(ir::Graph& graph) {
  bool has_any = false;
  for (const auto& node : graph.nodes()) {
    if (!node->is("Constant")) continue;
    ir::Constant contents = node->outputs[0].fact.constant->relocatable();
    if (!contents.awaits_relocation()) continue;
    node->attributes.set("value", std::make_shared<const ir::Constant>(std::move(contents)));
    has_any = true;
  }
  if (has_any) graph.infer();
  return has_any;
}

}  // namespace

Compilation::Compilation(ir::Graph graph, const NamedDevice& device, AnyMap settings, const CompileOptions& options)
    : runs_on(device),
      source{{}, portable_settings(settings)},
      properties(std::move(settings)),
      runs_on_host(device_kind(device.name) != "GPU") {
  const bool has_own_weights = make_relocatable(graph);
  source.graph = graph.clone();
  add_ports<op::v0::Parameter>(inputs, graph.parameters);
  add_ports<op::v0::Result>(outputs, graph.results);
  if (device.device->is_stand_in()) {
    warn(properties, fmt::format("{} is an OpenCL driver that runs on the CPU: its answers hold, but its speed says "
                                 "nothing about a GPU.",
                                 device.name));
  }

  Settings wanted = take_settings(properties);
  wanted.binaries = options.binaries;
  std::unique_ptr<Backend> backend = device.device->open(wanted);
  // Streams that no request will use would only leave their share of the device idle.
  const int most_requests = static_cast<int>(value_in(properties, hint::num_requests));
  if (wanted.streams == 0 && most_requests > 0 && backend->settings().streams > most_requests) {
    wanted.streams = most_requests;
    backend = device.device->open(wanted);
  }
  const Settings chosen = backend->settings();
  streams = std::max(chosen.streams, 1);
  is_profiled = chosen.profiling;
  if (wanted.pins_threads && !runs_on_host) {
    warn(properties, "ENABLE_CPU_PINNING has no effect on a GPU.");
    properties[hint::enable_cpu_pinning.name()] = false;
  }
  if (wanted.uses_performance_cores != chosen.uses_performance_cores) {
    warn(properties, "SCHEDULING_CORE_TYPE=ECORE_ONLY has no effect: the process may use no efficient core.");
    properties[hint::scheduling_core_type.name()] = hint::SchedulingCoreType::ANY_CORE;
  }
  properties[num_streams.name()] = streams;
  properties[optimal_number_of_infer_requests.name()] = most_requests > 0 ? std::min(streams, most_requests) : streams;
  if (properties.contains(inference_num_threads.name())) properties[inference_num_threads.name()] = chosen.threads;
  properties[weights_precision.name()] = weight_types(graph);
  properties[model_name.name()] = graph.name;
  properties[loaded_from_cache.name()] = false;
  properties[execution_devices.name()] = std::vector{device.name};

  const ProgramOptions how{.precision = precision_of(properties, graph), .is_rehearsal = options.is_rehearsal};
  program = std::make_shared<const Program>(std::move(graph), std::move(backend), how);
  if (has_own_weights) system::trim_heap();
  properties[precision_kernels.name()] = precision_kernels_of(program->graph());
  for (const std::string& notice : program->backend().notices()) warn(properties, notice);
}

void Compilation::add_partner(const std::shared_ptr<const Compilation>& partner) {
  partners.push_back(partner);
  std::vector<std::string> names;
  for (const Compilation* member : members()) names.push_back(member->runs_on.name);
  properties[execution_devices.name()] = names;
  const char* key = optimal_number_of_infer_requests.name();
  properties[key] = properties[key].as<int>() + partner->properties.at(key).as<int>();
}

std::vector<const Compilation*> Compilation::members() const {
  std::vector<const Compilation*> all{this};
  for (const auto& partner : partners) all.push_back(partner.get());
  return all;
}

const Compilation& Compilation::least_busy() const {
  return *std::ranges::min(members(), {}, [](const Compilation* member) {
    const std::scoped_lock lock(member->requests_mutex);
    return static_cast<double>(member->requests.size()) / member->streams;
  });
}

Compilation::~Compilation() {
  program = nullptr;
  source = {};
  system::trim_heap();
}

}  // namespace runtime

const runtime::Compilation& CompiledModel::compilation() const {
  if (!compilation_) throw_empty_handle("CompiledModel", "Core::compile_model");
  return *compilation_;
}

InferRequest CompiledModel::create_infer_request() const {
  require(!compilation().is_orphaned(), runtime::gpu_after_fork);
  return InferRequest(std::make_shared<runtime::Request>(compilation_));
}

const std::vector<Output<const Node>>& CompiledModel::inputs() const { return compilation().inputs.all(); }
const Output<const Node>& CompiledModel::input() const { return input(compilation().inputs.only()); }
const Output<const Node>& CompiledModel::input(size_t index) const {
  return inputs()[compilation().inputs.position(index)];
}
const Output<const Node>& CompiledModel::input(const std::string& name) const {
  return input(compilation().inputs.position(name));
}

const std::vector<Output<const Node>>& CompiledModel::outputs() const { return compilation().outputs.all(); }
const Output<const Node>& CompiledModel::output() const { return output(compilation().outputs.only()); }
const Output<const Node>& CompiledModel::output(size_t index) const {
  return outputs()[compilation().outputs.position(index)];
}
const Output<const Node>& CompiledModel::output(const std::string& name) const {
  return output(compilation().outputs.position(name));
}

void CompiledModel::export_model(std::ostream& stream) const {
  runtime::write_blob(stream, compilation().source, compilation().program->backend().binaries());
}

std::shared_ptr<const Model> CompiledModel::get_runtime_model() const {
  return compilation().runtime_model.of(*compilation().program);
}

RemoteContext CompiledModel::get_context() const {
  require(compilation().partners.empty(), "The model runs on several devices. Compile it for one to use its context.");
  return RemoteContext(compilation().runs_on);
}

void CompiledModel::release_memory() const {
  for (const runtime::Compilation* member : compilation().members()) {
    const std::scoped_lock lock(member->requests_mutex);
    for (runtime::Request* request : member->requests) request->release_memory();
  }
  system::trim_heap();
}

Any CompiledModel::get_property(const std::string& key) const {
  AnyMap facts = compilation().properties;
  std::map<std::string, uint64_t> statistics;
  for (const runtime::Compilation* member : compilation().members()) {
    for (const auto& [name, bytes] : member->program->backend().ledger()->statistics()) statistics[name] += bytes;
  }
  facts[memory_statistics.name()] = statistics;
  return runtime::find_property(key, facts, {}, "A compiled model");
}

}  // namespace tannin
