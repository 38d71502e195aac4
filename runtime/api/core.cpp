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
    const std::scoped_lock lock(mutex_);
    for (const std::string& scope : {std::string(), kind, scope_of(chosen), scope_of(asked)}) {
      runtime::apply_settings(all, scopes_[scope], kind);
    }
    runtime::apply_settings(all, runtime::checked_settings(call, kind_of(asked)), kind);
    if (const size_t dot = chosen.find('.'); kind == "GPU" && dot != std::string::npos) {
      all[device::id.name()] = chosen.substr(dot + 1);
    }
    return all;
  }

  /// A name without a number or a list takes those from the properties.
  runtime::NamedDevice choose(const std::string& name, const AnyMap& call = {}) {
    const std::string kind = runtime::device_kind(name);
    if (name.size() > kind.size()) return runtime::choose_device(name);
    const AnyMap all = settings(kind, name, call);
    if (kind == "GPU") return runtime::choose_device("GPU." + runtime::value_in(all, device::id));
    const bool takes_list = all.contains(device::priorities.name());
    return runtime::choose_device(takes_list ? kind + ":" + runtime::value_in(all, device::priorities) : kind);
  }

 private:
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
  const runtime::NamedDevice chosen = defaults_->choose(device, properties);
  return CompiledModel(std::make_shared<const runtime::Compilation>(
      runtime::state_of(model).snapshot(), chosen, defaults_->settings(chosen.name, device, properties)));
}

CompiledModel Core::compile_model(const std::filesystem::path& model, const std::string& device,
                                  const AnyMap& properties) const {
  const runtime::NamedDevice chosen = defaults_->choose(device, properties);
  const AnyMap settings = defaults_->settings(chosen.name, device, properties);
  return CompiledModel(std::make_shared<const runtime::Compilation>(
      frontend::read_model(model, {}, read_options(settings)), chosen, settings));
}

CompiledModel Core::import_model(std::istream& stream, const std::string& device, const AnyMap& properties) const {
  const runtime::NamedDevice chosen = defaults_->choose(device, properties);
  runtime::Blob blob = runtime::read_blob(stream);
  AnyMap settings = defaults_->settings(chosen.name, device);
  runtime::apply_settings(settings, runtime::checked_settings(blob.settings, ""), kind_of(chosen.name));
  runtime::apply_settings(settings, runtime::checked_settings(properties, kind_of(device)), kind_of(chosen.name));
  return CompiledModel(std::make_shared<const runtime::Compilation>(std::move(blob.graph), chosen, settings,
                                                                    runtime::CompileOptions{blob.binaries}));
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
