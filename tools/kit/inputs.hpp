#pragma once

// Options that say something of each input: "a[1,3],b[2][4]" gives a one group and b two, and "[1,3]" is for all
// inputs.

#include <map>

#include "tannin/model.hpp"

namespace tannin::tools {

/// The position of the input with that tensor name or layer name. Throws, listing them, if there is none.
size_t find_input(const Model& model, const std::string& name);

/// The text between the brackets of each group, for each input.
std::vector<std::vector<std::string>> groups_by_input(const Model& model, const std::string& text);
/// The same where an input takes at most one group, by the position of those that have one.
std::map<size_t, std::string> group_by_input(const Model& model, const std::string& text);

/// Reshapes the inputs that the text gives a shape.
void apply_shapes(Model& model, const std::string& text);

}  // namespace tannin::tools
