#pragma once

#include <memory>
#include <string>
#include <vector>

#include "tannin/infer_request.hpp"
#include "tannin/model.hpp"
#include "tannin/properties.hpp"
#include "tannin/remote.hpp"

namespace tannin {

namespace runtime {
struct Compilation;
}

/// A shared handle to a model that is ready to run on one device. It needs neither its Core nor its Model.
/// It never changes, so any thread may use it. Its memory is released with its last handle and request.
class CompiledModel {
 public:
  CompiledModel() = default;
  explicit CompiledModel(std::shared_ptr<const runtime::Compilation> compilation)
      : compilation_(std::move(compilation)) {}

  InferRequest create_infer_request() const;

  /// `input()` and `output()` throw unless there is exactly one.
  const std::vector<Output<const Node>>& inputs() const;
  const Output<const Node>& input() const;
  const Output<const Node>& input(size_t index) const;
  const Output<const Node>& input(const std::string& name) const;
  const std::vector<Output<const Node>>& outputs() const;
  const Output<const Node>& output() const;
  const Output<const Node>& output(size_t index) const;
  const Output<const Node>& output(const std::string& name) const;

  /// The graph as it runs, to look at and to `serialize`; it cannot be compiled. The rt_info of each layer has its
  /// layerType, originalLayersNames, outputPrecisions and execOrder, and from the last profiled inference its
  /// primitiveType and execTimeMcs.
  std::shared_ptr<const Model> get_runtime_model() const;

  /// The value that is in force, which for a hint may differ from the one asked for.
  Any get_property(const std::string& key) const;
  template <typename T, PropertyMutability Mutability>
  T get_property(const Property<T, Mutability>& property) const {
    return get_property(property.name()).template as<T>();
  }

  /// Throws unless it runs on one GPU.
  RemoteContext get_context() const;

  /// Writes the model as it was before compiling, and its settings, for `Core::import_model`. Throws if its weights
  /// file has been overwritten since.
  void export_model(std::ostream& stream) const;

  /// Gives back to the system what its idle requests hold, but for their tensors and variables. Their next inference
  /// takes longer.
  void release_memory() const;

  explicit operator bool() const noexcept { return compilation_ != nullptr; }

  /// For the library's own use.
  const runtime::Compilation& compilation() const;

 private:
  std::shared_ptr<const runtime::Compilation> compilation_;
};

}  // namespace tannin
