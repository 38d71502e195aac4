#include "ir/elements.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "ir/halves.hpp"
#include "ir/minifloat.hpp"
#include "system/error.hpp"

namespace tannin::ir {
namespace {

template <typename Half>
constexpr int exponent_bits = std::is_same_v<Half, float16> ? 5 : 8;

template <typename To, typename From>
To converted(From value) {
  if constexpr (std::is_class_v<From>) {
    return converted<To>(half_value<exponent_bits<From>>(value.to_bits()));
  } else if constexpr (std::is_class_v<To>) {
    return To::from_bits(half_bits<exponent_bits<To>>(static_cast<float>(value)));
  } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    constexpr To lowest = std::numeric_limits<To>::lowest();
    constexpr To largest = std::numeric_limits<To>::max();
    if (value >= static_cast<From>(largest)) return largest;
    if (value > static_cast<From>(lowest)) return static_cast<To>(value);
    return value < 0 ? lowest : To{0};
  } else {
    return static_cast<To>(value);
  }
}

// Calls `action` with a value of the C++ type that stands for `type`. Returns false if there is none.
template <typename Action>
bool with_native_type(element::Type type, const Action& action) {
  switch (type) {
    case element::f64: action(double{}); return true;
    case element::f32: action(float{}); return true;
    case element::f16: action(float16{}); return true;
    case element::bf16: action(bfloat16{}); return true;
    case element::i64: action(int64_t{}); return true;
    case element::i32: action(int32_t{}); return true;
    case element::i16: action(int16_t{}); return true;
    case element::i8: action(int8_t{}); return true;
    case element::u64: action(uint64_t{}); return true;
    case element::u32: action(uint32_t{}); return true;
    case element::u16: action(uint16_t{}); return true;
    case element::u8: action(uint8_t{}); return true;
    default: require(type.is_static(), "The element type of a tensor is unknown."); return false;
  }
}

// The other types take at most a byte. Nibbles fill a byte from the low end; u1 and u2 from the high end.
struct Field {
  int64_t byte;
  int shift;
  int mask;
};

Field field_of(int bits, int64_t index) {
  const int position = static_cast<int>(index * bits % 8);
  return {index * bits / 8, bits >= 4 ? position : 8 - bits - position, (1 << bits) - 1};
}

float decode(element::Type type, int code) {
  if (type == element::boolean) return code != 0 ? 1 : 0;
  if (type.is_real()) return decode_minifloat(type, code);
  return static_cast<float>(type == element::i4 && code >= 8 ? code - 16 : code);
}

template <typename Wide>
int encode(element::Type type, Wide value) {
  if (type == element::boolean || type == element::u1) return value != 0;
  if (type.is_real()) return encode_minifloat(type, static_cast<double>(value));
  if constexpr (std::is_integral_v<Wide>) return static_cast<int>(value);
  const int lowest = type.is_signed() ? -8 : 0;
  return std::clamp(converted<int>(value), lowest, lowest + (1 << type.bitwidth()) - 1);
}

template <typename Wide>
std::vector<Wide> load_all(const Tensor& tensor) {
  std::vector<Wide> values(tensor.get_size());
  load<Wide>(tensor.get_element_type(), tensor.data(), 0, values);
  return values;
}

template <typename Wide>
Tensor store_all(const Tensor& tensor, std::span<const Wide> values) {
  require(values.size() == tensor.get_size(), "{} values cannot fill a tensor of shape {}.", values.size(),
          tensor.get_shape());
  store<Wide>(tensor.get_element_type(), tensor.data(), 0, values);
  return tensor;
}

}  // namespace

size_t byte_size(element::Type type, int64_t count) {
  int64_t bits = 0;
  require(count >= 0 && !__builtin_mul_overflow(count, type.bitwidth(), &bits),
          "A tensor of {} elements of {} is too large.", count, type);
  return (static_cast<size_t>(bits) + 7) / 8;
}

template <typename Wide>
void load(element::Type type, const void* array, int64_t first, std::span<Wide> destination) {
  const auto load_native = [&]<typename T>(T) {
    std::transform(static_cast<const T*>(array) + first, static_cast<const T*>(array) + first + destination.size(),
                   destination.begin(), [](T value) { return converted<Wide>(value); });
  };
  if (with_native_type(type, load_native)) return;
  const int bits = static_cast<int>(type.bitwidth());
  std::array<Wide, 256> table;
  const bool is_long = std::ssize(destination) > (1 << bits);
  for (int code = 0; is_long && code < (1 << bits); ++code) table[code] = converted<Wide>(decode(type, code));
  for (Wide& value : destination) {
    const Field field = field_of(bits, first++);
    const int code = (static_cast<const uint8_t*>(array)[field.byte] >> field.shift) & field.mask;
    value = is_long ? table[code] : converted<Wide>(decode(type, code));
  }
}

template <typename Wide>
void store(element::Type type, void* array, int64_t first, std::span<const Wide> source) {
  const auto store_native = [&]<typename T>(T) {
    std::transform(source.begin(), source.end(), static_cast<T*>(array) + first,
                   [](Wide value) { return converted<T>(value); });
  };
  if (with_native_type(type, store_native)) return;
  const int bits = static_cast<int>(type.bitwidth());
  for (const Wide value : source) {
    const Field field = field_of(bits, first++);
    uint8_t& byte = static_cast<uint8_t*>(array)[field.byte];
    byte = (byte & ~(field.mask << field.shift)) | ((encode(type, value) & field.mask) << field.shift);
  }
}

template void load(element::Type, const void*, int64_t, std::span<float>);
template void load(element::Type, const void*, int64_t, std::span<double>);
template void load(element::Type, const void*, int64_t, std::span<int64_t>);
template void store(element::Type, void*, int64_t, std::span<const float>);
template void store(element::Type, void*, int64_t, std::span<const double>);
template void store(element::Type, void*, int64_t, std::span<const int64_t>);

Reals to_reals(const Tensor& tensor) { return load_all<double>(tensor); }
Ints to_ints(const Tensor& tensor) { return load_all<int64_t>(tensor); }
void assign(const Tensor& tensor, std::span<const double> values) { store_all(tensor, values); }
void assign(const Tensor& tensor, std::span<const int64_t> values) { store_all(tensor, values); }

Tensor make_tensor(element::Type type, const Ints& sizes) { return {type, to_shape(sizes)}; }

Tensor make_tensor(element::Type type, const Ints& sizes, std::span<const double> values) {
  return store_all(make_tensor(type, sizes), values);
}

Tensor make_tensor(element::Type type, const Ints& sizes, std::span<const int64_t> values) {
  return store_all(make_tensor(type, sizes), values);
}

}  // namespace tannin::ir
