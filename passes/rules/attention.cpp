#include <algorithm>
#include <cmath>

#include "passes/axes.hpp"
#include "passes/shaping.hpp"
#include "passes/stages.hpp"

namespace tannin::passes {
namespace {

// In f32, any sane score vanishes when it is added to this.
constexpr double masking_score = -1e30;
// How far back a Transpose is looked for: past a rotary embedding, a norm and a split.
constexpr int longest_trace = 8;

// x, if the value is x * c, c * x or x / c for a scalar c and has one use; then `scale` takes the factor.
Value unscaled(Match& m, Value value, double& scale) {
  const Node& node = *value.node;
  if (!has_one_use(value) || (!node.is("Multiply") && !node.is("Divide"))) return {};
  const int side = node.is("Multiply") && is_scalar_constant(node.inputs[0]) ? 0 : 1;
  const std::optional<double> factor = scalar_of(node.inputs[side]);
  if (!factor || !std::isnormal(*factor) || !same_shape(node.inputs[1 - side], value)) return {};
  scale *= node.is("Divide") ? 1 / *factor : *factor;
  m.absorbed.push_back(&node);
  return node.inputs[1 - side];
}

Value without_scales(Match& m, Value value, double& scale) {
  while (const Value inner = unscaled(m, value, scale)) value = inner;
  return value;
}

// scale * product + the sum of the masks.
struct Scores {
  const Node* product = nullptr;
  double scale = 1;
  Values masks;
};

// Takes apart what a Softmax reads. Masks must be applied after all scaling.
bool find_scores(Match& m, Value value, Scores& scores, int masks_left) {
  const Node& node = *value.node;
  if (!has_one_use(value)) return false;
  const size_t known = m.absorbed.size();
  double scale = 1;
  if (const Value product = without_scales(m, value, scale); product.node->is("MatMul") && has_one_use(product)) {
    scores = {product.node, scale, {}};
    m.absorbed.push_back(product.node);
    return true;
  }
  m.absorbed.resize(known);
  if (masks_left == 0 || (!node.is("Add") && !node.is("Select"))) return false;
  const int first = node.is("Select") ? 1 : 0;
  for (const int side : {first, first + 1}) {
    Value other = node.inputs[2 * first + 1 - side];
    const bool is_mask = node.is("Add") || scalar_of(other).value_or(0) <= masking_score;
    if (!is_mask || !find_scores(m, node.inputs[side], scores, masks_left - 1)) continue;
    if (node.is("Select")) {
      // select(c, s, -huge) = s + select(c, 0, -huge)
      Values choice = node.inputs;
      choice[side] = m.graph.add_scalar(other.fact().type, 0);
      other = m.make("Select", choice);
    }
    scores.masks.push_back(other);
    m.absorbed.push_back(&node);
    return true;
  }
  return false;
}

Value transposed_if(bool is_needed, Graph& graph, Value x) {
  return is_needed ? transpose(graph, x, matrix_transposition(rank_of(x))) : x;
}

// softmax(scale * q k^T + mask) v = scaled_dot_product_attention(q, k, v, mask, scale)
Replacement recognised_attention(Match& m, const Node& softmax) {
  const int64_t rank = rank_of(softmax.inputs[0]);
  if (rank < 3 || rank_of(m.input(1)) < 3 || m.root.attributes.flag("transpose_a")) return {};
  Scores scores;
  if (ir::normalize_axis(softmax.attributes.integer("axis"), rank) != rank - 1) return {};
  if (!find_scores(m, softmax.inputs[0], scores, 2)) return {};
  const Node& product = *scores.product;
  if (rank_of(product.inputs[0]) < 3 || rank_of(product.inputs[1]) < 3) return {};
  const Dims& own = product.outputs[0].fact.dims();
  for (const size_t back : {1, 2}) {
    if (own[own.size() - back].is(1) && !dims_of(softmax.inputs[0])[rank - back].is(1)) return {};
  }
  const Value q = transposed_if(product.attributes.flag("transpose_a"), m.graph,
                                without_scales(m, product.inputs[0], scores.scale));
  const Value k = transposed_if(!product.attributes.flag("transpose_b"), m.graph,
                                without_scales(m, product.inputs[1], scores.scale));
  const Value v = transposed_if(m.root.attributes.flag("transpose_b"), m.graph, m.input(1));
  const element::Type type = q.fact().type;
  Value mask = scores.masks.empty() ? m.graph.add_scalar(type, 0) : scores.masks[0];
  if (scores.masks.size() > 1) mask = m.make("Add", scores.masks);
  if (!scores.masks.empty() && rank_of(mask) < 2) mask = with_rank(m.graph, mask, 2);
  return m.make("ScaledDotProductAttention", {q, k, v, mask, m.graph.add_scalar(type, scores.scale)});
}

// Whether the value comes from a Transpose, by way of ops that layout can move it past.
bool comes_from_transpose(Value value, int depth = longest_trace) {
  const Node& node = *value.node;
  if (node.is("Transpose") || depth == 0) return node.is("Transpose");
  if (node.op->is_view || node.is("Normalize") || part_of(value))
    return comes_from_transpose(node.inputs[0], depth - 1);
  if ((!is_elementwise(*node.op) && !node.is("Concat")) || node.inputs.size() > 3) return false;
  return std::ranges::all_of(node.inputs, [&](Value input) {
    return is_constant(input) || (!node.is("Concat") && is_broadcast(input, value)) ||
           comes_from_transpose(input, depth - 1);
  });
}

// Whether q, k and v are [batch, heads, tokens, depth] tensors whose heads can be put side by side.
bool has_static_heads(const Values& qkv) {
  const auto has_heads = [](Value x) {
    return rank_of(x) == 4 && is_static(Dims{dims_of(x)[1], dims_of(x)[3]}) && !ir::product(dims_of(x)).is(0);
  };
  return std::ranges::all_of(qkv, has_heads) && dims_of(qkv[1])[1] == dims_of(qkv[2])[1];
}

// Whether the model also made them from such rows of heads.
bool has_rows_of_heads(const Values& qkv) {
  return has_static_heads(qkv) && std::ranges::count_if(qkv, [](Value x) { return comes_from_transpose(x); }) >= 2;
}

// Attention takes its batch axes from q alone, so q is repeated along those that `other` may add. Sizes that are
// unknown on both sides are only trusted to agree for a mask, which models make to fit.
Value with_batch_of(Graph& graph, Value q, Value other, bool is_mask) {
  const Dims& own = dims_of(q);
  const Dims& dims = dims_of(other);
  bool is_needed = dims.size() > own.size();
  for (size_t back = 3; back <= std::min(own.size(), dims.size()); ++back) {
    const Dim& a = own[own.size() - back];
    const Dim& b = dims[dims.size() - back];
    is_needed |= !b.is(1) && !same(a, b) && (is_mask ? a.is(1) : a.may_be(1));
  }
  if (!is_needed) return q;
  const Value batch = slice(graph, {graph.add("ShapeOf", {other}), 0, 0, std::ssize(dims) - 2});
  const Value shape = graph.add("Concat", {batch, graph.add_ints({1, 1})}, {{"axis", int64_t{0}}});
  return graph.add("Broadcast", {q, shape}, {{"mode", std::string("bidirectional")}});
}

// Nothing if there is no mask. One that all layers share is converted once, since duplicates are merged.
Value additive_mask(Match& m) {
  if (m.root.inputs.size() < 4 || m.root.attributes.flag("causal") || rank_of(m.input(3)) == 0) return {};
  const Value mask = m.input(3);
  if (mask.fact().type != element::boolean)
    return is_filled_with(mask, 0) && !is_broadcast(m.input(0), m.output()) ? Value{} : mask;
  const element::Type type = m.input(0).fact().type;
  return m.make("Select", {mask, m.graph.add_scalar(type, 0), m.graph.add_scalar(type, -HUGE_VAL)});
}

// The [batch, heads, tokens, depth] tensor whose heads `x` repeats, each several times in a row.
Value unrepeated(Value x) {
  if (!x.node->op->is_view || rank_of(x) != 4) return {};
  const Node& repeat = *x.node->inputs[0].node;
  if (!repeat.is("Tile") && !(repeat.is("Broadcast") && repeat.inputs.size() == 2)) return {};
  const Value narrow = repeat.inputs[0];
  if (rank_of(narrow) != 5 || repeat.outputs[0].fact.rank() != 5 || !dims_of(narrow)[2].is(1)) return {};
  const Dims& wide = repeat.outputs[0].fact.dims();
  const bool repeats_only_heads = same(picked(wide, {0, 1, 3, 4}), picked(dims_of(narrow), {0, 1, 3, 4}));
  return repeats_only_heads && same(dims_of(x), Dims{wide[0], wide[1] * wide[2], wide[3], wide[4]}) ? narrow : Value{};
}

// Attention lets several heads read one key head by itself.
void share_key_heads(Graph& graph, Values& qkv) {
  const Value k = unrepeated(qkv[1]);
  const Value v = unrepeated(qkv[2]);
  if (!k || !v || rank_of(qkv[0]) != 4 || !same(dims_of(qkv[0])[1], dims_of(qkv[1])[1])) return;
  const auto without_repeats = [&](Value x) { return simple_reshape(graph, x, picked(dims_of(x), {0, 1, 3, 4})); };
  const Values shared{qkv[0], without_repeats(k), without_repeats(v)};
  if (has_rows_of_heads(shared)) qkv = shared;
}

Replacement lowered_attention(Match& m) {
  if (m.root.inputs.size() > 5) return {};
  double scale = m.root.inputs.size() > 4 ? scalar_of(m.input(4)).value_or(0) : 0;
  Values inputs{m.input(0), m.input(1), m.input(2)};
  Value& q = inputs[0];
  if (m.root.inputs.size() > 4 && scale == 0) {
    q = m.make("Multiply", {q, reshape(m.graph, m.input(4), {})});
    scale = 1;
  }
  if (scale != 0) {
    for (const int i : {0, 1}) inputs[i] = without_scales(m, inputs[i], scale);
  }
  const Values given = inputs;
  Value mask = additive_mask(m);
  q = with_batch_of(m.graph, with_batch_of(m.graph, q, inputs[1], false), inputs[2], false);
  if (mask) q = with_batch_of(m.graph, q, mask, true);
  share_key_heads(m.graph, inputs);
  const bool shares_heads = inputs[1] != given[1];
  const bool uses_rows = shares_heads || (has_rows_of_heads(given) && rank_of(q) == 4);
  ir::Attributes attributes{{"scale", scale}, {"causal", m.root.attributes.flag("causal")}};
  if (!uses_rows || !dims_of(q)[1].is_static()) {
    // All leading axes are batch axes, and there is one head.
    if (mask)
      inputs.push_back(rank_of(mask) > 2 ? m.make("Unsqueeze", {mask, m.graph.add_ints({rank_of(mask) - 2})}) : mask);
    return m.make("Attention", inputs, attributes);
  }
  // The transposes and reshapes that this adds cancel against the model's own.
  const Ints swap{0, 2, 1, 3};
  const Dim heads = dims_of(q)[1];
  const Dims split{dims_of(q)[0], dims_of(q)[2], heads, dims_of(inputs[2])[3]};
  for (Value& x : inputs) {
    const Dims dims = dims_of(x);
    x = reshape(m.graph, transpose(m.graph, x, swap), {dims[0], dims[2], dims[1] * dims[3]});
    if (!x) return {};
  }
  if (mask) inputs.push_back(mask);
  attributes.set("heads", heads.value());
  const Value joined = reshape(m.graph, m.make("Attention", inputs, attributes), split);
  return joined ? transpose(m.graph, joined, swap) : Value{};
}

}  // namespace

const Rules& attention_rules() {
  static const Pattern softmax = op("Softmax");
  // PyTorch's exporter gives zeros for a query that sees no key, as Attention does.
  static const Pattern weights = one_of({softmax, op("Select", {op("IsNaN", {softmax}), 0, softmax})});
  static const Rules rules{
      {"attention", op("MatMul", {weights}), [](Match& m) { return recognised_attention(m, *m[softmax].node); }}};
  return rules;
}

const Rules& attention_lowering_rules() {
  static const Rules rules{{"lowered attention", op("ScaledDotProductAttention"), lowered_attention}};
  return rules;
}

}  // namespace tannin::passes
