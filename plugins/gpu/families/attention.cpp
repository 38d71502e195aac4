#include "ir/ops/matmul.hpp"
#include "plugins/gpu/family.hpp"

namespace tannin::gpu {
namespace {

// The results that a work-group covers with one quad for each work-item; see attention.cl.
constexpr int64_t values_per_quad = 64;

class AttentionKernel final : public FusedKernel {
 public:
  AttentionKernel(const ir::Node& node, Workshop& workshop) : FusedKernel(node, workshop) {
    // Deeper heads take several work-groups, each of which computes the scores again.
    const int64_t widest = node.outputs[0].fact.dims().back().max();
    value_quads_ = widest / node.attributes.integer("heads") <= values_per_quad ? 1 : 2;
    program_ =
        workshop.order(start_source("attention", node).define("VALUE_QUADS", value_quads_).include("attention.cl"));
  }

 private:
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
                        .query_tiles = divisor(ir::ceil_div(p.queries, attention_queries)),
                        .value_tiles = divisor(ir::ceil_div(p.value_depth, values_per_quad * value_quads_)),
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
    const double per_group = 2.0 * attention_queries * p.keys * (p.depth + values_per_quad * value_quads_);
    task.describe("fused attention");
    task.launch(*program_, "attend", {groups, attention_group, groups * per_group},
                {attention, q, k, places(task, p.batch, p.k_batch, p.keys * k.row_stride), v,
                 places(task, p.batch, p.v_batch, p.keys * v.row_stride), mask, output().arguments(operands)});
  }

  int64_t value_quads_;
  std::shared_ptr<const Program> program_;
};

bool supports(const ir::Node& node) { return node.is("Attention") && !node.widens_inputs && has_float_inputs(node, 3); }

}  // namespace

const Family attention_family{supports, make_kernel<AttentionKernel>};

}  // namespace tannin::gpu
