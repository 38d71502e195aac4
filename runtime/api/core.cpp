#include "tannin/core.hpp"

#include <algorithm>
#include <mutex>

#include "frontend/reader.hpp"
#include "runtime/api/binding.hpp"
#include "runtime/api/compilation.hpp"
#include "runtime/api/model.hpp"
#include "runtime/api/properties.hpp"
#include "system/error.hpp"

namespace tannin {
namespace {

/// "" stands for all devices.
std::string kind_of(const std::string& device) { return device.empty() ? "" : runtime::device_kind(device); }

/// Under which name a device's defaults are kept: GPU.1 has its own, but all lists of one kind share theirs.
std::string scope_of(const std::string& device) {
  const std::string kind = kind_of(device);
  return device.size() > kind.size() && device[kind.size()] == '.' ? kind + device.substr(kind.size()) : kind;
}

frontend::ReadOptions read_options(const AnyMap& settings) {
  return {.allow_shared_weights = runtime::value_in(settings, allow_shared_weights)};
}

/// Whatever was asked for, DEVICE_ID tells which GPU was chosen.
AnyMap with_number(AnyMap settings, const std::string& chosen) {
  if (chosen.starts_with("GPU.")) settings[device::id.name()] = chosen.substr(4);
  return settings;
}

/// As in {"0", "1"} for GPU.0 and GPU.1.
std::vector<std::string> device_numbers(const std::string& kind) {
  std::vector<std::string> numbers;
  for (const std::string& name : runtime::available_devices()) {
    if (runtime::device_kind(name) == kind) numbers.push_back(std::to_string(numbers.size()));
  }
  return numbers;
}

}  // namespace

class Core::Defaults {
 public:
  void set(const std::string& scope, const AnyMap& checked) {
    const std::scoped_lock lock(mutex_);
    // A value for all devices replaces those that single ones had.
    for (const auto& [key, value] : checked) {
      if (scope.empty()) {
        for (auto& other : scopes_) other.second.erase(key);
      }
      scopes_[scope][key] = value;
    }
  }

  /// Every setting of the `chosen` device. From weakest to strongest: those for all devices, for its kind, for itself,
  /// for the name by which it was `asked` for, and those of the `call`.
  AnyMap settings(const std::string& chosen, const std::string& asked, const AnyMap& call = {}) {
    const std::string kind = kind_of(chosen);
    AnyMap all = runtime::default_settings(kind);
    if (kind_of(asked) == "MULTI") all[hint::performance_mode.name()] = hint::PerformanceMode::THROUGHPUT;
    const std::scoped_lock lock(mutex_);
    for (const std::string& scope : {std::string(), kind, scope_of(chosen), scope_of(asked)}) {
      runtime::apply_settings(all, scopes_[scope], kind);
    }
    runtime::apply_settings(all, runtime::checked_settings(call, kind_of(asked)), kind);
    return with_number(std::move(all), chosen);
  }

  runtime::NamedDevice choose(const std::string& name, const AnyMap& call = {}) {
    return runtime::choose_device(whole_name(name, call));
  }

  /// The devices that a model is to run on.
  std::vector<runtime::NamedDevice> choose_all(const std::string& name, const AnyMap& call) {
    const std::string kind = runtime::device_kind(name);
    const hint::PerformanceMode mode = runtime::value_in(settings(kind, name, call), hint::performance_mode);
    const bool spreads = kind == "MULTI" || mode == hint::PerformanceMode::CUMULATIVE_THROUGHPUT;
    return spreads ? runtime::choose_devices(whole_name(name, call)) : std::vector{choose(name, call)};
  }

  /// The settings that a blob was exported with stand between the Core's and those of the call.
  CompiledModel compile(runtime::Blob blob, const std::vector<runtime::NamedDevice>& devices, const std::string& asked,
                        const AnyMap& call) {
    const AnyMap exported = runtime::portable_settings(runtime::checked_settings(blob.settings, ""));
    const auto compile_for = [&](const runtime::NamedDevice& device, ir::Graph graph) {
      AnyMap all = settings(device.name, asked);
      runtime::apply_settings(all, exported, kind_of(device.name));
      runtime::apply_settings(all, runtime::checked_settings(call, kind_of(asked)), kind_of(device.name));
      return std::make_shared<runtime::Compilation>(std::move(graph), device, with_number(std::move(all), device.name),
                                                    runtime::CompileOptions{blob.binaries});
    };
    const auto first = compile_for(devices.front(), devices.size() > 1 ? blob.graph.clone() : std::move(blob.graph));
    for (size_t i = 1; i < devices.size(); ++i) first->add_partner(compile_for(devices[i], blob.graph.clone()));
    return CompiledModel(first);
  }

 private:
  /// A name without a number or a list takes those from the properties.
  std::string whole_name(const std::string& name, const AnyMap& call) {
    const std::string kind = runtime::device_kind(name);
    if (name.size() > kind.size()) return name;
    const AnyMap all = settings(kind, name, call);
    if (kind == "GPU") return "GPU." + runtime::value_in(all, device::id);
    return all.contains(device::priorities.name()) ? kind + ":" + runtime::value_in(all, device::priorities) : kind;
  }

  std::mutex mutex_;
  std::map<std::string, AnyMap> scopes_;
};

Core::Core() : defaults_(std::make_shared<Defaults>()) {}

std::shared_ptr<Model> Core::read_model(const std::filesystem::path& model, const std::filesystem::path& weights,
                                        const AnyMap& properties) const {
  return runtime::make_model(
      frontend::read_model(model, weights, read_options(defaults_->settings("", "", properties))));
}

std::shared_ptr<Model> Core::read_model(const std::string& model, const Tensor& weights) const {
  return runtime::make_model(
      frontend::read_model_from_memory(model, runtime::dense(weights), read_options(defaults_->settings("", ""))));
}

CompiledModel Core::compile_model(const std::shared_ptr<const Model>& model, const std::string& device,
                                  const AnyMap& properties) const {
  const std::vector<runtime::NamedDevice> chosen = defaults_->choose_all(device, properties);
  return defaults_->compile({runtime::state_of(model).snapshot()}, chosen, device, properties);
}

CompiledModel Core::compile_model(const std::filesystem::path& model, const std::string& device,
                                  const AnyMap& properties) const {
  const std::vector<runtime::NamedDevice> chosen = defaults_->choose_all(device, properties);
  const frontend::ReadOptions options = read_options(defaults_->settings(chosen.front().name, device, properties));
  return defaults_->compile({frontend::read_model(model, {}, options)}, chosen, device, properties);
}

CompiledModel Core::import_model(std::istream& stream, const std::string& device, const AnyMap& properties) const {
  const std::vector<runtime::NamedDevice> chosen = defaults_->choose_all(device, properties);
  return defaults_->compile(runtime::read_blob(stream), chosen, device, properties);
}

RemoteContext Core::get_default_context(const std::string& device) const {
  return RemoteContext(defaults_->choose(device));
}

CompiledModel Core::compile_model(const std::shared_ptr<const Model>& model, const RemoteContext& context,
                                  const AnyMap& properties) const {
  return defaults_->compile({runtime::state_of(model).snapshot()}, {context.device()}, context.get_device_name(),
                            properties);
}

CompiledModel Core::import_model(std::istream& stream, const RemoteContext& context, const AnyMap& properties) const {
  return defaults_->compile(runtime::read_blob(stream), {context.device()}, context.get_device_name(), properties);
}

SupportedOpsMap Core::query_model(const std::shared_ptr<const Model>& model, const std::string& device,
                                  const AnyMap& properties) const {
  const runtime::NamedDevice chosen = defaults_->choose(device, properties);
  ir::Graph graph = runtime::state_of(model).snapshot();
  SupportedOpsMap places;
  for (const auto& node : graph.nodes()) places[node->origins.empty() ? node->name : node->origins[0]] = chosen.name;
  const runtime::Compilation compilation(std::move(graph), chosen, defaults_->settings(chosen.name, device, properties),
                                         {.is_rehearsal = true});
  for (const auto& node : compilation.program->graph().nodes()) {
    if (compilation.runs_on_host || compilation.program->placement(*node) != runtime::Placement::host) continue;
    for (const std::string& layer : node->origins) places[layer] = "CPU";
  }
  return places;
}

std::vector<std::string> Core::get_available_devices() const { return runtime::available_devices(); }

std::map<std::string, Version> Core::get_versions(const std::string& device) const {
  return {{kind_of(defaults_->choose(device).name), get_version()}};
}

Any Core::get_property(const std::string& device, const std::string& key) const {
  if (device.empty()) return runtime::find_property(key, {}, defaults_->settings("", ""), "The Core");
  const runtime::NamedDevice chosen = defaults_->choose(device);
  AnyMap facts = chosen.device->properties();
  facts.emplace(caching_properties.name(), std::vector<std::string>{device::full_name.name()});
  facts[memory_statistics.name()] = chosen.device->ledger()->statistics();
  // Counting devices loads every plugin, so it waits until it is asked for.
  facts[available_devices.name()] = key == available_devices ? device_numbers(kind_of(chosen.name)) : Any();
  return runtime::find_property(key, facts, defaults_->settings(chosen.name, device), chosen.name);
}

void Core::set_property(const std::string& device, const AnyMap& properties) {
  defaults_->set(scope_of(device), runtime::checked_settings(properties, kind_of(device)));
}

Version get_version() { return {TANNIN_VERSION, "Tannin"}; }

}  // namespace tannin
