#pragma once

// Which tile a matrix product runs with, from the device's size and the problem's.

#include <span>
#include <vector>

#include "ir/dim.hpp"
#include "plugins/gpu/driver/hardware.hpp"

namespace tannin::gpu {

/// A work-group computes m x n sums, and each of its work-items item_m x item_n of them.
struct Tile {
  int m;
  int n;
  int item_m;
  int item_n;

  /// The matrix-vector kernel, which stages nothing.
  bool is_gemv() const;
  int group_size() const;
  bool operator==(const Tile&) const = default;
};

/// `problems` products of [m][k] by [k][n].
struct GemmSizes {
  int64_t problems;
  int64_t m;
  int64_t n;
  int64_t k;
};

/// What is known of those sizes while compiling.
struct GemmBounds {
  ir::Dim problems;
  ir::Dim m;
  ir::Dim n;
  ir::Dim k;
};

struct Tiling {
  /// A position in the list that it was chosen from.
  size_t tile;
  /// k is cut into this many slices, so that a small product still fills the device.
  int64_t slices;
  /// The estimated time, in multiply-adds of one core.
  double cost;
};

/// The fastest way by a cost model. No size but k is zero.
Tiling choose_tiling(const Hardware& hardware, std::span<const Tile> tiles, const GemmSizes& sizes);
/// The cost of the fastest way, with any tile.
double least_cost(const Hardware& hardware, const GemmSizes& sizes);
/// The few tiles that are worth building for a product: one if its sizes are static.
std::vector<Tile> tiles_for(const Hardware& hardware, const GemmBounds& bounds);

/// What one more launch costs, in multiply-adds of one core: about 3 microseconds.
constexpr double launch_cost = 5e5;

}  // namespace tannin::gpu
