#pragma once

// How a convolution falls into Winograd tiles, and those into blocks.

#include "plugins/cpu/kernels/convolution.hpp"

namespace tannin::cpu {

/// Tiles along one axis, over the positions of all phases. With a dilation of d, each d tiles interleave.
struct TileAxis {
  TileAxis(const std::vector<Phase>& phases, size_t axis, int64_t outputs);

  int64_t position(int64_t tile) const { return origin + tile / step * step * outputs + tile % step; }

  int64_t step;
  int64_t outputs;
  int64_t origin;
  int64_t count;
};

/// A block is a run of slices along the depth, by a run of the tiles in a plane. The tiles of all images count as one
/// plane. A chunk is one block of one group, for a run of the panels of all phases.
struct WinogradPlan {
  static bool fits(const std::vector<Phase>& phases);

  WinogradPlan(const Machine& machine, const ConvolutionProblem& problem);

  int64_t blocks() const { return slice_runs * tile_runs; }
  Range slices_of(int64_t block) const { return part_of(axes[0].count, slice_runs, block / tile_runs); }
  Range tiles_of(int64_t block) const { return part_of(plane_tiles, tile_runs, block % tile_runs, grain); }
  int64_t most_slices() const { return ceil_div(axes[0].count, slice_runs); }
  int64_t most_tiles() const { return ceil_div(ceil_div(plane_tiles, grain), tile_runs) * grain; }

  int kernel;
  /// Along each side of a tile.
  int outputs;
  std::array<TileAxis, 3> axes;
  int64_t plane_tiles;
  /// A block reads this many more slices than it writes.
  int64_t halo;
  Panels panels;
  int64_t all_panels;

  /// Where the transformed weights are held.
  enum class Weights {
    shared,     ///< A first stage transforms them all.
    pieces,     ///< Each chunk transforms a piece just before its use.
    registers,  ///< They are never stored.
  } weights;
  int64_t slice_runs;
  int64_t grain;
  int64_t tile_runs;
  int64_t panel_runs;
  /// The input channels that one GEMM takes.
  int64_t piece_channels;
  double cycles;
};

}  // namespace tannin::cpu
