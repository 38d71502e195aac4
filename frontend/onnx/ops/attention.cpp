// The standard's attention ops, and those that ONNX Runtime's optimiser writes. Heads are [batch, heads, tokens,
// depth].

#include <cmath>

#include "frontend/onnx/ops/quantization.hpp"
#include "frontend/onnx/scope.hpp"
#include "system/error.hpp"

namespace tannin::frontend::onnx {
namespace {

using ir::concat;
using S = const Step&;

Term split_heads(const Term& x, int64_t heads) {
  return x.reshaped({x.sizes(0, 2), x.ints({heads}), x.size(2) / heads}).transposed({0, 2, 1, 3});
}

Term join_heads(const Term& x) {
  return x.transposed({0, 2, 1, 3}).reshaped({x.size(0), x.size(2), x.size(1) * x.size(3)});
}

/// Repeats each head of keys or values for the queries that share it.
Term shared_by(const Term& x, const Term& q) {
  if (same(x.dims()[1], q.dims()[1])) return x;
  const Term repeated = x.unsqueezed({2}).expanded(concat({x.sizes(0, 2), q.size(1) / x.size(1), x.sizes(2)}));
  return repeated.reshaped({x.size(0), q.size(1), x.sizes(2)});
}

/// softmax(cap(scale * q k^T) + bias) v
class Attention {
 public:
  Attention(S s, const Term& q, const Term& k, const Term& v) : step_(s), q_(q), k_(k), v_(v) {
    require(q.rank() == 4 && k.rank() == 4 && v.rank() == 4, "Its queries, keys and values must have rank 3 or 4.");
  }

  void add_bias(const Term& bias) { bias_ = bias_ ? bias_ + bias.to(q_.type()) : bias.to(q_.type()); }
  void allow(const Term& mask, double otherwise = -HUGE_VAL) { add_bias(mask.select(q_.like(0), q_.like(otherwise))); }
  Term keys() const { return k_.size(2).iota(); }

  /// Query i stands at key `offset` + i, and sees `before` keys before that and `after` after it; -1 is all of them.
  void limit(const Term& offset, int64_t before, int64_t after) {
    const Term own = offset + q_.size(2).iota().unsqueezed({1});
    if (before >= 0) allow(keys().apply("GreaterEqual", {own - own.integer(before)}));
    if (after >= 0) allow(keys().apply("LessEqual", {own + own.integer(after)}));
  }

  Term output(bool is_causal = false) {
    if (is_causal && (bias_ || cap() != 0)) limit(q_.integer(0), -1, 0);
    if (cap() != 0) return stages()[3].matmul(shared_by(v_, q_));
    ir::Values inputs{shared_by(k_, q_), shared_by(v_, q_), bias_ ? bias_ : q_.like(0), scale()};
    return q_.apply("ScaledDotProductAttention", inputs, {{"causal", is_causal && !bias_}});
  }

  /// The scores, capped, with the bias, and as weights. A query that sees no key gives no weight to any.
  Terms stages() const {
    const Term scores = q_.matmul(shared_by(k_, q_), true) * scale();
    const Term capped = cap() != 0 ? (scores / cap()).apply("Tanh") * cap() : scores;
    const Term biased = bias_ ? capped + bias_ : capped;
    const Term is_blind = biased.reduce("ReduceMax", {-1}, true).apply("Equal", {q_.like(-HUGE_VAL)});
    return {scores, capped, biased, is_blind.select(q_.like(0), biased.apply("Softmax", {}, {{"axis", int64_t{-1}}}))};
  }

 private:
  double cap() const { return step_.real("softcap", 0); }
  Term scale() const {
    const double given = step_.real("scale", 0);
    return given != 0 ? q_.like(given) : (1 / q_.size(3).to(element::f32).apply("Sqrt")).to(q_.type()).viewed({});
  }

  const Step& step_;
  Term q_, k_, v_, bias_;
};

Term after_past(const Term& past, const Term& x) { return past ? concat({past, x}, 2) : x; }
Term per_row(const Term& vector) { return vector.to(element::i64).viewed({-1, 1, 1, 1}); }

// (q, k, v, mask, past keys, past values, each row's number of keys)
Terms standard_attention(S s) {
  const bool is_joined = s[0].rank() == 3, is_causal = s.flag("is_causal");
  const auto heads = [&](int input, std::string_view count) {
    return is_joined ? split_heads(s[input], s.count(count)) : s[input];
  };
  const Term q = heads(0, "q_num_heads");
  const Term k = after_past(s.optional(4), heads(1, "kv_num_heads")),
             v = after_past(s.optional(5), heads(2, "kv_num_heads"));
  Attention attention(s, q, k, v);
  if (s.has(3)) {
    // A mask that is too short hides the remaining keys.
    const Term bias = s[3].type() == element::boolean ? s[3].select(q.like(0), q.like(-HUGE_VAL)) : s[3].to(q.type());
    const Term none = bias.shape() * 0;
    attention.add_bias(s.opset() < 24
                           ? bias
                           : bias.padded(none, concat({none.slice(0, 0, -1), k.size(2) - bias.size(-1)}), -HUGE_VAL));
  }
  if (s.has(6)) attention.allow(attention.keys().apply("Less", {per_row(s[6])}));
  const Term offset = s.has(4) ? s[4].size(2) : s.has(6) ? per_row(s[6]) - q.size(2) : q.integer(0);
  const bool is_plainly_causal = is_causal && !s.has(4) && !s.has(6) && !s.wants(3);
  attention.limit(offset, s.integer("left_window_size", -1),
                  is_causal && !is_plainly_causal ? 0 : s.integer("right_window_size", -1));
  const Term y = attention.output(is_plainly_causal);
  const Term stage =
      s.wants(3) ? attention.stages()[ir::normalize_axis(s.integer("qk_matmul_output_mode", 0), 4)] : Term();
  return {is_joined ? join_heads(y) : y, k, v, stage};
}

// The node's two graphs, if it has them, change the scores and the weights.
Term flex_attention(S s) {
  const element::Type type = s.type("softmax_precision", s[0].type() == element::f64 ? element::f64 : element::f32);
  const auto changed = [&](std::string_view name, const Term& x) {
    if (s.attribute(name) == nullptr) return x;
    const GraphMessage& body = s.graph(name);
    require(body.inputs.size() == 1 && body.outputs.size() == 1, "{} must have one input and one output.", name);
    Scope inner(s.scope(), s.scope().graph());
    std::set<std::string_view> outer;
    add_outer_names(body, outer);
    for (const std::string_view each : outer) inner.define(each, s.scope().find(each));
    inner.define(body.inputs[0].name, x);
    const Terms results = inner.add(body)[0].terms;
    require(results.size() == 1, "{} must give a tensor.", name);
    return results[0];
  };
  const Term scores = changed("score_mod", Attention(s, s[0], s[1], s[2]).stages()[0].to(type));
  const Term weights = changed("prob_mod", scores.apply("Softmax", {}, {{"axis", int64_t{-1}}}));
  return weights.matmul(shared_by(s[2], s[0]).to(type)).to(s[0].type());
}

/// Turns the first `2 * cos.size(-1)` elements of each head, in pairs that are neighbours or lie half of that apart.
Term rotated(const Term& x, const Term& cos, const Term& sin, bool is_interleaved) {
  const Term width = cos.size(-1) * 2, front = x.slice(3, x.ints({0}), width);
  const Term a = is_interleaved ? front.slice(3, 0, ir::Dim::infinity, 2) : front.split(3, 2)[0];
  const Term b = is_interleaved ? front.slice(3, 1, ir::Dim::infinity, 2) : front.split(3, 2)[1];
  const Term c = cos.unsqueezed({1}), s = sin.unsqueezed({1});
  const Term real = a * c - b * s, imaginary = a * s + b * c;
  const Term turned = is_interleaved
                          ? concat({real.unsqueezed({4}), imaginary.unsqueezed({4})}, 4).reshaped({front.shape()})
                          : concat({real, imaginary}, 3);
  return concat({turned, x.slice(3, width, x.size(3))}, 3);
}

Term rotary_embedding(S s, Term cos, Term sin, const Term& positions) {
  if (positions) {
    // A single position is that of the first token.
    const Term all = positions.rank() == 2 ? positions : (positions + s[0].size(-2).iota()).unsqueezed({0});
    cos = cos.gather(all);
    sin = sin.gather(all);
  }
  if (const int64_t width = s.integer("rotary_embedding_dim", 0)) {
    cos = cos.slice(-1, 0, width / 2);
    sin = sin.slice(-1, 0, width / 2);
  }
  if (s[0].rank() == 4) return rotated(s[0], cos, sin, s.flag("interleaved"));
  require(s[0].rank() == 3 && cos.rank() == 3, "Its input is {} and its cosines are {}, but both must have rank 3.",
          s[0].fact(), cos.fact());
  const int64_t heads = s.integer("num_heads", 0) != 0
                            ? s.count("num_heads")
                            : (s[0].dims().back().value() / std::max<int64_t>(2 * cos.dims().back().value(), 1));
  return join_heads(rotated(split_heads(s[0], heads), cos, sin, s.flag("interleaved")));
}

/// ONNX Runtime's masks: each row's number of keys, or a flag for each key or for each pair.
void add_runtime_mask(S s, Attention& attention, const Term& mask) {
  require(mask.rank() >= 1 && mask.rank() <= 3, "A mask of rank {} is not supported.", mask.rank());
  const Term allowed = mask.rank() == 1 ? attention.keys().apply("Less", {per_row(mask)})
                                        : mask.to(element::boolean).unsqueezed(mask.rank() == 2 ? Ints{1, 2} : Ints{1});
  attention.allow(allowed, s.real("mask_filter_value", -10000));
}

Term runtime_attention(S s, const Term& q, const Term& k, const Term& v, const Term& mask, const Term& bias) {
  Attention attention(s, q, k, v);
  if (mask) add_runtime_mask(s, attention, mask);
  if (bias) attention.add_bias(bias);
  if (s.flag("unidirectional")) attention.limit(k.size(2) - q.size(2), -1, 0);
  return join_heads(attention.output());
}

// `product` is the queries, keys and values side by side, which lack the bias of input 2. The past is [2, ...].
Terms projected_attention(S s, const Term& product, const Term& mask, const Term& past, const Term& score_bias) {
  require(!s.flag("do_rotary") && !s.flag("past_present_share_buffer"),
          "do_rotary and past_present_share_buffer are not supported.");
  const Term all = s.has(2) ? product + s[2] : product;
  const Ints widths = s.ints("qkv_hidden_sizes");
  Terms parts =
      widths.empty() ? all.split(2, 3) : all.apply_all("VariadicSplit", {all.integer(2), s.vector(widths)}, {}, 3);
  for (int i = 0; i < 3; ++i) {
    parts[i] = after_past(i > 0 && past ? past.at(0, i - 1) : Term(), split_heads(parts[i], s.count("num_heads")));
  }
  const Term present = s.wants(1) ? concat({parts[1].unsqueezed({0}), parts[2].unsqueezed({0})}) : Term();
  return {runtime_attention(s, parts[0], parts[1], parts[2], mask, score_bias), present};
}

// (x, weights, bias, mask, past, bias of the scores)
Terms float_attention(S s) {
  return projected_attention(s, s[0].matmul(s[1]), s.optional(3), s.optional(4), s.optional(5));
}

// (x, weights, bias, their two scales, mask, their two zero points, past)
Terms quantized_attention(S s) {
  const Term product = centred_product(s[0], s.optional(6), s[1], s.optional(7)) * (s[3] * s[4]).to(element::f32);
  return projected_attention(s, product.to(s[3].type()), s.optional(5), s.optional(8), {});
}

// (q, k, v, their joined bias, mask, bias of the scores, past keys, past values)
Terms multi_head_attention(S s) {
  require(s.input_count() <= 8 && s[0].rank() == 3, "Packed queries and shared caches are not supported.");
  Terms parts;
  Term start = s.vector({0});
  for (int i = 0; i < 3; ++i) {
    Term x = s[i];
    if (x.rank() == 3) {
      if (s.has(3)) x = x + s[3].slice(0, start, start + x.size(2));
      start = start + x.size(2);
      x = split_heads(x, s.count("num_heads"));
    }
    parts.push_back(after_past(i > 0 ? s.optional(5 + i) : Term(), x));
  }
  return {runtime_attention(s, parts[0], parts[1], parts[2], s.optional(4), s.optional(5)), parts[1], parts[2]};
}

// (q, k, v, past keys, past values, each row's last position, the longest row, cos, sin, positions, bias). Without k, q
// holds all three. New keys go into the cache after each row's own past, which a first prompt does not have.
Terms group_query_attention(S s) {
  require(s.input_count() <= 11 && s.integer("smooth_softmax", 0) != 1,
          "Sinks and quantized caches are not supported.");
  const int64_t heads = s.count("num_heads"), kv_heads = s.count("kv_num_heads");
  Terms parts = s.has(1)
                    ? Terms{split_heads(s[0], heads), split_heads(s[1], kv_heads), split_heads(s[2], kv_heads)}
                    : split_heads(s[0], heads + 2 * kv_heads)
                          .apply_all("VariadicSplit", {s[0].integer(1), s.vector({heads, kv_heads, kv_heads})}, {}, 3);
  const Term count = parts[0].size(2), zero = count.like(0), total = s[6].to(element::i64).viewed({1});
  const Term offset = (per_row(s[5]) + 1 - count).apply("Maximum", {zero});
  const Term places = offset + count.iota().unsqueezed({1});
  for (int i = 0; i < 2 && s.flag("do_rotary"); ++i) {
    const Term positions = s.has(9) ? s[9] : places.squeezed({1, 3});
    parts[i] = rotated(parts[i], s[7].gather(positions), s[8].gather(positions), s.flag("rotary_interleaved"));
  }
  for (int i = 1; i < 3 && s.has(3); ++i) {
    const Term past = s[2 + i], room = (total - past.size(2)).apply("Maximum", {zero});
    parts[i] = past.padded(s.vector({0, 0, 0, 0}), concat({s.vector({0, 0}), room, s.vector({0})}))
                   .apply("ScatterElementsUpdate", {places.expanded(parts[i].shape()), parts[i], past.integer(2)});
  }
  const auto filled = [&](const Term& cache) { return cache.slice(2, s.vector({0}), total); };
  Attention attention(s, parts[0], filled(parts[1]), filled(parts[2]));
  if (s.has(10)) attention.add_bias(s[10]);
  attention.limit(offset, std::max<int64_t>(s.integer("local_window_size", -1), 0) - 1, 0);
  return {join_heads(attention.output()), parts[1], parts[2]};
}

const Translators rows{
    {"Attention", standard_attention},
    {"RotaryEmbedding", [](S s) { return rotary_embedding(s, s[1], s[2], s.optional(3)); }},
    {"ai.onnx.preview.FlexAttention", flex_attention},
    {"com.microsoft.Attention", float_attention},
    {"com.microsoft.GroupQueryAttention", group_query_attention},
    {"com.microsoft.MultiHeadAttention", multi_head_attention},
    {"com.microsoft.QAttention", quantized_attention},
    {"com.microsoft.RotaryEmbedding", [](S s) { return rotary_embedding(s, s[2], s[3], s[1]); }},
};

}  // namespace
}  // namespace tannin::frontend::onnx
