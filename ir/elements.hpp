#pragma once

// Element access in a few wide types, so that no reference is a template over element types.

#include <span>
#include <vector>

#include "ir/dim.hpp"
#include "tannin/tensor.hpp"

namespace tannin::ir {

using Reals = std::vector<double>;

/// Bytes that `count` elements take; types narrower than a byte are packed.
size_t byte_size(element::Type type, int64_t count);

/// The types that a kernel may widen to f32 as it reads them.
inline bool is_narrow(element::Type type) {
  return type == element::f16 || type == element::bf16 || type == element::u8 || type == element::i8;
}

/// Reads elements [first, first + destination.size()) of an array of `type`. Wide is float, double or int64_t.
/// Reals become integers by truncation, saturating, with NaN as 0. A u64 keeps its bits in an int64_t.
template <typename Wide>
void load(element::Type type, const void* array, int64_t first, std::span<Wide> destination);

/// Writes elements [first, first + source.size()), converting as the Convert op does: reals round to nearest even,
/// reals to integers truncate and saturate, integers to narrower ones wrap, and anything non-zero is true.
template <typename Wide>
void store(element::Type type, void* array, int64_t first, std::span<const Wide> source);

Reals to_reals(const Tensor& tensor);
Ints to_ints(const Tensor& tensor);
/// Writes all of `tensor`; the counts must agree.
void assign(const Tensor& tensor, std::span<const double> values);
void assign(const Tensor& tensor, std::span<const int64_t> values);

Tensor make_tensor(element::Type type, const Ints& sizes);
Tensor make_tensor(element::Type type, const Ints& sizes, std::span<const double> values);
Tensor make_tensor(element::Type type, const Ints& sizes, std::span<const int64_t> values);
inline Ints sizes_of(const Tensor& tensor) { return to_ints(tensor.get_shape()); }

/// Steps `index` to the next position in row-major order. Returns false, with `index` back at zero, after the last.
/// It is an object so that argument-dependent lookup cannot pick std::advance instead.
inline constexpr auto advance = [](std::span<int64_t> index, std::span<const int64_t> sizes) {
  for (size_t axis = index.size(); axis-- > 0;) {
    if (++index[axis] < sizes[axis]) return true;
    index[axis] = 0;
  }
  return false;
};

}  // namespace tannin::ir
