#include "plugins/gpu/tiling.hpp"

#include <algorithm>

#include "plugins/gpu/driver/task.hpp"
#include "plugins/gpu/parameters.hpp"

namespace tannin::gpu {
namespace {

constexpr Tile gemv{gemv_rows, gemv_columns, gemv_rows, 4};
constexpr Tile all_tiles[] = {
    {128, 128, 8, 8}, {128, 64, 8, 4}, {64, 64, 4, 4}, {128, 32, 4, 4}, {256, 16, 4, 4}, {32, 64, 4, 4}, gemv,
};

// A core hides the latency of memory once it has this many work-items.
constexpr double items_to_fill_a_core = 512;
// Starting a tile and storing it take about as long as this much of k.
constexpr int64_t overhead_depth = 2 * gemm_depth;
constexpr int64_t most_slices = 64;

// A work-item on an Intel GPU has at most 128 registers, and its compiler keeps 64 sums in memory instead.
std::vector<Tile> usable_tiles(const Hardware& hardware) {
  const bool has_few = hardware.vendor == Hardware::Vendor::intel && hardware.kind != Hardware::Kind::stand_in;
  std::vector<Tile> tiles(std::begin(all_tiles), std::end(all_tiles));
  if (has_few) std::erase_if(tiles, [](const Tile& tile) { return tile.item_m * tile.item_n > 32; });
  return tiles;
}

// The time of one step along k for a whole tile. A factor costs 2 from local memory, and 8 to get there.
double step_cost(const Tile& tile) {
  if (tile.is_gemv()) return tile.n * (tile.m + operations_per_access / 2);
  return tile.m * tile.n + 2.0 * (tile.item_m + tile.item_n) * tile.group_size() + 8.0 * (tile.m + tile.n);
}

double cost_of(const Hardware& hardware, const Tile& tile, const GemmSizes& sizes, int64_t slices) {
  const int64_t groups = sizes.problems * ir::ceil_div(sizes.m, tile.m) * ir::ceil_div(sizes.n, tile.n) * slices;
  const auto turns = static_cast<double>(ir::ceil_div(groups, hardware.cores));
  const double occupancy = std::min(turns * tile.group_size() / items_to_fill_a_core, 1.0);
  const auto depth = static_cast<double>(ir::ceil_div(sizes.k, slices) + overhead_depth);
  const double product = turns * depth * step_cost(tile) * 2 / (1 + occupancy);
  if (slices == 1) return product;
  // The parts are written and read again, mostly in the cache.
  const auto parts = static_cast<double>(sizes.problems * sizes.m * sizes.n * slices);
  return product + launch_cost + parts * operations_per_access / static_cast<double>(hardware.cores);
}

int64_t nearest_within(const ir::Dim& dim, int64_t size) {
  return std::max<int64_t>(std::min(std::max(size, dim.min()), dim.max()), 1);
}

}  // namespace

bool Tile::is_gemv() const { return *this == gemv; }

int Tile::group_size() const { return is_gemv() ? usual_group : m / item_m * (n / item_n); }

Tiling choose_tiling(const Hardware& hardware, std::span<const Tile> tiles, const GemmSizes& sizes) {
  Tiling best{0, 1, cost_of(hardware, tiles[0], sizes, 1)};
  for (size_t tile = 0; tile < tiles.size(); ++tile) {
    const int64_t slice_limit = std::clamp<int64_t>(sizes.k / overhead_depth, 1, most_slices);
    for (int64_t slices = 1; slices <= slice_limit; slices += 1 + slices / 4) {
      const double cost = cost_of(hardware, tiles[tile], sizes, slices);
      if (cost < best.cost) best = {tile, slices, cost};
    }
  }
  return best;
}

double least_cost(const Hardware& hardware, const GemmSizes& sizes) {
  return choose_tiling(hardware, usable_tiles(hardware), sizes).cost;
}

std::vector<Tile> tiles_for(const Hardware& hardware, const GemmBounds& bounds) {
  const std::vector<Tile> usable = usable_tiles(hardware);
  // The best tiles for these numbers of rows cover all sizes between them well enough.
  std::vector<Tile> wanted;
  for (const int64_t rows : {1, 32, 256, 1 << 20}) {
    const GemmSizes sizes{nearest_within(bounds.problems, 1), nearest_within(bounds.m, rows),
                          nearest_within(bounds.n, 512), nearest_within(bounds.k, 512)};
    const Tile& tile = usable[choose_tiling(hardware, usable, sizes).tile];
    if (std::ranges::count(wanted, tile) == 0) wanted.push_back(tile);
  }
  return wanted;
}

}  // namespace tannin::gpu
