#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "ir/constant.hpp"

namespace tannin::ir {

class Graph;

using AttributeValue = std::variant<bool, int64_t, double, std::string, Ints, Reals, element::Type, PartialShape,
                                    std::shared_ptr<const Constant>, std::shared_ptr<const Graph>>;

/// Names and values are those of the newest OpenVINO opset; text values are in lower case.
struct Attribute {
  std::string name;
  AttributeValue value;
};

/// A node's attributes. The getters throw if the name is missing or holds another kind of value.
class Attributes {
 public:
  Attributes() = default;
  Attributes(std::initializer_list<Attribute> list) : list_(list) {}

  template <typename T>
  const T& get(std::string_view name) const {
    const T* value = std::get_if<T>(find(name));
    if (value == nullptr) missing(name);
    return *value;
  }
  bool flag(std::string_view name) const { return get<bool>(name); }
  int64_t integer(std::string_view name) const { return get<int64_t>(name); }
  double real(std::string_view name) const { return get<double>(name); }
  const std::string& text(std::string_view name) const { return get<std::string>(name); }
  const Ints& ints(std::string_view name) const { return get<Ints>(name); }
  const Reals& reals(std::string_view name) const { return get<Reals>(name); }
  element::Type type(std::string_view name) const { return get<element::Type>(name); }

  /// The position of a text attribute among `options`, as an enum in the same order. Throws, listing them, if absent.
  template <typename Enum>
  Enum choice(std::string_view name, std::initializer_list<std::string_view> options) const {
    return static_cast<Enum>(position(name, options));
  }

  const AttributeValue* find(std::string_view name) const;
  void set(std::string_view name, AttributeValue value);
  auto begin() const { return list_.begin(); }
  auto end() const { return list_.end(); }

 private:
  [[noreturn]] static void missing(std::string_view name);
  int position(std::string_view name, std::initializer_list<std::string_view> options) const;

  std::vector<Attribute> list_;
};

}  // namespace tannin::ir
