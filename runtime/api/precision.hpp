#pragma once

#include "passes/pipeline.hpp"
#include "tannin/any.hpp"

namespace tannin::runtime {

/// What the settings and the model's rt_info ask for. It sets ACTIVATIONS_SCALE_FACTOR to the factor in force.
passes::Precision precision_of(AnyMap& settings, const ir::Graph& graph);

/// The value of PRECISION_KERNELS for an optimised graph.
std::string precision_kernels_of(const ir::Graph& graph);

}  // namespace tannin::runtime
