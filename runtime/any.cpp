#include "tannin/any.hpp"

#include <algorithm>
#include <ostream>

#include "frontend/numbers.hpp"
#include "system/error.hpp"
#include "system/text.hpp"

namespace tannin {
namespace {

template <typename Map>
std::string map_text(const Map& map) {
  const auto entry_text = [](const auto& entry) { return entry.first + ":" + Any(entry.second).as<std::string>(); };
  return "{" + join(map, ",", entry_text) + "}";
}

/// Reads {KEY:value,KEY:{...}}. The values stay text.
AnyMap parse_map(std::string_view text) {
  const std::string_view whole = trimmed(text);
  AnyMap map;
  if (whole.empty()) return map;
  require(whole.starts_with('{') && whole.ends_with('}'), "'{:.80}' is not a map such as {{KEY:value}}.", whole);
  int depth = 0;
  for (size_t start = 1, end = 0; end < whole.size(); ++end) {
    depth += static_cast<int>(whole[end] == '{') - static_cast<int>(whole[end] == '}');
    if (end + 1 < whole.size() && (whole[end] != ',' || depth != 1)) continue;
    const std::string_view entry = trimmed(whole.substr(start, end - start));
    start = end + 1;
    if (entry.empty()) continue;
    const size_t colon = entry.find(':');
    require(colon != std::string_view::npos, "'{:.80}' is not an entry such as KEY:value.", entry);
    map[std::string(trimmed(entry.substr(0, colon)))] = std::string(trimmed(entry.substr(colon + 1)));
  }
  return map;
}

}  // namespace

Any::Any(const AnyMap& section) : value_(std::make_shared<const AnyMap>(section)) {}

void Any::print(std::ostream& out) const { out << text(); }

std::string Any::text() const {
  struct Writer {
    std::string operator()(std::monostate /*nothing*/) const { return {}; }
    std::string operator()(bool flag) const { return flag ? "YES" : "NO"; }
    std::string operator()(int64_t number) const { return std::to_string(number); }
    std::string operator()(double number) const { return fmt::format("{}", number); }
    std::string operator()(const std::string& text) const { return text; }
    std::string operator()(const Words& words) const { return join(words, " "); }
    std::string operator()(const Counts& counts) const { return map_text(counts); }
    std::string operator()(const Section& section) const { return map_text(*section); }
  };
  return std::visit(Writer{}, value_);
}

double Any::real() const { return holds<bool>() ? std::get<bool>(value_) : frontend::parse_real(text()); }

int64_t Any::integer(int64_t min, uint64_t max) const {
  const int64_t number = holds<bool>() ? std::get<bool>(value_) : frontend::parse_integer(text());
  require(number >= min && std::cmp_less_equal(number, max), "{} is not between {} and {}.", number, min, max);
  return number;
}

size_t Any::position_in(const std::vector<std::string>& names) const {
  const auto found = std::ranges::find(names, lower_case(trimmed(text())), lower_case);
  if (found == names.end()) fail("'{:.80}' is not one of {}.", text(), join(names, ", "));
  return found - names.begin();
}

Any::Words Any::words(size_t count) const {
  Words list = as<Words>();
  if (list.size() != count) fail("'{:.80}' is not a list of {} values.", text(), count);
  return list;
}

bool Any::read(bool* /*as*/) const {
  const std::string word = lower_case(trimmed(text()));
  if (word == "yes" || word == "true" || word == "on" || word == "1") return true;
  if (word == "no" || word == "false" || word == "off" || word == "0") return false;
  fail("'{:.80}' is neither YES nor NO.", text());
}

Any::Words Any::read(Words* /*as*/) const {
  if (holds<Words>()) return std::get<Words>(value_);
  const std::string whole = text();
  Words list;
  for (const std::string_view word : split(whole, ' ')) {
    if (!word.empty()) list.emplace_back(std::string(word));
  }
  return list;
}

Any::Counts Any::read(Counts* /*as*/) const {
  if (holds<Counts>()) return std::get<Counts>(value_);
  Counts counts;
  for (const auto& [key, value] : as<AnyMap>()) counts[key] = value.as<uint64_t>();
  return counts;
}

AnyMap Any::read(AnyMap* /*as*/) const { return holds<Section>() ? *std::get<Section>(value_) : parse_map(text()); }

}  // namespace tannin
