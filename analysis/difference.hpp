#pragma once

#include <span>

#include "tannin/comparison.hpp"

namespace tannin::analysis {

Difference difference_of(std::span<const double> actual, std::span<const double> expected);

/// As in 1.2e-03, or "differs" for an infinite error.
std::string error_text(double error);
std::string correlation_text(double correlation);

}  // namespace tannin::analysis
