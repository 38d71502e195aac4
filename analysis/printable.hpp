#pragma once

#include <algorithm>
#include <string>

namespace tannin::analysis {

/// A name from a model as one harmless line of a report.
inline std::string printable(std::string name) {
  std::ranges::replace_if(name, [](unsigned char c) { return c < ' ' || c == 0x7f; }, '?');
  return name;
}

}  // namespace tannin::analysis
