#pragma once

#include <filesystem>
#include <string_view>
#include <variant>

#include "frontend/reader.hpp"

namespace tannin::frontend::openvino {

/// A .bin that is no file. Each constant is copied from it once, in the order of their offsets.
struct Bytes {
  uint64_t size = 0;
  /// Null if there is no .bin.
  ir::Constant::Reader read;
};

/// A model without constants needs neither.
using WeightsSource = std::variant<std::filesystem::path, Bytes>;

/// Reads OpenVINO IR, version 10 or 11.
ir::Graph read(std::string_view xml, const WeightsSource& weights, const ReadOptions& options);

}  // namespace tannin::frontend::openvino
