#pragma once

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <string>
#include <type_traits>

#include "tannin/float16.hpp"

namespace tannin::element {

// clang-format off
enum class Type_t {
  dynamic, boolean,
  f64, f32, f16, bf16, f8e4m3, f8e5m2, f8e8m0, f4e2m1, nf4,
  i64, i32, i16, i8, i4,
  u64, u32, u16, u8, u4, u2, u1,
  undefined = dynamic,
};
// clang-format on

/// The type of a tensor's elements. It converts to Type_t, so it can be compared and used in a switch.
class Type {
 public:
  constexpr Type() = default;
  constexpr Type(Type_t type) : type_(type) {}
  /// Takes either spelling, in any case: "f32" or "FP32".
  explicit Type(const std::string& name);

  constexpr operator Type_t() const { return type_; }

  std::string get_type_name() const;
  std::string to_string() const { return get_type_name(); }
  size_t bitwidth() const;
  /// Bytes per element, rounded up.
  size_t size() const { return (bitwidth() + 7) / 8; }
  bool is_dynamic() const { return type_ == Type_t::dynamic; }
  bool is_static() const { return !is_dynamic(); }
  bool is_real() const;
  /// True for integers and booleans.
  bool is_integral() const { return is_static() && !is_real(); }
  bool is_integral_number() const { return is_integral() && type_ != Type_t::boolean; }
  bool is_signed() const;

 private:
  Type_t type_ = Type_t::dynamic;
};

std::ostream& operator<<(std::ostream& out, const Type& type);

inline constexpr Type dynamic{Type_t::dynamic}, undefined{Type_t::undefined}, boolean{Type_t::boolean};
inline constexpr Type f64{Type_t::f64}, f32{Type_t::f32}, f16{Type_t::f16}, bf16{Type_t::bf16};
inline constexpr Type f8e4m3{Type_t::f8e4m3}, f8e5m2{Type_t::f8e5m2}, f8e8m0{Type_t::f8e8m0};
inline constexpr Type f4e2m1{Type_t::f4e2m1}, nf4{Type_t::nf4};
inline constexpr Type i64{Type_t::i64}, i32{Type_t::i32}, i16{Type_t::i16}, i8{Type_t::i8}, i4{Type_t::i4};
inline constexpr Type u64{Type_t::u64}, u32{Type_t::u32}, u16{Type_t::u16}, u8{Type_t::u8}, u4{Type_t::u4};
inline constexpr Type u2{Type_t::u2}, u1{Type_t::u1};

/// The element type that a C++ type stands for, or `dynamic` if there is none.
template <typename T>
constexpr Type from() {
  using U = std::remove_cv_t<T>;
  if constexpr (std::is_same_v<U, bool>) return boolean;
  if constexpr (std::is_same_v<U, float16>) return f16;
  if constexpr (std::is_same_v<U, bfloat16>) return bf16;
  if constexpr (std::is_same_v<U, float>) return f32;
  if constexpr (std::is_same_v<U, double>) return f64;
  if constexpr (std::is_integral_v<U>) {
    if constexpr (sizeof(U) == 1) return std::is_signed_v<U> ? i8 : u8;
    if constexpr (sizeof(U) == 2) return std::is_signed_v<U> ? i16 : u16;
    if constexpr (sizeof(U) == 4) return std::is_signed_v<U> ? i32 : u32;
    if constexpr (sizeof(U) == 8) return std::is_signed_v<U> ? i64 : u64;
  }
  return dynamic;
}

}  // namespace tannin::element
