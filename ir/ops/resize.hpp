#pragma once

#include "ir/op.hpp"

namespace tannin::ir {

/// Resampling along one axis: output o is the sum over t < taps of weights[o * taps + t] * input[indices[o * taps +
/// t]]. Every index is inside the input; a tap that reads padding has weight 0, and a kernel must skip it.
struct AxisFilter {
  int64_t input = 1;
  int64_t output = 1;
  int64_t taps = 1;
  std::vector<int32_t> indices;
  std::vector<float> weights;
};

AxisFilter identity_filter(int64_t size);
/// With their defaults.
Attributes interpolate_attributes();

/// Every mode of Interpolate is separable. For a concrete call, this gives a filter for each axis of the input,
/// channels first; an axis that is left alone has none.
std::vector<std::optional<AxisFilter>> filters_of(const Call& call);

/// Whether an Interpolate, of rank 3 to 5, is known to leave its first two axes alone, so that it can run
/// channels-last.
bool resizes_only_space(const Call& call);

}  // namespace tannin::ir
