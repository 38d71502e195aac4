#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "tannin/compiled_model.hpp"
#include "tannin/model.hpp"
#include "tannin/properties.hpp"
#include "tannin/version.hpp"

namespace tannin {

/// From the name of a layer to that of a device.
using SupportedOpsMap = std::map<std::string, std::string>;

/// Reads and compiles models. It holds nothing but properties, which its copies share. Any thread may use it.
/// A device is CPU, GPU, GPU.<n>, AUTO, or a list such as AUTO:GPU,CPU. Its plugin is loaded on first use.
class Core {
 public:
  Core();

  /// Reads OpenVINO IR or ONNX. An IR's `weights` default to the .bin beside it.
  std::shared_ptr<Model> read_model(const std::filesystem::path& model, const std::filesystem::path& weights = {},
                                    const AnyMap& properties = {}) const;
  /// From the contents of the files, of which it copies what it needs.
  std::shared_ptr<Model> read_model(const std::string& model, const Tensor& weights) const;

  /// Takes a snapshot: later changes to the model leave the result alone. The device defaults to AUTO.
  CompiledModel compile_model(const std::shared_ptr<const Model>& model, const std::string& device,
                              const AnyMap& properties = {}) const;
  CompiledModel compile_model(const std::filesystem::path& model, const std::string& device,
                              const AnyMap& properties = {}) const;
  CompiledModel compile_model(const std::string& model, const Tensor& weights, const std::string& device,
                              const AnyMap& properties = {}) const {
    return compile_model(read_model(model, weights), device, properties);
  }
  template <typename Source>
  CompiledModel compile_model(const Source& model, const AnyMap& properties = {}) const {
    return compile_model(model, "AUTO", properties);
  }
  template <typename Source, typename... Entries, IfEntries<Entries...> = 0>
  CompiledModel compile_model(const Source& model, const std::string& device, const Entries&... entries) const {
    return compile_model(model, device, AnyMap{entries...});
  }
  template <typename Source, typename... Entries, IfEntries<Entries...> = 0>
  CompiledModel compile_model(const Source& model, const Entries&... entries) const {
    return compile_model(model, AnyMap{entries...});
  }

  /// The context that models compiled for this GPU's name share.
  RemoteContext get_default_context(const std::string& device) const;
  CompiledModel compile_model(const std::shared_ptr<const Model>& model, const RemoteContext& context,
                              const AnyMap& properties = {}) const;
  template <typename... Entries, IfEntries<Entries...> = 0>
  CompiledModel compile_model(const std::shared_ptr<const Model>& model, const RemoteContext& context,
                              const Entries&... entries) const {
    return compile_model(model, context, AnyMap{entries...});
  }
  CompiledModel import_model(std::istream& stream, const RemoteContext& context, const AnyMap& properties = {}) const;

  /// Compiles what `CompiledModel::export_model` wrote, on any device. `properties` override the exported settings.
  CompiledModel import_model(std::istream& stream, const std::string& device, const AnyMap& properties = {}) const;
  template <typename... Entries, IfEntries<Entries...> = 0>
  CompiledModel import_model(std::istream& stream, const std::string& device, const Entries&... entries) const {
    return import_model(stream, device, AnyMap{entries...});
  }

  /// Where each layer would run: on the device, or on "CPU" if it has no kernel for it. This compiles the model.
  SupportedOpsMap query_model(const std::shared_ptr<const Model>& model, const std::string& device,
                              const AnyMap& properties = {}) const;
  template <typename... Entries, IfEntries<Entries...> = 0>
  SupportedOpsMap query_model(const std::shared_ptr<const Model>& model, const std::string& device,
                              const Entries&... entries) const {
    return query_model(model, device, AnyMap{entries...});
  }

  /// As in {"CPU", "GPU.0", "GPU.1"}.
  std::vector<std::string> get_available_devices() const;
  /// The version of the plugin that serves the device, under the device's kind.
  std::map<std::string, Version> get_versions(const std::string& device) const;

  Any get_property(const std::string& device, const std::string& key) const;
  template <typename T, PropertyMutability Mutability>
  T get_property(const std::string& device, const Property<T, Mutability>& property) const {
    return get_property(device, property.name()).template as<T>();
  }

  /// Sets defaults for later calls, on one device or on all. If any entry is refused, none is set.
  void set_property(const std::string& device, const AnyMap& properties);
  void set_property(const AnyMap& properties) { set_property("", properties); }
  template <typename... Entries, IfEntries<Entries...> = 0>
  void set_property(const std::string& device, const Entries&... entries) {
    set_property(device, AnyMap{entries...});
  }
  template <typename... Entries, IfEntries<Entries...> = 0>
  void set_property(const Entries&... entries) {
    set_property(AnyMap{entries...});
  }

 private:
  class Defaults;
  std::shared_ptr<Defaults> defaults_;
};

}  // namespace tannin
