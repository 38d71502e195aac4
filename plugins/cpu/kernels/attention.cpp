// Attention for a panel of queries at a time, with an online softmax over blocks of keys. It works on the transposes
//   scores^T = k q^T  and  output^T = v^T scores^T,
// so k and v are read where they lie, each query has a lane of its own, and no score matrix is ever stored whole.
// In bf16, the softmax's weights are the second product's operands, and are rounded like all others.
// A few queries would leave most lanes idle, so each of those takes its keys in the lanes.

#include <cmath>
#include <numeric>

#include "ir/ops/matmul.hpp"
#include "plugins/cpu/epilogue.hpp"
#include "plugins/cpu/family.hpp"
#include "plugins/cpu/product.hpp"
#include "plugins/cpu/words.hpp"

namespace tannin::cpu {
namespace {

using Weighting = simd::KeyBlock::Weights;

Weighting weighting_of(const ir::Call& call) {
  if (call.input(0).type == element::bf16) return Weighting::words;
  return call.node().operand_type == element::bf16 ? Weighting::rounded_to_bf16 : Weighting::exact;
}

class AttentionJob final : public Job {
 public:
  AttentionJob(const Machine& machine, const Operands& operands)
      : Job(machine, "attention"),
        a_(attention_of(operands.call)),
        weighting_(weighting_of(operands.call)),
        q_(*this, *operands.inputs[0], a_.heads),
        k_(*this, *operands.inputs[1], a_.kv_heads),
        v_(*operands.inputs[2]),
        mask_(a_.mask.empty() ? nullptr : operands.inputs[3]),
        epilogue_(*this, operands),
        k_positions_(ir::broadcast_positions(a_.batch, a_.k_batch)),
        v_positions_(ir::broadcast_positions(a_.batch, a_.v_batch)),
        panels_(a_.queries),
        key_blocks_(ceil_div(a_.keys, machine.l1_bytes * 2 / 3 / (panels_.widest() * sizeof(float)))) {
    if (mask_ != nullptr) {
      ir::Ints heads = a_.batch;
      heads.push_back(a_.heads);
      mask_positions_ = ir::broadcast_positions(heads, std::span(a_.mask).first(a_.mask.size() - 2));
    }
    const bool are_few = a_.queries * 4 <= simd::lanes && a_.keys <= INT32_MAX && weighting_ == Weighting::exact;
    are_few ? add_lone_queries() : add_panels();
  }

 private:
  void add_lone_queries() {
    keys_.resize(a_.keys);
    std::ranges::iota(keys_, 0);
    add_loop(ir::product(a_.batch) * a_.heads * a_.queries,
             100 + a_.keys * (2.0 + vectors_in(a_.depth + a_.value_depth)), a_.keys,
             [this](Range items, float* scratch) {
               for (int64_t item = items.first; item < items.last; ++item)
                 attend_alone(item / a_.queries, item % a_.queries, scratch);
             });
  }

  void add_panels() {
    const int64_t width = panels_.widest();
    const int64_t keys = ceil_div(a_.keys, std::max<int64_t>(key_blocks_, 1));
    ScratchLayout layout;
    layout.add(q_.depth() * width);
    scores_ = layout.add(keys * width);
    turned_mask_ = layout.add(keys * width);
    results_ = layout.add(a_.value_depth * width);
    turned_results_ = layout.add(a_.value_depth * width);
    paired_values_ = layout.add(weighting_ == Weighting::words ? ceil_div(keys, 2) * a_.value_depth : 0);
    statistics_ = layout.add(3 * width);
    const double cycles = vectors_in(width) * (a_.keys + 16.0) * ((a_.depth + a_.value_depth) / 2.0 + 12);
    add_loop(ir::product(a_.batch) * a_.heads * panels_.count(), cycles, layout.size(),
             [this](Range items, float* scratch) {
               for (int64_t item = items.first; item < items.last; ++item) {
                 attend(item / panels_.count(), panels_.columns(item % panels_.count()), scratch);
               }
             });
  }

  // Where one head's operands start, from a query on. Heads count over the whole batch.
  struct Head {
    const float* q;
    const float* k;
    const std::byte* v;
    int64_t output_row;
    Range output_columns;
  };

  Head head_at(int64_t head, int64_t query) const {
    const int64_t item = head / a_.heads;
    const int64_t kv_head = head % a_.heads / (a_.heads / a_.kv_heads);
    const int64_t row = item * a_.queries + query;
    const int64_t value = v_positions_[item] * a_.keys * v_.row_stride + kv_head * a_.value_depth;
    const int64_t column = head % a_.heads * a_.value_depth;
    return {q_.data() + row * q_.stride() + head % a_.heads * q_.depth(),
            k_.data() + k_positions_[item] * a_.keys * k_.stride() + kv_head * k_.depth(),
            data_of<std::byte>(v_) + value * v_.type.size(),
            row,
            {column, column + a_.value_depth}};
  }

  // As [query][key], from this query on.
  simd::Matrix mask_at(int64_t head, int64_t query) const {
    const int64_t rows = a_.mask[a_.mask.size() - 2];
    const int64_t stride = rows == 1 ? 0 : mask_->row_stride;
    return {data_of(*mask_) + mask_positions_[head] * rows * mask_->row_stride + query * stride, stride,
            a_.mask.back() == 1};
  }

  void attend_alone(int64_t head, int64_t query, float* scores) const {
    const auto [q, k, v, row, columns] = head_at(head, query);
    int64_t keys = a_.causal ? std::min(a_.keys, query + 1) : a_.keys;
    const auto apply = [&](ir::Formula formula, const simd::Matrix& operand) {
      const simd::Matrix arguments[] = {{scores}, operand};
      simd::loop_of(formula)(arguments, 1, keys, scores, 0);
    };
    const auto scale = static_cast<float>(a_.scale);
    simd::dot_rows({k, k_.stride()}, keys, a_.depth, q, scores);
    apply(ir::Formula::multiply, {&scale, 0, true});
    if (mask_ != nullptr && keys > 0) apply(ir::Formula::add, mask_at(head, query));
    if (simd::fold_row(simd::Fold::max, scores, keys) == -INFINITY) keys = 0;
    simd::softmax_row(false, scores, scores, keys);
    simd::resample({reinterpret_cast<const float*>(v), v_.row_stride}, keys_.data(), scores, keys, 1, a_.value_depth,
                   epilogue_.sink().from(row, columns.first));
    epilogue_.finish({row, 1, columns});
  }

  // [rows][columns] to [columns][width], with zeros beyond the rows.
  static void turn(const float* from, int64_t stride, int64_t rows, int64_t columns, float* to, int64_t width) {
    if (rows < width) std::fill_n(to, columns * width, 0.0F);
    simd::transpose(sizeof(float), from, stride, rows, columns, to, width);
  }

  simd::Matrix mask_of(int64_t head, Range queries, Range keys, int64_t width, float* scratch) const {
    if (mask_ == nullptr) return {};
    const simd::Matrix mask = mask_at(head, queries.first);
    const int64_t key_step = mask.is_broadcast ? 0 : 1;
    const float* first = mask.data + keys.first * key_step;
    if (mask.stride == 0) return {first, key_step, true};
    turn(first, mask.stride, queries.size(), mask.is_broadcast ? 1 : keys.size(), scratch + turned_mask_, width);
    return {scratch + turned_mask_, key_step * width};
  }

  simd::Format format() const { return weighting_ == Weighting::words ? simd::Format::bf16 : simd::Format::f32; }

  // results (+)= v^T weights^T
  void add_values(const std::byte* v, Range keys, const simd::KeyBlock& block, float* scratch) const {
    float* results = scratch + results_;
    v += keys.first * v_.row_stride * v_.type.size();
    simd::Gemm g{.rows = a_.value_depth,
                 .columns = block.width,
                 .depth = keys.size(),
                 .a = reinterpret_cast<const float*>(v),
                 .a_stride = 1,
                 .a_step = v_.row_stride,
                 .b = block.scores,
                 .format = format(),
                 .c = {results, block.width}};
    if (weighting_ == Weighting::words) {
      simd::pair_rows(reinterpret_cast<const uint16_t*>(v), v_.row_stride, keys.size(), a_.value_depth,
                      scratch + paired_values_);
      g.a = scratch + paired_values_;
      g.a_step = a_.value_depth;
      g.depth = ceil_div(keys.size(), 2);
    }
    if (keys.first > 0) {
      const simd::Matrix arguments[] = {{results, block.width}, {block.corrections, 0}};
      simd::loop_of(ir::Formula::multiply)(arguments, a_.value_depth, block.width, results, block.width);
      g.partial = results;
    }
    simd::gemm(g);
  }

  void attend(int64_t head, Range queries, float* scratch) const {
    const auto [q, k, v, row, columns] = head_at(head, queries.first);
    const int64_t width = round_up(queries.size(), simd::lanes);
    simd::KeyBlock block{.scores = scratch + scores_,
                         .weights = weighting_,
                         .width = width,
                         .scale = static_cast<float>(a_.scale),
                         .maxima = scratch + statistics_,
                         .sums = scratch + statistics_ + width,
                         .corrections = scratch + statistics_ + 2 * width};
    turn(q, q_.stride(), queries.size(), q_.depth(), scratch, width);
    std::fill_n(block.maxima, width, -INFINITY);
    std::fill_n(block.sums, width, 0.0F);
    if (key_blocks_ == 0) std::fill_n(scratch + results_, a_.value_depth * width, 0.0F);
    for (int64_t index = 0; index < key_blocks_; ++index) {
      Range keys = part_of(a_.keys, key_blocks_, index);
      if (a_.causal) keys.last = std::min(keys.last, queries.last);
      if (keys.size() <= 0) break;
      simd::gemm({.rows = keys.size(),
                  .columns = width,
                  .depth = k_.depth(),
                  .a = k + keys.first * k_.stride(),
                  .a_stride = k_.stride(),
                  .b = scratch,
                  .format = format(),
                  .c = {block.scores, width}});
      block.keys = keys.size();
      block.mask = mask_of(head, queries, keys, width, scratch);
      block.diagonal = a_.causal ? keys.first - queries.first : -keys.size();
      simd::absorb_keys(block);
      add_values(v, keys, block, scratch);
    }
    static constexpr float centre = 0;
    float* turned = scratch + turned_results_;
    for (float& sum : std::span(block.sums, width)) sum = sum == 0 ? 0 : 1 / sum;
    simd::transpose(sizeof(float), scratch + results_, width, a_.value_depth, queries.size(), turned, a_.value_depth);
    simd::standardize({turned, a_.value_depth}, queries.size(), a_.value_depth, {&centre, 0, true},
                      {block.sums, 1, true}, epilogue_.sink().from(row, columns.first));
    epilogue_.finish({row, queries.size(), columns});
  }

  ir::Attention a_;
  Weighting weighting_;
  WordRows q_;
  WordRows k_;
  const View& v_;
  const View* mask_;
  Epilogue epilogue_;
  ir::Ints k_positions_;
  ir::Ints v_positions_;
  ir::Ints mask_positions_;
  Panels panels_;
  int64_t key_blocks_;
  std::vector<int32_t> keys_;
  int64_t scores_ = 0;
  int64_t turned_mask_ = 0;
  int64_t results_ = 0;
  int64_t turned_results_ = 0;
  int64_t paired_values_ = 0;
  int64_t statistics_ = 0;
};

bool supports(const ir::Call& call) {
  if (!call.node().is("Attention")) return false;
  const element::Type type = takes_widened(call) ? element::bf16 : element::f32;
  for (int i = 0; i < call.input_count(); ++i) {
    if (call.input(i).type != (i < 3 ? type : element::f32) || !call.input(i).shape) return false;
  }
  return true;
}

}  // namespace

const Family attention_family{supports, [](const ir::Call&, WeightStore&) { return Recipe{prepare<AttentionJob>}; },
                              always};

}  // namespace tannin::cpu
