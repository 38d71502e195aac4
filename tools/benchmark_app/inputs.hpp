#pragma once

#include "tannin/model.hpp"
#include "tannin/tensor.hpp"
#include "tools/benchmark_app/options.hpp"

namespace tannin::tools::benchmark {

/// The inputs of one inference.
struct InputSet {
  TensorVector tensors;
  /// The batch size, by which frames a second are counted.
  size_t frames = 1;
};

/// As many sets as the most files or -data_shape entries that any input has. Inputs with no file are seeded random.
std::vector<InputSet> make_inputs(const Model& model, const Options& options);

}  // namespace tannin::tools::benchmark
