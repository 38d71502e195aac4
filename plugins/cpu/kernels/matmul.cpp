#include "ir/ops/matmul.hpp"

#include "plugins/cpu/epilogue.hpp"
#include "plugins/cpu/family.hpp"
#include "plugins/cpu/product.hpp"
#include "plugins/cpu/words.hpp"

namespace tannin::cpu {
namespace {

WeightShape shape_of_b(const ir::Call& call) {
  const ir::Ints sizes = call.input(1).sizes();
  if (sizes.size() == 1) return {.inputs = sizes[0]};
  const bool transposed = call.attributes().flag("transpose_b");
  return {.groups = ir::product(std::span(sizes).first(sizes.size() - 2)),
          .inputs = sizes[sizes.size() - (transposed ? 1 : 2)],
          .outputs = sizes[sizes.size() - (transposed ? 2 : 1)],
          .inputs_first = !transposed};
}

// With one b for the whole batch, the matrices of a are one tall matrix.
ir::MatMul with_batch_in_rows(ir::MatMul p) {
  if (ir::product(p.b_batch) != 1 || p.transpose_a) return p;
  p.m *= ir::product(p.batch);
  p.batch = p.a_batch = p.b_batch = {};
  return p;
}

class MatMulJob final : public Job {
 public:
  MatMulJob(const Machine& machine, const Operands& operands, const PackedWeights* constant)
      : Job(machine, "gemm"),
        p_(with_batch_in_rows(matmul_of(operands.call))),
        a_(*this, *operands.inputs[0], 1),
        b_is_vector_(operands.call.input(1).rank() == 1),
        a_positions_(ir::broadcast_positions(p_.batch, p_.a_batch)),
        b_positions_(ir::broadcast_positions(p_.batch, p_.b_batch)),
        b_(constant, shape_of_b(operands.call), operands.inputs[1], *this),
        epilogue_(*this, operands),
        multiplier_(*this, b_,
                    {ir::product(p_.batch), p_.m, depth(), !p_.transpose_a, operands.call.node().zero_point}) {
    add_stage(multiplier_.tiling().chunks(), multiplier_.scratch(),
              [this](int64_t chunk, float* scratch) { run(multiplier_.tiling().chunk(chunk), scratch); });
  }

 private:
  int64_t depth() const { return p_.transpose_a ? p_.k : a_.depth(); }

  void run(const Tiling::Chunk& chunk, float* scratch) const {
    simd::Gemm g{.rows = chunk.rows.size(),
                 .depth = depth(),
                 .a_stride = p_.transpose_a ? 1 : a_.stride(),
                 .rows_ahead = p_.transpose_a ? 0 : a_.rows_ahead(),
                 .a_step = p_.transpose_a ? a_.stride() : 1};
    g.a = a_.data() + a_positions_[chunk.product] * (p_.transpose_a ? p_.k : p_.m) * a_.stride() +
          chunk.rows.first * g.a_stride;
    simd::Sink sink = epilogue_.sink();
    // The output then lacks the axis of the columns.
    if (b_is_vector_) sink.stride = 1;
    const int64_t row = chunk.product * p_.m + chunk.rows.first;
    for (int64_t panel = chunk.panels.first; panel < chunk.panels.last; ++panel) {
      const Range columns = b_.panels().columns(panel);
      g.columns = columns.size();
      g.c = sink.from(row, columns.first);
      multiplier_.multiply({b_positions_[chunk.product], panel}, chunk.rows, g, scratch);
      epilogue_.finish({row, g.rows, columns});
    }
  }

  ir::MatMul p_;
  WordRows a_;
  bool b_is_vector_;
  ir::Ints a_positions_;
  ir::Ints b_positions_;
  Weights b_;
  Epilogue epilogue_;
  Multiplier multiplier_;
};

bool supports(const ir::Call& call) {
  if (!call.node().is("MatMul") || !call.input(0).shape || !call.input(1).shape) return false;
  if (call.input(0).type == element::f32) return can_multiply(call, 0);
  // A word is neighbours in a row.
  const bool has_rows = call.input(0).rank() == 1 || !call.attributes().flag("transpose_a");
  return has_rows && call.input(1).constant && can_multiply(call, shape_of_b(call).inputs);
}

bool has_columns(const ir::Call& call) { return call.input(1).rank() > 1; }

Recipe create(const ir::Call& call, WeightStore& store) {
  const auto& constant = call.input(1).constant;
  const WeightUse use{
      .in_words = call.input(0).type != element::f32, .may_stay_half = true, .may_stay_codes = true, .may_pair = true};
  const PackedWeights* b = constant ? &store.add(constant, shape_of_b(call), use) : nullptr;
  // With one panel, a row is read whole before any of it is written.
  const bool is_row_by_row = b != nullptr && b->packing.shape().groups == 1 && b->packing.panels().count() == 1 &&
                             !call.attributes().flag("transpose_a");
  return {.prepare = [b](const Machine& m,
                         const Operands& operands) { return std::make_unique<MatMulJob>(m, operands, b); },
          .kept_input = constant ? 1 : -1,
          .takes_row_strides = has_columns(call),
          .overwritable_inputs = is_row_by_row ? 1 : 0};
}

}  // namespace

const Family matmul_family{supports, create, has_columns};

}  // namespace tannin::cpu
