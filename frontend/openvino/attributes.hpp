#pragma once

#include <pugixml.hpp>

#include <span>
#include <string_view>

#include "ir/graph.hpp"

namespace tannin::frontend::openvino {

/// `defaults`, with the values that a layer's <data> gives, each parsed as the kind of its default.
/// What `ignored` names keeps its default, and attributes that `defaults` lacks are passed over.
ir::Attributes read_attributes(pugi::xml_node data, ir::Attributes defaults,
                               std::span<const std::string_view> ignored = {});

/// Of a section's path. It is bounded, since every key below the section repeats it.
constexpr size_t longest_note_prefix = 1024;

/// Adds what an <rt_info> or a section like it holds to `notes`, with `prefix` before each key.
void read_notes(pugi::xml_node section, ir::Notes& notes, const std::string& prefix = {});

/// The items of a list of names, in which "\," stands for a comma.
std::vector<std::string> parse_names(std::string_view text);

}  // namespace tannin::frontend::openvino
