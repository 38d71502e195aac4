#pragma once

#include <string>
#include <string_view>

namespace tannin::tools {

/// Text from a model or a driver with its control characters replaced, so that it stays one harmless line.
inline std::string printable(std::string_view text) {
  std::string line(text);
  for (char& c : line) c = static_cast<unsigned char>(c) < ' ' || c == '\x7f' ? '?' : c;
  return line;
}

}  // namespace tannin::tools
