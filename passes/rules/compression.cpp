// Weights that a model decompresses become constants that keep their codes, and do so as they are read.

#include <algorithm>
#include <cmath>

#include "ir/term.hpp"
#include "passes/precision/tables.hpp"
#include "passes/stages.hpp"

namespace tannin::passes {
namespace {

using ir::Compression;
using ir::Constant;

bool is_codes(const Constant& constant) {
  return constant.stored_type().is_integral_number() && constant.stored_type().bitwidth() <= 8;
}

Constant repeated(const Constant& numbers, int64_t count) {
  if (numbers.count() == count) return numbers;
  float number = 0;
  numbers.read(0, {&number, 1});
  return {element::f32, {count}, [number](int64_t, std::span<float> values) { std::ranges::fill(values, number); }};
}

Constant vector_of(const ir::Reals& numbers) {
  return Constant(ir::make_tensor(element::f32, {std::ssize(numbers)}, numbers));
}

// The last run of axes along which a parameter is broadcast is a group. `sizes` has a 1 for each axis of it.
struct Grouping {
  Grouping(const Ints& weights, const Ints& parameter) : sizes(weights) {
    const auto is_broadcast = [&](size_t axis) {
      const size_t back = weights.size() - axis;
      return back > parameter.size() || parameter[parameter.size() - back] == 1;
    };
    size_t axis = weights.size();
    for (; axis > 0 && (!is_broadcast(axis - 1) || weights[axis - 1] == 1); --axis) inner *= weights[axis - 1];
    for (; axis > 0 && is_broadcast(axis - 1); --axis) group *= std::exchange(sizes[axis - 1], 1);
  }

  Constant flat(const Table& parameter) const { return vector_of(parameter.spread(sizes)); }
  Constant flat(Value parameter) const {
    const Constant& contents = *parameter.fact().constant;
    return contents.count() == ir::product(sizes) ? contents.reshaped({contents.count()}) : flat(Table(parameter));
  }

  Ints sizes;
  int64_t group = 1;
  int64_t inner = 1;
};

// The weights as codes with one scale and zero, if they have none yet.
std::optional<Compression> compression_of(Value weights) {
  const Constant& contents = *weights.fact().constant;
  if (contents.compression() != nullptr) return *contents.compression();
  if (!is_codes(contents) || contents.count() == 0) return std::nullopt;
  return Compression{contents.as_stored(), vector_of({1}), vector_of({0}), contents.count(), 1};
}

Value add_compressed(Match& m, const Compression& compression) {
  return m.graph.add_constant(
      Constant(compression).reshaped(m.output().fact().sizes()).widened(m.output().fact().type));
}

bool keeps_size(Match& m, Value weights) {
  return m.output().fact().type == element::f32 && same_shape(weights, m.output());
}

// codes - zeros
Replacement centred_codes(Match& m) {
  const Constant& codes = *m.input(0).fact().constant;
  if (!is_codes(codes) || codes.count() == 0 || !same_shape(m.input(0), m.output())) return {};
  const element::Type type = m.output().fact().type;
  if (type != element::f32 && Table(m.input(1)).is_near(0, 0)) return m.input(0);
  // Integer products subtract in i32, where differences of bytes are the same whole numbers.
  if (type != element::f32 && (type != element::i32 || !Table(m.input(1)).is_near(0, 255))) return {};
  const Grouping grouping(codes.sizes(), m.input(1).fact().sizes());
  const Constant zeros = grouping.flat(m.input(1));
  return add_compressed(
      m, {codes.as_stored(), repeated(vector_of({1}), zeros.count()), zeros, grouping.group, grouping.inner});
}

// (codes - zeros) * scales * factors
Replacement scaled_codes(Match& m, Value weights, Value factor) {
  std::optional<Compression> c = compression_of(weights);
  if (!c || !keeps_size(m, weights)) return {};
  const Grouping grouping(weights.fact().sizes(), factor.fact().sizes());
  const Constant factors = grouping.flat(factor);
  if (c->scales.count() == 1) {
    c->group = grouping.group;
    c->inner = grouping.inner;
  } else if (factors.count() > 1 && (c->group != grouping.group || c->inner != grouping.inner)) {
    return {};
  }
  const int64_t count = std::max(c->scales.count(), factors.count());
  const auto multiply = [a = repeated(c->scales, count), b = repeated(factors, count)](int64_t first,
                                                                                       std::span<float> values) {
    std::vector<float> others(values.size());
    a.read(first, values);
    b.read(first, others);
    std::ranges::transform(values, others, values.begin(), std::multiplies());
  };
  c->scales = Constant(element::f32, {count}, multiply);
  c->zeros = repeated(c->zeros, count);
  return add_compressed(m, *c);
}

// The codes of a FakeQuantize of weights are centred in an i8.
Replacement quantized_weights(Match& m) {
  const std::optional<Grid> grid = grid_of(m.root);
  const Constant& weights = *m.input(0).fact().constant;
  if (!grid || weights.count() == 0) return {};
  Dims bounds;
  for (const Table* table : {&grid->low, &grid->gain, &grid->zero, &grid->step})
    bounds = broadcast(bounds, ir::to_dims(table->sizes));
  const Grouping grouping(weights.sizes(), ir::to_ints(bounds));
  const Constant positions(
      Compression{weights, grouping.flat(grid->gain), grouping.flat(grid->low), grouping.group, grouping.inner});
  const float middle = std::floor(static_cast<float>(grid->levels) / 2);
  const auto quantize = [=, last = static_cast<float>(grid->levels - 1)](int64_t first, std::span<float> values) {
    positions.read(first, values);
    for (float& value : values) value = std::rint(std::clamp(value, 0.0F, last)) - middle;
  };
  return add_compressed(m, {Constant(element::i8, weights.sizes(), quantize), grouping.flat(grid->step),
                            grouping.flat(grid->zero - middle), grouping.group, grouping.inner});
}

// gather(decompress(table)) = decompress(gather(table)), so that an embedding stays small on the device.
Replacement compressed_table(Match& m) {
  const Constant& table = *m.input(0).fact().constant;
  const Compression* c = table.compression();
  if (c == nullptr || table.type() != element::f32 || c->inner != 1 || scalar_of(m.input(2)) != 0 ||
      m.root.attributes.integer("batch_dims") != 0)
    return {};
  const int64_t rows = table.sizes()[0];
  const int64_t width = table.count() / rows;
  if (is_constant(m.input(1)) || (width % c->group != 0 && c->scales.count() > 1)) return {};
  const int64_t groups = ir::ceil_div(width, c->group);
  const auto rows_of = [&](const Constant& part) {
    const Value whole = m.graph.add_constant(part.reshaped({rows, groups, part.count() / rows / groups}));
    return ir::Term(m.graph, m.remake({whole, m.input(1), m.input(2)}).output());
  };
  const Constant bytes = c->codes.rounded(c->codes.type().is_signed() ? element::i8 : element::u8);
  const ir::Term y = (rows_of(bytes.widened(element::f32)) - rows_of(repeated(c->zeros, rows * groups))) *
                     rows_of(repeated(c->scales, rows * groups));
  const ir::Term indices(m.graph, m.input(1));
  return y.reshaped({indices.shape(), y.ints(Ints(table.sizes().begin() + 1, table.sizes().end()))});
}

Rules make_rules() {
  const Pattern weights = constant();
  const Pattern factor = constant();
  return {
      {"centred codes", weights - factor, centred_codes},
      {"scaled codes", weights * factor, [=](Match& m) { return scaled_codes(m, m[weights], m[factor]); }},
      {"quantized weights", op("FakeQuantize", {weights}), quantized_weights},
      {"compressed table", op("Gather", {weights}), compressed_table},
  };
}

}  // namespace

const Rules& compression_rules() {
  static const Rules rules = make_rules();
  return rules;
}

}  // namespace tannin::passes
