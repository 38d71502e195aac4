#pragma once

#include <span>

#include "tannin/comparison.hpp"

namespace tannin::analysis {

/// Tensors are compared as floats, which halves the memory that large ones take.
using Floats = std::vector<float>;
Floats to_floats(const Tensor& tensor);

Difference difference_of(std::span<const float> actual, std::span<const float> expected);

/// As in 1.2e-03, or "differs" for an infinite error.
std::string error_text(double error);
std::string correlation_text(double correlation);

}  // namespace tannin::analysis
