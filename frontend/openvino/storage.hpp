#pragma once

// How constants go into a .bin.

#include <string>

#include "ir/graph.hpp"

namespace tannin::frontend::openvino {

/// Whether an f32 Constant node can be stored as f16. It must serve only as weights or as a table to look up, where
/// rounding errors average out, and must lie within f16's range. Others may be frequencies, limits or epsilons.
bool is_compressible(const ir::Node& constant);

/// Tannin writes the checksum of each constant's bytes beside it, under this attribute, which OpenVINO ignores.
constexpr const char* checksum_attribute = "xxh3";
std::string checksum_text(uint64_t checksum);

}  // namespace tannin::frontend::openvino
