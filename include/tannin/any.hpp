#pragma once

#include <cstdint>
#include <iosfwd>
#include <limits>
#include <map>
#include <memory>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

namespace tannin {

enum class PropertyMutability { RO, RW };

/// The key of a property, and whether it can be set.
class PropertyName : public std::string {
 public:
  PropertyName(std::string key = {}, PropertyMutability mutability = PropertyMutability::RW)
      : std::string(std::move(key)), mutability_(mutability) {}
  bool is_mutable() const { return mutability_ == PropertyMutability::RW; }

 private:
  PropertyMutability mutability_;
};

class Any;
using AnyMap = std::map<std::string, Any>;

/// The value of a property: a flag, a number, text, a list or a map. Each has a text form, which may stand in for it.
class Any {
 public:
  Any() = default;
  Any(const char* text) : value_(std::string(text)) {}
  Any(std::string text) : value_(std::move(text)) {}
  Any(std::vector<PropertyName> names) : value_(std::move(names)) {}
  Any(const std::vector<std::string>& words) : Any(std::vector<PropertyName>(words.begin(), words.end())) {}
  Any(std::map<std::string, uint64_t> counts) : value_(std::move(counts)) {}
  Any(const AnyMap& section);

  template <typename T, std::enable_if_t<std::is_arithmetic_v<T>, int> = 0>
  Any(T number)
      : value_(std::conditional_t<std::is_same_v<T, bool>, bool,
                                  std::conditional_t<std::is_integral_v<T>, int64_t, double>>(number)) {}
  /// An element type, a shape and the like are held as their text.
  template <typename T, typename = decltype(std::declval<const T&>().to_string())>
  Any(const T& value) : Any(value.to_string()) {}
  /// An enumerator is held as its name.
  template <typename T, typename = decltype(enumerator_names(std::declval<T>())), typename = void>
  Any(T value) : Any(enumerator_names(value).at(static_cast<size_t>(value))) {}

  bool empty() const { return value_.index() == 0; }

  /// Whether the value is of T's kind (flag, integer, real, text, list or map) without any conversion.
  template <typename T>
  bool is() const {
    if constexpr (std::is_same_v<T, bool>) return holds<bool>();
    if constexpr (std::is_integral_v<T>) return holds<int64_t>();
    if constexpr (std::is_floating_point_v<T>) return holds<double>();
    if constexpr (std::is_same_v<T, AnyMap>) return holds<Section>();
    if constexpr (std::is_same_v<T, Counts>) return holds<Counts>();
    if constexpr (std::is_same_v<T, Words> || std::is_same_v<T, std::vector<std::string>>) return holds<Words>();
    return std::is_same_v<T, std::string> && holds<std::string>();
  }

  /// The value as a T, by way of its text where needed. Throws if it cannot be one; anything can be a string.
  template <typename T>
  T as() const {
    return read(static_cast<T*>(nullptr));
  }

  void print(std::ostream& out) const;
  friend bool operator==(const Any& a, const Any& b) { return a.text() == b.text(); }
  friend bool operator!=(const Any& a, const Any& b) { return !(a == b); }

 private:
  using Words = std::vector<PropertyName>;
  using Counts = std::map<std::string, uint64_t>;
  using Section = std::shared_ptr<const AnyMap>;

  template <typename T>
  bool holds() const {
    return std::holds_alternative<T>(value_);
  }

  std::string text() const;
  double real() const;
  int64_t integer(int64_t min, uint64_t max) const;
  size_t position_in(const std::vector<std::string>& names) const;
  /// Throws unless there are `count` of them.
  Words words(size_t count) const;

  bool read(bool* /*as*/) const;
  Words read(Words* /*as*/) const;
  Counts read(Counts* /*as*/) const;
  AnyMap read(AnyMap* /*as*/) const;

  template <typename T>
  T read(T* /*as*/) const {
    if constexpr (std::is_integral_v<T>) {
      return static_cast<T>(integer(std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
    } else if constexpr (std::is_floating_point_v<T>) {
      return static_cast<T>(real());
    } else if constexpr (std::is_enum_v<T>) {
      return static_cast<T>(position_in(enumerator_names(T{})));
    } else {
      return T(text());
    }
  }
  template <typename T>
  std::vector<T> read(std::vector<T>* /*as*/) const {
    std::vector<T> values;
    for (const std::string& word : as<Words>()) values.push_back(Any(word).as<T>());
    return values;
  }
  template <typename... T>
  std::tuple<T...> read(std::tuple<T...>* /*as*/) const {
    const Words list = words(sizeof...(T));
    auto word = list.begin();
    return {Any(*word++).as<T>()...};
  }

  std::variant<std::monostate, bool, int64_t, double, std::string, Words, Counts, Section> value_;
};

}  // namespace tannin
