#pragma once

#include <string_view>

#include "ir/graph.hpp"

namespace tannin::frontend::onnx {

/// `file` holds `content`, or is null for a model in memory.
ir::Graph read(std::string_view content, const std::shared_ptr<const system::File>& file);

}  // namespace tannin::frontend::onnx
