#pragma once

// How a file spells an op, its attributes and its notes.

#include <pugixml.hpp>

#include "ir/graph.hpp"

namespace tannin::frontend::openvino {

/// Sets the `type` and `version` of a <layer>.
void write_op(pugi::xml_node layer, const ir::Node& node);
/// Puts all attributes but constants and bodies on a <data>.
void write_attributes(pugi::xml_node data, const ir::Node& node);
/// Adds a <port> with the type and the sizes.
pugi::xml_node write_port(pugi::xml_node list, size_t id, const ir::Fact& fact);
/// A list for `parse_names`.
std::string join_names(const std::vector<std::string>& names);
/// Adds a model's notes, as sections within sections.
void write_notes(pugi::xml_node section, const ir::Notes& notes);

}  // namespace tannin::frontend::openvino
