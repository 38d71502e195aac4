#include "plugins/cpu/phases.hpp"

#include <numeric>

#include "ir/ops/taps.hpp"

namespace tannin::cpu {
namespace {

// The taps of one phase along one axis: last, last - step, ...
struct Taps {
  int64_t count = 0;
  int64_t last = 0;
  int64_t step = 1;
};

// Input i adds to output o = i * stride + k * dilation - pad. With o + pad = p * stride + r, phase r has the taps with
// k * dilation = r (mod stride), and they read i = p - (k * dilation - r) / stride.
std::vector<Taps> taps_by_phase(int64_t kernel, int64_t stride, int64_t dilation) {
  std::vector<Taps> phases(stride, {.step = stride / std::gcd(stride, dilation)});
  for (int64_t k = 0; k < kernel; ++k) {
    Taps& taps = phases[k * dilation % stride];
    ++taps.count;
    taps.last = k;
  }
  return phases;
}

int64_t first_multiple_from(int64_t x, int64_t step) { return x > 0 ? ceil_div(x, step) : -(-x / step); }

std::vector<PhaseAxis> phase_axes(const ir::WindowAxis& w, bool transposed) {
  if (!transposed) return {{{0, w.output}, w.kernel, w.dilation, -w.pad_begin, w.stride, w.input, 0, 1, w.output}};
  std::vector<PhaseAxis> axes;
  for (const Taps& taps : taps_by_phase(w.kernel, w.stride, w.dilation)) {
    const int64_t first = std::ssize(axes) - w.pad_begin;
    axes.push_back(
        {.positions = {first_multiple_from(-first, w.stride), first_multiple_from(w.output - first, w.stride)},
         .taps = taps.count,
         .tap_step = taps.step * w.dilation / w.stride,
         .input_first = -(taps.last * w.dilation / w.stride),
         .input_step = 1,
         .input_size = w.input,
         .output_first = first,
         .output_step = w.stride,
         .output_size = w.output});
  }
  return axes;
}

}  // namespace

Line::Line(const Phase& phase, int64_t index)
    : phase(phase),
      image(index / phase.lines()),
      z(phase.axes[0].positions.first + index % phase.lines() / phase.axes[1].positions.size()),
      y(phase.axes[1].positions.first + index % phase.axes[1].positions.size()) {}

int64_t Line::input_pixel(int64_t z_tap, int64_t y_tap) const {
  const auto& [depth, height, width] = phase.axes;
  const int64_t input_z = depth.input(z, z_tap);
  const int64_t input_y = height.input(y, y_tap);
  if (!depth.has_input(input_z) || !height.has_input(input_y)) return -1;
  return ((image * depth.input_size + input_z) * height.input_size + input_y) * width.input_size;
}

int64_t Line::output_pixel(int64_t x) const {
  const auto& [depth, height, width] = phase.axes;
  return ((image * depth.output_size + depth.output(z)) * height.output_size + height.output(y)) * width.output_size +
         width.output(x);
}

std::vector<Phase> phases_of(const ir::Window& window, bool transposed) {
  std::vector<Phase> phases;
  int64_t first_tap = 0;
  const std::vector<PhaseAxis> ys = phase_axes(window[1], transposed);
  const std::vector<PhaseAxis> xs = phase_axes(window[2], transposed);
  for (const PhaseAxis& z : phase_axes(window[0], transposed)) {
    for (const PhaseAxis& y : ys) {
      for (const PhaseAxis& x : xs) {
        const Phase phase{{z, y, x}, first_tap};
        first_tap += phase.taps();
        if (phase.positions() > 0) phases.push_back(phase);
      }
    }
  }
  return phases;
}

Range positions_of(const std::vector<Phase>& phases, size_t axis) {
  Range all = phases[0].axes[axis].positions;
  for (const Phase& phase : phases) {
    all = {std::min(all.first, phase.axes[axis].positions.first), std::max(all.last, phase.axes[axis].positions.last)};
  }
  return all;
}

ir::Ints tap_places(const ir::Convolution& c) {
  ir::Ints places(c.taps());
  int64_t next = 0;
  for (const ir::Tap& tap : ir::taps_in_order(c)) places[tap.index] = next++;
  return places;
}

}  // namespace tannin::cpu
