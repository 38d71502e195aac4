#pragma once

#include "tannin/core.hpp"

namespace tannin::tools {

/// Reads one .npy file for each input. It checks them, since a mistake should not have to wait for the model to
/// compile.
TensorVector read_inputs(const Model& model, const std::vector<std::string>& files);

}  // namespace tannin::tools
