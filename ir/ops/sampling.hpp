#pragma once

// Reading an image between its pixels.

#include <vector>

#include "ir/op.hpp"

namespace tannin::ir {

/// One pixel's share in a sample. A sample is a list of them, which serves every channel.
struct Tap {
  int64_t position;
  double weight;
};

using Taps = std::vector<Tap>;

template <typename Real>
double sampled(const Real* plane, const Taps& taps) {
  double sum = 0;
  for (const Tap& tap : taps) sum += plane[tap.position] * tap.weight;
  return sum;
}

/// Appends the bilinear taps of the point (y, x). Pixels outside the image are zero.
void add_bilinear_taps(Taps& taps, double y, double x, int64_t height, int64_t width, double weight = 1);

/// The parameters of GridSample: input [batch, channels, space...] and grid [batch, points..., rank of space], whose
/// coordinates lie in [-1, 1] and name the last axis first, give [batch, channels, points...].
struct GridSampling {
  enum class Mode { linear, cubic, nearest };
  enum class Padding { zeros, border, reflection };

  Mode mode;
  Padding padding;
  /// Whether -1 and 1 are the centres of the outer pixels, or their outer edges.
  bool align_corners;
};

GridSampling grid_sampling_of(const Call& call);

}  // namespace tannin::ir
