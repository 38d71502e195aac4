#pragma once

// Where the tiles of a Winograd block lie in the input and in the output.

#include "plugins/cpu/kernels/winograd_plan.hpp"

namespace tannin::cpu {

/// Bit i says whether first + i * step is in the range.
inline uint32_t bits_inside(int64_t first, int64_t step, int count, Range range) {
  if (first >= range.first && first + (count - 1) * step < range.last) return (1U << count) - 1;
  uint32_t bits = 0;
  for (int i = 0; i < count; ++i, first += step) bits |= (range.contains(first) ? 1U : 0U) << i;
  return bits;
}

/// Calls body(image, y, tiles along the width, the first one's place in the block) for each line of tiles in a block.
template <typename Body>
void for_tile_lines(const WinogradPlan& plan, int64_t block, const Body& body) {
  const Range tiles = plan.tiles_of(block);
  for (int64_t tile = tiles.first; tile < tiles.last;) {
    const int64_t line = tile / plan.axes[2].count;
    const int64_t first = tile % plan.axes[2].count;
    const Range run{first, std::min(plan.axes[2].count, first + tiles.last - tile)};
    body(line / plan.axes[1].count, plan.axes[1].position(line % plan.axes[1].count), run, tile - tiles.first);
    tile += run.size();
  }
}

/// Calls body(patch of input pixels, its row in the GEMMs' a, columns) for each tile that a block reads. With
/// `whole_lines`, only for the first of each line, and with the columns that the line would cover without dilation.
template <typename Body>
void for_input_tiles(const WinogradPlan& plan, const Phase& phase, int64_t block, bool whole_lines, const Body& body) {
  const Range slices = plan.slices_of(block);
  const int64_t tiles = plan.tiles_of(block).size();
  for (int64_t slice = 0; slice < slices.size() + plan.halo; ++slice) {
    for_tile_lines(plan, block, [&](int64_t image, int64_t position, Range run, int64_t place) {
      const auto& [depth, height, width] = phase.axes;
      const int64_t z = depth.input(plan.axes[0].position(slices.first + slice), 0);
      const int64_t y = height.input(position, 0);
      const int64_t line = ((image * depth.input_size + z) * height.input_size + y) * width.input_size;
      const uint32_t ys =
          depth.has_input(z) ? bits_inside(y, height.tap_step, simd::winograd_side, {0, height.input_size}) : 0;
      for (int64_t i = 0; i < (whole_lines ? 1 : run.size()); ++i) {
        const int64_t x = width.input(plan.axes[2].position(run.first + i), 0);
        body(simd::Patch{line + x, height.tap_step * width.input_size, width.tap_step, ys,
                         bits_inside(x, width.tap_step, simd::winograd_side, {0, width.input_size})},
             slice * tiles + place + i, Range{x, x + run.size() * plan.outputs + plan.kernel - 1});
      }
    });
  }
}

/// The same for the output pixels of one phase, and the rows of the GEMMs' c.
template <typename Body>
void for_output_tiles(const WinogradPlan& plan, const Phase& phase, int64_t block, bool whole_lines, const Body& body) {
  const Range slices = plan.slices_of(block);
  const int64_t tiles = plan.tiles_of(block).size();
  for (int64_t slice = 0; slice < slices.size(); ++slice) {
    for_tile_lines(plan, block, [&](int64_t image, int64_t y, Range run, int64_t place) {
      const auto& [depth, height, width] = phase.axes;
      const int64_t z = plan.axes[0].position(slices.first + slice);
      if (!depth.positions.contains(z)) return;
      const int64_t line = Line(phase, image, z, y).output_pixel(0);
      const uint32_t ys = bits_inside(y, height.tap_step, plan.outputs, height.positions);
      for (int64_t i = 0; i < (whole_lines ? 1 : run.size()); ++i) {
        const int64_t x = plan.axes[2].position(run.first + i);
        body(simd::Patch{line + x * width.output_step, height.tap_step * height.output_step * width.output_size,
                         width.tap_step * width.output_step, ys,
                         bits_inside(x, width.tap_step, plan.outputs, width.positions)},
             slice * tiles + place + i, Range{x, x + run.size() * plan.outputs});
      }
    });
  }
}

}  // namespace tannin::cpu
