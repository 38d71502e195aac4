// Strided copies and transposes. Floats stand for any four bytes, as moving them changes no bit.

#include "plugins/cpu/simd/lanes.hpp"

namespace tannin::cpu::simd {
namespace {

// Below this, a call to memcpy costs more than it saves.
constexpr int64_t long_row_bytes = 2048;

template <typename T>
void copy_elements(const T* source, T* destination, Axis outer, Axis inner) {
  const bool is_run = inner.from == 1 && inner.to == 1;
  const bool is_fill = inner.from == 0 && inner.to == 1;
  for (int64_t row = 0; row < outer.size; ++row, source += outer.from, destination += outer.to) {
    if constexpr (std::is_same_v<T, float>) {
      if (is_fill || (is_run && inner.size * sizeof(T) < long_row_bytes)) {
        for_vectors(inner.size, [&](int64_t i, int64_t count) {
          store(is_fill ? all(*source) : load(source + i, count), destination + i, count);
        });
        continue;
      }
    }
    if (is_run) {
      std::memcpy(destination, source, inner.size * sizeof(T));
    } else {
      for (int64_t i = 0; i < inner.size; ++i) destination[i * inner.to] = source[i * inner.from];
    }
  }
}

constexpr hn::RebindToUnsigned<decltype(floats)> words;
constexpr hn::Rebind<uint16_t, decltype(floats)> half_words;

HWY_INLINE Vector get(const float* from, int64_t count) { return load(from, count); }
HWY_INLINE void put(Vector x, float* to, int64_t count) { store(x, to, count); }

// Two-byte elements travel in four-byte lanes.
HWY_INLINE Vector get(const uint16_t* from, int64_t count) {
  uint16_t part[width] = {};
  if (count < width) std::memcpy(part, from, count * sizeof(uint16_t));
  return hn::BitCast(floats, hn::PromoteTo(words, hn::LoadU(half_words, count < width ? part : from)));
}

HWY_INLINE void put(Vector x, uint16_t* to, int64_t count) {
  uint16_t part[width];
  hn::StoreU(hn::TruncateTo(half_words, hn::BitCast(words, x)), half_words, count < width ? part : to);
  if (count < width) std::memcpy(to, part, count * sizeof(uint16_t));
}

// Each round rotates the bits of an element's (row, column) index by one, so log2(width) rounds swap the two.
HWY_INLINE void transpose_square(Vector (&square)[width]) {
  TANNIN_UNROLL
  for (int left = width; left > 1; left /= 2) {
    Vector next[width];
    TANNIN_UNROLL
    for (int i = 0; i < width / 2; ++i) {
      next[i] = hn::ConcatEven(floats, square[2 * i + 1], square[2 * i]);
      next[i + width / 2] = hn::ConcatOdd(floats, square[2 * i + 1], square[2 * i]);
    }
    TANNIN_UNROLL
    for (int i = 0; i < width; ++i) square[i] = next[i];
  }
}

template <typename T>
HWY_FLATTEN void transpose_elements(const T* source, int64_t source_stride, int64_t rows, int64_t columns,
                                    T* destination, int64_t destination_stride, const int64_t* places) {
  for (int64_t row = 0; row < rows; row += width) {
    const int64_t height = rows - row;
    for_vectors(columns, [&](int64_t column, int64_t count) {
      Vector square[width];
      TANNIN_UNROLL
      for (int i = 0; i < width; ++i) {
        square[i] = i < height ? get(source + (row + i) * source_stride + column, count) : zero();
      }
      transpose_square(square);
      TANNIN_UNROLL
      for (int i = 0; i < width; ++i) {
        if (i >= count) break;
        const int64_t place = places != nullptr ? places[column + i] : column + i;
        put(square[i], destination + place * destination_stride + row, height);
      }
    });
  }
}

}  // namespace

void copy(size_t element_bytes, const void* source, void* destination, Axis outer, Axis inner) {
  const auto as = [&]<typename T>(T) {
    copy_elements(static_cast<const T*>(source), static_cast<T*>(destination), outer, inner);
  };
  switch (element_bytes) {
    case 1: return as(uint8_t());
    case 2: return as(uint16_t());
    case 4: return as(float());
    default: return as(uint64_t());
  }
}

void transpose(size_t element_bytes, const void* source, int64_t source_stride, int64_t rows, int64_t columns,
               void* destination, int64_t destination_stride, const int64_t* places) {
  const auto as = [&]<typename T>(T) {
    transpose_elements(static_cast<const T*>(source), source_stride, rows, columns, static_cast<T*>(destination),
                       destination_stride, places);
  };
  element_bytes == 2 ? as(uint16_t()) : as(float());
}

}  // namespace tannin::cpu::simd
