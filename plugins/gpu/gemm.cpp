#include "plugins/gpu/gemm.hpp"

#include <algorithm>

#include "plugins/gpu/trials.hpp"
#include "system/error.hpp"

namespace tannin::gpu {
namespace {

// With more slabs on their way, a short product would only wait longer for its first.
constexpr int64_t most_stages = 4;

Source for_tile(Source source, const Tile& tile, const MatrixUnit& unit) {
  source.include("weights.cl").include("gemm_results.cl");
  if (tile.kind == Tile::Kind::gemv) return source.include("gemv.cl");
  source.define("TILE_M", tile.m).define("TILE_N", tile.n);
  if (tile.kind == Tile::Kind::portable) {
    return source.define("ITEM_M", tile.item_m).define("ITEM_N", tile.item_n).include("tile.cl").include("gemm.cl");
  }
  const int64_t stage_bytes = int64_t{tile.m + tile.n} * tile.depth * unit.type.size();
  const int64_t stages = unit.copies_asynchronously ? std::min(unit.local_bytes / stage_bytes, most_stages) : 2;
  source.define("TILE_K", tile.depth).define("WARP_M", tile.item_m).define("WARP_N", tile.item_n);
  unit.add_to(source.define("STAGES", stages));
  return source.include("matrix_gemm.cl");
}

std::optional<GemmSizes> static_sizes(const GemmBounds& bounds) {
  if (!ir::is_static(ir::Dims{bounds.problems, bounds.m, bounds.n, bounds.k})) return std::nullopt;
  return GemmSizes{bounds.problems.value(), bounds.m.value(), bounds.n.value(), bounds.k.value()};
}

}  // namespace

Product::Product(Source source, const GemmBounds& bounds, element::Type factors, Workshop& workshop)
    : hardware_(workshop.context().hardware()) {
  const MatrixUnit unit = checked_unit(workshop, factors);
  if (const std::optional<GemmSizes> sizes = static_sizes(bounds))
    fixed_ = tuned_tiling(workshop, unit, factors, *sizes);
  for (const Tile& tile : all_tiles(hardware_, unit)) {
    if (tile.name() == setting(workshop.settings(), forced_algorithm, "")) fixed_ = {tile, 1};
  }
  order(source, bounds, unit, workshop);
  if (!unit) return;
  workshop.add_fallback(programs_, [this, source = std::move(source), bounds, &workshop] {
    fixed_.reset();
    order(source, bounds, {}, workshop);
  });
}

void Product::order(const Source& source, const GemmBounds& bounds, const MatrixUnit& unit, Workshop& workshop) {
  unit_ = unit;
  tiles_ = fixed_ ? std::vector{fixed_->tile} : tiles_for(hardware_, unit, bounds);
  programs_.clear();
  for (const Tile& tile : tiles_) programs_.push_back(workshop.order(for_tile(source, tile, unit)));
}

std::string Product::launch(Task& task, const GemmSizes& sizes, const Arguments& operands) const {
  const Tiling tiling = fixed_ ? *fixed_ : choose_tiling(hardware_, tiles_, sizes);
  const Tile& tile = tiling.tile;
  const Program& program = *programs_[std::ranges::find(tiles_, tile) - tiles_.begin()];
  const int64_t depth = std::max<int64_t>(sizes.k, 1);
  const int64_t slice_depth = ir::round_up(ir::ceil_div(depth, tiling.slices), tile.depth);
  const int64_t slices = ir::ceil_div(depth, slice_depth);
  const Gemm gemm{.m = narrow(sizes.m),
                  .n = narrow(sizes.n),
                  .problems = narrow(sizes.problems),
                  .slice_depth = narrow(slice_depth),
                  .column_tiles = divisor(ir::ceil_div(sizes.n, tile.n)),
                  .row_tiles = divisor(ir::ceil_div(sizes.m, tile.m)),
                  .slices = divisor(slices)};
  const int64_t quads = ir::ceil_div(sizes.n, 4);
  const int64_t all_quads = sizes.problems * sizes.m * quads;
  const Memory parts = slices > 1 ? task.reserve(narrow(4 * all_quads * slices) * sizeof(float)) : Memory();

  std::string name = tile.name();
  if (tile.kind == Tile::Kind::matrix) name += " on " + unit_.label();
  const Grid grid{sizes.problems * gemm.column_tiles.value * gemm.row_tiles.value * slices, tile.group_size,
                  cost_of(hardware_, tiling, sizes) * static_cast<double>(hardware_.cores)};
  task.launch(program, "product", grid, {gemm, parts, operands});
  if (slices == 1) return name;
  task.launch(program, "sum_parts", Grid::of_items(all_quads, 4.0 * slices * operations_per_access),
              {divisor(quads), divisor(sizes.m), gemm, parts, operands});
  return fmt::format("{} split {}", name, slices);
}

element::Type factor_type(const ir::Node& node) {
  const element::Type type = node.inputs[0].fact().type;
  return type == node.inputs[1].fact().type ? type : element::f32;
}

Source with_matrices(Source source, const ir::Dim& depth, const MatrixForm& b, bool transposes_a) {
  b.add_to(source);
  source.define("A_HAS_RUNS", !transposes_a && is_multiple(depth, packed_run));
  return source.define("A_TRANSPOSED", transposes_a).include("matmul.cl");
}

}  // namespace tannin::gpu
