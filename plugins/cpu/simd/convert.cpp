// Conversions between floats and the narrow types that are common at a model's ports and in quantized models.

#include "plugins/cpu/simd/narrow.hpp"

namespace tannin::cpu::simd {
namespace {

// Truncates and saturates, and NaN gives 0.
template <typename T>
HWY_INLINE void store_bytes(Vector x, void* array, int64_t i, const Part& part) {
  x = clamp(hn::IfThenZeroElse(hn::IsNaN(x), x), all(std::numeric_limits<T>::min()),
            all(std::numeric_limits<T>::max()));
  store_integers(hn::ConvertTo(integers, x), static_cast<uint8_t*>(array) + i, part);
}

template <int Bits>
HWY_FLATTEN void decode_words(const Codes& codes, int64_t first, int64_t rows, int64_t columns, float* weights) {
  constexpr int per_word = 32 / Bits;
  constexpr uint32_t mask = (1U << Bits) - 1;
  // Flipping its sign bit adds half the range to a code.
  const auto signs = hn::Set(words, codes.is_signed ? ~0U / mask << (Bits - 1) : 0);
  const Vector half = all(codes.is_signed ? 1U << (Bits - 1) : 0);
  for (int64_t row = first; row < first + rows; row += per_word, weights += per_word * columns) {
    const uint32_t* line = codes.words + row / per_word * columns;
    const int64_t group = row / codes.group * columns;
    for (int64_t column = 0; column < columns; column += width) {
      fetch_after(line + column);
      const Vector centre = codes.zeros != nullptr ? half + load(codes.zeros + group + column) : half;
      const Vector scale = codes.scales != nullptr ? load(codes.scales + group + column) : all(1);
      auto word = hn::Xor(hn::LoadU(words, line + column), signs);
      TANNIN_UNROLL
      for (int i = 0; i < per_word; ++i, word = hn::ShiftRight<Bits>(word)) {
        const Vector code = hn::ConvertTo(floats, hn::BitCast(integers, hn::And(word, hn::Set(words, mask))));
        store((code - centre) * scale, weights + i * columns + column);
      }
    }
  }
}

}  // namespace

HWY_FLATTEN int64_t to_floats(element::Type type, const void* array, int64_t count, float* values) {
  const auto with = [=](const auto* elements, const auto& finish) {
    fill_row(values, count, [=](int64_t i, auto part) { return finish(load(elements + i, part)); });
    return count;
  };
  const auto same = [](Vector x) { return x; };
  if (type == element::u8) return with(static_cast<const uint8_t*>(array), same);
  if (type == element::i8) return with(static_cast<const int8_t*>(array), same);
  if (type == element::bf16) return with(static_cast<const Bf16*>(array), same);
  if (type == element::boolean)
    return with(static_cast<const uint8_t*>(array), [](Vector x) { return hn::Min(x, all(1)); });
  int64_t i = 0;
  for (; type == element::f16 && i + width <= count; i += width)
    store(load(static_cast<const Half*>(array) + i), values + i);
  return i;
}

HWY_FLATTEN int64_t from_floats(element::Type type, const float* values, int64_t count, void* array) {
  const auto with = [=](const auto& put) {
    for (int64_t i = 0; i < count; i += width) put(load(values + i, Part(count - i)), array, i, Part(count - i));
    return count;
  };
  if (type == element::bf16) {
    return with([is_native = extensions.has_bf16](Vector x, void* to, int64_t i, const Part& part) {
      is_native ? store(x, static_cast<Bf16*>(to) + i, part) : store_emulated(x, static_cast<Bf16*>(to) + i, part);
    });
  }
  if (type == element::i8) return with(store_bytes<int8_t>);
  return type == element::u8 || type == element::boolean ? with(store_bytes<uint8_t>) : 0;
}

void decode(const Codes& codes, int64_t first, int64_t rows, int64_t columns, float* weights) {
  (codes.bits == 4 ? decode_words<4> : decode_words<8>)(codes, first, rows, columns, weights);
}

}  // namespace tannin::cpu::simd
