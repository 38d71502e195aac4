#include "ir/attributes.hpp"

#include <algorithm>

#include "system/error.hpp"
#include "system/text.hpp"

namespace tannin::ir {

const AttributeValue* Attributes::find(std::string_view name) const {
  const auto found = std::ranges::find(list_, name, &Attribute::name);
  return found == list_.end() ? nullptr : &found->value;
}

void Attributes::set(std::string_view name, AttributeValue value) {
  const auto found = std::ranges::find(list_, name, &Attribute::name);
  if (found == list_.end()) {
    list_.push_back({std::string(name), std::move(value)});
  } else {
    found->value = std::move(value);
  }
}

void Attributes::missing(std::string_view name) { fail("The attribute '{}' is missing or of another kind.", name); }

int Attributes::position(std::string_view name, std::initializer_list<std::string_view> options) const {
  const auto* found = std::ranges::find(options, text(name));
  if (found == options.end()) fail("'{}' is '{}', but must be one of: {}.", name, text(name), join(options, ", "));
  return static_cast<int>(found - options.begin());
}

}  // namespace tannin::ir
