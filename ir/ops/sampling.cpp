#include "ir/ops/sampling.hpp"

#include <algorithm>
#include <cmath>

#include "ir/ops/signature.hpp"
#include "ir/ops/table.hpp"
#include "ir/ops/wide.hpp"
#include "system/error.hpp"

namespace tannin::ir {
namespace {

using Mode = GridSampling::Mode;
using Padding = GridSampling::Padding;

Facts infer_grid_sample(const Call& call) {
  grid_sampling_of(call);
  const int64_t rank = call.input(call.input(0).shape ? 0 : 1).rank();
  require(rank >= 3 && rank <= 5, "the input is {}, but must have one to three spatial axes", call.input(0));
  const Dims input = dims_of_rank(call, 0, rank, "the input");
  Dims dims(rank, Dim::any_size());
  dims.front() = input[0];
  dims.back() = rank - 2;
  dims = dims_like(call, 1, dims, "the grid");
  dims.pop_back();
  dims.insert(dims.begin() + 1, input[1]);
  return {{call.input(0).type, dims}};
}

/// Brings a coordinate into the image, unless the padding is zeros.
double padded(const GridSampling& how, double x, int64_t size) {
  if (how.padding == Padding::zeros) return x;
  if (how.padding == Padding::reflection) {
    const double low = how.align_corners ? 0 : -0.5;
    const double span = how.align_corners ? size - 1 : size;
    x = span == 0 ? 0 : low + span - std::abs(std::fmod(std::abs(x - low), 2 * span) - span);
  }
  return std::fmax(std::fmin(x, size - 1), 0);
}

// Keys' kernel with a = -3/4.
double cubic_weight(double distance) {
  constexpr double a = -0.75;
  const double d = std::abs(distance);
  return d <= 1 ? ((a + 2) * d - (a + 3)) * d * d + 1 : ((d - 5) * d + 8) * d * a - 4 * a;
}

void evaluate_grid_sample(const Call& call, Inputs inputs, Outputs outputs) {
  if (outputs[0].get_size() == 0) return;
  const GridSampling how = grid_sampling_of(call);
  const Ints sizes = sizes_of(inputs[0]);
  const int64_t channels = sizes[1], space = std::ssize(sizes) - 2, pixels = product(std::span(sizes).subspan(2));
  const int64_t points = outputs[0].get_size() / sizes[0] / channels;
  const Reals x = to_reals(inputs[0]);
  const Reals grid = to_reals(inputs[1]);
  Reals y(outputs[0].get_size());
  Taps taps, finer;
  for (int64_t point = 0; point < sizes[0] * points; ++point) {
    taps = {{0, 1}};
    for (int64_t axis = 0; axis < space; ++axis) {
      finer.clear();
      const AxisTaps own = how.taps_along(grid[(point + 1) * space - 1 - axis], sizes[axis + 2]);
      for (const auto [pixel, weight] : std::span(own.taps).first(own.count)) {
        for (const PixelTap& tap : taps) finer.push_back({tap.position * sizes[axis + 2] + pixel, tap.weight * weight});
      }
      taps.swap(finer);
    }
    for (int64_t plane = point / points * channels, end = plane + channels; plane < end; ++plane) {
      y[plane * points + point % points] = sampled(x.data() + plane * pixels, taps);
    }
  }
  assign(outputs[0], y);
}

const Rows rows{
    {.name = "GridSample",
     .inputs = {2},
     .attributes = {{"align_corners", false},
                    {"mode", std::string("bilinear")},
                    {"padding_mode", std::string("zeros")}},
     .infer = infer_grid_sample,
     .evaluate = evaluate_grid_sample},
};

}  // namespace

void add_bilinear_taps(Taps& taps, double y, double x, int64_t height, int64_t width, double weight) {
  for (const double row : {std::floor(y), std::floor(y) + 1}) {
    for (const double column : {std::floor(x), std::floor(x) + 1}) {
      if (!(row >= 0 && row < height && column >= 0 && column < width)) continue;
      taps.push_back(
          {static_cast<int64_t>(row * width + column), weight * (1 - std::abs(y - row)) * (1 - std::abs(x - column))});
    }
  }
}

AxisTaps GridSampling::taps_along(double coordinate, int64_t size) const {
  double x = align_corners ? (coordinate + 1) / 2 * (size - 1) : ((coordinate + 1) * size - 1) / 2;
  AxisTaps found;
  const auto add = [&](double pixel, double weight) {
    if (pixel >= 0 && pixel < size && weight != 0) found.taps[found.count++] = {static_cast<int64_t>(pixel), weight};
  };
  if (mode != Mode::cubic) x = padded(*this, x, size);
  const double before = std::floor(x);
  if (mode == Mode::cubic) {
    for (int i = -1; i < 3; ++i) add(padded(*this, before + i, size), cubic_weight(before + i - x));
  } else if (mode == Mode::nearest) {
    // Models compute the coordinate in f32, and a tie must stay one.
    add(std::nearbyint(static_cast<float>(x)), 1);
  } else {
    add(before, before + 1 - x);
    add(before + 1, x - before);
  }
  return found;
}

GridSampling grid_sampling_of(const Call& call) {
  const Attributes& attributes = call.attributes();
  return {attributes.choice<Mode>("mode", {"bilinear", "bicubic", "nearest"}),
          attributes.choice<Padding>("padding_mode", {"zeros", "border", "reflection"}),
          attributes.flag("align_corners")};
}

}  // namespace tannin::ir
