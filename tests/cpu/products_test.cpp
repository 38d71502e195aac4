// Convolution, matmul and attention on seeded sizes, against the reference.

#include <gmock/gmock.h>

#include <cmath>

#include "tests/cpu/draw.hpp"

namespace tannin::test {
namespace {

using ir::Ints;
using ir::Term;
using ir::Terms;

struct Layer {
  bool transposed = false;
  int64_t groups = 1;
  int64_t inputs;
  int64_t outputs;
  Ints space;
  Ints kernel;
  Ints strides;
  Ints dilations;
};

// The input may be a slice of wider rows, and the output a part of a concatenation.
Term convolve(Draw& draw, Layer layer) {
  const int64_t axes = std::ssize(layer.space);
  const int64_t channels = layer.groups * layer.inputs;
  ir::Attributes attributes{{"strides", layer.strides}, {"dilations", layer.dilations}};
  Ints before = draw.each(axes, 0, 2);
  Ints after = draw.each(axes, 0, 2);
  for (int64_t i = 0; i < axes; ++i) {
    const int64_t reach = (layer.kernel[i] - 1) * layer.dilations[i] + 1;
    if (!layer.transposed) layer.space[i] = std::max(layer.space[i], reach - before[i] - after[i]);
    if (layer.transposed && (layer.space[i] - 1) * layer.strides[i] + reach <= before[i] + after[i])
      before[i] = after[i] = 0;
  }
  attributes.set("pads_begin", before);
  attributes.set("pads_end", after);
  if (layer.transposed) attributes.set("output_padding", draw.each(axes, 0, 1));

  const bool is_strided = draw.between(0, 3) == 0;
  Term x = draw.input(joined({draw.between(1, 2), channels + (is_strided ? 3 : 0)}, layer.space));
  if (is_strided)
    x = x.apply("MaxPool", {}, {{"kernel", Ints(axes, 1)}, {"pads_end", Ints(axes, 1)}})
            .apply("Relu")
            .slice(1, 1, channels + 1);
  const Ints matrix = layer.transposed ? Ints{layer.groups, layer.inputs, layer.outputs}
                                       : Ints{layer.groups, layer.outputs, layer.inputs};
  const Term y = draw.epilogue(x.apply(layer.transposed ? "GroupConvolutionBackpropData" : "GroupConvolution",
                                       {draw.weights(joined(matrix, layer.kernel))}, attributes),
                               1);
  if (!is_strided) return y;
  return ir::concat({y.apply("Tanh"), y}, 1)
      .apply("AvgPool", {}, {{"kernel", Ints(axes, 1)}, {"pads_end", Ints(axes, 1)}});
}

Layer any_layer(Draw& draw) {
  const int64_t axes = draw.of({1, 2, 2, 3});
  return {draw.flag(),
          draw.of({1, 1, 1, 2, 5}),
          draw.of({1, 3, 8, 17}),
          draw.width(),
          draw.each(axes, 1, axes == 3 ? 4 : 12),
          draw.each(axes, 1, 4),
          draw.each(axes, 1, 3),
          draw.each(axes, 1, 2)};
}

TEST(Cpu, AnyConvolutionIsRight) {
  for (int seed = 0; seed < 150; ++seed) {
    Draw draw(seed);
    ASSERT_TRUE(draw.matches(convolve(draw, any_layer(draw)))) << seed;
  }
}

TEST(Cpu, ConvolutionsWithSmallGroupsAreRight) {
  for (int seed = 0; seed < 150; ++seed) {
    Draw draw(seed);
    Layer layer = any_layer(draw);
    layer.groups = layer.outputs + 1;
    layer.outputs = layer.transposed ? 1 : draw.of({1, 1, 2, 4, 8});
    layer.inputs = draw.between(1, layer.outputs);
    layer.kernel.back() = draw.of({2, 3, 5, 7, 9});
    layer.space.back() = draw.between(1, 27);
    ASSERT_TRUE(draw.matches(convolve(draw, layer))) << seed;
    EXPECT_TRUE(layer.outputs > 1 || draw.trial.used("depthwise"));
  }
}

TEST(Cpu, DepthwiseConvolutionOfPixelsThatShareAVectorIsRight) {
  for (int seed = 0; seed < 40; ++seed) {
    Draw draw(seed);
    const Layer layer{false,  draw.of({1, 2, 4, 8}), 1, 1, {3, draw.between(1, 150)}, draw.each(2, 1, 5),
                      {1, 1}, draw.each(2, 1, 2)};
    ASSERT_TRUE(draw.matches(convolve(draw, layer))) << seed;
  }
}

TEST(Cpu, WinogradIsRightForEachKernelSizeAndForm) {
  int used = 0;
  for (int seed = 0; seed < 60; ++seed) {
    Draw draw(seed);
    const bool transposed = draw.between(0, 3) == 0;
    const int64_t stride = transposed ? 2 : 1;
    const int64_t kernel = stride * (transposed ? draw.of({2, 3}) : draw.of({2, 3, 3, 3, 5}));
    const int64_t dilation = transposed ? 1 : draw.of({1, 1, 2});
    Layer layer{transposed,
                draw.of({1, 1, 2}),
                draw.of({24, 33, 70}),
                draw.of({16, 33, 70}),
                draw.each(2, 7, transposed ? 10 : 18),
                {kernel, kernel},
                {stride, stride},
                {dilation, draw.of<int64_t>({1, dilation})}};
    if (draw.between(0, 4) == 0) {
      layer.space = {3, 7, 9};
      layer.kernel = joined({2}, layer.kernel);
      for (Ints* values : {&layer.strides, &layer.dilations}) *values = joined({1}, *values);
    }
    ASSERT_TRUE(draw.matches(convolve(draw, layer))) << seed;
    used += draw.trial.used("winograd") ? 1 : 0;
  }
  EXPECT_GT(used, 25);
}

TEST(Cpu, WinogradIsRightOnManyTilesAndOnDeepInputs) {
  for (const auto& [inputs, size] : {std::pair{20, 75}, {300, 14}, {150, 22}}) {
    Draw draw(inputs);
    draw.trial.settings.threads = 2;
    EXPECT_TRUE(draw.matches(convolve(draw, {false, 1, inputs, 32, {size, size}, {3, 3}, {1, 1}, {1, 1}})));
    EXPECT_TRUE(draw.trial.used("winograd"));
  }
}

TEST(Cpu, AccuracyModeUsesNoWinograd) {
  Draw draw(1);
  draw.trial.settings.accuracy = true;
  EXPECT_TRUE(draw.matches(convolve(draw, {false, 1, 150, 32, {22, 22}, {3, 3}, {1, 1}, {1, 1}})));
  EXPECT_FALSE(draw.trial.used("winograd"));
}

TEST(Cpu, ConvolutionsToFewChannelsAreRight) {
  for (int seed = 0; seed < 60; ++seed) {
    Draw draw(seed);
    Layer layer = any_layer(draw);
    layer.groups = 1;
    layer.inputs = draw.of({16, 40});
    layer.outputs = draw.between(1, 4);
    layer.space.back() = draw.between(5, 40);
    ASSERT_TRUE(draw.matches(convolve(draw, layer))) << seed;
  }
}

TEST(Cpu, MatMulIsRight) {
  for (int seed = 0; seed < 200; ++seed) {
    Draw draw(seed);
    const bool is_large = seed % 10 == 0;
    const int64_t k = is_large ? draw.of({0, 1100, 2500}) : draw.width();
    const Ints batch = draw.each(is_large ? 0 : draw.between(0, 2), 1, 3);
    const bool transpose_a = draw.flag();
    const bool transpose_b = draw.flag();
    const auto matrix = [&](int64_t free, bool depth_first) {
      if (draw.between(0, 9) == 0) return Ints{k};
      return joined(draw.some_of(batch), depth_first ? Ints{k, free} : Ints{free, k});
    };
    const Term a = draw.input(matrix(draw.flag() ? draw.width() : draw.between(1, 300), transpose_a));
    const Term b = draw.weights(matrix(draw.width(), !transpose_b));
    const Term y = a.apply("MatMul", {b}, {{"transpose_a", transpose_a}, {"transpose_b", transpose_b}});
    ASSERT_TRUE(draw.matches(draw.epilogue(y, -1))) << seed;
  }
}

TEST(Cpu, RecurrentLayersAreRight) {
  for (int seed = 0; seed < 60; ++seed) {
    Draw draw(seed);
    const int64_t gates = draw.of({1, 3, 4});
    const std::string direction = draw.of({"forward", "reverse", "bidirectional"});
    const int64_t directions = direction == "bidirectional" ? 2 : 1;
    const int64_t batch = draw.of({1, 2, 7});
    const int64_t steps = draw.between(0, 5);
    const int64_t hidden = draw.width();
    const Term x = draw.input({batch, directions, steps, gates * hidden});
    const Terms y =
        x.apply_all("Recurrence",
                    {draw.input({batch, directions, hidden}), draw.input({batch, directions, hidden}),
                     x.ints(draw.each(batch, 0, steps)), draw.weights({directions, gates * hidden, hidden}) * 0.25,
                     draw.trial.weights({directions, 3 * hidden})},
                    {{"gates", gates},
                     {"direction", direction},
                     {"clip", draw.of({0.0, 0.8})},
                     {"input_forget", draw.flag()},
                     {"linear_before_reset", draw.flag()},
                     {"weights_format", std::string(draw.of({"fico", "iofc"}))}});
    draw.trial.output(y[1]);
    draw.trial.output(y[2]);
    ASSERT_TRUE(draw.matches(y[0])) << seed;
  }
}

TEST(Cpu, AnErrorInAKernelReachesTheCallerAndTheRequestGoesOn) {
  Trial trial("CPU");
  const Term x = trial.input({1, 1, 3, 200});
  const Term h = trial.weights({1, 1, 200});
  trial.output(x.apply("Recurrence",
                       {h, h, trial.input({1}, element::i64), trial.weights({1, 200, 200}), trial.weights({1, 600})},
                       {{"gates", int64_t{1}}}));
  const auto with_length = [&](int64_t length) {
    return trial.matches_on(
        {random_tensor(element::f32, {1, 1, 3, 200}, 1), ir::make_tensor(element::i64, {1}, Ints{length})});
  };
  EXPECT_THAT([&] { with_length(4); },
              testing::ThrowsMessage<Exception>(testing::HasSubstr("Recurrence: a sequence has the length 4")));
  EXPECT_TRUE(with_length(3));
}

TEST(Cpu, AttentionIsRight) {
  for (int seed = 0; seed < 80; ++seed) {
    Draw draw(seed);
    const int64_t batch = draw.between(1, 2);
    const int64_t kv_heads = draw.between(1, 2);
    const int64_t heads = kv_heads * draw.between(1, 2);
    const int64_t depth = draw.of({1, 8, 21, 32});
    const int64_t queries = draw.width();
    const int64_t keys = seed % 8 == 0 ? draw.of({0, 700, 2100}) : draw.width();
    const Term q = draw.input({batch, queries, heads * depth}) * 4;
    ir::Values others{draw.input({draw.of<int64_t>({1, batch}), keys, kv_heads * depth}),
                      draw.input({batch, keys, kv_heads * draw.of({1, 7, 16, 35})})};
    if (draw.flag()) {
      const Term mask = draw.input(draw.some_of({batch, heads, queries, keys}));
      others.push_back(mask.apply("Less", {mask.like(-0.3)}).select(mask.like(-INFINITY), mask));
    }
    ASSERT_TRUE(
        draw.matches(draw.epilogue(q.apply("Attention", others, {{"heads", heads}, {"causal", draw.flag()}}), -1)))
        << seed;
  }
}

}  // namespace
}  // namespace tannin::test
