#pragma once

#include "ir/op.hpp"

namespace tannin::ir {

/// For each position in the row-major `batch`, the position of the matrix that an operand with the batch axes
/// `operand_batch` broadcasts to it.
Ints broadcast_positions(std::span<const int64_t> batch, std::span<const int64_t> operand_batch);

/// output[batch][m][n] = sum over k of a[batch][m][k] * b[batch][k][n]. A vector counts as a matrix of one row (a) or
/// one column (b), and is never transposed. A transposed operand is stored with its last two axes swapped.
struct MatMul {
  Ints batch;
  /// Each operand's own batch axes, which broadcast to `batch`.
  Ints a_batch;
  Ints b_batch;
  int64_t m;
  int64_t n;
  int64_t k;
  bool transpose_a;
  bool transpose_b;
};

/// For a concrete call of MatMul.
MatMul matmul_of(const Call& call);

/// The internal op "Attention": for each head, softmax(scale * q k^T + mask) v, with the heads side by side in each
/// row.
///   q [batch..., queries, heads * depth]       k [batch..., keys, kv_heads * depth]
///   v [batch..., keys, kv_heads * value_depth]   output [batch..., queries, heads * value_depth]
/// The batch axes of k and v broadcast to q's, and head h reads key head h / (heads / kv_heads). The optional fourth
/// input is a mask of q's type, which is added and broadcasts to [batch..., heads, queries, keys]. With `causal`, query
/// i sees keys up to i. A query whose scores are all minus infinity gives zeros. Attributes: `heads`, `scale` (0 stands
/// for 1 / sqrt(depth)) and `causal`.
struct Attention {
  Ints batch;
  Ints k_batch;
  Ints v_batch;
  /// The mask's sizes, with ones in front up to the rank of [batch..., heads, queries, keys]; empty if there is none.
  Ints mask;
  int64_t heads;
  int64_t kv_heads;
  int64_t queries;
  int64_t keys;
  int64_t depth;
  int64_t value_depth;
  double scale;
  bool causal;
};

/// For a concrete call of Attention.
Attention attention_of(const Call& call);

}  // namespace tannin::ir
