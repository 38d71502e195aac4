// ScaledDotProductAttention as files hold it, and the internal Attention that devices run.

#include <algorithm>
#include <cmath>

#include "ir/ops/matmul.hpp"
#include "ir/ops/signature.hpp"
#include "ir/ops/table.hpp"
#include "system/error.hpp"

namespace tannin::ir {
namespace {

/// A query, key or value input: [batch..., rows, width].
struct Sequence {
  Dims batch;
  Dim rows;
  Dim width;
};

Sequence sequence_of(const Call& call, int index) {
  const Dims& dims = call.input(index).dims();
  require(dims.size() >= 2, "input {} is {}, but must have rank 2 or more", index, call.input(index));
  return {Dims(dims.begin(), dims.end() - 2), dims.end()[-2], dims.back()};
}

Dims joined(Dims front, std::initializer_list<Dim> back) {
  front.insert(front.end(), back);
  return front;
}

void require_broadcast(const std::optional<Dims>& dims, const Dims& target, std::string_view what) {
  if (!dims) return;
  const auto fits = [](const Dim& own, const Dim& full) { return own.may_be(1) || merge(own, full).has_value(); };
  if (dims->size() > target.size() || !std::equal(dims->rbegin(), dims->rend(), target.rbegin(), fits)) {
    fail("{} has the shape {}, which does not broadcast to {}", what, to_string(*dims), to_string(target));
  }
}

Facts infer_attention(const Call& call) {
  const Sequence q = sequence_of(call, 0), k = sequence_of(call, 1), v = sequence_of(call, 2);
  const int64_t heads = bounded_integer(call, "heads", 1);
  const Dim keys = agreed(k.rows, v.rows, "the number of keys");
  require_broadcast(k.batch, q.batch, "the batch of the keys");
  require_broadcast(v.batch, q.batch, "the batch of the values");
  if (call.input_count() == 4)
    require_broadcast(call.input(3).shape, joined(q.batch, {heads, q.rows, keys}), "the mask");

  Dim width = same(q.width, k.width) ? v.width : Dim::any_size();
  if (q.width.is_static() && k.width.is_static() && !v.width.is(0)) {
    const int64_t depth = q.width.value() / heads;
    const int64_t kv_heads = depth == 0 ? 0 : k.width.value() / depth;
    require(kv_heads > 0 && q.width.is(heads * depth) && k.width.is(kv_heads * depth) && heads % kv_heads == 0 &&
                (!v.width.is_static() || v.width.value() % kv_heads == 0),
            "queries {}, keys {} and values {} do not split into {} heads", call.input(0), call.input(1), call.input(2),
            heads);
    width = v.width * (heads / kv_heads);
  }
  return {{shared_real_type(call, {0, 1, 2, 3}), joined(q.batch, {q.rows, width})}};
}

/// The keys and values of one head, whose rows lie a stride apart.
struct Head {
  const double* keys;
  int64_t key_stride;
  const double* values;
  int64_t value_stride;
};

/// output += softmax(scale * query keys^T + bias) values, where `scores` comes in as the bias. The sink is a further
/// score that has no value. A key whose bias is minus infinity is not read.
void attend(const Attention& p, const Head& head, const double* query, std::span<double> scores, double sink,
            double* output) {
  double largest = sink;
  for (int64_t key = 0; key < std::ssize(scores); ++key) {
    if (scores[key] == -HUGE_VAL) continue;
    double dot = 0;
    for (int64_t d = 0; d < p.depth; ++d) dot += query[d] * head.keys[key * head.key_stride + d];
    scores[key] += p.scale * dot;
    largest = std::max(largest, scores[key]);
  }
  if (largest == -HUGE_VAL) largest = 0;
  double total = std::exp(sink - largest);
  for (const double score : scores) total += std::exp(score - largest);
  for (int64_t key = 0; key < std::ssize(scores); ++key) {
    if (scores[key] == -HUGE_VAL) continue;
    const double weight = std::exp(scores[key] - largest) / total;
    for (int64_t d = 0; d < p.value_depth; ++d) output[d] += weight * head.values[key * head.value_stride + d];
  }
}

/// `mask` has the sizes `p.mask`. `sinks` is empty, or holds a score for each [batch][head][query].
void attend_all(const Attention& p, const Ints& q_batch, std::span<const Tensor> inputs, const Reals& mask,
                const Reals& sinks, const Tensor& output) {
  const Reals q = to_reals(inputs[0]), k = to_reals(inputs[1]), v = to_reals(inputs[2]);
  const Ints q_at = broadcast_positions(p.batch, q_batch);
  const Ints k_at = broadcast_positions(p.batch, p.k_batch);
  const Ints v_at = broadcast_positions(p.batch, p.v_batch);
  Ints rows = p.batch;
  rows.insert(rows.end(), {p.heads, p.queries});
  const Ints mask_at = mask.empty() ? Ints() : broadcast_positions(rows, std::span(p.mask).first(rows.size()));

  Reals y(output.get_size());
  Reals scores;
  int64_t row = 0;
  for (int64_t b = 0; b < std::ssize(q_at); ++b) {
    for (int64_t h = 0; h < p.heads; ++h) {
      // Without keys there is no memory to point into.
      const int64_t kv_head = p.keys == 0 ? 0 : h / (p.heads / p.kv_heads);
      const Head head{k.data() + (k_at[b] * p.keys * p.kv_heads + kv_head) * p.depth, p.kv_heads * p.depth,
                      v.data() + (v_at[b] * p.keys * p.kv_heads + kv_head) * p.value_depth, p.kv_heads * p.value_depth};
      for (int64_t i = 0; i < p.queries; ++i, ++row) {
        scores.assign(p.causal ? std::min(i + 1, p.keys) : p.keys, 0.0);
        for (int64_t key = 0; key < std::ssize(scores) && !mask.empty(); ++key) {
          scores[key] = mask[mask_at[row] * p.mask.back() + key % p.mask.back()];
        }
        attend(p, head, q.data() + ((q_at[b] * p.queries + i) * p.heads + h) * p.depth, scores,
               sinks.empty() ? -HUGE_VAL : sinks[row], &y[((b * p.queries + i) * p.heads + h) * p.value_depth]);
      }
    }
  }
  assign(output, y);
}

void evaluate_attention(const Call& call, std::span<const Tensor> inputs, std::span<Tensor> outputs) {
  if (outputs[0].get_size() == 0) return;
  const Attention p = attention_of(call);
  attend_all(p, p.batch, inputs, p.mask.empty() ? Reals() : to_reals(inputs[3]), {}, outputs[0]);
}

/// A causal layer ignores its mask.
bool reads_mask(const Call& call) { return call.input_count() > 3 && !call.attributes().flag("causal"); }

// Inputs: query, key, value, and optionally mask, scale and sink. The heads are one of the batch axes.
Facts infer_scaled_dot_product(const Call& call) {
  const Sequence q = sequence_of(call, 0), k = sequence_of(call, 1), v = sequence_of(call, 2);
  agreed(q.width, k.width, "the size of a query and of a key");
  const Dim keys = agreed(k.rows, v.rows, "the number of keys");
  Dims batch = broadcast(broadcast(q.batch, k.batch), v.batch);
  if (reads_mask(call) && call.input(3).shape) {
    const Dims& mask = call.input(3).dims();
    if (mask.size() > 2) batch = broadcast(batch, std::span(mask).first(mask.size() - 2));
    require_broadcast(mask, joined(batch, {q.rows, keys}), "the mask");
    if (call.input(3).type != element::boolean) shared_type(call, {0, 3});
  }
  if (call.input_count() > 4 && call.input(4).shape) {
    require(product(call.input(4).dims()).may_be(1), "the scale is {}, but must be one number", call.input(4));
  }
  if (call.input_count() > 5) require_broadcast(call.input(5).shape, joined(batch, {q.rows, 1}), "the sink");
  return {{shared_real_type(call, {0, 1, 2, 4, 5}), joined(batch, {q.rows, v.width})}};
}

void evaluate_scaled_dot_product(const Call& call, std::span<const Tensor> inputs, std::span<Tensor> outputs) {
  if (outputs[0].get_size() == 0) return;
  const Sequence q = sequence_of(call, 0), k = sequence_of(call, 1), v = sequence_of(call, 2);
  Ints sizes = sizes_of(outputs[0]);
  Attention p{.batch = Ints(sizes.begin(), sizes.end() - 2),
              .k_batch = to_ints(k.batch),
              .v_batch = to_ints(v.batch),
              .mask = {},
              .heads = 1,
              .kv_heads = 1,
              .queries = q.rows.value(),
              .keys = k.rows.value(),
              .depth = q.width.value(),
              .value_depth = v.width.value(),
              .scale = inputs.size() > 4 ? to_reals(inputs[4])[0] : 1 / std::sqrt(q.width.value()),
              .causal = call.attributes().flag("causal")};

  // A scalar only holds the place of the mask, so that a scale can follow.
  Reals mask;
  if (reads_mask(call) && call.input(3).rank() > 0) {
    mask = to_reals(inputs[3]);
    if (call.input(3).type == element::boolean) {
      for (double& bias : mask) bias = bias != 0 ? 0 : -HUGE_VAL;
    }
    p.mask = sizes_of(inputs[3]);
    p.mask.insert(p.mask.begin(), sizes.size() - p.mask.size(), 1);
    p.mask.insert(p.mask.end() - 2, 1);
  }
  Reals sinks;
  if (inputs.size() > 5) {
    const Reals given = to_reals(inputs[5]);
    sizes.back() = 1;
    for (const int64_t position : broadcast_positions(sizes, sizes_of(inputs[5]))) sinks.push_back(given[position]);
  }
  attend_all(p, to_ints(q.batch), inputs, mask, sinks, outputs[0]);
}

const Rows rows{
    {.name = "Attention",
     .inputs = {3, 4},
     .attributes = {{"heads", int64_t{1}}, {"scale", 0.0}, {"causal", false}},
     .infer = infer_attention,
     .evaluate = evaluate_attention,
     .is_internal = true},
    {.name = "ScaledDotProductAttention",
     .inputs = {3, 6},
     .attributes = {{"causal", false}},
     .infer = infer_scaled_dot_product,
     .evaluate = evaluate_scaled_dot_product},
};

}  // namespace

Attention attention_of(const Call& call) {
  const Sequence q = sequence_of(call, 0), k = sequence_of(call, 1), v = sequence_of(call, 2);
  const int64_t heads = call.attributes().integer("heads");
  const int64_t depth = q.width.value() / heads;
  const int64_t kv_heads = k.width.value() / depth;
  const double scale = call.attributes().real("scale");
  Ints mask;
  if (call.input_count() == 4) {
    mask = call.input(3).sizes();
    mask.insert(mask.begin(), q.batch.size() + 3 - mask.size(), 1);
  }
  return {.batch = to_ints(q.batch),
          .k_batch = to_ints(k.batch),
          .v_batch = to_ints(v.batch),
          .mask = std::move(mask),
          .heads = heads,
          .kv_heads = kv_heads,
          .queries = q.rows.value(),
          .keys = k.rows.value(),
          .depth = depth,
          .value_depth = v.width.value() / kv_heads,
          .scale = scale != 0 ? scale : 1 / std::sqrt(depth),
          .causal = call.attributes().flag("causal")};
}

}  // namespace tannin::ir
