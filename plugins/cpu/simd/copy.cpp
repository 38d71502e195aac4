// Strided copies and transposes. Floats stand for any four bytes, as moving them changes no bit.

#include <bit>
#include <concepts>

#include "plugins/cpu/simd/narrow.hpp"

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

HWY_INLINE Vector get(const float* from, auto part) { return load(from, part); }
HWY_INLINE void put(Vector x, float* to, const Part& part) { store(x, to, part); }

// Smaller elements travel in four-byte lanes.
HWY_INLINE Vector get(const std::unsigned_integral auto* from, auto part) {
  return hn::BitCast(floats, load_integers(from, part));
}
HWY_INLINE void put(Vector x, std::unsigned_integral auto* to, const Part& part) {
  store_integers(hn::BitCast(integers, x), to, part);
}

// Each round rotates the bits of an element's index by one, so log2(n) rounds transpose a matrix of n columns.
template <int Columns, int Count>
HWY_INLINE void transpose_vectors(Vector (&x)[Count]) {
  TANNIN_UNROLL
  for (int left = Columns; left > 1; left /= 2) {
    Vector next[Count];
    TANNIN_UNROLL
    for (int i = 0; i < Count / 2; ++i) {
      next[i] = hn::ConcatEven(floats, x[2 * i + 1], x[2 * i]);
      next[i + Count / 2] = hn::ConcatOdd(floats, x[2 * i + 1], x[2 * i]);
    }
    TANNIN_UNROLL
    for (int i = 0; i < Count; ++i) x[i] = next[i];
  }
}

// Between planes and dense pixels of a few channels, which would fill little of a square. They take at least
// a vector of pixels, and the last may overlap the one before.
template <int Channels>
HWY_FLATTEN void interleave(const float* planes, int64_t stride, int64_t pixels, float* first) {
  for (int64_t next = 0; next < pixels; next += width) {
    const int64_t i = std::min(next, pixels - width);
    float* to = first + i * Channels;
    Vector x[Channels];
    TANNIN_UNROLL
    for (int c = 0; c < Channels; ++c) {
      claim_after(to + c * width);
      x[c] = load(planes + c * stride + i);
    }
    transpose_vectors<width>(x);
    TANNIN_UNROLL
    for (int c = 0; c < Channels; ++c) store(x[c], to + c * width);
  }
}

template <int Channels>
HWY_FLATTEN void deinterleave(const float* first, int64_t pixels, float* planes, int64_t stride) {
  for (int64_t next = 0; next < pixels; next += width) {
    const int64_t i = std::min(next, pixels - width);
    const float* from = first + i * Channels;
    Vector x[Channels];
    TANNIN_UNROLL
    for (int c = 0; c < Channels; ++c) x[c] = load(from + c * width);
    transpose_vectors<Channels>(x);
    TANNIN_UNROLL
    for (int c = 0; c < Channels; ++c) {
      fetch_after(from + c * width);
      store(x[c], planes + c * stride + i);
    }
  }
}

template <typename T>
HWY_FLATTEN void interleave_colors(const T* planes, int64_t stride, int64_t pixels, T* first) {
  constexpr hn::ScalableTag<T> all_lanes;
  constexpr int64_t count = hn::MaxLanes(all_lanes);
  for (int64_t next = 0; next < pixels; next += count) {
    const int64_t i = std::min(next, pixels - count);
    for (int c = 0; c < 3; ++c) claim_after(first + 3 * i + c * count);
    hn::StoreInterleaved3(hn::LoadU(all_lanes, planes + i), hn::LoadU(all_lanes, planes + stride + i),
                          hn::LoadU(all_lanes, planes + 2 * stride + i), all_lanes, first + 3 * i);
  }
}

template <typename T>
HWY_FLATTEN void separate_colors(const T* first, int64_t pixels, T* planes, int64_t stride) {
  constexpr hn::ScalableTag<T> all_lanes;
  constexpr int64_t count = hn::MaxLanes(all_lanes);
  for (int64_t next = 0; next < pixels; next += count) {
    const int64_t i = std::min(next, pixels - count);
    hn::Vec<decltype(all_lanes)> colors[3];
    for (int c = 0; c < 3; ++c) fetch_after(first + 3 * i + c * count);
    hn::LoadInterleaved3(all_lanes, first + 3 * i, colors[0], colors[1], colors[2]);
    for (int c = 0; c < 3; ++c) hn::StoreU(colors[c], all_lanes, planes + c * stride + i);
  }
}

template <typename T>
HWY_FLATTEN void transpose_elements(const T* source, int64_t source_stride, int64_t rows, int64_t columns,
                                    T* destination, int64_t destination_stride, const int64_t* places) {
  // Such rows are gone through in the order that they lie.
  constexpr int64_t narrow = fetch_distance / 16;
  for (int64_t row = 0; row < rows; row += width) {
    const Part height(rows - row);
    for_vectors(columns, [&](int64_t column, auto part) {
      Vector square[width];
      TANNIN_UNROLL
      for (int i = 0; i < width; ++i) {
        if (source_stride <= narrow) fetch_after(source + (row + i) * source_stride + column);
        square[i] = i < height.count ? get(source + (row + i) * source_stride + column, part) : zero();
      }
      transpose_vectors<width>(square);
      TANNIN_UNROLL
      for (int i = 0; i < width; ++i) {
        if (i >= part.count) break;
        const int64_t place = places != nullptr ? places[column + i] : column + i;
        if (destination_stride <= narrow) claim_after(destination + place * destination_stride + row);
        put(square[i], destination + place * destination_stride + row, height);
      }
    });
  }
}

// Returns false unless there is a better way than squares.
template <typename T>
bool transpose_thin(const T* from, int64_t from_stride, int64_t rows, int64_t columns, T* to, int64_t to_stride) {
  constexpr int64_t count = sizeof(Vector) / sizeof(T);
  const bool makes_pixels = rows == to_stride && columns >= count;
  const bool makes_planes = columns == from_stride && rows >= count;
  if (rows == 1 || columns == 1) {
    copy_elements(from, to, {}, rows == 1 ? Axis{columns, 1, to_stride} : Axis{rows, from_stride, 1});
  } else if (makes_pixels && rows == 3) {
    interleave_colors(from, from_stride, columns, to);
  } else if (makes_planes && columns == 3) {
    separate_colors(from, rows, to, to_stride);
  } else if constexpr (std::is_same_v<T, float>) {
    return (makes_pixels &&
            with_constant<2, 4, 8>(rows, [&](auto n) { interleave<n>(from, from_stride, columns, to); })) ||
           (makes_planes &&
            with_constant<2, 4, 8>(columns, [&](auto n) { deinterleave<n>(from, rows, to, to_stride); }));
  } else {
    return false;
  }
  return true;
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

void make_dense(Matrix x, int64_t rows, int64_t columns, float* dense) {
  const Part part(columns);
  for (int64_t row = 0; row < rows; ++row, x.data += x.stride) {
    store(x.is_broadcast ? all(*x.data) : load(x.data, part), dense + row * columns);
  }
}

// The last move of a run overlaps the one before.
HWY_FLATTEN void copy_runs(const std::byte* source, std::byte* destination, Axis runs, int64_t bytes) {
  with_constant<1, 2, 4, 8, 16, 32>(std::bit_floor<uint64_t>(std::min<int64_t>(bytes, 32)), [&](auto move) {
    for (int64_t run = 0; run < runs.size; ++run, source += runs.from, destination += runs.to) {
      std::memcpy(destination, source, move);
      for (int64_t i = move; i + move < bytes; i += move) std::memcpy(destination + i, source + i, move);
      std::memcpy(destination + bytes - move, source + bytes - move, move);
    }
  });
}

HWY_FLATTEN void pair_rows(const uint16_t* source, int64_t stride, int64_t rows, int64_t columns, float* words) {
  for (int64_t row = 0; row < rows; row += 2, source += 2 * stride, words += columns) {
    for_parts(columns, [&](int64_t i, auto part) {
      const Integers high = row + 1 < rows ? load_integers(source + stride + i, part) : hn::Zero(integers);
      store(hn::BitCast(floats, load_integers(source + i, part) | hn::ShiftLeft<16>(high)), words + i, part);
    });
  }
}

HWY_FLATTEN void pad_rows(const uint8_t* source, uint8_t* destination, Axis rows, int64_t bytes, int64_t padded_bytes) {
  int64_t row = 0;
  // A word may take in the start of the rows that follow, so the last few are left.
  if (padded_bytes == sizeof(uint32_t)) {
    for (const uint32_t mask = ~0U >> (32 - 8 * bytes); row + 3 < rows.size;
         ++row, source += rows.from, destination += rows.to) {
      uint32_t word = 0;
      std::memcpy(&word, source, sizeof word);
      word &= mask;
      std::memcpy(destination, &word, sizeof word);
    }
  }
  for (; row < rows.size; ++row, source += rows.from, destination += rows.to) {
    for (int64_t i = 0; i < bytes; i += width)
      store_integers(load_integers(source + i, Part(bytes - i)), destination + i, Part(padded_bytes - i));
  }
}

void transpose(size_t element_bytes, const void* source, int64_t source_stride, int64_t rows, int64_t columns,
               void* destination, int64_t destination_stride, const int64_t* places) {
  const auto as = [&]<typename T>(T) {
    const auto* from = static_cast<const T*>(source);
    auto* to = static_cast<T*>(destination);
    if (places == nullptr && transpose_thin(from, source_stride, rows, columns, to, destination_stride)) return;
    transpose_elements(from, source_stride, rows, columns, to, destination_stride, places);
  };
  element_bytes == 1 ? as(uint8_t()) : element_bytes == 2 ? as(uint16_t()) : as(float());
}

}  // namespace tannin::cpu::simd
