#include <bit>

#include "ir/ops/matmul.hpp"
#include "plugins/gpu/gemm.hpp"
#include "plugins/gpu/trials.hpp"

namespace tannin::gpu {
namespace {

// The results that a work-group covers with one quad for each work-item; see attention.cl.
constexpr int64_t values_per_quad = 64;

/// The deepest head whose sums fit the registers of the unit's lanes, and whose results fit local memory.
int64_t deepest_head(const MatrixUnit& unit) {
  if (unit.speedup == 1) return 0;
  return unit.kind == MatrixUnit::Kind::mma && unit.local_bytes > 40 << 10 ? 128 : 64;
}

/// Of one head of q or of the result.
ir::Dim depth_of(const ir::Fact& heads, const ir::Node& node) {
  return floor_div(heads.dims().back(), node.attributes.integer("heads"));
}

bool mask_follows_keys(const ir::Node& node) {
  const ir::Fact& mask = node.inputs[3].fact();
  return mask.shape && mask.rank() > 0 &&
         (!mask.dims().back().may_be(1) || same(mask.dims().back(), node.inputs[1].fact().dims().end()[-2]));
}

class AttentionKernel final : public FusedKernel {
 public:
  AttentionKernel(const ir::Node& node, Workshop& workshop)
      : FusedKernel(node, workshop, quads_in(depth_of(node.outputs[0].fact, node))) {
    Source source = start_source("attention", node);
    const bool has_mask = std::ssize(node.inputs) - node.epilogue_inputs > 3;
    source.define("HAS_MASK", has_mask).define("MASK_FOLLOWS_KEYS", has_mask && mask_follows_keys(node));
    source.tensor("mask", has_mask ? node.inputs[3].fact().type : element::f32).include("heads.cl");
    const ir::Dims depths{depth_of(node.inputs[0].fact(), node), depth_of(node.outputs[0].fact, node)};
    const int64_t value_depth = depths[1].max();
    const int64_t depth = std::max(depths[0].max(), value_depth);
    source.define("HEADS_ARE_RUNS", is_multiple(depths[0], packed_run) && is_multiple(depths[1], packed_run));
    const MatrixUnit unit = checked_unit(workshop, factor_type(node));
    if (!unit || depth > deepest_head(unit)) {
      order_portable(source, value_depth, workshop);
      return;
    }
    order_for(unit, source, depth, workshop);
    workshop.add_fallback({program_},
                          [this, source, value_depth, &workshop] { order_portable(source, value_depth, workshop); });
  }

 private:
  // Deeper heads take several work-groups, each of which computes the scores again.
  void order_portable(Source source, int64_t value_depth, Workshop& workshop) {
    const int64_t quads = value_depth <= values_per_quad ? 1 : 2;
    unit_ = {};
    group_size_ = attention_group;
    queries_ = attention_queries;
    values_ = quads * values_per_quad;
    program_ = workshop.order(source.define("VALUE_QUADS", quads).include("attention.cl"));
  }

  void order_for(const MatrixUnit& unit, Source source, int64_t depth, Workshop& workshop) {
    unit_ = unit;
    queries_ = matrix_attention_queries;
    group_size_ = queries_ / unit.fragment_rows() * unit.lanes();
    values_ = std::max<int64_t>(std::bit_ceil<uint64_t>(depth), 32);
    // As many as leave a lane registers for its sums.
    const int64_t keys = unit.kind != MatrixUnit::Kind::mma ? 16 : values_ > 64 ? 32 : 64;
    unit.add_to(
        source.define("DEPTH", values_).define("KEYS", keys).define("RING", unit.copies_asynchronously ? 3 : 2));
    program_ = workshop.order(source.include("matrix_attention.cl"));
  }

  void plan(const runtime::Operands& operands, Task& task) const override {
    const ir::Attention p = ir::attention_of(operands.call);
    const runtime::View& q = *operands.inputs[0];
    const runtime::View& k = *operands.inputs[1];
    const runtime::View& v = *operands.inputs[2];
    Attention attention{.queries = narrow(p.queries),
                        .keys = narrow(p.keys),
                        .depth = narrow(p.depth),
                        .value_depth = narrow(p.value_depth),
                        .causal = p.causal,
                        .scale = static_cast<float>(p.scale),
                        .query_tiles = divisor(ir::ceil_div(p.queries, queries_)),
                        .value_tiles = divisor(ir::ceil_div(p.value_depth, values_)),
                        .heads = divisor(p.heads),
                        .heads_per_key_head = divisor(p.heads / p.kv_heads),
                        .q_stride = narrow(q.row_stride),
                        .k_stride = narrow(k.row_stride),
                        .v_stride = narrow(v.row_stride)};
    Arguments mask{Memory(), evenly_spaced(0)};
    if (!p.mask.empty()) {
      const runtime::View& view = *operands.inputs[3];
      const int64_t heads = p.mask.end()[-3];
      const int64_t queries = p.mask.end()[-2];
      attention.mask_head_stride = narrow(heads == 1 ? 0 : queries * view.row_stride);
      attention.mask_query_stride = narrow(queries == 1 ? 0 : view.row_stride);
      attention.mask_key_stride = p.mask.back() == 1 ? 0 : 1;
      mask = {view, places(task, p.batch, {p.mask.begin(), p.mask.end() - 3}, heads * queries * view.row_stride)};
    }
    const int64_t groups = ir::product(p.batch) * p.heads * attention.query_tiles.value * attention.value_tiles.value;
    const double per_group = 2.0 * queries_ * p.keys * (p.depth + values_);
    task.describe(unit_ ? "fused attention on " + unit_.label() : "fused attention");
    task.launch(*program_, "attend", {groups, group_size_, groups * per_group},
                {attention, q, k, places(task, p.batch, p.k_batch, p.keys * k.row_stride), v,
                 places(task, p.batch, p.v_batch, p.keys * v.row_stride), mask, output().arguments(operands)});
  }

  MatrixUnit unit_;
  /// A work-group's size, and the rows and columns of results that it makes.
  int64_t group_size_ = 0;
  int64_t queries_ = 0;
  int64_t values_ = 0;
  std::shared_ptr<const Program> program_;
};

bool supports(const ir::Node& node) {
  const auto type_of = [&](int input) { return node.inputs[input].fact().type; };
  return node.is("Attention") && has_float_inputs(node, 3) && type_of(1) == type_of(0) && type_of(2) == type_of(0);
}

}  // namespace

const Family attention_family{supports, make_kernel<AttentionKernel>};

}  // namespace tannin::gpu
