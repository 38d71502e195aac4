#pragma once

#include <string>
#include <string_view>

namespace tannin {

/// Text from a model or a driver, such as a name, with its control characters replaced: one harmless line.
inline std::string printable(std::string_view text) {
  std::string line(text);
  for (char& c : line) c = static_cast<unsigned char>(c) < ' ' || c == '\x7f' ? '?' : c;
  return line;
}

}  // namespace tannin
