// LinearAttention, as a Loop over the tokens. Each head keeps a matrix S, and for each token
//   S = exp(decay) * S,   S += k^T (beta * (v - k S), or just v),   output = scale * q S.

#include "frontend/assembly.hpp"
#include "frontend/onnx/step.hpp"

namespace tannin::frontend::onnx {
namespace {

using ir::concat;

/// [batch, tokens, heads * depth] as [batch, tokens, heads, 1, depth], in f32.
Term as_rows(const Term& x, const Term& heads) {
  return x.to(element::f32).reshaped({x.sizes(0, 2), heads, x.ints({1}), x.size(2) / heads});
}

// (q, k, v, state, decay, beta) give the output, the last state, and the state after each token.
Terms linear_attention(const Step& s) {
  const int64_t query_heads = s.count("q_num_heads"), key_heads = s.count("kv_num_heads");
  const int64_t heads = s.integer("v_num_heads", 0) != 0 ? s.count("v_num_heads") : key_heads;
  const auto for_each_head = [&](const Term& x) {
    return heads == key_heads ? x : x.gather(s.vector({heads}).iota() / x.integer(heads / key_heads), 2);
  };
  // The queries that share a state are the rows of one matrix.
  Term q = as_rows(s[0], s.vector({query_heads}));
  q = for_each_head(q.reshaped({q.sizes(0, 2), s.vector({key_heads, query_heads / key_heads}), q.size(4)}));
  const Term k = for_each_head(as_rows(s[1], s.vector({key_heads}))), v = as_rows(s[2], s.vector({heads}));
  const Term initial =
      s.has(3) ? s[3].to(element::f32) : q.like(0).expanded(concat({v.size(0), v.size(2), k.size(4), v.size(4)}));

  ir::Graph body;
  const Term round(body, add_parameter_like(body, {element::i64, ir::Dims{}}));
  ir::Values arguments{s.scalar(element::boolean, 1)};
  const auto passed = [&](const Term& x) {
    arguments.push_back(x);
    return Term(body, add_parameter_like(body, x.fact()));
  };
  const auto token = [&](const Term& x) { return passed(x).gather(round, 1); };
  Term state = passed(initial);
  if (s.has(4)) state = state * token(as_rows(s[4], s.vector({heads})).apply("Exp").moved(4, 3));
  const Term key = token(k);
  Term update = token(v);
  if (s.has(5)) update = token(as_rows(s[5], s[5].size(2))) * (update - key.matmul(state));
  state = state + key.moved(3, 2) * update;
  Terms results{round.integer(1).to(element::boolean), state, token(q).matmul(state)};
  if (s.wants(2)) results.push_back(state);
  const int count = static_cast<int>(results.size()) - 1;
  const Terms given = q.size(1).apply_all(
      "Loop", arguments, {{"body", finished_body(std::move(body), values_of(results))}, {"carried", int64_t{1}}},
      count);

  const Term scale =
      s.real("scale", 0) != 0 ? q.like(s.real("scale", 0)) : 1 / q.size(4).to(element::f32).apply("Sqrt");
  const Term output = (given[1] * scale).moved(0, 1).reshaped({q.sizes(0, 2), q.size(2) * q.size(3) * v.size(4)});
  const element::Type state_type = s[s.has(3) ? 3 : 0].type();
  return {output.to(s[0].type()), given[0].to(state_type), s.wants(2) ? given[2].moved(0, 1).to(state_type) : Term()};
}

const Translators rows{{"LinearAttention", linear_attention}};

}  // namespace
}  // namespace tannin::frontend::onnx
