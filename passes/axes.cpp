#include "passes/axes.hpp"

#include <algorithm>

namespace tannin::passes {

using ir::Dims;
using ir::Ints;

Ints inverse(const Ints& order) {
  Ints result(order.size());
  for (int64_t axis = 0; axis < std::ssize(order); ++axis) result[order[axis]] = axis;
  return result;
}

Ints to_channels_last(int64_t rank) {
  Ints order = ir::ints_between(0, rank);
  if (rank > 2) std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return order;
}

Ints to_channels_first(int64_t rank) { return inverse(to_channels_last(rank)); }

Ints matrix_transposition(int64_t rank) {
  Ints order = ir::ints_between(0, rank);
  if (rank > 1) std::swap(order[rank - 2], order[rank - 1]);
  return order;
}

Ints without_unit_axes(Ints axes, const Dims& dims) {
  std::erase_if(axes, [&](int64_t axis) { return dims[axis].is(1); });
  return axes;
}

bool moves_only_unit_axes(const Ints& order, const Dims& dims) {
  return std::ranges::is_sorted(without_unit_axes(order, dims));
}

std::vector<AxisGroup> axis_groups(const Dims& from, const Dims& to) {
  AxisGroup rest{without_unit_axes(ir::ints_between(0, std::ssize(from)), from),
                 without_unit_axes(ir::ints_between(0, std::ssize(to)), to)};
  std::vector<AxisGroup> groups;
  // Takes the smallest group off one end of the rest.
  const auto split_off = [&](bool at_front) {
    const auto end_of = [&](const Ints& axes, int64_t count) {
      return at_front ? Ints(axes.begin(), axes.begin() + count) : Ints(axes.end() - count, axes.end());
    };
    for (int64_t a = 1; a <= std::ssize(rest.from); ++a) {
      for (int64_t b = 1; b <= std::ssize(rest.to); ++b) {
        AxisGroup group{end_of(rest.from, a), end_of(rest.to, b)};
        if (!same(ir::product(picked(from, group.from)), ir::product(picked(to, group.to)))) continue;
        std::erase_if(rest.from, [&](int64_t axis) { return std::ranges::binary_search(group.from, axis); });
        std::erase_if(rest.to, [&](int64_t axis) { return std::ranges::binary_search(group.to, axis); });
        groups.push_back(std::move(group));
        return true;
      }
    }
    return false;
  };
  while (split_off(true) || split_off(false)) {
  }
  // Both sides hold equally many elements, so what is left is a group even where symbols do not show it.
  if (!rest.from.empty() || !rest.to.empty()) groups.push_back(std::move(rest));
  return groups;
}

}  // namespace tannin::passes
