#pragma once

#include <algorithm>

#include "ir/constant.hpp"

namespace tannin::ir {

/// Writes all elements in the constant's `type()`, which may be wider than the stored one.
void read_widened(const Constant& constant, void* destination);

/// Calls `use(first, values)` on one piece of a constant's elements after another, so that few are in memory.
template <typename Use>
void for_each_piece(const Constant& constant, const Use& use) {
  std::vector<float> buffer(std::min<int64_t>(constant.count(), 1 << 16));
  for (int64_t first = 0; first < constant.count(); first += std::ssize(buffer)) {
    const auto piece = std::span(buffer).first(std::min(std::ssize(buffer), constant.count() - first));
    constant.read(first, piece);
    use(first, piece);
  }
}

}  // namespace tannin::ir
