#include "plugins/cpu/product.hpp"

#include <cstring>

namespace tannin::cpu {
namespace {

// With fewer rows, a product waits for its weights.
constexpr int64_t least_paired_rows = 16;

// Threads that share out the columns each balance all the rows.
bool pairs_pay(const Machine& machine, int64_t rows, int64_t depth, int64_t columns) {
  return rows >= least_paired_rows &&
         Pairing::pays(depth, machine.splits_columns(rows, columns) ? columns / machine.threads : columns);
}

// Which rows a thread has balanced. It stands first in its scratch.
struct Balanced {
  int32_t is_set;
  bool fits;
  int64_t block;
};

}  // namespace

Tiling::Tiling(const Machine& machine, int64_t products, int64_t rows, int64_t depth, const Panels& panels,
               bool is_paired)
    : products_(products),
      rows_(rows),
      panels_(panels.count()),
      grain_(simd::tile_rows(panels.widest(), is_paired)),
      by_panels_(machine.splits_columns(rows, panels.total_width())) {
  // A block's rows are read again for each panel, so they should stay in L2. Yet each block reads all the weights, and
  // it takes the least number of rows for their products to outlast that read.
  constexpr int64_t least_rows = 128;
  constexpr int64_t most_rows = 384;
  const int64_t fitting = machine.l2_bytes / 4 / (std::max<int64_t>(depth, 1) * sizeof(float));
  const int64_t tiles = ceil_div(rows, grain_);
  row_blocks_ = ceil_div(tiles, ceil_div(std::clamp(fitting, least_rows, most_rows), grain_));

  // Streaming a vector of weights takes as long as some rows of products, and storing a row as some steps of depth.
  const double cycles = products * product_cycles(rows + 8, depth + 8, panels);
  const int64_t wanted = ceil_div(machine.chunks_for(cycles, products * tiles * panels_), products);
  if (by_panels_) {
    panel_runs_ = std::min(panels_, std::max(wanted, row_blocks_ > 1 ? panels_ : 1));
    const int64_t needed = ceil_div(std::min<int64_t>(wanted, machine.threads), panel_runs_);
    row_blocks_ = std::max(row_blocks_, needed);
    // Few panels that the threads cannot share evenly are cut by rows too.
    const int64_t chunks = this->chunks();
    if (wanted > chunks && chunks % machine.threads != 0) row_blocks_ *= 2;
  } else {
    const int64_t threads = std::min<int64_t>(wanted, ceil_div(machine.threads, products));
    row_blocks_ = round_up(row_blocks_, threads);
    panel_runs_ = std::min(panels_, ceil_div(wanted, std::min(row_blocks_, tiles)));
  }
  row_blocks_ = std::min(row_blocks_, tiles);
}

Tiling::Chunk Tiling::chunk(int64_t index) const {
  const int64_t runs = products_ * panel_runs_;
  const int64_t block = by_panels_ ? index % row_blocks_ : index / runs;
  const int64_t run = by_panels_ ? index / row_blocks_ : index % runs;
  return {run / panel_runs_, part_of(rows_, row_blocks_, block, grain_),
          part_of(panels_, panel_runs_, run % panel_runs_)};
}

Multiplier::Multiplier(const Machine& machine, const Weights& weights, int64_t products, int64_t rows, int64_t depth,
                       bool has_plain_rows)
    : machine_(machine),
      weights_(weights),
      pairing_(has_plain_rows && products == 1 && pairs_pay(machine, rows, depth, weights.panels().total_width())
                   ? weights.pairing()
                   : nullptr),
      tiling_(machine, products, rows, depth, weights.panels(), pairs()) {
  layout_.add<Balanced>(1);
  partial_ = layout_.add(tiling_.most_rows() * weights.panels().widest());
  if (!pairs()) return;
  joined_ = layout_.add(depth);
  balanced_ = layout_.add(tiling_.most_rows() * round_up(depth, simd::pair_block));
  terms_ = layout_.add<simd::PairedRow>(tiling_.most_rows());
  block_ = layout_.add(simd::pair_block * weights.panels().widest());
}

void Multiplier::multiply(const Tiling::Chunk& chunk, int64_t panel, const simd::Gemm& whole, float* scratch) const {
  if (pairs() && balance(chunk, whole, scratch)) return multiply_pairs(panel, whole, scratch);
  cpu::multiply(machine_, whole, scratch + partial_);
}

// A thread's chunks mostly have the same rows as the one before.
bool Multiplier::balance(const Tiling::Chunk& chunk, const simd::Gemm& whole, float* scratch) const {
  Balanced balanced{};
  std::memcpy(&balanced, scratch, sizeof balanced);
  if (balanced.is_set != 0 && balanced.block == chunk.rows.first) return balanced.fits;
  balanced = {1,
              simd::balance_rows(whole, pairing_->has_factors ? pairing_->input_factors.data() : nullptr,
                                 pairing_->typical_weight, scratch + joined_, scratch + balanced_,
                                 reinterpret_cast<simd::PairedRow*>(scratch + terms_)),
              chunk.rows.first};
  std::memcpy(scratch, &balanced, sizeof balanced);
  return balanced.fits;
}

void Multiplier::multiply_pairs(int64_t panel, const simd::Gemm& whole, float* scratch) const {
  const int64_t column = weights_.panels().columns(panel).first;
  const int64_t width = weights_.panels().width(panel);
  const int64_t step_bytes = width * (whole.b_is_half ? 2 : 4);
  const int64_t depth = whole.segments * whole.depth;
  for (int64_t first = 0; first < depth; first += simd::pair_block) {
    const Range depths{first, std::min(depth, first + simd::pair_block)};
    const simd::Pairs pairs{reinterpret_cast<simd::PairedRow*>(scratch + terms_), &pairing_->column_terms[column],
                            &pairing_->column_factors[column],
                            static_cast<float>(depths.size()) / static_cast<float>(depth), depths.last == depth};
    simd::gemm({.rows = whole.rows,
                .columns = whole.columns,
                .depth = depths.size(),
                .a = scratch + balanced_ + first * whole.rows,
                .b = pairing_->block(weights_.packing(), weights_.at(0, 0), panel, depths, scratch + block_),
                .partial = first > 0 ? scratch + partial_ : nullptr,
                .c = pairs.is_last ? whole.c : simd::Sink{scratch + partial_, width},
                .ahead = static_cast<const std::byte*>(whole.b) + depths.last * step_bytes,
                .ahead_bytes = std::min(depth, simd::pair_block) * step_bytes,
                .pairs = &pairs});
  }
}

void multiply(const Machine& machine, const simd::Gemm& whole, float* partial) {
  const int64_t width = round_up(whole.columns, simd::lanes);
  const int64_t step_bytes = width * (whole.b_is_half ? 2 : 4);
  // This block, the next one and the rows share L2.
  const int64_t most_depth = machine.l2_bytes / 8 / (width * sizeof(float));
  // A block is some whole segments, or a part of one.
  const int64_t cuts = std::max<int64_t>(1, ceil_div(whole.depth, most_depth));
  const int64_t groups =
      std::max<int64_t>(1, std::min(whole.segments, ceil_div(whole.segments * whole.depth, most_depth)));
  simd::Gemm g = whole;

  for (int64_t group = 0; group < groups; ++group) {
    const Range segments = part_of(whole.segments, groups, group);
    for (int64_t cut = 0; cut < cuts; ++cut) {
      const Range depths = part_of(whole.depth, cuts, cut, 16);
      const bool is_last = group + 1 == groups && cut + 1 == cuts;
      g.segments = segments.size();
      g.depth = depths.size();
      if (whole.a_table != nullptr) {
        g.a_table = whole.a_table + segments.first * whole.rows;
        g.a_offset = whole.a_offset + depths.first;
      } else {
        g.a = whole.a + depths.first * whole.a_step;
      }
      g.c = is_last ? whole.c : simd::Sink{partial, width};

      g.c_rows = is_last ? whole.c_rows : nullptr;
      g.ahead_bytes = g.segments * g.depth * step_bytes;
      g.ahead = static_cast<const std::byte*>(g.b) + g.ahead_bytes;
      simd::gemm(g);
      g.b = g.ahead;
      g.partial = partial;
    }
  }
}

}  // namespace tannin::cpu
