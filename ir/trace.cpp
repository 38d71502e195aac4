#include "ir/trace.hpp"

#include <algorithm>
#include <numeric>

namespace tannin::ir {
namespace {

std::optional<Ints> reshaped(const Ints& sizes, Ints target) {
  for (size_t axis = 0; axis < target.size(); ++axis) {
    if (target[axis] == Trace::same_size) target[axis] = sizes[axis];
  }
  const auto unknown = std::ranges::count(target, Trace::other_size);
  if (unknown > 1) return std::nullopt;
  if (unknown == 1) {
    int64_t& size = *std::ranges::find(target, Trace::other_size);
    size = 1;
    size = product(sizes) / std::max<int64_t>(product(target), 1);
  }
  return target;
}

// The elements at `first` + index . strides, for each index within `sizes`.
Ints gathered(const Ints& elements, int64_t first, const Ints& sizes, const Ints& strides) {
  Ints result(product(sizes));
  Ints index(sizes.size());
  for (int64_t& element : result) {
    element = elements[std::inner_product(index.begin(), index.end(), strides.begin(), first)];
    advance(index, sizes);
  }
  return result;
}

}  // namespace

std::optional<Ints> Trace::positions(Ints sizes) const {
  Ints positions(product(sizes));
  std::iota(positions.begin(), positions.end(), 0);
  for (const Move& move : moves) {
    const Ints strides = dense_strides(sizes);
    if (const auto* reshape = std::get_if<Reshape>(&move)) {
      const std::optional<Ints> target = reshaped(sizes, reshape->sizes);
      if (!target) return &move == &moves.back() ? std::optional(positions) : std::nullopt;
      sizes = *target;
    } else if (const auto* slice = std::get_if<Slice>(&move)) {
      sizes[slice->axis] = slice->end - slice->begin;
      positions = gathered(positions, slice->begin * strides[slice->axis], sizes, strides);
    } else {
      Ints new_sizes, new_strides;
      for (const int64_t axis : std::get<Transpose>(move).order) {
        new_sizes.push_back(sizes[axis]);
        new_strides.push_back(strides[axis]);
      }
      positions = gathered(positions, 0, sizes = new_sizes, new_strides);
    }
  }
  return positions;
}

}  // namespace tannin::ir
