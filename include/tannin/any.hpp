#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <variant>
#include <vector>

namespace tannin {

/// The value of a property.
class Any {
 public:
  using Value = std::variant<std::monostate, bool, int64_t, double, std::string, std::vector<std::string>,
                             std::map<std::string, uint64_t>>;

  Any() = default;
  template <typename T>
  Any(T value) : value_(std::move(value)) {}

 private:
  Value value_;
};

using AnyMap = std::map<std::string, Any>;

}  // namespace tannin
