#pragma once

// Arithmetic on lists of axes. An order is what Transpose takes: axis i of the result is axis order[i] of the source.

#include <vector>

#include "ir/term.hpp"

namespace tannin::passes {

ir::Ints inverse(const ir::Ints& order);
/// The order that moves axis 1 to the end, and the one that moves it back.
ir::Ints to_channels_last(int64_t rank);
ir::Ints to_channels_first(int64_t rank);
/// The order that swaps the last two axes.
ir::Ints matrix_transposition(int64_t rank);

/// items[positions[0]], items[positions[1]], ...
template <typename T>
std::vector<T> picked(const std::vector<T>& items, const ir::Ints& positions) {
  std::vector<T> result;
  result.reserve(positions.size());
  for (const int64_t position : positions) result.push_back(items[position]);
  return result;
}

/// Those of `axes` that are not known to have size 1.
ir::Ints without_unit_axes(ir::Ints axes, const ir::Dims& dims);
/// Whether transposing a tensor of these dims leaves every element where it is.
bool moves_only_unit_axes(const ir::Ints& order, const ir::Dims& dims);

/// Neighbouring axes of a Reshape's input that hold the same elements as neighbouring axes of its output.
struct AxisGroup {
  ir::Ints from;
  ir::Ints to;
};

/// The finest groups that can be proved, in no particular order. Unit axes belong to none.
std::vector<AxisGroup> axis_groups(const ir::Dims& from, const ir::Dims& to);

}  // namespace tannin::passes
