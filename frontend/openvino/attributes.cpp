#include "frontend/openvino/attributes.hpp"

#include <algorithm>

#include "frontend/assembly.hpp"
#include "frontend/numbers.hpp"
#include "system/error.hpp"
#include "system/text.hpp"

namespace tannin::frontend::openvino {
namespace {

/// Files write some names with '-' for '_', as in exclude-pad.
bool is_same_name(std::string_view a, std::string_view b) {
  const auto plain = [](char letter) { return letter == '-' ? '_' : letter; };
  return std::ranges::equal(a, b, {}, plain, plain);
}

ir::AttributeValue parse_like(const ir::Attribute& standard, std::string_view text) {
  const ir::AttributeValue& kind = standard.value;
  if (std::holds_alternative<ir::Ints>(kind)) return parse_ints(text);
  if (std::holds_alternative<ir::Reals>(kind)) return parse_reals(text);
  if (std::holds_alternative<PartialShape>(kind)) return PartialShape(std::string(text));
  if (text.empty()) return kind;
  if (std::holds_alternative<bool>(kind)) return parse_flag(text);
  if (std::holds_alternative<int64_t>(kind)) return parse_integer(text);
  if (std::holds_alternative<double>(kind)) return parse_real(text);
  if (std::holds_alternative<element::Type>(kind)) return element::Type(std::string(text));
  if (std::holds_alternative<std::string>(kind)) {
    const bool case_matters = standard.name == "equation" || standard.name == "variable_id";
    return case_matters ? std::string(text) : lower_case(text);
  }
  return kind;
}

void read_section(pugi::xml_node section, ir::Notes& notes, const std::string& prefix, int depth) {
  require(depth <= max_nesting && prefix.size() <= longest_note_prefix,
          "The rt_info section '{:.80}' lies more than {} deep, or its path is longer than {} characters.", prefix,
          max_nesting, longest_note_prefix);
  for (const pugi::xml_node entry : section.children()) {
    if (entry.type() != pugi::node_element) continue;
    std::string key = entry.attribute("name").as_string(entry.name());
    if (key == "cli_parameters") key = "conversion_parameters";
    // <attribute name="layout" layout="[N,C,H,W]"/> holds its value under its own name.
    const pugi::xml_attribute value = entry.attribute(entry.attribute("value").empty() ? key.c_str() : "value");
    const bool is_section = !entry.first_child().empty();
    if (is_section) read_section(entry, notes, prefix + key + '/', depth + 1);
    if (!is_section || !value.empty()) notes[prefix + key] = value.as_string(entry.child_value());
  }
}

}  // namespace

ir::Attributes read_attributes(pugi::xml_node data, ir::Attributes defaults,
                               std::span<const std::string_view> ignored) {
  for (const pugi::xml_attribute given : data.attributes()) {
    const std::string_view name = given.name();
    const auto known = std::ranges::find_if(
        defaults, [&](const ir::Attribute& attribute) { return is_same_name(attribute.name, name); });
    if (known == defaults.end() || std::ranges::contains(ignored, name)) continue;
    defaults.set(known->name, with_context([&] { return fmt::format("attribute '{}'", name); },
                                           [&] { return parse_like(*known, trimmed(given.value())); }));
  }
  return defaults;
}

void read_notes(pugi::xml_node section, ir::Notes& notes, const std::string& prefix) {
  read_section(section, notes, prefix, 0);
}

std::vector<std::string> parse_names(std::string_view text) {
  std::vector<std::string> names(1);
  for (size_t i = 0; i < text.size(); ++i) {
    if (text.substr(i).starts_with("\\,")) {
      names.back() += text[++i];
    } else if (text[i] == ',') {
      names.emplace_back();
    } else {
      names.back() += text[i];
    }
  }
  std::erase(names, "");
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

}  // namespace tannin::frontend::openvino
