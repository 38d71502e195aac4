#pragma once

#include <filesystem>
#include <string_view>

#include "ir/graph.hpp"

namespace tannin::frontend {

struct ReadOptions {
  /// Accepts a .bin that goes on after the model's last constant, as one that several models share does.
  /// It is the property ALLOW_SHARED_WEIGHTS of `Core::read_model`.
  bool allow_shared_weights = false;
};

/// Reads an OpenVINO IR or an ONNX model, whatever the file is called. An IR's `weights` default to the .bin beside it.
/// The graph is sorted and inferred. It keeps the files open, since its large constants stay in them.
ir::Graph read_model(const std::filesystem::path& model, const std::filesystem::path& weights = {},
                     const ReadOptions& options = {});

/// The same for a model in memory. `weights` holds an IR's .bin, and may be an empty handle. The graph copies what it
/// needs from both.
ir::Graph read_model_from_memory(std::string_view model, const Tensor& weights = {}, const ReadOptions& options = {});

}  // namespace tannin::frontend
