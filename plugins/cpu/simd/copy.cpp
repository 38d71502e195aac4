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
        for_vectors(inner.size, [&](int64_t i, auto part) {
          store(is_fill ? all(*source) : load(source + i, part), destination + i, part);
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

HWY_INLINE Vector get(const float* from, auto part) { return load(from, part); }
HWY_INLINE void put(Vector x, float* to, const Part& part) { store(x, to, part); }

// Two-byte elements travel in four-byte lanes.
HWY_INLINE Vector get(const uint16_t* from, auto part) {
  uint16_t copy[width] = {};
  if (part.count < width) std::memcpy(copy, from, part.count * sizeof(uint16_t));
  return hn::BitCast(floats, hn::PromoteTo(words, hn::LoadU(half_words, part.count < width ? copy : from)));
}

HWY_INLINE void put(Vector x, uint16_t* to, const Part& part) {
  uint16_t copy[width];
  hn::StoreU(hn::TruncateTo(half_words, hn::BitCast(words, x)), half_words, part.count < width ? copy : to);
  if (part.count < width) std::memcpy(to, copy, part.count * sizeof(uint16_t));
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

// Planes to pixels of two, three or four channels, which would fill little of a square. Returns the pixels done.
int64_t interleave(const float* planes, int64_t stride, int64_t channels, int64_t pixels, float* to) {
  int64_t i = 0;
  for (; i + width <= pixels; i += width) {
    const auto plane = [&](int channel) { return load(planes + channel * stride + i); };
    if (channels == 2) hn::StoreInterleaved2(plane(0), plane(1), floats, to + 2 * i);
    if (channels == 3) hn::StoreInterleaved3(plane(0), plane(1), plane(2), floats, to + 3 * i);
    if (channels == 4) hn::StoreInterleaved4(plane(0), plane(1), plane(2), plane(3), floats, to + 4 * i);
  }
  return i;
}

int64_t deinterleave(const float* from, int64_t channels, int64_t pixels, float* planes, int64_t stride) {
  int64_t i = 0;
  for (; i + width <= pixels; i += width) {
    Vector x[4] = {zero(), zero(), zero(), zero()};
    if (channels == 2) hn::LoadInterleaved2(floats, from + 2 * i, x[0], x[1]);
    if (channels == 3) hn::LoadInterleaved3(floats, from + 3 * i, x[0], x[1], x[2]);
    if (channels == 4) hn::LoadInterleaved4(floats, from + 4 * i, x[0], x[1], x[2], x[3]);
    TANNIN_UNROLL
    for (int channel = 0; channel < 4; ++channel) {
      if (channel < channels) store(x[channel], planes + channel * stride + i);
    }
  }
  return i;
}

template <typename T>
HWY_FLATTEN void transpose_elements(const T* source, int64_t source_stride, int64_t rows, int64_t columns,
                                    T* destination, int64_t destination_stride, const int64_t* places) {
  for (int64_t row = 0; row < rows; row += width) {
    const Part height(rows - row);
    for_vectors(columns, [&](int64_t column, auto part) {
      Vector square[width];
      TANNIN_UNROLL
      for (int i = 0; i < width; ++i) {
        square[i] = i < height.count ? get(source + (row + i) * source_stride + column, part) : zero();
      }
      transpose_square(square);
      TANNIN_UNROLL
      for (int i = 0; i < width; ++i) {
        if (i >= part.count) break;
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
  if (element_bytes == 2) {
    return transpose_elements(static_cast<const uint16_t*>(source), source_stride, rows, columns,
                              static_cast<uint16_t*>(destination), destination_stride, places);
  }
  const auto* from = static_cast<const float*>(source);
  auto* to = static_cast<float*>(destination);
  const auto are_pixels = [&](int64_t size, int64_t stride) { return places == nullptr && size == stride && size >= 2 && size <= 4; };
  int64_t row = 0;
  int64_t column = 0;
  if (are_pixels(rows, destination_stride)) {
    column = interleave(from, source_stride, rows, columns, to);
  } else if (are_pixels(columns, source_stride)) {
    row = deinterleave(from, columns, rows, to, destination_stride);
  }
  transpose_elements(from + row * source_stride + column, source_stride, rows - row, columns - column,
                     to + column * destination_stride + row, destination_stride, places);
}

}  // namespace tannin::cpu::simd
