#pragma once

// Finds where two ways of running a model part, and which layers need f32.

#include <functional>
#include <optional>

#include "tannin/core.hpp"

namespace tannin::analysis {

/// A model, and the way to run it.
struct Configuration {
  std::shared_ptr<const Model> model;
  std::string device = "CPU";
  AnyMap properties;
};

/// How a tensor differs from the baseline's.
struct Difference {
  /// |tensor - baseline| / |baseline| in the L2 norm. It is infinite if the sizes differ, or the NaNs and infinities
  /// do.
  double error = 0;
  /// Pearson's, over the finite elements. It is NaN if either tensor is constant.
  double correlation = 1;
  /// The position of the first NaN or infinity, in row-major order.
  std::optional<size_t> first_non_finite;
};

struct OutputDifference : Difference {
  std::string name;
};

/// A layer, together with those that were fused into its kernel.
struct LayerDifference : Difference {
  std::string name;
  std::string type;
  std::vector<std::string> fused;
  /// The layer whose output was compared.
  std::string tensor;
  /// The error that is left when the layer is given the baseline's inputs.
  double own_error = 0;
};

struct Comparison {
  /// In the order of running. A layer whose output either side never stores has no entry.
  std::vector<LayerDifference> layers;
  std::vector<OutputDifference> outputs;

  /// Whether no output's error, and no layer's own, is above the tolerance.
  bool holds(double tolerance) const;
  /// The first layer whose own error is above the tolerance; or if there is none and an output's is, the first whose
  /// accumulated error is. Null if the tolerance holds.
  const LayerDifference* first_divergent(double tolerance) const;
  /// Null if all layers are finite.
  const LayerDifference* first_non_finite() const;
};

/// A comparison, with the words for its two sides.
struct ComparisonReport {
  std::string baseline;
  std::string candidate;
  double tolerance = 0;
  Comparison comparison;

  /// A few sentences: whether the tolerance holds, and which layer is the first at fault.
  std::vector<std::string> verdict() const;
  /// The layers that add the most error and those that the verdict names, or all.
  std::string table(bool has_all_layers) const;
  std::string json() const;
  /// One page that needs no other file.
  std::string html() const;
};

/// Told of each step of a long task.
using Progress = std::function<void(const std::string& stage, size_t done, size_t total)>;
/// Gives the tensor with this name, or an empty handle if it has none.
using NamedTensors = std::function<Tensor(const std::string& name)>;

/// Runs both on the same inputs, each exactly as `compile_model` would, and matches their tensors by the names of
/// tensors and layers. One model is compiled at a time, and the baseline's tensors wait in a temporary file.
Comparison compare(const Core& core, const Configuration& baseline, const Configuration& candidate,
                   const TensorVector& inputs, const Progress& progress = {});
/// The same against tensors from elsewhere. Throws if none has the name of a tensor that can be compared.
Comparison compare(const Core& core, const NamedTensors& baseline, const Configuration& candidate,
                   const TensorVector& inputs, const Progress& progress = {});

struct PrecisionChoice {
  struct Outcome {
    /// The largest of the outputs' errors against f32.
    double error = 0;
    double seconds = 0;
  };

  /// The value for KEEP_IN_F32, a word for each layer, and how many layers there were to choose from.
  std::vector<std::string> kept;
  size_t layer_count = 0;
  /// In f32; as the configuration was given; and with those layers kept.
  Outcome wide;
  Outcome narrow;
  Outcome chosen;
};

/// Finds few layers to keep in f32, so that a configuration in bf16 or f16 stays within `max_error` on these inputs.
/// It compiles the model once or twice for each convolution and matrix product. Throws if no choice is enough.
PrecisionChoice choose_precision(const Core& core, const Configuration& configuration, const TensorVector& inputs,
                                 double max_error, const Progress& progress = {});

/// Adds layers to the model's rt_info, which is saved with it and acts as KEEP_IN_F32 does.
void keep_in_f32(Model& model, const std::vector<std::string>& layers);

}  // namespace tannin::analysis
