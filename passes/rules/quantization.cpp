// Quantized activations, however a model spells them, take the form of precision/quantized.hpp. Quantizing moves up to
// where the tensor is computed, and dequantizing down to the product that reads it.

#include <algorithm>
#include <cmath>

#include "passes/precision/quantized.hpp"
#include "passes/precision/roles.hpp"
#include "passes/stages.hpp"
#include "passes/traces.hpp"

namespace tannin::passes {
namespace {

// In steps of a quantized tensor: what f32 bounds miss a whole number by, and what f16 ones do.
constexpr double f32_noise = 0x1p-12;
constexpr double f16_noise = 0x1p-4;
// How many movement ops a quantization is moved past.
constexpr int longest_way = 8;

Value minus(Graph& graph, Value x, double zero) {
  return zero == 0 ? x : graph.add("Subtract", {x, graph.add_scalar(element::f32, zero)});
}

// Whether saturating x * gain + shift clamps x at least as tightly as the node does.
bool is_saturated(const Node& node, const Table& gain, const Table& shift) {
  if (node.is("Relu")) return shift.most() < 0.5;
  return node.is("Clamp") && (gain * node.attributes.real("min") + shift).most() < 0.5 &&
         (gain * node.attributes.real("max") + shift).least() > 254.5;
}

// x * gain + shift. A sum with a quantized residual takes one multiplication for each side and one constant, which
// goes with the side that is computed last.
Value positions(Match& m, Value x, const Table& gain, const Table& shift) {
  const auto scaled = [&](const Dequantized& y, const Table& term) {
    return affine(m.graph, y.centred, y.step * gain, term);
  };
  if (const std::optional<Dequantized> y = dequantized_of(x))
    return scaled(y->uncentred(), y->uncentred().offset * gain + shift);
  const Node& sum = *x.node;
  if (!sum.is("Add") || !has_one_use(x) || std::ranges::any_of(sum.inputs, is_constant))
    return affine(m.graph, x, gain, shift);
  std::vector<Dequantized> sides;
  for (const Value input : sum.inputs) sides.push_back(dequantized_of(input).value_or(Dequantized{input}).uncentred());
  const auto lateness = [](const Dequantized& side) {
    return zero_point_of(side.centred) ? side.centred.node->id : SIZE_MAX;
  };
  if (lateness(sides[0]) == lateness(sides[1])) return affine(m.graph, x, gain, shift);
  if (lateness(sides[0]) < lateness(sides[1])) std::swap(sides[0], sides[1]);
  m.absorbed.push_back(&sum);
  const Value head = scaled(sides[0], (sides[0].offset + sides[1].offset) * gain + shift);
  return m.make("Add", {head, scaled(sides[1], 0)});
}

// The u8 codes nearest to x * gain + shift, where the gains are positive.
Value codes_of(Match& m, Value x, const Table& gain, const Table& shift, int way = 0) {
  const Node& node = *x.node;
  if (const std::optional<Dequantized> y = dequantized_of(x)) {
    const int zero = *zero_point_of(y->centred);
    if ((y->step * gain).is_near(1, f32_noise / 256) && (y->offset * gain + shift).is_near(zero, f32_noise))
      return minus(m.graph, y->centred, -zero);
  }
  if (has_one_use(x) && way < longest_way && is_saturated(node, gain, shift)) {
    m.absorbed.push_back(&node);
    return codes_of(m, node.inputs[0], gain, shift, way + 1);
  }
  const bool reads_all = node.op->is_view || node.is("Transpose") || node.is("Concat") || node.is("MaxPool");
  if (has_one_use(x) && way < longest_way && reads_all && is_carrier(node) && gain.is_scalar() && shift.is_scalar() &&
      std::ranges::none_of(node.inputs, [&](Value input) { return node.is("Concat") && is_constant(input); })) {
    Values inputs = node.inputs;
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (carries(node, i)) inputs[i] = codes_of(m, inputs[i], gain, shift, way + 1);
    }
    return m.graph.add_like(node, inputs).output();
  }
  return m.make("RoundTo", {positions(m, x, gain, shift)});
}

Replacement fake_quantize(Match& m) {
  const std::optional<Grid> grid = grid_of(m.root);
  if (!grid || is_constant(m.input(0)) || !m.input(0).fact().shape) return {};
  const Table shift = 0 - grid->low * grid->gain;
  // Far from zero, the product would round away the digits that decide the code.
  if (!shift.is_near(0, 1 << 10) || !grid->zero.is_near(0, 1 << 10)) return {};
  Value x = m.input(0);
  if (grid->levels < 256)
    x = m.make("Minimum", {x, ((static_cast<double>(grid->levels - 1) - shift) / grid->gain).add_to(m.graph)});
  double zero = std::round(grid->zero.values[0]);
  if (zero < 0 || zero > 255 || !grid->zero.is_near(zero, f16_noise)) zero = 0;
  const Table offset = grid->zero.is_near(zero, f32_noise) ? 0 : (zero - grid->zero) * grid->step;
  const Value y =
      Dequantized{minus(m.graph, codes_of(m, x, grid->gain, shift), zero), grid->step, offset}.add_to(m.graph);
  if (has_one_use(m.input(0))) copy_traces(m.input(0), y, {.is_quantized = true});
  return y;
}

bool is_whole(Value value) {
  if (is_constant(value))
    return std::ranges::all_of(*value.fact().reals(), [](double x) { return x == std::floor(x); });
  while (value.node->op->is_view) value = value.node->inputs[0];
  return value.node->is("Convert") && value.node->inputs[0].fact().type.is_integral();
}

// f32(bytes(clamp(round(x / step) + zero))), as ONNX quantizes and reads back.
Rule converted_codes() {
  const Pattern x;
  const Pattern zero;
  const Pattern step = constant();
  const Pattern rounded = op("Round", {one_of({x / step, x})});
  const Pattern clamped = op("Clamp", {one_of({rounded + zero, rounded})});
  const Pattern bytes = op("Convert", {clamped}).shared();
  return {
      "converted codes", op("Convert", {bytes}), [=](Match& m) -> Replacement {
        const element::Type type = m[bytes].fact().type;
        const double lowest = type == element::i8 ? -128 : 0;
        const ir::Attributes& bounds = m[clamped].node->attributes;
        if (m.output().fact().type != element::f32 || m[x].fact().type != element::f32) return {};
        if ((type != element::u8 && type != element::i8) || (m[zero] && !is_whole(m[zero]))) return {};
        if (bounds.real("min") != lowest || bounds.real("max") != lowest + 255) return {};
        // The codes would otherwise be computed twice.
        if (!std::ranges::all_of(m[bytes].output().uses, [](const ir::Use& use) { return use.node->is("Convert"); }))
          return {};
        const Table gain = m[step] ? 1 / Table(m[step]) : 1;
        const bool is_static = (!m[zero] || is_constant(m[zero])) && gain.least() > 0 && gain.most() < 1e30;
        const bool is_folded =
            is_static && same_shape(m[x], m.output()) && m[rounded].node->attributes.text("mode") == "half_to_even";
        const Value codes = is_folded ? codes_of(m, m[x], gain, (m[zero] ? Table(m[zero]) : 0) - lowest)
                                      : m.make("RoundTo", {minus(m.graph, m[clamped].node->inputs[0], lowest)});
        copy_traces(m[bytes], codes, {.offset = lowest});
        raise_traces(codes);
        return minus(m.graph, codes, -lowest);
      }};
}

// By the model, unlike a picture that comes as bytes.
bool is_freshly_quantized(Value bytes, int way = 0) {
  const Node& node = *bytes.node;
  if (node.is("RoundTo") || node.is("Convert")) return node.is("RoundTo") || node.inputs[0].node->is("Clamp");
  return way < longest_way && (is_carrier(node) || node.is("Subtract")) &&
         is_freshly_quantized(node.inputs[0], way + 1);
}

// f32(move(bytes)) = move(f32(bytes)), which brings the two halves of the rule above together.
Replacement converted_before_carrier(Match& m) {
  const Node& carrier = *m.input(0).node;
  if (m.output().fact().type != element::f32 || m.input(0).fact().type.bitwidth() != 8) return {};
  if (!is_carrier(carrier) || !is_freshly_quantized(m.input(0))) return {};
  Values inputs = carrier.inputs;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (carries(carrier, i)) inputs[i] = m.remake({inputs[i]}).output();
  }
  return m.graph.add_like(carrier, inputs).output(m.input(0).index);
}

bool leads_to_product(const Node& node, int way = 0) {
  const auto leads = [&](const ir::Use& use) {
    const Node& user = *use.node;
    if (is_product(user)) return use.index == 0;
    return way < longest_way && (is_carrier(user) || user.is("Pad")) && leads_to_product(user, way + 1);
  };
  return std::ranges::any_of(node.outputs,
                             [&](const ir::Output& output) { return std::ranges::any_of(output.uses, leads); });
}

// move(codes * step + offset) = move(codes) * step + offset
Replacement dequantized_after_carrier(Match& m) {
  if (!is_carrier(m.root)) return {};
  const std::optional<Dequantized> first = dequantized_of(m.input(0));
  if (!first || first->centred == m.input(0) || !first->step.is_scalar() || !first->offset.is_scalar()) return {};
  Values inputs = m.root.inputs;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!carries(m.root, i)) continue;
    const std::optional<Dequantized> each = dequantized_of(inputs[i]);
    if (!each || each->step.values != first->step.values || each->offset.values != first->offset.values) return {};
    if (zero_point_of(each->centred) != zero_point_of(first->centred)) return {};
    inputs[i] = each->centred;
  }
  if (!is_freshly_quantized(first->centred) || !leads_to_product(m.root)) return {};
  Values outputs = Replacement(m.remake(inputs)).values;
  for (Value& output : outputs) output = affine(m.graph, output, first->step, first->offset);
  return outputs;
}

// pool(concat(a, b)) = concat(pool(a), pool(b)) along the channels, so that parts with unlike steps stay bytes.
Replacement pooled_parts(Match& m) {
  const Node& concat = *m.input(0).node;
  const auto is_quantized = [](Value part) { return dequantized_of(part).has_value(); };
  if (ir::normalize_axis(concat.attributes.integer("axis"), rank_of(m.input(0))) != 1 || !is_carrier(m.root)) return {};
  if (!std::ranges::all_of(concat.inputs, is_quantized) || zero_point_of(m.input(0)) || !leads_to_product(m.root))
    return {};
  Values parts;
  for (const Value part : concat.inputs) parts.push_back(m.remake({part}).output());
  return m.graph.add_like(concat, parts).output();
}

Rules make_rules() {
  const Pattern x;
  const Pattern a = scalar();
  const Pattern b = scalar();
  return {
      {"fake quantize", op("FakeQuantize"), fake_quantize},
      converted_codes(),
      {"converted before a carrier", op("Convert"), converted_before_carrier},
      // (codes - a) - b = codes - (a + b)
      {"merged zero points", (x - a).shared() - b,
       [=](Match& m) {
         const bool fits = zero_point_of(m.output()) && same_shape(m[x], m.output());
         return fits ? minus(m.graph, m[x], *scalar_of(m[a]) + *scalar_of(m[b])) : Value{};
       }},
      {"dequantized after a carrier", {}, dequantized_after_carrier},
      {"pooled parts", op("MaxPool", {op("Concat")}), pooled_parts},
  };
}

}  // namespace

const Rules& quantization_rules() {
  static const Rules rules = make_rules();
  return rules;
}

}  // namespace tannin::passes
