#pragma once

// Regions for the movement ops that treat each axis on its own.

#include "ir/region.hpp"

namespace tannin::ir {

/// Along one axis, output[to + i] = input[from + i * step] for i < length.
struct Stretch {
  int64_t to = 0;
  int64_t length = 0;
  int64_t from = 0;
  int64_t step = 1;
};

using Stretches = std::vector<Stretch>;

/// The copy of a whole dense tensor.
Region whole_region(const Ints& sizes);
/// For each axis, the one stretch that keeps it as it is.
std::vector<Stretches> whole_stretches(const Ints& sizes);
/// A region for every way to take one stretch from each axis, except for empty ones.
Regions stretch_regions(const Ints& input, const Ints& output, const std::vector<Stretches>& axes, int source = 0,
                        int destination = 0);

}  // namespace tannin::ir
