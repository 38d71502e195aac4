#pragma once

// How matrix products are cut into chunks, and a chunk into cache-sized calls of the GEMM kernel.

#include "plugins/cpu/weights.hpp"

namespace tannin::cpu {

/// Cuts several products of one size into chunks: a block of rows by a run of panels.
class Tiling {
 public:
  struct Chunk {
    int64_t product;
    Range rows;
    Range panels;
  };

  Tiling(const Machine& machine, int64_t products, int64_t rows, int64_t depth, const Weights& weights, bool is_paired);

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

/// Multiplies the chunks of some products in blocks of depth, and meanwhile fetches the weights that follow each block.
/// It uses pairs where they pay, and decodes weights that are held as codes.
class Multiplier {
 public:
  struct Products {
    int64_t count;
    int64_t rows;
    int64_t depth;
    /// A row's elements are neighbours, and meet the packed taps in their order.
    bool has_plain_rows;
    int zero_point;
  };
  struct Panel {
    int64_t group;
    int64_t index;
    int64_t first_tap = 0;
  };

  /// Adds the arithmetic to the name of the job's algorithm.
  Multiplier(Job& job, const Weights& weights, const Products& products);

  const Tiling& tiling() const { return tiling_; }
  /// Floats at the start of the stage's scratch.
  int64_t scratch() const { return layout_.size(); }
  /// `whole` has all but the weights.
  void multiply(const Panel& panel, Range rows, simd::Gemm& whole, float* scratch) const;

 private:
  bool balance(Range rows, const simd::Gemm& whole, float* scratch) const;
  void multiply_plainly(const simd::Gemm& whole, float* partial) const;
  void multiply_pairs(int64_t panel, const simd::Gemm& whole, float* scratch) const;
  void multiply_codes(int64_t panel, const simd::Gemm& whole, float* scratch) const;
  simd::Gemm block_of(const simd::Gemm& whole, Range depths, float* scratch) const;

  const Machine& machine_;
  const Weights& weights_;
  int zero_point_;
  /// Scratch is sized before the weights have shown whether they can be paired.
  bool may_pair_;
  const Pairing* pairing_;
  Tiling tiling_;
  ScratchLayout layout_;
  int64_t partial_;
  int64_t joined_ = 0;
  int64_t balanced_ = 0;
  int64_t terms_ = 0;
  int64_t block_ = 0;
};

/// At the peak of two vector FMAs in a cycle.
inline double product_cycles(double rows, int64_t depth, const Panels& panels) {
  return rows * depth * vectors_in(panels.total_width()) / 2;
}

}  // namespace tannin::cpu
