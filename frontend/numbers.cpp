#include "frontend/numbers.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>

#include "system/error.hpp"
#include "system/text.hpp"

namespace tannin::frontend {
namespace {

template <typename Number>
std::optional<Number> parse_number(std::string_view text) {
  text = trimmed(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  Number value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

template <typename Item>
std::vector<Item> parse_list(std::string_view text, Item (*parse_item)(std::string_view)) {
  text = trimmed(text);
  if ((text.starts_with('[') && text.ends_with(']')) || (text.starts_with('(') && text.ends_with(')'))) {
    text = trimmed(text.substr(1, text.size() - 2));
  }
  std::vector<Item> items;
  if (text.ends_with(',')) text.remove_suffix(1);
  for (const std::string_view item : split(text, ',')) items.push_back(parse_item(item));
  return items;
}

}  // namespace

std::string with_commas(uint64_t number) {
  std::string digits = std::to_string(number);
  for (auto position = std::ssize(digits) - 3; position > 0; position -= 3) digits.insert(position, 1, ',');
  return digits;
}

bool parse_flag(std::string_view text) {
  const std::string word = lower_case(trimmed(text));
  if (word == "true" || word == "false") return word == "true";
  const auto number = parse_number<double>(text);
  require(number == 0.0 || number == 1.0, "'{:.80}' is neither true nor false.", text);
  return number == 1.0;
}

int64_t parse_integer(std::string_view text) {
  if (const auto integer = parse_number<int64_t>(text)) return *integer;
  const auto real = parse_number<double>(text);
  require(real && *real == std::trunc(*real) && std::abs(*real) <= 0x1p53,
          "'{:.80}' is not a whole number of at most 64 bits.", text);
  return static_cast<int64_t>(*real);
}

double parse_real(std::string_view text) {
  const auto real = parse_number<double>(text);
  require(real.has_value(), "'{:.80}' is not a number.", text);
  return *real;
}

ir::Ints parse_ints(std::string_view text) { return parse_list(text, parse_integer); }
ir::Reals parse_reals(std::string_view text) { return parse_list(text, parse_real); }

}  // namespace tannin::frontend
