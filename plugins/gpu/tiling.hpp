#pragma once

// Which tile a matrix product runs with, from the device's size and the problem's.

#include <span>
#include <vector>

#include "ir/dim.hpp"
#include "plugins/gpu/matrix_unit.hpp"
#include "system/error.hpp"

namespace tannin::gpu {

/// A work-group computes m x n sums, `depth` of k at a time. Each of its work-items keeps item_m x item_n of them, or
/// on a matrix unit each of its warps.
struct Tile {
  enum class Kind : uint8_t { portable, gemv, matrix };

  Kind kind;
  int m;
  int n;
  int item_m;
  int item_n;
  int depth;
  int group_size;
  /// The time of one step along k, in multiply-adds of one core.
  double step_cost;

  std::string name() const { return kind == Kind::gemv ? "gemv" : fmt::format("gemm {}x{}", m, n); }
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
  Tile tile;
  /// k is cut into this many slices, so that a small product still fills the device.
  int64_t slices;
};

/// The largest comes first.
std::vector<Tile> all_tiles(const Hardware& hardware, const MatrixUnit& unit);
/// The few that are worth building for a product: one if its sizes are static.
std::vector<Tile> tiles_for(const Hardware& hardware, const MatrixUnit& unit, const GemmBounds& bounds);

/// The estimated time, in multiply-adds of one core. No size but k is zero.
double cost_of(const Hardware& hardware, const Tiling& tiling, const GemmSizes& sizes);
/// The way with the least cost.
Tiling choose_tiling(const Hardware& hardware, std::span<const Tile> tiles, const GemmSizes& sizes);
/// That cost, with any portable tile.
double least_cost(const Hardware& hardware, const GemmSizes& sizes);

/// What one more launch costs, in multiply-adds of one core: about 4 microseconds, which the host takes to queue it.
constexpr double launch_cost = 1e6;

}  // namespace tannin::gpu
