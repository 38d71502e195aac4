#include "plugins/cpu/product.hpp"

#include <cstring>

namespace tannin::cpu {
namespace {

// With fewer rows, a product waits for its weights.
constexpr int64_t least_paired_rows = 16;

// Threads that share out the columns each balance all the rows.
bool may_pair(const Machine& machine, const Weights& weights, const Multiplier::Products& p) {
  const int64_t columns = weights.panels().total_width();
  return weights.may_pair() && p.has_plain_rows && p.count == 1 && p.rows >= least_paired_rows &&
         Pairing::pays(p.depth, machine.splits_columns(p.rows, columns) ? columns / machine.threads : columns);
}

// Which rows a thread has balanced. It stands first in its scratch.
struct Balanced {
  int32_t is_set;
  bool fits;
  int64_t block;
};

}  // namespace

Tiling::Tiling(const Machine& machine, int64_t products, int64_t rows, int64_t depth, const Weights& weights,
               bool is_paired)
    : products_(products),
      rows_(rows),
      panels_(weights.panels().count()),
      grain_(simd::tile_rows(weights.panels().widest(),
                             weights.has_codes() ? simd::Format::f32 : weights.packing().format(), is_paired)),
      by_panels_(machine.splits_columns(rows, weights.panels().total_width())) {
  // A block's rows are read again for each panel, so they should stay in L2. Yet each block reads all the weights, and
  // it takes the least number of rows for their products to outlast that read.
  constexpr int64_t least_rows = 128;
  constexpr int64_t most_rows = 384;
  const int64_t fitting = machine.l2_bytes / 4 / (std::max<int64_t>(depth, 1) * sizeof(float));
  const int64_t tiles = ceil_div(rows, grain_);
  row_blocks_ = ceil_div(tiles, ceil_div(std::clamp(fitting, least_rows, most_rows), grain_));

  // Streaming a vector of weights takes as long as some rows of products, and storing a row as some steps of depth.
  const double cycles = products * product_cycles(rows + 8, depth + 8, weights.panels());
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

Multiplier::Multiplier(Job& job, const Weights& weights, const Products& p)
    : machine_(job.machine),
      weights_(weights),
      zero_point_(p.zero_point),
      may_pair_(may_pair(machine_, weights, p)),
      pairing_(may_pair_ ? weights.pairing() : nullptr),
      tiling_(machine_, p.count, p.rows, p.depth, weights, pairing_ != nullptr) {
  layout_.add<Balanced>(1);
  partial_ = layout_.add(tiling_.most_rows() * weights.panels().widest());
  if (may_pair_ || weights.has_codes()) block_ = layout_.add(simd::l1_depth * weights.panels().widest());
  if (weights.has_codes()) {
    job.qualify("decoding");
  } else if (weights.packing().format() == simd::Format::bf16 || weights.packing().format() == simd::Format::i8) {
    job.qualify(weights.packing().format() == simd::Format::i8 ? "int8" : "bf16");
  } else if (may_pair_) {
    if (pairing_ != nullptr) job.qualify("paired");
    joined_ = layout_.add(p.depth);
    balanced_ = layout_.add(tiling_.most_rows() * round_up(p.depth, simd::l1_depth));
    terms_ = layout_.add<simd::PairedRow>(tiling_.most_rows());
  }
}

void Multiplier::multiply(const Panel& panel, Range rows, simd::Gemm& whole, float* scratch) const {
  whole.b = weights_.at(panel.group, panel.index, panel.first_tap);
  whole.format = weights_.packing().format();
  if (weights_.has_codes()) return multiply_codes(panel.index, whole, scratch);
  if (pairing_ != nullptr && balance(rows, whole, scratch)) return multiply_pairs(panel.index, whole, scratch);
  whole.zero_point = zero_point_;
  if (zero_point_ != 0) whole.weight_sums = weights_.sums(panel.group, panel.index);
  multiply_plainly(whole, scratch + partial_);
}

// A thread's chunks mostly have the same rows as the one before.
bool Multiplier::balance(Range rows, const simd::Gemm& whole, float* scratch) const {
  Balanced balanced{};
  std::memcpy(&balanced, scratch, sizeof balanced);
  if (balanced.is_set != 0 && balanced.block == rows.first) return balanced.fits;
  balanced = {1,
              simd::balance_rows(whole, pairing_->has_factors ? pairing_->input_factors.data() : nullptr,
                                 pairing_->typical_weight, scratch + joined_, scratch + balanced_,
                                 reinterpret_cast<simd::PairedRow*>(scratch + terms_)),
              rows.first};
  std::memcpy(scratch, &balanced, sizeof balanced);
  return balanced.fits;
}

// The sums and the sink of a block of depth whose weights are floats in L1.
simd::Gemm Multiplier::block_of(const simd::Gemm& whole, Range depths, float* scratch) const {
  const bool is_last = depths.last == whole.segments * whole.depth;
  return {.rows = whole.rows,
          .columns = whole.columns,
          .depth = depths.size(),
          .is_last = is_last,
          .partial = depths.first > 0 ? scratch + partial_ : nullptr,
          .c = is_last ? whole.c : simd::Sink{scratch + partial_, round_up(whole.columns, simd::lanes)}};
}

void Multiplier::multiply_pairs(int64_t panel, const simd::Gemm& whole, float* scratch) const {
  const int64_t column = weights_.panels().columns(panel).first;
  const int64_t step_bytes = weights_.panels().width(panel) * weights_.packing().element_bytes();
  const int64_t depth = whole.segments * whole.depth;
  for (int64_t first = 0; first < depth; first += simd::l1_depth) {
    const Range depths{first, std::min(depth, first + simd::l1_depth)};
    const simd::Pairs pairs{reinterpret_cast<simd::PairedRow*>(scratch + terms_), &pairing_->column_terms[column],
                            &pairing_->column_factors[column],
                            static_cast<float>(depths.size()) / static_cast<float>(depth)};
    simd::Gemm g = block_of(whole, depths, scratch);
    g.a = scratch + balanced_ + first * whole.rows;
    g.b = pairing_->block(weights_.packing(), weights_.at(0, 0), panel, depths, scratch + block_);
    g.ahead = static_cast<const std::byte*>(whole.b) + depths.last * step_bytes;
    g.ahead_bytes = std::min(depth, simd::l1_depth) * step_bytes;
    g.pairs = &pairs;
    simd::gemm(g);
  }
}

void Multiplier::multiply_codes(int64_t panel, const simd::Gemm& whole, float* scratch) const {
  const simd::Codes codes = weights_.codes(panel);
  for (int64_t first = 0; first < whole.depth; first += simd::l1_depth) {
    simd::Gemm g = block_of(whole, {first, std::min(whole.depth, first + simd::l1_depth)}, scratch);
    simd::decode(codes, first, g.depth, weights_.panels().width(panel), scratch + block_);
    g.a = whole.a + first * whole.a_step;
    g.a_stride = whole.a_stride;
    g.a_step = whole.a_step;
    g.b = scratch + block_;
    simd::gemm(g);
  }
}

void Multiplier::multiply_plainly(const simd::Gemm& whole, float* partial) const {
  const int64_t width = round_up(whole.columns, simd::lanes);
  const int64_t step_bytes = width * (whole.format == simd::Format::f16 ? 2 : 4);
  // This block, the next one and the rows share L2.
  const int64_t most_depth = machine_.l2_bytes / 8 / (width * sizeof(float));
  // A block is some whole segments, or a part of one.
  const int64_t cuts = std::max<int64_t>(1, ceil_div(whole.depth, most_depth));
  const int64_t groups =
      std::max<int64_t>(1, std::min(whole.segments, ceil_div(whole.segments * whole.depth, most_depth)));
  simd::Gemm g = whole;
  for (int64_t group = 0; group < groups; ++group) {
    const Range segments = part_of(whole.segments, groups, group);
    for (int64_t cut = 0; cut < cuts; ++cut) {
      const Range depths = part_of(whole.depth, cuts, cut, 16);
      g.is_last = group + 1 == groups && cut + 1 == cuts;
      g.segments = segments.size();
      g.depth = depths.size();
      if (whole.a_table != nullptr) {
        g.a_table = whole.a_table + segments.first * whole.rows;
        g.a_offset = whole.a_offset + depths.first;
      } else {
        g.a = whole.a + depths.first * whole.a_step;
      }
      g.c = g.is_last ? whole.c : simd::Sink{partial, width};
      g.c_rows = g.is_last ? whole.c_rows : nullptr;
      g.ahead_bytes = g.segments * g.depth * step_bytes;
      g.ahead = static_cast<const std::byte*>(g.b) + g.ahead_bytes;
      simd::gemm(g);
      g.b = g.ahead;
      g.partial = partial;
    }
  }
}

}  // namespace tannin::cpu
