#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "ir/graph.hpp"

namespace tannin::frontend {

/// Writes a graph that no pass has rewritten as OpenVINO IR version 11. The files are written under other names and
/// then renamed, so a failure leaves old ones whole, and a model may be saved over the files that it came from.
/// An empty `bin` stands for the .bin beside the .xml.
/// `compresses` stores weights as f16; the result names the f32 constants that were left as they are.
std::vector<std::string> write_model(ir::Graph graph, const std::filesystem::path& xml,
                                     const std::filesystem::path& bin, bool compresses);

/// Writes any graph in the same way for people to look at: its nodes with their notes, and no weights.
void write_outline(const ir::Graph& graph, const std::filesystem::path& xml);

}  // namespace tannin::frontend
