#pragma once

#include <iosfwd>
#include <string>
#include <vector>

#include "ir/graph.hpp"

namespace tannin::frontend::openvino {

/// See `frontend::write_model`.
std::vector<std::string> write(ir::Graph graph, std::ostream& xml, std::ostream& bin, bool compresses);
/// See `frontend::write_outline`.
void write_outline(const ir::Graph& graph, std::ostream& xml);

}  // namespace tannin::frontend::openvino
