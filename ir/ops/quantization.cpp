// Ops that change a tensor's type, or round its values as a narrower type would.

#include <algorithm>

#include "ir/ops/signature.hpp"
#include "ir/ops/table.hpp"
#include "ir/term.hpp"
#include "system/error.hpp"

namespace tannin::ir {
namespace {

Facts infer_fake_quantize(const Call& call) {
  bounded_integer(call, "levels", 2);
  const Fact& x = call.input(0);
  for (int i = 1; i < 5; ++i) {
    if (!x.shape || !call.input(i).shape) continue;
    require(merge(broadcast(x.dims(), call.input(i).dims()), x.dims()).has_value(),
            "the bound {} (input {}) is larger than the input {}", call.input(i), i, x);
  }
  return {{shared_real_type(call, {0, 1, 2, 3, 4}), x.shape}};
}

bool is_known_below(const Fact& low, const Fact& high) {
  const std::optional<Reals> a = low.reals();
  const std::optional<Reals> b = high.reals();
  if (!a || !b || a->empty() || b->empty()) return false;
  if (low.shape == high.shape) return std::ranges::equal(*a, *b, std::less{});
  return std::ranges::max(*a) < std::ranges::min(*b);
}

// y = round((x - low) / (high - low) * (levels - 1)) / (levels - 1) * (out_high - out_low) + out_low between the
// bounds, out_low at or below them and out_high above.
Values decompose_fake_quantize(const Call& call, Graph& graph, const Values& inputs) {
  const element::Type type = call.input(0).type;
  Terms in = terms_of(graph, inputs);
  for (Term& term : in) term = term.to(type == element::f64 ? type : element::f32);
  const Term &x = in[0], &low = in[1], &high = in[2], &out_low = in[3], &out_high = in[4];
  const auto steps = static_cast<double>(call.attributes().integer("levels") - 1);
  const auto quantized = [&](const Term& y) {
    return ((y - low) * (steps / (high - low))).apply("Round") * ((out_high - out_low) / steps) + out_low;
  };
  if (is_known_below(call.input(1), call.input(2))) {
    return {quantized(x.apply("Maximum", {low}).apply("Minimum", {high})).to(type)};
  }
  const Term above = x.apply("Greater", {low.apply("Maximum", {high})}).select(out_high, quantized(x));
  return {x.apply("LessEqual", {low.apply("Minimum", {high})}).select(out_low, above).to(type)};
}

// y = (narrow(x * scale - shift) + shift) / scale, where narrowing saturates.
Values decompose_fake_convert(const Call& call, Graph& graph, const Values& inputs) {
  const element::Type narrow = call.attributes().type("destination_type");
  require(narrow == element::f8e4m3 || narrow == element::f8e5m2, "the type is {}, but must be f8e4m3 or f8e5m2",
          narrow);
  const double largest = narrow == element::f8e4m3 ? 448 : 57344;
  const Terms in = terms_of(graph, inputs);
  const Term shift = in.size() > 2 ? in[2] : in[0].like(0);
  const Term clamped = (in[0] * in[1] - shift).apply("Clamp", {}, {{"min", -largest}, {"max", largest}});
  return {(clamped.to(narrow).to(in[0].type()) + shift) / in[1]};
}

element::Type signed_type(size_t bits) {
  return bits <= 8 ? element::i8 : bits <= 16 ? element::i16 : bits <= 32 ? element::i32 : element::i64;
}

// The type that both inputs convert to, by PyTorch's rules.
element::Type promoted_type(const Call& call) {
  const element::Type a = call.input(0).type;
  const element::Type b = call.input(1).type;
  if (a == b || b == element::boolean) return a;
  if (a == element::boolean) return b;
  if (a.is_real() != b.is_real()) return a.is_real() ? a : b;
  if (call.attributes().flag("pytorch_scalar_promotion") && call.input(0).shape && call.input(1).shape &&
      (call.input(0).rank() == 0) != (call.input(1).rank() == 0)) {
    return call.input(0).rank() == 0 ? b : a;
  }
  const element::Type wider = a.bitwidth() > b.bitwidth() ? a : b;
  if (a.is_real()) return a.bitwidth() != b.bitwidth() ? wider : a.bitwidth() < 16 ? element::f16 : element::f32;
  if (a.is_signed() == b.is_signed()) return wider;
  const size_t bits = std::max(a.bitwidth() * (a.is_signed() ? 1 : 2), b.bitwidth() * (b.is_signed() ? 1 : 2));
  return bits > 64 ? call.attributes().type("u64_integer_promotion_target") : signed_type(bits);
}

const Rows rows{
    {.name = "FakeQuantize",
     .inputs = {5},
     .attributes = {{"levels", int64_t{256}}},
     .infer = infer_fake_quantize,
     .decompose = decompose_fake_quantize},
    {.name = "FakeConvert",
     .inputs = {2, 3},
     .attributes = {{"destination_type", element::f8e4m3}},
     .decompose = decompose_fake_convert},
    {.name = "ConvertLike",
     .inputs = {2},
     .infer = [](const Call& call) { return Facts{{call.input(1).type, call.input(0).shape}}; },
     .decompose = [](const Call& call, Graph& graph, const Values& inputs) -> Values {
       return {graph.add("Convert", {inputs[0]}, {{"destination_type", call.input(1).type}})};
     }},
    {.name = "ConvertPromoteTypes",
     .inputs = {2},
     .outputs = 2,
     .attributes = {{"pytorch_scalar_promotion", false}, {"u64_integer_promotion_target", element::f32}},
     .infer =
         [](const Call& call) {
           return Facts{{promoted_type(call), call.input(0).shape}, {promoted_type(call), call.input(1).shape}};
         },
     .decompose = [](const Call& call, Graph& graph, const Values& inputs) -> Values {
       return {Term(graph, inputs[0]).to(promoted_type(call)), Term(graph, inputs[1]).to(promoted_type(call))};
     }},
};

}  // namespace
}  // namespace tannin::ir
