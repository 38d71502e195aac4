#pragma once

#include <fmt/core.h>

#include <string>

#include "tannin/printable.hpp"

namespace tannin::analysis {

/// A name from a model as the text of a page.
inline std::string escaped(std::string_view text) {
  std::string html;
  for (const char c : printable(text)) {
    html += std::string_view("<>&\"'").contains(c) ? fmt::format("&#{};", +c) : std::string(1, c);
  }
  return html;
}

}  // namespace tannin::analysis
