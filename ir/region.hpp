#pragma once

#include <span>
#include <vector>

#include "ir/elements.hpp"

namespace tannin::ir {

/// Where the elements of a region lie in one tensor: element (i, j, ...) is at offset + i * strides[0] + ...
/// Both count elements. A source's strides may be zero or negative.
struct Walk {
  /// Which input (for a source) or output (for a destination) of the node.
  int tensor = 0;
  int64_t offset = 0;
  Ints strides;
};

/// One strided copy. A movement op is a list of regions, which together write each output element exactly once.
/// An op gives them for dense tensors, and no axis of a region may run from one row (last axis) of a tensor into the
/// next unless its stride is a whole number of rows. That lets `with_row_stride` move them to padded rows.
struct Region {
  Ints sizes;
  Walk source;
  Walk destination;
};

using Regions = std::vector<Region>;

/// The same walk through a tensor whose rows of `row_length` elements start `row_stride` apart.
Walk with_row_stride(const Walk& walk, int64_t row_length, int64_t row_stride);

/// The same copy with the fewest axes, at least one: unit axes are dropped, the rest are ordered by falling destination
/// stride, and neighbours that are contiguous on both sides are merged.
Region collapsed(const Region& region);

/// The reference: copies every region between dense tensors.
void copy_regions(const Regions& regions, std::span<const Tensor> inputs, std::span<const Tensor> outputs);

/// A dense copy of `tensor` whose axis i is the source's axis order[i].
Tensor transposed(const Tensor& tensor, std::span<const int64_t> order);

}  // namespace tannin::ir
