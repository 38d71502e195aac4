#pragma once

// How constants go into a .bin.

#include <string>

#include "ir/graph.hpp"

namespace tannin::frontend::openvino {

/// Whether an f32 Constant node can be stored as f16. It must serve only as weights or as a table to look up, where
/// rounding errors average out, and must lie within f16's range. Others may be frequencies, limits or epsilons.
bool is_compressible(const ir::Node& constant);

/// A hash of the first, middle and last bytes that are stored. Tannin writes it beside each constant, under this
/// attribute, to know a .bin of another model with the same size at almost no cost.
std::string sample_hash(const ir::Constant& constant);
constexpr const char* sample_hash_attribute = "sample_hash";
/// Throws unless `expected` is empty or the constant's hash.
void check_sample_hash(const ir::Constant& constant, std::string_view expected);

}  // namespace tannin::frontend::openvino
