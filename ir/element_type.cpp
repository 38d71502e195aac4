#include "tannin/element_type.hpp"

#include <algorithm>
#include <array>
#include <ostream>
#include <string_view>
#include <utility>

#include "system/error.hpp"
#include "system/text.hpp"

namespace tannin::element {
namespace {

struct Traits {
  std::string_view name;
  /// As in the `precision` of an IR's ports.
  std::string_view port_name;
  size_t bits;
  bool is_real;
  bool is_signed;
};

// In the order of Type_t.
constexpr auto table = std::to_array<Traits>({
    {"dynamic", "unspecified", 0, false, false},
    {"boolean", "bool", 8, false, true},
    {"f64", "fp64", 64, true, true},
    {"f32", "fp32", 32, true, true},
    {"f16", "fp16", 16, true, true},
    {"bf16", "bf16", 16, true, true},
    {"f8e4m3", "f8e4m3", 8, true, true},
    {"f8e5m2", "f8e5m2", 8, true, true},
    {"f8e8m0", "f8e8m0", 8, true, false},
    {"f4e2m1", "f4e2m1", 4, true, true},
    {"nf4", "nf4", 4, true, true},
    {"i64", "i64", 64, false, true},
    {"i32", "i32", 32, false, true},
    {"i16", "i16", 16, false, true},
    {"i8", "i8", 8, false, true},
    {"i4", "i4", 4, false, true},
    {"u64", "u64", 64, false, false},
    {"u32", "u32", 32, false, false},
    {"u16", "u16", 16, false, false},
    {"u8", "u8", 8, false, false},
    {"u4", "u4", 4, false, false},
    {"u2", "u2", 2, false, false},
    {"u1", "bin", 1, false, false},
});

const Traits& traits(Type_t type) { return table[std::to_underlying(type)]; }

}  // namespace

Type::Type(const std::string& name) {
  const std::string wanted = lower_case(name);
  if (wanted == "undefined") return;
  const auto* row = std::ranges::find_if(table, [&](auto& t) { return t.name == wanted || t.port_name == wanted; });
  require(row != table.end(), "'{}' is not an element type that Tannin has, such as f32, f16, i64 or u8.", name);
  type_ = static_cast<Type_t>(row - table.begin());
}

std::string Type::get_type_name() const { return std::string(traits(type_).name); }
size_t Type::bitwidth() const { return traits(type_).bits; }
bool Type::is_real() const { return traits(type_).is_real; }
bool Type::is_signed() const { return traits(type_).is_signed; }

std::ostream& operator<<(std::ostream& out, const Type& type) { return out << type.get_type_name(); }

}  // namespace tannin::element
