// Steps with weights or windows.

#include <cmath>
#include <numeric>

#include "tests/support/grower.hpp"

namespace tannin::test {

using ir::Ints;
using ir::Term;
using ir::Terms;

Term Grower::quantized(const Term& x) {
  if (!genes_.is_quantized || one_in(8)) return x;
  if (is_image(x) && x.dims()[1].value() > 1 && one_in(8)) {
    // Parts with unlike steps.
    const Term first = quantized(x.slice(1, 0, 1 + x.dims()[1].value() / 3));
    return ir::concat({first, quantized(x.slice(1, first.dims()[1].value(), INT32_MAX))}, 1);
  }
  const double step = Genes::widest_code - 1.7e-6 * static_cast<double>(between(1, 9999));
  const double zero = any({0.0, 0.0, 128.0, 128.0, 37.0, 201.0});
  if (one_in(2)) {
    const Term low = x.like(-zero * step), high = x.like((255 - zero) * step);
    return x.apply("FakeQuantize", {low, high, low, high}, {{"levels", int64_t{256}}});
  }
  // As the ONNX reader writes QuantizeLinear and DequantizeLinear.
  const double low = any({0, -128});
  const Term codes = ((x / step).apply("Round") + (zero + low)).apply("Clamp", {}, {{"min", low}, {"max", low + 255}});
  return (codes.to(low < 0 ? element::i8 : element::u8).to(element::f32) - (zero + low)) * step;
}

Term Grower::quantized_product(const Term& x, const std::function<Term(const Term&)>& multiply) {
  if (!genes_.is_quantized || !one_in(6)) return multiply(quantized(x));
  // As the ONNX reader writes DynamicQuantizeLinear.
  const Ints all = ir::ints_between(0, x.rank());
  const Term low = x.reduce("ReduceMin", all).apply("Minimum", {x.like(0)});
  const Term step = (x.reduce("ReduceMax", all).apply("Maximum", {x.like(0.01)}) - low) / 255;
  const auto code = [](const Term& y) {
    return y.apply("Clamp", {}, {{"min", 0.0}, {"max", 255.0}}).to(element::u8).to(element::f32);
  };
  const Term zero = code((-low / step).apply("Round"));
  return multiply(code((x / step).apply("Round") + zero) - zero) * step;
}

Term Grower::matrix(const Ints& sizes, size_t axis, int64_t terms) {
  const double bound = std::sqrt(3.0 / static_cast<double>(terms));
  const auto widened = [&](element::Type type, const Ints& shape, double low, double high) {
    return stored(type, shape, low, high).to(element::f32);
  };
  Ints per_output(sizes.size(), 1);
  per_output[axis] = sizes[axis];
  switch (genes_.is_quantized && !one_in(8) ? 0 : between(0, 9)) {
    case 0:
      if (one_in(4)) {
        const Term high = sketch_.weights(per_output, bound / 2, bound);
        // Far from the edges between codes.
        const Term values = widened(element::i8, sizes, -127, 127) * (high / 127);
        return values.apply("FakeQuantize", {-high, high, -high, high}, {{"levels", int64_t{255}}});
      }
      return widened(element::i8, sizes, -128, 127) *
             sketch_.weights(one_in(4) ? Ints{} : per_output, bound / 200, bound / 100);
    case 1: return widened(element::f16, sizes, -bound, bound);
    case 2: return input(sizes) * bound;
    case 3:
    case 4: break;
    default: return sketch_.weights(sizes, -bound, bound);
  }
  const element::Type type = any({element::u4, element::i4, element::u8, element::i8});
  const double range = 1 << type.bitwidth();
  const double low = type.is_signed() ? -range / 2 : 0;
  Ints grouped = sizes;
  if (const int64_t group = std::gcd(terms, any({5, 32, 128})); sizes.size() == 2 && group > 1) {
    grouped = axis == 0 ? Ints{sizes[0], terms / group, group} : Ints{terms / group, group, sizes[1]};
    per_output = grouped;
    per_output[axis == 0 ? 2 : 1] = 1;
  }
  const Term codes = widened(type, grouped, low, low + range - 1);
  const Term zeros = widened(type, one_in(3) ? Ints{} : per_output, low + range / 2 - 2, low + range / 2 + 1);
  return ((codes - zeros) * sketch_.weights(per_output, bound / range, 2 * bound / range)).viewed(sizes);
}

Term Grower::epilogue(Term y, int64_t axis) {
  Ints per_channel(y.rank() - axis, 1);
  per_channel[0] = y.dims()[axis].value();
  if (one_in(4)) y = y * sketch_.weights(per_channel);
  if (!one_in(3)) y = y + sketch_.weights(per_channel);
  if (one_in(4)) y = quantized(y);
  if (one_in(2)) y = y + partner(y, -1, false);
  return one_in(2) ? activation(y) : y;
}

// The references manage some hundred million products a second.
bool Grower::is_affordable(const Term& x, int64_t products_per_element) const {
  return known_count(x) * products_per_element <= (genes_.is_wide ? 12'000'000 : 100'000);
}

Term Grower::convolution(const Term& x) {
  if (!is_image(x) || (genes_.is_wide && x.rank() == 3 && !one_in(4))) return linear(x);
  const size_t axes = x.rank() - 2;
  const int64_t channels = x.dims()[1].value();
  const bool is_transposed = one_in(5);
  const int64_t groups = any<int64_t>({1, 1, 1, 1, std::gcd(channels, 6), channels});
  const int64_t inputs = channels / groups;
  int64_t outputs = groups > 6 ? any({1, 1, 1, 2}) : one_in(3) ? inputs : width();
  const bool is_usual = !one_in(3);
  const Ints kernel = is_usual ? Ints(axes, any({1, 1, 3, 3, 3,
                                                 is_transposed            ? 4
                                                 : groups > 6 && axes < 3 ? any({5, 7})
                                                                          : 5}))
                               : each(axes, 1, 4);
  const Ints strides = is_usual ? Ints(axes, any({1, is_transposed ? 2 : 1, 1, 2})) : each(axes, 1, 3);
  const Ints before = is_usual ? Ints(axes, (kernel[0] - 1) / 2) : each(axes, 0, 2);
  const ir::Attributes how{{"strides", strides},
                           {"dilations", one_in(5) ? each(axes, 1, 2) : Ints(axes, 1)},
                           {"pads_begin", before},
                           {"pads_end", is_usual ? before : each(axes, 0, 2)}};
  while (outputs > 1 && !is_affordable(x, outputs * ir::product(kernel))) outputs /= 2;
  Ints sizes = is_transposed ? Ints{inputs, outputs} : Ints{outputs, inputs};
  sizes.append_range(kernel);
  if (groups > 1) sizes.insert(sizes.begin(), groups);
  const Term weights = matrix(sizes, is_transposed && groups == 1 ? 1 : 0, inputs * ir::product(kernel));
  const std::string op =
      std::string(groups > 1 ? "Group" : "") + (is_transposed ? "ConvolutionBackpropData" : "Convolution");
  const auto margins = [&] {
    Ints amounts = each(axes, 0, 1);
    amounts.insert(amounts.begin(), 2, 0);
    return x.ints(amounts);
  };
  const Term first_margins = margins();
  const Term padded = one_in(8) ? x.padded(first_margins, margins(), any({0.0, 0.0, 0.5})) : x;
  return epilogue(quantized_product(padded, [&](const Term& data) { return data.apply(op, {weights}, how); }), 1);
}

Term Grower::linear(const Term& x) {
  if (!x.dims().back().is_static()) return x;
  const int64_t depth = x.dims().back().value();

  const int64_t siblings = any({1, 1, 1, 1, 3});
  const Term rows = quantized(x);
  int64_t outputs = one_in(4) ? depth : genes_.is_wide && one_in(2) ? between(260, 700) : width();
  while (outputs > 1 && !is_affordable(x, outputs * siblings)) outputs /= 2;
  const bool is_transposed = one_in(2);
  Term y;
  for (int64_t i = 0; i < siblings; ++i) {
    const Term weights = is_transposed ? matrix({outputs, depth}, 0, depth) : matrix({depth, outputs}, 1, depth);
    const auto multiply = [&](const Term& data) {
      if (x.rank() < 3 || !one_in(4)) return data.matmul(weights, is_transposed);
      // As PyTorch writes it.
      const Term flat = data.reshaped({x.sizes(0, x.rank() - 1).reduce("ReduceProd", {0}, true), x.ints({depth})});
      return flat.matmul(weights, is_transposed).reshaped({x.sizes(0, x.rank() - 1), x.ints({outputs})});
    };
    const Term next = epilogue(siblings == 1 ? quantized_product(x, multiply) : multiply(rows), x.rank() - 1);
    y = i == 0 ? next : y.apply("Tanh") * next;
  }
  return y;
}

Term Grower::product(const Term& x) {
  if (x.rank() < 2) return x;
  const Term other = quantized(partner(x, x.rank() - 2, false));
  const Term y = quantized(x).matmul(other.moved(x.rank() - 1, x.rank() - 2));
  return (y * (genes_.is_wide ? 0.02 : 0.25)).apply("Tanh");
}

Term Grower::attention(const Term& x) {
  if (x.rank() < 3) return x;
  const int64_t rows = x.rank() - 2;
  Term queries = one_in(3) ? x.slice(rows, 0, between(1, 3)) : x;
  Term keys = partner(x, rows, false).apply("Tanh");
  if (one_in(3)) keys = ir::concat({keys, x.apply("Sigmoid"), -keys}, rows);
  if (!is_affordable(queries, known_size(keys, rows))) return x;
  Term values = one_in(2) ? keys : activation(keys);
  if (x.rank() > 3 || !x.dims()[2].is_static()) return attended(queries, keys, values);

  const int64_t width = x.dims()[2].value(), heads = std::gcd(width, any({2, 8})), depth = width / heads;
  const int64_t key_heads = one_in(3) ? std::max<int64_t>(heads / 2, 1) : heads;
  const bool projects = one_in(2) && is_affordable(x, 3 * width), is_transposed = one_in(2);
  const Term source = x.apply("Tanh");
  for (Term* y : {&queries, &keys, &values}) {
    const int64_t own = y == &queries ? heads : key_heads;
    if (projects) {
      const Term weights =
          is_transposed ? matrix({own * depth, width}, 0, width) : matrix({width, own * depth}, 1, width);
      *y = source.matmul(weights, is_transposed);
      if (!one_in(3)) *y = *y + sketch_.weights({own * depth});
    }
    *y = y->slice(2, 0, own * depth).viewed({0, 0, own, depth}).moved(1, 2);
    if (own == heads) continue;
    *y = y->unsqueezed({2})
             .apply("Tile", {x.ints({1, 1, 2, 1, 1})})
             .reshaped({y->size(0), x.ints({heads}), y->sizes(2)});
  }
  return attended(queries, keys, values).moved(1, 2).viewed({0, 0, width});
}

Term Grower::attended(const Term& queries, const Term& keys, const Term& values) {
  const int64_t rows = keys.rank() - 2;
  const bool has_mask = one_in(2), hides = one_in(3);
  const Term mask = hides && has_mask
                        ? queries.size(rows).iota().unsqueezed({1}).apply("GreaterEqual", {keys.size(rows).iota()})
                        : keys.reduce("ReduceMean", {-1}).unsqueezed({-2});
  if (one_in(2)) {
    return queries.apply("ScaledDotProductAttention",
                         has_mask ? ir::Values{keys, values, mask} : ir::Values{keys, values}, {{"causal", one_in(3)}});
  }
  Term scores = queries.matmul(keys, true) * 0.25;
  if (has_mask) scores = hides ? mask.select(scores, scores.like(-1e30)) : scores + mask;
  return scores.apply("Softmax", {}, {{"axis", int64_t{-1}}}).matmul(values);
}

Term Grower::recurrence(const Term& x) {
  if (x.rank() != 3 || !x.dims()[2].is_static()) return x;
  const int64_t gates = any({1, 3, 3, 4, 4}), depth = x.dims()[2].value(), hidden = std::min<int64_t>(width(), 65);
  const std::string direction = word({"forward", "reverse", "bidirectional"});
  const int64_t directions = direction == "bidirectional" ? 2 : 1;
  if (!is_affordable(x, directions * gates * hidden)) return x;
  const Term state = sketch_.weights({hidden}).expanded(ir::concat({x.size(0), x.ints({directions, hidden})}));
  const Term steps = one_in(3) ? (x.size(1) + x.integer(1)) / x.integer(2) : x.size(1);
  ir::Values operands(gates == 4 ? 2 : 1, state);
  operands.insert(operands.end(), {steps.expanded(x.size(0)), matrix({directions, gates * hidden, depth}, 1, depth),
                                   matrix({directions, gates * hidden, hidden}, 1, hidden),
                                   sketch_.weights({directions, gates * hidden})});
  const Terms y = x.apply_all(gates == 4   ? "LSTMSequence"
                              : gates == 3 ? "GRUSequence"
                                           : "RNNSequence",
                              operands, {{"hidden_size", hidden}, {"direction", direction}});
  pool_.push_back(y.back());
  return y[0].moved(1, 2).viewed({0, 0, directions * hidden});
}

Term Grower::pooling(const Term& x) {
  if (!is_image(x)) return x;
  const size_t axes = x.rank() - 2;
  const Ints pads(axes, between(0, 1));
  ir::Attributes how{{"kernel", one_in(2) ? Ints(axes, 3) : each(axes, 2, 3)},
                     {"strides", Ints(axes, between(1, 2))},
                     {"pads_begin", pads},
                     {"pads_end", pads}};
  if (one_in(6)) return x.apply(word({"AdaptiveAvgPool", "AdaptiveMaxPool"}), {x.ints(each(axes, 1, 3))});
  if (one_in(2)) return quantized(x).apply_all("MaxPool", {}, how, any({1, 1, 2}))[0];
  how.set("exclude-pad", one_in(2));
  return quantized(x).apply("AvgPool", {}, how);
}

Term Grower::resize(const Term& x) {
  const Ints axes = !is_image(x) || one_in(3) ? Ints{between(0, x.rank() - 1)} : ir::ints_between(2, x.rank());
  const double scale = any({2.0, 2.0, 2.0, 1.5, 0.5});
  const Term scales = sketch_.weights({std::ssize(axes)}, scale, scale);
  const bool by_sizes = one_in(3);
  const Term sizes = (x.shape().gather(x.ints(axes)).to(element::f32) * scales).apply("Floor").to(element::i64);
  const Term y = x.apply("Interpolate", {by_sizes ? sizes : scales, x.ints(axes)},
                         {{"mode", word({"nearest", "nearest", "linear_onnx", "cubic"})},
                          {"shape_calculation_mode", std::string(by_sizes ? "sizes" : "scales")}});
  return one_in(2) ? convolution(y) : y;
}

Term Grower::sampling(const Term& x) {
  if (x.rank() != 4 || !is_image(x)) return x;
  if (one_in(2)) {
    return x.apply("ROIAlign", {sketch_.weights({3, 4}, 0, 6), x.ints({0, 0, 0})},
                   {{"pooled_h", between(1, 3)}, {"pooled_w", between(1, 3)}, {"sampling_ratio", between(0, 2)}});
  }
  const Term grid = sketch_.weights({between(1, 5), between(1, 5), 2}, -1.2, 1.2);
  return x.apply("GridSample", {grid.expanded(ir::concat({x.size(0), x.ints({1, 1, 1})}))},
                 {{"align_corners", one_in(2)}, {"padding_mode", word({"zeros", "border", "reflection"})}});
}

}  // namespace tannin::test
