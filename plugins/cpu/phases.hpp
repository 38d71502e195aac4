#pragma once

// Forward and transposed convolutions in one form. A transposed one falls into phases, one for each remainder of the
// output's position by the stride. Each phase is a forward convolution with some of the taps, so no zero is inserted.

#include <array>

#include "ir/ops/window.hpp"
#include "plugins/cpu/job.hpp"

namespace tannin::cpu {

/// Tap t of position p reads input p * input_step + t * tap_step + input_first, where that exists, and the sum goes to
/// output p * output_step + output_first.
struct PhaseAxis {
  Range positions;
  int64_t taps;
  int64_t tap_step;
  int64_t input_first;
  int64_t input_step;
  int64_t input_size;
  int64_t output_first;
  int64_t output_step;
  int64_t output_size;

  int64_t input(int64_t position, int64_t tap) const { return position * input_step + tap * tap_step + input_first; }
  int64_t output(int64_t position) const { return position * output_step + output_first; }
  bool has_input(int64_t index) const { return index >= 0 && index < input_size; }
};

struct Phase {
  std::array<PhaseAxis, 3> axes;
  /// Where its taps start among the packed ones.
  int64_t first_tap;

  int64_t taps() const { return axes[0].taps * axes[1].taps * axes[2].taps; }
  /// The lines (runs along the width) in one image.
  int64_t lines() const { return axes[0].positions.size() * axes[1].positions.size(); }
  int64_t positions() const { return lines() * axes[2].positions.size(); }
};

/// One line of a phase in one image. Pixels are counted over the whole batch.
struct Line {
  Line(const Phase& phase, int64_t index);
  Line(const Phase& phase, int64_t image, int64_t z, int64_t y) : phase(phase), image(image), z(z), y(y) {}

  /// The first pixel of the input line that these taps read, or -1 if that is padding.
  int64_t input_pixel(int64_t z_tap, int64_t y_tap) const;
  /// The pixel that position `x` goes to.
  int64_t output_pixel(int64_t x) const;

  const Phase& phase;
  int64_t image;
  int64_t z;
  int64_t y;
};

/// Calls body(line, its positions, the first of its rows in the block) for each line that a block of a phase's
/// positions has a part of.
template <typename Body>
void for_lines(const Phase& phase, Range rows, const Body& body) {
  const Range across = phase.axes[2].positions;
  for (int64_t row = rows.first; row < rows.last;) {
    const int64_t first = across.first + row % across.size();
    const Range positions{first, std::min(across.last, first + rows.last - row)};
    body(Line(phase, row / across.size()), positions, row - rows.first);
    row += positions.size();
  }
}

/// Those that have an output. A phase may have no taps.
std::vector<Phase> phases_of(const ir::Window& window, bool transposed);

/// The positions that any phase has along an axis.
Range positions_of(const std::vector<Phase>& phases, size_t axis);

/// For each tap of the model's kernel, its place in the order of the phases.
ir::Ints tap_places(const ir::Convolution& convolution);

}  // namespace tannin::cpu
