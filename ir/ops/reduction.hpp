#pragma once

// The parameters of the ops that work along a run of axes: reductions, softmax and normalisation.

#include "ir/op.hpp"

namespace tannin::ir {

/// The neighbouring axes [first, last).
struct AxisRange {
  int64_t first = 0;
  int64_t last = 0;
};

/// A tensor seen as [outer][middle][inner], where the middle stands for a range of its axes.
struct Extents {
  int64_t outer;
  int64_t middle;
  int64_t inner;
};

Extents extents_of(std::span<const int64_t> sizes, AxisRange axes);

/// For each axis of input 0, whether input 1 lists it. Nothing while that list is unknown.
std::optional<std::vector<bool>> listed_axes(const Call& call);

/// NaN propagates. Reducing nothing gives the identity (for max, minus infinity), and NaN for the mean.
struct Reduction {
  enum class Kind { sum, mean, product, min, max, l1, l2, all, any };
  Kind kind;
  AxisRange axes;
};

/// Nothing unless the call is a Reduce op whose axes are known, and are neighbours but for axes of size 1.
std::optional<Reduction> reduction_of(const Call& call);

struct Softmax {
  bool logarithmic;
  AxisRange axes;
};

/// Nothing unless the call is a Softmax or LogSoftmax on an input of known rank.
std::optional<Softmax> softmax_of(const Call& call);

/// The internal op "Normalize", which every kind of norm lowers to; its scale and shift are an epilogue.
/// The input is seen as [outer][middle][groups][group_size], with statistics over middle and group_size:
///   m = subtract_mean ? mean(x) : 0,  v = mean((x - m)^2),
///   y = (x - m) / (eps_inside_sqrt ? sqrt(v + eps) : sqrt(v) + eps).
/// Attributes: `first_axis` (outer stands for the axes before it, middle for those from it up to the last, exclusive),
/// `groups` (which divides the last axis), `subtract_mean`, `eps` and `eps_inside_sqrt`.
/// So a layer norm has first_axis = rank - 1 and one group; a channels-last instance norm has a group per channel.
struct Normalization {
  int64_t outer;
  int64_t middle;
  int64_t groups;
  int64_t group_size;
  bool subtract_mean;
  bool eps_inside_sqrt;
  double eps;
};

/// For a concrete call of Normalize.
Normalization normalization_of(const Call& call);

}  // namespace tannin::ir
