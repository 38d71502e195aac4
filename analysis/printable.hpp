#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <string>

namespace tannin::analysis {

/// A name from a model as one harmless line of a report.
inline std::string printable(std::string name) {
  std::ranges::replace_if(name, [](unsigned char c) { return c < ' ' || c == 0x7f; }, '?');
  return name;
}

/// The same as the text of a page.
inline std::string escaped(std::string_view text) {
  std::string html;
  for (const char c : printable(std::string(text))) {
    html += std::string_view("<>&\"'").find(c) == std::string_view::npos ? std::string(1, c) : fmt::format("&#{};", +c);
  }
  return html;
}

}  // namespace tannin::analysis
