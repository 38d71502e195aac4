// Arithmetic on sizes. Inference follows integers but not reals, so these rules tell it more about shapes.

#include <algorithm>
#include <cmath>

#include "passes/axes.hpp"
#include "passes/shaping.hpp"
#include "passes/stages.hpp"

namespace tannin::passes {
namespace {

// With these bounds on a factor, a product with any size that an axis really has is exact in f32.
constexpr int64_t largest_denominator = 64;
constexpr double largest_numerator = 4096;

bool holds_sizes(Value value) {
  const std::optional<Dims>& values = value.fact().values;
  return values && std::ranges::all_of(*values, [](const Dim& size) { return size.min() >= 0; });
}

// Exporters add a little before rounding down. It changes nothing where the product is exact.
bool is_nudge(Value value) {
  const double amount = scalar_of(value).value_or(-1);
  return amount >= 0 && amount < 1 / (4 * largest_numerator);
}

// int(real(sizes) * (n / d)) = sizes * n / d, rounded down, where d is a power of two.
Rule scaled_sizes() {
  const Pattern sizes(Pattern::Term{.test = holds_sizes});
  const Pattern real = op("Convert", {sizes}).shared();
  const Pattern factors = constant();
  const Pattern quotient = (real / factors).shared();
  const Pattern scaled = one_of({(real * factors).shared(), quotient});
  const Pattern nudged = one_of({scaled, (scaled + Pattern(Pattern::Term{.test = is_nudge})).shared()});
  return {"scaled sizes", op("Convert", {one_of({nudged, op("Floor", {nudged}).shared()})}),
          [=](Match& m) -> Replacement {
            const element::Type type = m.output().fact().type;
            if ((type != element::i64 && type != element::i32) || !holds_exactly(m[real].fact().type, element::f32))
              return {};
            if (m[factors].fact().constant->count() > ir::small_tensor_elements) return {};
            Ints numerators;
            Ints denominators;
            for (const ir::Reals all = *m[factors].fact().reals(); const double factor : all) {
              int64_t denominator = 1;
              while (denominator < largest_denominator && std::fmod(factor * denominator, 1) != 0) denominator *= 2;
              const double numerator = factor * denominator;
              if (std::fmod(numerator, 1) != 0 || numerator < 1 || numerator > largest_numerator) return {};
              numerators.push_back(static_cast<int64_t>(numerator));
              denominators.push_back(denominator);
            }
            if (m[quotient]) std::swap(numerators, denominators);
            const auto like_factors = [&](const Ints& values) {
              return m.graph.add_constant(ir::make_tensor(element::i64, m[factors].fact().sizes(), values));
            };
            const Value wide = m.make("Convert", {m[sizes]}, {{"destination_type", element::i64}});
            const Value product = m.make("Multiply", {wide, like_factors(numerators)});
            return m.remake({m.make("Divide", {product, like_factors(denominators)})});
          }};
}

// sizes[a][b] = sizes[a[b]]
Replacement merged_gathers(Match& m) {
  const Node& inner = *m.input(0).node;
  const Value sizes = inner.inputs[0];
  if (!sizes.fact().values || rank_of(sizes) != 1 || rank_of(m.input(0)) != 1) return {};
  if (inner.attributes.integer("batch_dims") != 0 || m.root.attributes.integer("batch_dims") != 0) return {};
  const Ints first = *inner.inputs[1].fact().ints();
  const Ints second = *m.input(1).fact().ints();
  if (std::ranges::any_of(second, [&](int64_t index) { return index < 0 || index >= std::ssize(first); })) return {};
  const Tensor indices = ir::make_tensor(element::i64, m.input(1).fact().sizes(), picked(first, second));
  return m.remake({sizes, m.graph.add_constant(indices), inner.inputs[2]});
}

// A ShapeOf is a user, and so stands in the way of rules for the view that it reads.
Replacement shape_before_view(Match& m) {
  const Value sizes = size_vector(m.graph, m.input(0).node->inputs[0], dims_of(m.input(0)));
  return sizes ? m.make("Convert", {sizes}, {{"destination_type", m.output().fact().type}}) : Value{};
}

}  // namespace

const Rules& size_rules() {
  static const Rules rules{
      scaled_sizes(),
      {"shape before a view", op("ShapeOf", {view({}).shared()}), shape_before_view},
      {"merged gathers", op("Gather", {op("Gather", {Pattern(), constant()}).shared(), constant()}), merged_gathers},
  };
  return rules;
}

}  // namespace tannin::passes
