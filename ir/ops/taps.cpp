#include "ir/ops/taps.hpp"

#include <algorithm>
#include <tuple>

#include "ir/elements.hpp"

namespace tannin::ir {

// Transposed: output + pad_begin = input * stride + reach.
std::vector<Tap> taps_in_order(const Convolution& c) {
  std::vector<Tap> taps;
  std::array<int64_t, 3> at{};
  for (int64_t index = 0; index < c.taps(); ++index, advance(at, c.kernel)) {
    Tap& tap = taps.emplace_back(Tap{.index = index});
    for (size_t axis = 0; axis < 3; ++axis) {
      const int64_t reach = at[axis] * c.dilations[axis];
      if (c.transposed) tap.phase = tap.phase * c.strides[axis] + reach % c.strides[axis];
      tap.offset[axis] = c.transposed ? -(reach / c.strides[axis]) : reach;
    }
  }
  std::ranges::sort(taps, {}, [](const Tap& tap) { return std::tie(tap.phase, tap.offset); });
  return taps;
}

}  // namespace tannin::ir
