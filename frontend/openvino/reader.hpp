#pragma once

#include <filesystem>
#include <string_view>
#include <variant>

#include "frontend/reader.hpp"

namespace tannin::frontend::openvino {

/// The .bin, as a file or in memory. A model without constants needs neither.
using WeightsSource = std::variant<std::filesystem::path, Tensor>;

/// Reads OpenVINO IR, version 10 or 11.
ir::Graph read(std::string_view xml, const WeightsSource& weights, const ReadOptions& options);

}  // namespace tannin::frontend::openvino
