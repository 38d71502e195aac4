#pragma once

#include <span>

#include "tannin/comparison.hpp"

namespace tannin::analysis {

Difference difference_of(std::span<const double> actual, std::span<const double> expected);

}  // namespace tannin::analysis
