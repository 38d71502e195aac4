// Conversions between floats and the narrow types that are common at a model's ports and in quantized models.

#include "plugins/cpu/simd/lanes.hpp"

namespace tannin::cpu::simd {
namespace {

constexpr hn::RebindToSigned<decltype(floats)> integers;

template <typename T>
HWY_INLINE Vector load_bytes(const void* array, int64_t i) {
  const auto bytes = hn::LoadU(hn::Rebind<T, decltype(floats)>(), static_cast<const T*>(array) + i);
  return hn::ConvertTo(floats, hn::PromoteTo(integers, bytes));
}

// Truncates and saturates, and NaN gives 0.
template <typename T>
HWY_INLINE void store_bytes(Vector x, void* array, int64_t i) {
  constexpr hn::Rebind<T, decltype(floats)> bytes;
  x = clamp(hn::IfThenZeroElse(hn::IsNaN(x), x), all(std::numeric_limits<T>::min()),
            all(std::numeric_limits<T>::max()));
  hn::StoreU(hn::DemoteTo(bytes, hn::ConvertTo(integers, x)), bytes, static_cast<T*>(array) + i);
}

constexpr hn::Rebind<uint16_t, decltype(floats)> halves;

HWY_INLINE Vector load_bf16(const void* array, int64_t i) {
  const auto bits = hn::PromoteTo(integers, hn::LoadU(halves, static_cast<const uint16_t*>(array) + i));
  return hn::BitCast(floats, hn::ShiftLeft<16>(bits));
}

HWY_INLINE void store_bf16(Vector x, void* array, int64_t i) {
  const auto bits = hn::ShiftRight<16>(hn::BitCast(hn::RebindToUnsigned<decltype(floats)>(), round_bf16(x)));
  hn::StoreU(hn::DemoteTo(halves, hn::BitCast(integers, bits)), halves, static_cast<uint16_t*>(array) + i);
}

template <typename Body>
int64_t for_whole_vectors(int64_t count, const Body& body) {
  int64_t i = 0;
  for (; i + width <= count; i += width) body(i);
  return i;
}

}  // namespace

int64_t to_floats(element::Type type, const void* array, int64_t count, float* values) {
  const auto with = [&](const auto& read) {
    return for_whole_vectors(count, [&](int64_t i) { store(read(i), values + i); });
  };
  if (type == element::u8) return with([=](int64_t i) { return load_bytes<uint8_t>(array, i); });
  if (type == element::i8) return with([=](int64_t i) { return load_bytes<int8_t>(array, i); });
  if (type == element::boolean) return with([=](int64_t i) { return hn::Min(load_bytes<uint8_t>(array, i), all(1)); });
  if (type == element::bf16) return with([=](int64_t i) { return load_bf16(array, i); });
  if (type == element::f16) return with([=](int64_t i) { return load(static_cast<const Half*>(array) + i); });
  return 0;
}

int64_t from_floats(element::Type type, const float* values, int64_t count, void* array) {
  if (type == element::bf16)
    return for_whole_vectors(count, [=](int64_t i) { store_bf16(load(values + i), array, i); });
  if (type == element::i8)
    return for_whole_vectors(count, [=](int64_t i) { store_bytes<int8_t>(load(values + i), array, i); });
  if (type != element::u8 && type != element::boolean) return 0;
  return for_whole_vectors(count, [=](int64_t i) { store_bytes<uint8_t>(load(values + i), array, i); });
}

}  // namespace tannin::cpu::simd
