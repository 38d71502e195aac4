#pragma once

// Numbers written as text, read the same way in every locale and in all the spellings that real files use.

#include <string>
#include <string_view>

#include "ir/elements.hpp"

namespace tannin::frontend {

/// As in 1,719,041,928.
std::string with_commas(uint64_t number);

/// These throw, quoting the text, if it is no such value. A whole number may be written as 1.0.
bool parse_flag(std::string_view text);
int64_t parse_integer(std::string_view text);
double parse_real(std::string_view text);
/// Lists are separated by commas, and may be empty or stand in brackets.
ir::Ints parse_ints(std::string_view text);
ir::Reals parse_reals(std::string_view text);

}  // namespace tannin::frontend
