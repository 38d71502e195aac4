#pragma once

// Reading an image between its pixels.

#include <array>
#include <cmath>
#include <vector>

#include "ir/op.hpp"

namespace tannin::ir {

/// One pixel's share in a sample. A sample is a list of them, which serves every channel.
struct PixelTap {
  int64_t position;
  double weight;
};

using Taps = std::vector<PixelTap>;

template <typename Real>
double sampled(const Real* plane, const Taps& taps) {
  double sum = 0;
  for (const PixelTap& tap : taps) sum += plane[tap.position] * tap.weight;
  return sum;
}

/// Appends the bilinear taps of the point (y, x). Pixels outside the image are zero.
void add_bilinear_taps(Taps& taps, double y, double x, int64_t height, int64_t width, double weight = 1);

/// The pixels that a sample reads along one axis. None has the weight 0, so a NaN beside a sample stays out of it.
struct AxisTaps {
  std::array<PixelTap, 4> taps;
  int count = 0;
};

/// The parameters of GridSample: input [batch, channels, space...] and grid [batch, points..., rank of space], whose
/// coordinates lie in [-1, 1] and name the last axis first, give [batch, channels, points...].
struct GridSampling {
  enum class Mode { linear, cubic, nearest };
  enum class Padding { zeros, border, reflection };

  Mode mode;
  Padding padding;
  /// Whether -1 and 1 are the centres of the outer pixels, or their outer edges.
  bool align_corners;

  int taps_per_axis() const { return mode == Mode::cubic ? 4 : mode == Mode::linear ? 2 : 1; }
  AxisTaps taps_along(double coordinate, int64_t size) const;
};

GridSampling grid_sampling_of(const Call& call);

/// How ROIAlign puts a region, from `low` to `high` along one axis, on the feature map, and samples its bins.
struct RegionSampling {
  /// Along one side of a bin. A region needs as many only if it is thousands of times larger than any image.
  static constexpr double most_samples = 1024;

  double scale;
  double shift;
  double least_length;
  /// 0 for about one sample a pixel.
  int64_t ratio;

  double start_of(double low) const { return low * scale + shift; }
  double length_of(double low, double high) const { return std::max((high - low) * scale, least_length); }
  double samples_in(double bin) const { return ratio > 0 ? ratio : std::fmax(std::ceil(static_cast<float>(bin)), 0); }
};

RegionSampling region_sampling_of(const Call& call);

}  // namespace tannin::ir
