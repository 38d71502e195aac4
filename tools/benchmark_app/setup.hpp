#pragma once

#include "tannin/model.hpp"
#include "tools/benchmark_app/options.hpp"

namespace tannin::tools::benchmark {

/// Applies the options that change the model: shapes, layouts, batch, port types, means and scales.
/// An input with no layout gets the usual one for its shape.
void adapt_model(const std::shared_ptr<Model>& model, const Options& options);
/// Only the layouts, which leave the graph alone.
void apply_layouts(Model& model, const Options& options);

}  // namespace tannin::tools::benchmark
