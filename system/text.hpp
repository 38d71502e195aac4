#pragma once

// ASCII text handling that does not depend on the locale.

#include <string>
#include <string_view>
#include <vector>

namespace tannin {

std::string lower_case(std::string_view text);
std::string upper_case(std::string_view text);
std::string_view trimmed(std::string_view text);
/// The trimmed pieces between separators. Blank text has none.
std::vector<std::string_view> split(std::string_view text, char separator);
/// Whether the text fits the pattern, in which * stands for any text and ? for any one byte.
bool matches(std::string_view pattern, std::string_view text);

/// `to_text` of each item, with `separator` between them.
template <typename Items, typename ToText>
std::string join(const Items& items, std::string_view separator, const ToText& to_text) {
  std::string text;
  std::string_view before;
  for (const auto& item : items) {
    text.append(before).append(to_text(item));
    before = separator;
  }
  return text;
}

template <typename Items>
std::string join(const Items& items, std::string_view separator) {
  return join(items, separator, [](std::string_view item) { return item; });
}

}  // namespace tannin
