#include "plugins/gpu/gemm.hpp"

#include "system/error.hpp"

namespace tannin::gpu {

Product::Product(const Source& source, const GemmBounds& bounds, Workshop& workshop)
    : hardware_(workshop.context().hardware()), tiles_(tiles_for(hardware_, bounds)) {
  for (const Tile& tile : tiles_) {
    Source whole = source;
    whole.include("gemm_results.cl");
    if (tile.is_gemv()) {
      whole.include("gemv.cl");
    } else {
      whole.define("TILE_M", tile.m)
          .define("TILE_N", tile.n)
          .define("ITEM_M", tile.item_m)
          .define("ITEM_N", tile.item_n);
      whole.include("tile.cl").include("gemm.cl");
    }
    programs_.push_back(workshop.order(whole));
  }
}

std::string Product::launch(Task& task, const GemmSizes& sizes, const Arguments& operands) const {
  const Tiling tiling = choose_tiling(hardware_, tiles_, sizes);
  const Tile& tile = tiles_[tiling.tile];
  const Program& program = *programs_[tiling.tile];
  const int64_t depth = std::max<int64_t>(sizes.k, 1);
  const int64_t slice_depth = ir::round_up(ir::ceil_div(depth, tiling.slices), gemm_depth);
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

  std::string name = tile.is_gemv() ? "gemv" : fmt::format("gemm {}x{}", tile.m, tile.n);
  const Grid grid{sizes.problems * gemm.column_tiles.value * gemm.row_tiles.value * slices, tile.group_size(),
                  tiling.cost * static_cast<double>(hardware_.cores)};
  task.launch(program, "product", grid, {gemm, parts, operands});
  if (slices == 1) return name;
  task.launch(program, "sum_parts", Grid::of_items(all_quads, 4.0 * slices * operations_per_access),
              {divisor(quads), divisor(sizes.m), gemm, parts, operands});
  return fmt::format("{} split {}", name, slices);
}

Source with_matrices(Source source, const MatrixForms& forms) {
  source.tensor("b", forms.b_type)
      .define("A_TRANSPOSED", forms.a_transposed)
      .define("B_TRANSPOSED", forms.b_transposed);
  source.define("B_IS_VECTOR", forms.b_is_vector).include("matmul.cl");
  return source;
}

}  // namespace tannin::gpu
