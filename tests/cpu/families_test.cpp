// The families that move or combine elements, on seeded sizes, against the reference.

#include <algorithm>
#include <cmath>

#include "tests/cpu/draw.hpp"

namespace tannin::test {
namespace {

using ir::Ints;
using ir::Term;

TEST(Cpu, ActivationsAreWithinAFewUlpOverTheWholeRange) {
  ir::Reals values{0, -0.0, INFINITY, -INFINITY, NAN, 1e-42, -1e-42, 3e38, -3e38, 88.7, -87, 0.5, 1.5, -2.5, 8388609};
  for (int step = -1600; step < 410; ++step)
    values.insert(values.end(), {std::pow(1.013, step), -std::pow(1.013, step)});
  const Tensor x = ir::make_tensor(element::f32, {std::ssize(values)}, values);
  // Where a tail vanishes, or a curve crosses zero, the error is absolute.
  const std::pair<const char*, double> ops[] = {
      {"Exp", 1e-44}, {"Log", 0},      {"Erf", 0},          {"Tanh", 0},  {"Sigmoid", 1e-37}, {"Swish", 1e-35},
      {"Gelu", 1e-7}, {"Mish", 1e-35}, {"SoftPlus", 1e-37}, {"Elu", 0},   {"HSwish", 1e-7},   {"HSigmoid", 1e-7},
      {"Sin", 1e-7},  {"Cos", 1e-7},   {"Sqrt", 0},         {"Round", 0}, {"Sign", 0},        {"Relu", 0}};
  for (const auto& [op, absolute] : ops) {
    Trial trial("CPU");
    trial.output(trial.input({std::ssize(values)}).apply(op));
    EXPECT_TRUE(elements_match(run(trial.graph, "CPU", {x})[0], run(trial.graph, "REFERENCE", {x})[0], 6e-7, absolute))
        << op;
  }
}

TEST(Cpu, ConversionsSaturateAndKeepSpecialValues) {
  ir::Reals values{NAN, INFINITY, -INFINITY, -0.9, 0.9, 127.9, -128.9, 255.5, 300, -3e9, 65504, 1e-7};
  for (int i = -130; i < 260; ++i) values.push_back(i);
  const Tensor floats = ir::make_tensor(element::f32, {std::ssize(values)}, values);
  for (const element::Type type : {element::u8, element::i8, element::boolean, element::f16, element::i32}) {
    Trial trial("CPU");
    const Tensor narrow = ir::make_tensor(type, {std::ssize(values)}, values);
    trial.output(trial.input({std::ssize(values)}).to(type));
    trial.output(trial.input({std::ssize(values)}, type).to(element::f32));
    const std::vector<Tensor> outputs = run(trial.graph, "CPU", {floats, narrow});
    EXPECT_TRUE(elements_match(outputs[0], narrow)) << type;

    EXPECT_TRUE(elements_match(outputs[1], run(trial.graph, "REFERENCE", {floats, narrow})[1])) << type;
  }
}

TEST(Cpu, WeightsThatAreNotFiniteStaySoAsF16) {
  Trial trial("CPU");
  const ir::Constant stored(ir::make_tensor(element::f16, {1, 4}, ir::Reals{INFINITY, -INFINITY, NAN, 6e-8}));
  trial.output(trial.input({1, 1}).matmul(trial.graph.add_constant(stored.widened(element::f32))));
  EXPECT_TRUE(trial.matches({{1, 1}}));
}

TEST(Cpu, ChainsBroadcastAndConvert) {
  for (int seed = 0; seed < 150; ++seed) {
    Draw draw(seed);
    const Ints sizes = joined(draw.each(draw.between(0, 3), 1, 6), {draw.flag() ? draw.width() : draw.of({1, 2500})});
    const auto operand = [&] {
      return draw.input(draw.flag() ? sizes : draw.some_of(sizes), draw.of({element::f32, element::f32, element::i8}))
          .to(element::f32);
    };
    Term x = operand() + 1;
    for (int64_t step = draw.between(1, 5); step > 0; --step) {
      const Term y = operand();
      x = draw.flag() ? x * y - x : x.apply("Greater", {y}).select(x + 1, y.apply("Maximum", {x * x}));
    }
    ASSERT_TRUE(draw.matches(draw.between(0, 3) == 0 ? x.apply("Less", {x.like(0.3)}) : x)) << seed;
  }
}

TEST(Cpu, CopiesMoveEveryElement) {
  for (int seed = 0; seed < 200; ++seed) {
    Draw draw(seed);
    Ints sizes = draw.each(draw.between(2, 4), 1, 4);
    for (int i = 0; i < 2; ++i) sizes[draw.between(0, std::ssize(sizes) - 1)] = seed % 20 == i ? 700 : draw.width();
    Ints order = ir::ints_between(0, std::ssize(sizes));
    for (int64_t& axis : order) std::swap(axis, order[draw.between(0, std::ssize(order) - 1)]);
    Term x = draw.input(sizes, draw.of({element::u8, element::i16, element::f32, element::f32, element::i64}))
                 .transposed(order);
    if (draw.flag()) x = x.slice(draw.between(0, x.rank() - 1), -1, INT32_MIN, -draw.between(1, 2));
    if (draw.flag()) x = x.padded(x.ints(draw.each(x.rank(), 0, 1)), x.ints(draw.each(x.rank(), 0, 2)), 5);
    if (draw.flag()) x = ir::concat({x, x}, draw.between(0, x.rank() - 1));
    ASSERT_TRUE(draw.matches(x, 0)) << seed;
  }
}

TEST(Cpu, PoolingIsRight) {
  for (int seed = 0; seed < 100; ++seed) {
    Draw draw(seed);
    const int64_t axes = draw.between(1, 3);
    ir::Attributes attributes{
        {"kernel", draw.each(axes, 2, 3)},    {"strides", draw.each(axes, 1, 3)},
        {"dilations", draw.each(axes, 1, 2)}, {"pads_begin", draw.each(axes, 0, 1)},
        {"pads_end", draw.each(axes, 0, 1)},  {"rounding_type", std::string(draw.of({"floor", "ceil"}))}};
    const bool averages = draw.flag();
    if (averages) attributes.set("exclude-pad", draw.flag());
    const Term x = draw.input(joined({draw.between(1, 2), draw.width()}, draw.each(axes, 5, axes == 3 ? 7 : 20)));
    ASSERT_TRUE(draw.matches(draw.epilogue(x.apply(averages ? "AvgPool" : "MaxPool", {}, attributes), 1))) << seed;
  }
}

// [outer][middle][inner], with short and long lines along and across vectors.
Ints line_sizes(Draw& draw) {
  const int64_t inner = draw.flag() ? 1 : draw.of({3, 16, 33, 300});
  return {draw.of({1, 2, 19}), draw.between(0, 3) > 0 ? draw.width() : 30011 / inner, inner};
}

TEST(Cpu, ReductionsAreRight) {
  for (int seed = 0; seed < 80; ++seed) {
    Draw draw(seed);
    const Term x = draw.input(line_sizes(draw)) * 1e-2 + 1;
    const char* op =
        draw.of({"ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin", "ReduceL1", "ReduceL2", "ReduceProd"});
    ASSERT_TRUE(draw.matches(x.reduce(op, {1}))) << seed;
  }
}

TEST(Cpu, SoftmaxIsRight) {
  for (int seed = 0; seed < 60; ++seed) {
    Draw draw(seed);
    const Term x = draw.input(line_sizes(draw)) * draw.of({1, 256});
    ASSERT_TRUE(draw.matches(x.apply(draw.of({"Softmax", "LogSoftmax"})))) << seed;
  }
}

TEST(Cpu, NormsKeepASmallSpreadAroundALargeMean) {
  for (int seed = 0; seed < 100; ++seed) {
    Draw draw(seed);
    const int64_t groups = draw.of({1, 1, 3, 17});
    const Term x = draw.input({draw.of({1, 2, 5}), draw.of({2, 9, 400}), groups * draw.of({4, 9, 37})}) + 100;
    const Term y = x.apply("Normalize", {},
                           {{"first_axis", draw.between(1, 2)},
                            {"groups", groups},
                            {"subtract_mean", draw.flag()},
                            {"eps", 1e-3},
                            {"eps_inside_sqrt", draw.flag()}});
    ASSERT_TRUE(draw.matches(draw.epilogue(y, -1), 1e-4)) << seed;
  }
}

TEST(Cpu, ResizeIsRight) {
  for (int seed = 0; seed < 60; ++seed) {
    Draw draw(seed);
    const int64_t axes = draw.between(1, 3);
    const Term x = draw.input(joined({draw.between(1, 2), draw.width()}, draw.each(axes, 1, 7)));
    const Term y = x.apply("Interpolate", {x.ints(draw.each(axes, 1, 12)), x.ints(ir::ints_between(2, 2 + axes))},
                           {{"mode", std::string(draw.of({"nearest", "linear_onnx", "cubic"}))}});
    ASSERT_TRUE(draw.matches(draw.epilogue(y, 1))) << seed;
  }
}

TEST(Cpu, AResizeThatRoundsWritesEveryChannel) {
  for (const int64_t channels : {9, 12, 17, 24, 33, 70}) {
    Draw draw(channels);
    const Term x = draw.input({1, channels, 3, 2});
    const Term y = x.apply("Interpolate", {x.ints({6, 4}), x.ints({2, 3})}, {{"mode", std::string("nearest")}});
    draw.trial.precision = element::bf16;
    EXPECT_TRUE(draw.matches(y.apply("Convolution", {draw.trial.weights({8, channels, 1, 1})}), 2e-2)) << channels;
  }
}

TEST(Cpu, ResizeTakesAnyAxes) {
  for (int seed = 0; seed < 40; ++seed) {
    Draw draw(seed);
    const Term x = draw.input(joined(draw.each(draw.between(0, 3), 2, 7), {draw.width()}));
    Ints sizes = x.fact().sizes();
    for (int64_t& size : sizes) size = draw.flag() ? size : draw.between(1, 12);
    const ir::Attributes how{{"mode", std::string(draw.of({"nearest", "linear", "cubic"}))}};
    ASSERT_TRUE(draw.matches(x.apply("Interpolate", {x.ints(sizes)}, how) + 1)) << seed;
  }
}

TEST(Cpu, GatherWrapsNegativeIndicesAndZeroesTheRest) {
  for (int seed = 0; seed < 30; ++seed) {
    Draw draw(seed);
    const Term x = draw.input({2, 6, draw.width()});
    const Term indices = draw.input({2, draw.width()}, draw.of({element::i32, element::i64}));
    const Term y = x.apply("Gather", {indices, x.integer(draw.between(1, 2))}, {{"batch_dims", draw.between(0, 1)}});
    ASSERT_TRUE(draw.matches(y, 0)) << seed;
  }
}

TEST(Cpu, ThreadsThatShareWorkGiveTheSameBitsEveryRun) {
  Trial trial("CPU");
  const Term x = trial.input({1, 40, 30, 30}).apply("Convolution", {trial.weights({70, 40, 3, 3})});
  trial.output(x.apply("Softmax").reduce("ReduceSum", {2, 3}).viewed({1, 70}).matmul(trial.weights({70, 300})));
  Runner runner(trial.graph, "CPU", {.threads = 5});
  const std::vector<Tensor> inputs = random_inputs(trial.graph);
  const Tensor first = runner.run(inputs)[0];
  for (int run = 0; run < 50; ++run) ASSERT_TRUE(elements_match(runner.run(inputs)[0], first));
}

}  // namespace
}  // namespace tannin::test
