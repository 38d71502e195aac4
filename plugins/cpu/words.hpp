#pragma once

#include "plugins/cpu/job.hpp"

namespace tannin::cpu {

/// The rows of a product's input as the GEMM kernel reads them: floats, or words of two bf16 or four bytes.
class WordRows {
 public:
  /// Where a group of a row is not whole words, this adds a stage that makes a padded copy.
  WordRows(Job& job, const View& view, int64_t groups);
  WordRows(const WordRows&) = delete;

  /// In words: of one group, and from row to row.
  int64_t depth() const { return depth_; }
  int64_t stride() const { return stride_; }
  int64_t rows_ahead() const { return rows_ahead_; }
  /// Only valid while running.
  const float* data() const { return data_of(*view_); }

 private:
  const View* view_;
  View padded_;
  int64_t depth_;
  int64_t stride_;
  int64_t rows_ahead_;
};

/// Whether there are kernels that read tensors of this type as they are.
inline bool is_readable(element::Type type) {
  return type == element::f32 || (type == element::bf16 && simd::extensions.has_bf16) ||
         (type == element::u8 && simd::multiplies_bytes);
}

/// Whether the first input is such a tensor, of known rank, which the op reads as f32.
inline bool takes_widened(const ir::Call& call) {
  return call.node().widens_inputs && is_readable(call.input(0).type) && call.input(0).shape;
}

/// Whether the GEMM kernel has the arithmetic for a product's two operands, with sums of so many terms.
bool can_multiply(const ir::Call& call, int64_t depth);

}  // namespace tannin::cpu
