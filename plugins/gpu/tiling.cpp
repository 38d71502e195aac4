#include "plugins/gpu/tiling.hpp"

#include <algorithm>

#include "plugins/gpu/driver/task.hpp"
#include "plugins/gpu/parameters.hpp"

namespace tannin::gpu {
namespace {

// A core hides the latency of memory once it has this many work-items. Those of a matrix tile wait for fewer loads.
constexpr double items_to_fill_a_core = 512;
constexpr double items_to_fill_a_matrix_unit = 256;
constexpr int64_t most_slices = 64;

// It stages nothing, and its time goes to reading B.
constexpr Tile gemv_tile{.kind = Tile::Kind::gemv,
                         .m = gemv_rows,
                         .n = gemv_columns,
                         .depth = gemv_depth * usual_group / (gemv_columns / 4),
                         .group_size = usual_group,
                         .step_cost = gemv_columns * (gemv_rows + operations_per_access / 2)};

// A factor costs 2 from local memory, and 8 to get there.
Tile portable_tile(int m, int n, int item_m, int item_n) {
  const int items = m / item_m * (n / item_n);
  const double cost = m * n + 2.0 * (item_m + item_n) * items + 8.0 * (m + n);
  return {Tile::Kind::portable, m, n, item_m, item_n, gemm_depth, items, cost};
}

// A factor is half as wide, and comes from the cache at about the speed that it is multiplied.
Tile matrix_tile(const MatrixUnit& unit, int m, int n, int warp_m, int warp_n, int depth) {
  const int items = m / warp_m * (n / warp_n) * unit.lanes();
  return {Tile::Kind::matrix, m, n, warp_m, warp_n, depth, items, 1.0 * m * n / unit.speedup + 6.0 * (m + n)};
}

// Starting a tile and storing it take about as long as this much of k.
int64_t overhead_depth(const Tile& tile) { return tile.kind == Tile::Kind::matrix ? 96 : 2 * gemm_depth; }

int64_t nearest_within(const ir::Dim& dim, int64_t size) {
  return std::max<int64_t>(std::min(std::max(size, dim.min()), dim.max()), 1);
}

}  // namespace

// Four warps leave room for a second work-group on an NVIDIA core, however many registers its compiler takes.
// A work-item on an Intel GPU has few registers, which limits its sums.
std::vector<Tile> all_tiles(const Hardware& hardware, const MatrixUnit& unit) {
  if (unit.kind == MatrixUnit::Kind::mma) {
    return {matrix_tile(unit, 128, 128, 64, 64, 32), matrix_tile(unit, 128, 64, 64, 32, 32),
            matrix_tile(unit, 64, 64, 32, 32, 64),   matrix_tile(unit, 128, 32, 32, 32, 32),
            matrix_tile(unit, 32, 64, 16, 32, 64),   gemv_tile};
  }
  if (unit.kind == MatrixUnit::Kind::sub_groups) {
    return {matrix_tile(unit, 128, 64, 16, 16, 32), matrix_tile(unit, 64, 32, 8, 16, 32),
            matrix_tile(unit, 32, 64, 16, 16, 32), gemv_tile};
  }
  if (unit) {
    const int rows = 2 * unit.fragment_rows();
    return {matrix_tile(unit, 128, 128, rows, 32, 32), matrix_tile(unit, 128, 64, rows, 32, 32),
            matrix_tile(unit, 32, 64, rows / 2, 32, 32), gemv_tile};
  }
  std::vector<Tile> tiles{portable_tile(128, 128, 8, 8),
                          portable_tile(128, 64, 8, 4),
                          portable_tile(64, 64, 4, 4),
                          portable_tile(128, 32, 4, 4),
                          portable_tile(256, 16, 4, 4),
                          portable_tile(32, 64, 4, 4),
                          gemv_tile};
  if (hardware.vendor == Hardware::Vendor::intel && hardware.kind != Hardware::Kind::stand_in)
    tiles.erase(tiles.begin());
  return tiles;
}

double cost_of(const Hardware& hardware, const Tiling& tiling, const GemmSizes& sizes) {
  const auto& [tile, slices] = tiling;
  const int64_t groups = sizes.problems * ir::ceil_div(sizes.m, tile.m) * ir::ceil_div(sizes.n, tile.n) * slices;
  const auto turns = static_cast<double>(ir::ceil_div(groups, hardware.cores));
  const double enough = tile.kind == Tile::Kind::matrix ? items_to_fill_a_matrix_unit : items_to_fill_a_core;
  const double occupancy = std::min(turns * tile.group_size / enough, 1.0);
  const auto depth =
      static_cast<double>(ir::round_up(ir::ceil_div(sizes.k, slices), tile.depth) + overhead_depth(tile));
  const double product = turns * depth * tile.step_cost * 2 / (1 + occupancy);
  if (slices == 1) return product;
  // The parts are written and read again, mostly in the cache.
  const auto parts = static_cast<double>(sizes.problems * sizes.m * sizes.n * slices);
  return product + launch_cost + parts * operations_per_access / static_cast<double>(hardware.cores);
}

Tiling choose_tiling(const Hardware& hardware, std::span<const Tile> tiles, const GemmSizes& sizes) {
  Tiling best{tiles[0], 1};
  double least = cost_of(hardware, best, sizes);
  for (const Tile& tile : tiles) {
    const int64_t slice_limit = std::clamp<int64_t>(sizes.k / overhead_depth(tile), 1, most_slices);
    for (int64_t slices = 1; slices <= slice_limit; slices += 1 + slices / 4) {
      const double cost = cost_of(hardware, {tile, slices}, sizes);
      if (cost < least) best = {tile, slices};
      least = std::min(least, cost);
    }
  }
  return best;
}

double least_cost(const Hardware& hardware, const GemmSizes& sizes) {
  return cost_of(hardware, choose_tiling(hardware, all_tiles(hardware, {}), sizes), sizes);
}

std::vector<Tile> tiles_for(const Hardware& hardware, const MatrixUnit& unit, const GemmBounds& bounds) {
  const std::vector<Tile> all = all_tiles(hardware, unit);
  // The best tiles for these numbers of rows cover all sizes between them well enough.
  std::vector<Tile> wanted;
  for (const int64_t rows : {1, 32, 256, 1 << 20}) {
    const GemmSizes sizes{nearest_within(bounds.problems, 1), nearest_within(bounds.m, rows),
                          nearest_within(bounds.n, 512), nearest_within(bounds.k, 512)};
    const Tile tile = choose_tiling(hardware, all, sizes).tile;
    if (!std::ranges::contains(wanted, tile)) wanted.push_back(tile);
  }
  return wanted;
}

}  // namespace tannin::gpu
