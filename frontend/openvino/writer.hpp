#pragma once

#include <iosfwd>
#include <string>
#include <vector>

#include "ir/graph.hpp"

namespace tannin::frontend::openvino {

/// See `frontend::write_model`.
std::vector<std::string> write(ir::Graph graph, std::ostream& xml, std::ostream& bin, bool compresses);

}  // namespace tannin::frontend::openvino
