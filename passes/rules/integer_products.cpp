// A product of quantized operands multiplies their codes, and its scales follow it.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "ir/ops/window.hpp"
#include "ir/term.hpp"
#include "passes/precision/quantized.hpp"
#include "passes/precision/roles.hpp"
#include "passes/shaping.hpp"
#include "passes/stages.hpp"

namespace tannin::passes {
namespace {

// How the weights of a product lie: as [groups][before][outputs][after].
struct Channels {
  int64_t groups = 1;
  int64_t before = 1;
  int64_t outputs = 1;
  int64_t after = 1;
  /// Of a table with a number for each channel of the result.
  Ints sizes;

  int64_t count() const { return groups * outputs; }
  int64_t of(int64_t weight) const { return weight / (before * outputs * after) * outputs + weight / after % outputs; }
};

std::optional<Channels> channels_of(const Node& node) {
  if (!is_product(node) || !is_constant(node.inputs[1]) || node.inputs[1].fact().constant->count() == 0)
    return std::nullopt;
  if (const std::optional<ir::Convolution> c = convolution_of(ir::Call(node))) {
    Ints sizes(rank_of(node.inputs[0]) - 1, 1);
    sizes[0] = c->groups * c->outputs;
    if (c->transposed) return Channels{c->groups, c->inputs, c->outputs, c->taps(), sizes};
    return Channels{.outputs = sizes[0], .after = c->inputs * c->taps(), .sizes = sizes};
  }
  const Ints sizes = node.inputs[1].fact().sizes();
  if (sizes.size() != 2) return std::nullopt;
  if (node.attributes.flag("transpose_b")) return Channels{.outputs = sizes[0], .after = sizes[1], .sizes = {sizes[0]}};
  return Channels{.before = sizes[0], .outputs = sizes[1], .sizes = {sizes[1]}};
}

// The number of each channel, if all its groups have the same.
std::optional<Table> by_channel(const ir::Constant& numbers, const ir::Compression& c, const Channels& channels) {
  const bool is_within_channels = c.inner == 1
                                      ? channels.after % c.group == 0
                                      : channels.after == 1 && c.inner == channels.outputs && channels.groups == 1;
  if (numbers.count() > 1 && !is_within_channels) return std::nullopt;
  const ir::Reals values = ir::to_reals(numbers.tensor());
  if (values.size() == 1) return values[0];
  ir::Reals found(channels.count(), NAN);
  for (int64_t g = 0; g < std::ssize(values); ++g) {
    double& known = found[channels.of(g / c.inner * c.group * c.inner + g % c.inner)];
    if (!std::isnan(known) && known != values[g]) return std::nullopt;
    known = values[g];
  }
  return Table(channels.sizes, found);
}

Value with_operands(Match& m, Value data, Value weights) {
  Values inputs = m.root.inputs;
  inputs[0] = data;
  inputs[1] = weights;
  return m.remake(inputs).output();
}

// codes - zero, for a zero point that is only known while running.
bool has_computed_zero_point(Value data) {
  const Values& parts = data.node->inputs;
  return data.node->is("Subtract") && zero_point_of(parts[0]) && !is_constant(parts[1]) && rank_of(parts[1]) == 0;
}

Value ones(Graph& graph, element::Type stored, const Ints& sizes) {
  const ir::Constant constant(ir::make_tensor(stored, sizes, Ints(ir::product(sizes), 1)));
  return graph.add_constant(constant.widened(element::f32));
}

// The product with weights that are all 1, in one channel. A window first sums each pixel.
Value sums_of_terms(Match& m) {
  Ints sizes = m.input(1).fact().sizes();
  sizes[m.root.is("MatMul") && !m.root.attributes.flag("transpose_b") ? 1 : 0] = 1;
  if (ir::product(std::span(sizes).subspan(2)) == 1)
    return with_operands(m, m.input(0), ones(m.graph, element::i8, sizes));
  Ints pointwise(sizes.size(), 1);
  std::swap(sizes[1], pointwise[1]);
  const Value pixels = m.make("Convolution", {m.input(0), ones(m.graph, element::i8, pointwise)});
  return with_operands(m, pixels, ones(m.graph, element::f32, sizes));
}

// product(x, (codes - zeros) * scales) = (product(x, codes) - zeros * sum(x)) * scales, for a scale and a zero point
// for each channel, and codes that fit an i8.
Replacement scaled_weights(Match& m) {
  const std::optional<Channels> channels = channels_of(m.root);
  const ir::Compression* c = channels ? m.input(1).fact().constant->compression() : nullptr;
  if (c == nullptr || c->codes.type().bitwidth() != 8) return {};
  const std::optional<Table> scales = by_channel(c->scales, *c, *channels);
  const std::optional<Table> zeros = scales ? by_channel(c->zeros, *c, *channels) : std::nullopt;
  // Bounds that are stored as f16 miss a whole zero point by this much. Only quantized data excuses dropping it.
  const double noise = dequantized_of(m.input(0)) ? 0x1p-4 : 0x1p-12;
  const float middle = c->codes.type().is_signed() ? 0 : 128;
  if (!zeros) return {};
  const bool is_centred = zeros->is_near(middle, noise);
  const bool has_codes = dequantized_of(m.input(0)) || has_computed_zero_point(m.input(0));
  if (!is_centred && !(has_codes && (m.root.is("MatMul") || m.root.is("Convolution")))) return {};
  const auto centre = [codes = c->codes, middle](int64_t first, std::span<float> values) {
    codes.read(first, values);
    for (float& value : values) value -= middle;
  };
  const Ints sizes = m.input(1).fact().sizes();
  const ir::Constant codes = middle == 0 ? c->codes.reshaped(sizes) : ir::Constant(element::i8, sizes, centre);
  const Value sums = is_centred ? Value{} : affine(m.graph, sums_of_terms(m), middle - *zeros, 0);
  const Value y = with_operands(m, m.input(0), m.graph.add_constant(codes.widened(element::f32)));
  return affine(m.graph, sums ? m.make("Add", {y, sums}) : y, *scales, 0);
}

Table weight_sums(Value weights, const Channels& channels) {
  const Tensor codes = weights.fact().constant->as_stored().tensor();
  const int8_t* next = codes.data<int8_t>();
  Ints sums(channels.count());
  for (int64_t row = 0; row < channels.groups * channels.before; ++row) {
    for (int64_t& sum : std::span(sums).subspan(row / channels.before * channels.outputs, channels.outputs)) {
      sum = std::accumulate(next, next + channels.after, sum);
      next += channels.after;
    }
  }
  return {channels.sizes, ir::Reals(sums.begin(), sums.end())};
}

bool is_transposed(const Node& product) {
  return !product.is("MatMul") && convolution_of(ir::Call(product))->transposed;
}

// Whether some sums have fewer terms than others.
bool is_padded(const Node& product) {
  if (product.is("MatMul")) return false;
  const std::string& mode = product.attributes.text("auto_pad");
  const auto has_pads = [&](std::string_view side) {
    return std::ranges::any_of(product.attributes.ints(side), [](int64_t amount) { return amount != 0; });
  };
  if (is_transposed(product)) return true;
  if (mode.starts_with("same")) return convolution_of(ir::Call(product))->taps() > 1;
  return mode != "valid" && (has_pads("pads_begin") || has_pads("pads_end"));
}

// Whether the table has one number, or one for each channel that a depthwise convolution keeps to itself.
bool passes_through(const Table& table, const Node& product, const Channels& channels) {
  if (table.is_scalar()) return true;
  const size_t rank = channels.sizes.size();
  return is_depthwise(product) && table.sizes.size() >= rank && std::ssize(table.values) == channels.count() &&
         std::ranges::equal(std::span(table.sizes).last(rank), channels.sizes);
}

// product(codes * step + offset, w) = product(codes, w) * step + offset * sum(w)
Replacement scaled_data(Match& m) {
  const std::optional<Channels> channels = channels_of(m.root);
  const std::optional<Dequantized> x =
      channels && is_byte_weight(m.input(1)) ? dequantized_of(m.input(0)) : std::nullopt;
  if (!x || x->centred == m.input(0)) return {};
  if (!passes_through(x->step, m.root, *channels) || !passes_through(x->offset, m.root, *channels)) return {};
  // Padding takes the offset too, which is only right if it is the noise of bounds that are stored as f16.
  if (is_padded(m.root) && !(x->offset / x->step).is_near(0, 0x1p-4)) return {};
  const bool has_offset = !x->offset.is_near(0, 0) && !is_transposed(m.root);
  return affine(m.graph, with_operands(m, x->centred, m.input(1)), x->step,
                has_offset ? x->offset * weight_sums(m.input(1), *channels) : 0);
}

// product(codes - zero, w) = product(codes, w) - zero * sum(w)
Replacement computed_zero_point(Match& m) {
  const Values& parts = m.input(0).node->inputs;
  const std::optional<Channels> channels = channels_of(m.root);
  if (!channels || !is_byte_weight(m.input(1)) || is_padded(m.root) || !has_computed_zero_point(m.input(0))) return {};
  const Value term = m.make("Multiply", {parts[1], (0 - weight_sums(m.input(1), *channels)).add_to(m.graph)});
  return m.make("Add", {with_operands(m, parts[0], m.input(1)), term});
}

// A kernel cannot pad with such a zero point, so the codes are padded with it first.
Replacement padded_codes(Match& m) {
  // With fewer terms, the copies cost more than bytes gain.
  constexpr int64_t least_terms = 128;
  const std::optional<Channels> channels = channels_of(m.root);
  if (!channels || channels->after < least_terms || !is_byte_weight(m.input(1)) || !is_padded(m.root)) return {};
  if (!has_computed_zero_point(m.input(0)) || m.root.attributes.text("auto_pad").starts_with("same")) return {};
  const ir::Term x(m.graph, m.input(0)), zero(m.graph, m.input(0).node->inputs[1]);
  if (zero_point_of(m.input(0).node->inputs[0]) != 0 || zero_point_of(zero) != 0) return {};
  const auto pads = [&](std::string_view side) {
    Ints amounts = m.root.attributes.ints(side);
    amounts.resize(x.rank() - 2);
    amounts.insert(amounts.begin(), 2, 0);
    return x.ints(amounts);
  };
  const ir::Term codes = (x.padded(pads("pads_begin"), pads("pads_end")) + zero).apply("RoundTo");
  const Ints none(x.rank() - 2, 0);
  return m.remake({codes - zero, m.input(1)}, {{"pads_begin", none}, {"pads_end", none}});
}

// convolution(concat(a, b), w) = convolution(a, w[:, :n]) + convolution(b, w[:, n:]), where a and b have unlike steps.
Replacement unlike_parts(Match& m) {
  constexpr size_t most_parts = 4;
  const Node& concat = *m.input(0).node;
  if (!channels_of(m.root) || !is_byte_weight(m.input(1)) || concat.inputs.size() > most_parts) return {};
  if (ir::normalize_axis(concat.attributes.integer("axis"), rank_of(m.input(0))) != 1 || zero_point_of(m.input(0)))
    return {};
  const auto step_of = [](Value part) { return dequantized_of(part).value_or(Dequantized{}).step.values; };
  if (std::ranges::count(concat.inputs, step_of(concat.inputs[0]), step_of) == std::ssize(concat.inputs)) return {};
  Value sum;
  int64_t begin = 0;
  for (const Value part : concat.inputs) {
    const std::optional<Dequantized> x = dequantized_of(part);
    const Dim width = dims_of(part)[1];
    if (!x || !x->step.is_scalar() || !width.is_static()) return {};
    const Value y = with_operands(m, part, slice(m.graph, {m.input(1), 1, begin, begin + width.value()}));
    sum = sum ? m.make("Add", {y, sum}) : y;
    begin += width.value();
  }
  return sum;
}

}  // namespace

const Rules& integer_product_rules() {
  const auto product = [](const Pattern& data) {
    return op_if([](const ir::Op& op) { return op.name == "MatMul" || op.name.contains("Convolution"); },
                 {data, constant()});
  };
  static const Rules rules{
      {"scaled weights", product({}), scaled_weights},
      {"scaled data", product({}), scaled_data},
      {"computed zero point", product(op("Subtract").shared()), computed_zero_point},
      {"padded codes", op("Convolution", {op("Subtract").shared()}), padded_codes},
      {"unlike parts", op("Convolution", {op("Concat").shared()}), unlike_parts},
  };
  return rules;
}

}  // namespace tannin::passes
