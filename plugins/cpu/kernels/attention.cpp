// Attention for a panel of queries at a time, with an online softmax over blocks of keys. It works on the transposes
//   scores^T = k q^T  and  output^T = v^T scores^T,
// so k and v are read where they lie, each query has a lane of its own, and no score matrix is ever stored whole.

#include <cmath>

#include "ir/ops/matmul.hpp"
#include "plugins/cpu/family.hpp"
#include "plugins/cpu/product.hpp"

namespace tannin::cpu {
namespace {

class AttentionJob final : public Job {
 public:
  AttentionJob(const Machine& machine, const Operands& operands)
      : Job(machine, "attention"),
        a_(attention_of(operands.call)),
        q_(*operands.inputs[0]),
        k_(*operands.inputs[1]),
        v_(*operands.inputs[2]),
        mask_(a_.mask.empty() ? nullptr : operands.inputs[3]),
        output_(*operands.outputs[0]),
        k_positions_(ir::broadcast_positions(a_.batch, a_.k_batch)),
        v_positions_(ir::broadcast_positions(a_.batch, a_.v_batch)),
        panels_(a_.queries),
        key_blocks_(ceil_div(a_.keys, machine.l1_bytes * 2 / 3 / (panels_.widest() * sizeof(float)))) {
    if (mask_ != nullptr) {
      ir::Ints heads = a_.batch;
      heads.push_back(a_.heads);
      mask_positions_ = ir::broadcast_positions(heads, std::span(a_.mask).first(a_.mask.size() - 2));
    }
    const int64_t width = panels_.widest();
    const int64_t keys = ceil_div(a_.keys, std::max<int64_t>(key_blocks_, 1));
    ScratchLayout layout;
    layout.add(a_.depth * width);
    scores_ = layout.add(keys * width);
    turned_mask_ = layout.add(keys * width);
    results_ = layout.add(a_.value_depth * width);
    statistics_ = layout.add(3 * width);
    const double cycles = vectors_in(width) * (a_.keys + 16.0) * ((a_.depth + a_.value_depth) / 2.0 + 12);
    add_loop(ir::product(a_.batch) * a_.heads * panels_.count(), cycles, layout.size(),
             [this](Range items, float* scratch) {
               for (int64_t item = items.first; item < items.last; ++item) {
                 attend(item / panels_.count(), panels_.columns(item % panels_.count()), scratch);
               }
             });
  }

 private:
  // [rows][columns] to [columns][width], with zeros beyond the rows.
  static void turn(const float* from, int64_t stride, int64_t rows, int64_t columns, float* to, int64_t width) {
    if (rows < width) std::fill_n(to, columns * width, 0.0F);
    simd::transpose(sizeof(float), from, stride, rows, columns, to, width);
  }

  simd::Matrix mask_of(int64_t head, Range queries, Range keys, int64_t width, float* scratch) const {
    if (mask_ == nullptr) return {};
    const int64_t rows = a_.mask[a_.mask.size() - 2];
    const int64_t key_step = a_.mask.back() == 1 ? 0 : 1;
    const float* mask = data_of(*mask_) + mask_positions_[head] * rows * mask_->row_stride + keys.first * key_step;
    if (rows == 1) return {mask, key_step, true};
    turn(mask + queries.first * mask_->row_stride, mask_->row_stride, queries.size(), key_step == 0 ? 1 : keys.size(),
         scratch + turned_mask_, width);
    return {scratch + turned_mask_, key_step * width};
  }

  // `head` counts over the whole batch.
  void attend(int64_t head, Range queries, float* scratch) const {
    const int64_t item = head / a_.heads;
    const int64_t kv_head = head % a_.heads / (a_.heads / a_.kv_heads);
    const int64_t width = round_up(queries.size(), simd::lanes);
    const int64_t row = item * a_.queries + queries.first;
    const float* k = data_of(k_) + k_positions_[item] * a_.keys * k_.row_stride + kv_head * a_.depth;
    const float* v = data_of(v_) + v_positions_[item] * a_.keys * v_.row_stride + kv_head * a_.value_depth;
    float* results = scratch + results_;
    simd::KeyBlock block{.scores = scratch + scores_,
                         .width = width,
                         .scale = static_cast<float>(a_.scale),
                         .maxima = scratch + statistics_,
                         .sums = scratch + statistics_ + width,
                         .corrections = scratch + statistics_ + 2 * width};
    const auto scale_results = [&](const float* factors) {
      const simd::Matrix arguments[] = {{results, width}, {factors, 0}};
      simd::loop_of(ir::Formula::multiply)(arguments, a_.value_depth, width, results, width);
    };

    turn(data_of(q_) + row * q_.row_stride + head % a_.heads * a_.depth, q_.row_stride, queries.size(), a_.depth,
         scratch, width);
    std::fill_n(block.maxima, width, -INFINITY);
    std::fill_n(block.sums, width, 0.0F);
    if (key_blocks_ == 0) std::fill_n(results, a_.value_depth * width, 0.0F);
    for (int64_t index = 0; index < key_blocks_; ++index) {
      Range keys = part_of(a_.keys, key_blocks_, index);
      if (a_.causal) keys.last = std::min(keys.last, queries.last);
      if (keys.size() <= 0) break;
      simd::gemm({.rows = keys.size(),
                  .columns = width,
                  .depth = a_.depth,
                  .a = k + keys.first * k_.row_stride,
                  .a_stride = k_.row_stride,
                  .b = scratch,
                  .c = {block.scores, width}});
      block.keys = keys.size();
      block.mask = mask_of(head, queries, keys, width, scratch);
      block.diagonal = a_.causal ? keys.first - queries.first : -keys.size();
      simd::absorb_keys(block);
      if (index > 0) scale_results(block.corrections);
      simd::gemm({.rows = a_.value_depth,
                  .columns = width,
                  .depth = keys.size(),
                  .a = v + keys.first * v_.row_stride,
                  .a_stride = 1,
                  .a_step = v_.row_stride,
                  .b = block.scores,
                  .partial = index > 0 ? results : nullptr,
                  .c = {results, width}});
    }
    for (float& sum : std::span(block.sums, width)) sum = sum == 0 ? 0 : 1 / sum;
    scale_results(block.sums);
    simd::transpose(sizeof(float), results, width, a_.value_depth, queries.size(),
                    data_of(output_) + row * output_.row_stride + head % a_.heads * a_.value_depth, output_.row_stride);
  }

  ir::Attention a_;
  const View& q_;
  const View& k_;
  const View& v_;
  const View* mask_;
  const View& output_;
  ir::Ints k_positions_;
  ir::Ints v_positions_;
  ir::Ints mask_positions_;
  Panels panels_;
  int64_t key_blocks_;
  int64_t scores_;
  int64_t turned_mask_;
  int64_t results_;
  int64_t statistics_;
};

}  // namespace

const Family attention_family{
    [](const ir::Call& call) { return call.node().is("Attention") && takes_floats(call, call.input_count()); },
    [](const ir::Call&, WeightStore&) { return Recipe{prepare<AttentionJob>}; }};

}  // namespace tannin::cpu
