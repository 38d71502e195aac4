// Steps with indices, conditions or bytes. Those follow from the signs of an input, which no rounding changes.

#include "tests/support/grower.hpp"

namespace tannin::test {

using ir::Ints;
using ir::Term;
using ir::Terms;

Term Grower::coins(const Ints& sizes) {
  const Term x = input(sizes);
  return x.apply("Greater", {x.like(0)});
}

Term Grower::scatter(const Term& x) {
  const int64_t axis = any_axis(x);
  const Term updates = partner(x, axis, false).slice(axis, 0, 1).apply("Tanh");
  return x.apply("ScatterUpdate", {x.ints({between(-1, 0)}), updates, x.integer(axis)});
}

Term Grower::elements(const Term& x) {
  const int64_t axis = any_axis(x);
  const bool gathers = one_in(2), adds = one_in(2), is_list = one_in(3);
  Ints sizes(x.rank(), 1);
  for (int64_t i = 0; i < x.rank() && !is_list; ++i) sizes[i] = x.dims()[i].is_static() ? x.dims()[i].value() : 1;
  // Which of two updates wins is not specified.
  sizes[axis] = gathers || adds ? between(1, 5) : 1;
  const auto size = static_cast<double>(std::max<int64_t>(x.dims()[axis].min(), 1));
  const Term shape = ir::concat({x.sizes(0, axis), x.ints({sizes[axis]}), x.sizes(axis + 1)});
  const Term indices = coins(sizes)
                           .select(stored(element::i64, sizes, -size, -1), stored(element::i64, sizes, 0, size - 1))
                           .apply("Broadcast", {shape})
                           .to(any({element::i32, element::i64}));
  if (gathers) return x.apply("GatherElements", {indices}, {{"axis", axis}});
  const Term updates = x.apply("Tanh").apply("GatherElements", {indices}, {{"axis", axis}}) * 0.5;
  return x.apply("ScatterElementsUpdate", {indices, updates, x.integer(axis)},
                 {{"reduction", std::string(adds ? "sum" : "none")}});
}

Term Grower::embedding(const Term& x) {
  if (x.rank() < 2 || !x.dims().back().is_static()) return x;
  const Ints count{std::max<int64_t>(x.dims().end()[-2].is_static() ? x.dims().end()[-2].value() : 1, 1)};
  const Term tokens = coins(count).select(stored(element::i64, count, 0, 8), stored(element::i64, count, 0, 8));
  const int64_t width = x.dims().back().value();
  return x + matrix({9, width}, 0, width).gather(tokens.to(any({element::i32, element::i64})));
}

Term Grower::control(const Term& x) {
  const PartialShape shape = ir::to_partial_shape(x.fact().shape);
  const auto body = [](const Sketch& sketch, const Terms& results) {
    return std::make_shared<const ir::Graph>(sketch.giving(results));
  };
  Sketch first, second;
  if (one_in(2)) {
    const Term kept = second.input(shape);
    return coins({}).apply("If", {x},
                           {{"then_body", body(first, {first.input(shape).apply("Tanh")})},
                            {"else_body", body(second, {one_in(2) ? kept : kept * 0.5})}});
  }
  const Term always = first.input({}, element::i64).integer(1).to(element::boolean);
  const Term carried = first.input(shape), fixed = first.input(shape);
  const Term next = carried.apply("Tanh") + fixed * 0.5;
  const bool scans = one_in(2) && x.rank() < 5;
  const Terms y = x.integer(between(scans ? 1 : 0, 3))
                      .apply_all("Loop", {x.integer(1).to(element::boolean), x, x},
                                 {{"body", body(first, {always, next, -next})}, {"carried", int64_t{1}}}, 2);
  return y[scans ? 1 : 0];
}

Term Grower::frame(const Term& x) {
  const int64_t height = 2 * between(1, 6), width = 2 * between(1, 20);
  const auto bytes = [&](const Ints& sizes) {
    return coins(sizes).select(stored(element::u8, sizes, 0, 255), stored(element::u8, sizes, 0, 255)).to(element::f32);
  };
  const Term pixels = one_in(2) ? bytes({1, height, width, any({1, 3, 3, 4})})
                                : bytes({1, height, width, 1})
                                      .apply(word({"NV12toRGB", "NV12toBGR"}), {bytes({1, height / 2, width / 2, 2})});
  const Term y = (pixels.moved(3, 1) / 128 - 1)
                     .apply("Interpolate", {x.ints({between(1, 9), between(1, 20)}), x.ints({2, 3})},
                            {{"mode", word({"nearest", "linear_onnx", "cubic"})},
                             {"shape_calculation_mode", std::string("sizes")}});
  return convolution(one_in(3) ? y.slice(1, -1, INT32_MIN, -1) : y);
}

}  // namespace tannin::test
