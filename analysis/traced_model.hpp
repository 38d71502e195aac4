#pragma once

#include <map>

#include "ir/trace.hpp"
#include "runtime/executor.hpp"
#include "tannin/comparison.hpp"

namespace tannin::analysis {

/// The output of a layer of the file.
struct FileTensor {
  std::string layer;
  /// What another model, or a dump, may call it: its own names, and then the layer's.
  std::vector<std::string> names;
};

/// A model that is compiled as usual, but whose kernels know which of the file's tensors they give.
class TracedModel {
 public:
  TracedModel(const Core& core, const Configuration& configuration);

  /// Runs from the initial state. `observer` sees each result that bears traces.
  TensorVector run(const TensorVector& inputs, const runtime::Observer& observer) const;

  /// How many nodes bear traces.
  size_t steps() const;
  const FileTensor& tensor_of(const ir::Trace& trace) const { return tensors_[trace.tensor]; }
  /// The op of a layer of the file.
  std::string type_of(const std::string& layer) const { return types_.contains(layer) ? types_.at(layer) : ""; }

 private:
  std::vector<FileTensor> tensors_;
  std::map<std::string, std::string> types_;
  std::shared_ptr<const runtime::Program> program_;
};

/// Of a model that runs on several devices, that of the first.
std::shared_ptr<const runtime::Program> program_of(const CompiledModel& model);

}  // namespace tannin::analysis
