#pragma once

// How matrix products are cut into chunks, and a chunk into cache-sized calls of the GEMM kernel.

#include "plugins/cpu/packing.hpp"

namespace tannin::cpu {

/// Cuts several products of one size into chunks: a block of rows by a run of panels.
class Tiling {
 public:
  struct Chunk {
    int64_t product;
    Range rows;
    Range panels;
  };

  Tiling(const Machine& machine, int64_t products, int64_t rows, int64_t depth, const Panels& panels);

  int64_t chunks() const { return products_ * row_blocks_ * panel_runs_; }
  int64_t most_rows() const { return ceil_div(ceil_div(rows_, grain_), row_blocks_) * grain_; }
  Chunk chunk(int64_t index) const;

 private:
  int64_t products_;
  int64_t rows_;
  int64_t panels_;
  int64_t grain_;
  /// Whether each thread keeps to some of the weights, and not to some of the rows.
  bool by_panels_;
  int64_t row_blocks_;
  int64_t panel_runs_;
};

/// Runs a GEMM over a whole panel in blocks of depth, and meanwhile fetches the weights that follow each block.
/// `partial` has room for the rows at the panel's width.
void multiply(const Machine& machine, const simd::Gemm& whole, float* partial);

/// At the peak of two vector FMAs in a cycle.
inline double product_cycles(double rows, int64_t depth, const Panels& panels) {
  return rows * depth * vectors_in(panels.total_width()) / 2;
}

}  // namespace tannin::cpu
