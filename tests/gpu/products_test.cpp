// Matmul, convolution and attention. Shapes are dynamic wherever they can be, so that one program covers many sizes.

#include <algorithm>
#include <cmath>

#include "runtime/devices.hpp"
#include "system/error.hpp"
#include "tests/support/trial.hpp"

namespace tannin::test {
namespace {

using ir::Ints;
using ir::Term;

Term convolve(const Term& x, std::string_view op, const Term& weights, ir::Attributes attributes, int64_t pad = 0) {
  for (const char* name : {"pads_begin", "pads_end"}) {
    if (attributes.find(name) == nullptr) attributes.set(name, Ints(x.rank() - 2, pad));
  }
  return x.apply(op, {weights}, std::move(attributes));
}

TEST_F(Gpu, MatMulIsRightOnEitherSideOfEachTile) {
  for (const int64_t n : {15, 33, 65}) {
    Trial trial;
    trial.output(trial.input({any, 19}).matmul(trial.weights({n, 19}), true));
    for (const int64_t m : {1, 3, 4, 5, 31, 33, 63, 64, 65, 127, 129, 255, 257}) EXPECT_TRUE(trial.matches({{m, 19}}));
  }
}

TEST_F(Gpu, EveryTileIsRightAtItsEdges) {
  const auto device = runtime::find_device("GPU");
  const bool is_intel = device->properties().at("DEVICE_ARCHITECTURE").as<std::string>().ends_with("0x8086");
  for (const auto& [m, n] : {std::pair<int64_t, int64_t>{128, 128}, {128, 64}, {64, 64}, {128, 32}, {256, 16}}) {
    if (n == 128 && is_intel && !device->is_stand_in()) continue;
    const std::string tile = fmt::format("gemm {}x{}", m, n);
    Trial trial;
    trial.settings.by_key["GPU_FORCED_ALGORITHM"] = tile;
    const Term x = trial.input({1, 12, 2, m + 3});
    trial.output(convolve(x, "Convolution", trial.weights({n - 1, 12, 2, 1}), {}));
    trial.output(trial.input({m - 1, 9}).matmul(trial.weights({9, n + 1})));
    EXPECT_TRUE(trial.matches({{1, 12, 2, m + 3}, {m - 1, 9}}));
    EXPECT_TRUE(trial.used("implicit " + tile));
  }
}

TEST_F(Gpu, MatMulSlicesADeepProductOfFewTiles) {
  Trial trial;
  trial.output(
      (trial.input({any, 1501}).matmul(trial.weights({1501, 42}, element::f16)) + trial.weights({42})).apply("Relu"));
  for (const int64_t m : {1, 2, 37}) EXPECT_TRUE(trial.matches({{m, 1501}}));
  EXPECT_EQ(trial.steps(), 1);
  EXPECT_TRUE(trial.used("gemv"));
  EXPECT_TRUE(trial.used("split"));
}

TEST_F(Gpu, MatMulReadsEveryStoredTypeOfWeights) {
  for (const element::Type stored : {element::bf16, element::i8, element::u8, element::i4}) {
    Trial trial;
    trial.output(trial.input({2, 24}).matmul(trial.weights({10, 24}, stored), true));
    EXPECT_TRUE(trial.matches({{2, 24}})) << stored;
  }
}

TEST_F(Gpu, MatMulKeepsCompressedWeightsAsCodes) {
  struct Case {
    element::Type codes;
    element::Type scales;
    bool transposed;
    int64_t group;
  };
  constexpr int64_t k = 96;
  constexpr int64_t n = 70;
  for (const auto& [codes, scales, transposed, group] : {Case{element::u4, element::f16, true, 32},
                                                         {element::i4, element::f32, false, 8},
                                                         {element::i8, element::f16, true, k}}) {
    const Ints grades{k * n / group};
    const ir::Constant weights(ir::Compression{
        .codes =
            ir::Constant(random_tensor(codes, transposed ? Ints{n, k} : Ints{k, n}, 1, codes.is_signed() ? -8 : 0, 7)),
        .scales = ir::Constant(random_tensor(scales, grades, 2)).widened(element::f32),
        .zeros = ir::Constant(random_tensor(element::u8, grades, 3, 0, 9)).widened(element::f32),
        .group = group,
        .inner = transposed ? 1 : n});
    Trial trial;
    trial.output(trial.input({any, k}).matmul(trial.graph.add_constant(weights), transposed));
    for (const int64_t m : {1, 3, 33}) EXPECT_TRUE(trial.matches({{m, k}})) << codes;
    EXPECT_TRUE(trial.used("gemv"));
    const size_t held = compile(trial.graph, "GPU")->backend().ledger()->total();
    EXPECT_EQ(held, k * 72 * codes.bitwidth() / 8 + k / group * 72 * 2 * scales.size()) << "rows are padded to 72";
  }
}

TEST_F(Gpu, MatMulTransposesAndBroadcastsComputedOperands) {
  for (const bool transposed : {false, true}) {
    Trial trial;
    const Term a = trial.input({any, any, any, any});
    const Term b = trial.input({any, any, any, any});
    trial.output(a.apply("MatMul", {b}, {{"transpose_a", transposed}, {"transpose_b", transposed}}));
    const auto matches = [&](Ints a_sizes, Ints b_sizes) {
      if (transposed) std::swap(a_sizes[2], a_sizes[3]);
      if (transposed) std::swap(b_sizes[2], b_sizes[3]);
      return trial.matches({a_sizes, b_sizes});
    };
    for (const int64_t k : {0, 1, 15, 16, 17, 36}) EXPECT_TRUE(matches({1, 2, 35, k}, {1, 2, k, 67}));
    EXPECT_TRUE(matches({2, 1, 3, 70}, {1, 3, 70, 5}));
    EXPECT_TRUE(matches({1, 1, 130, 8}, {2, 2, 8, 132}));
  }
}

TEST_F(Gpu, MatMulTakesVectors) {
  Trial trial;
  const Term matrices = trial.input({2, 5, 5});
  const Term vector = trial.input({5});
  trial.output(matrices.matmul(vector) + trial.weights({5}));
  trial.output(vector.matmul(matrices));
  trial.output(vector.matmul(vector));
  trial.output(matrices.matmul(trial.weights({3, 1, 5, 2})));
  EXPECT_TRUE(trial.matches({{2, 5, 5}, {5}}));
}

TEST_F(Gpu, ConvolutionHandlesStridesDilationsAndUnevenPads) {
  for (const int64_t channels : {3, 8}) {
    Trial trial;
    const Term x = trial.input({any, channels, any, any});
    trial.output(convolve(
        x, "Convolution", trial.weights({13, channels, 3, 2}),
        {{"strides", Ints{2, 1}}, {"dilations", Ints{1, 3}}, {"pads_begin", Ints{1, 0}}, {"pads_end", Ints{2, 4}}}));
    for (const Ints& sizes : {Ints{1, channels, 1, 1}, {2, channels, 9, 14}, {1, channels, 33, 16}})
      EXPECT_TRUE(trial.matches({sizes}));
    EXPECT_TRUE(trial.used("implicit"));
  }
}

TEST_F(Gpu, ConvolutionRunsInOneAndThreeDimensionsWithGroups) {
  Trial trial;
  trial.output(
      convolve(trial.input({2, 6, 21}), "GroupConvolution", trial.weights({3, 5, 2, 4}), {{"strides", Ints{3}}}, 2));
  trial.output(convolve(trial.input({2, 8, 4, 5, 6}), "GroupConvolution",
                        trial.weights({2, 3, 4, 3, 2, 3}, element::f16), {}, 1));
  EXPECT_TRUE(trial.matches({{2, 6, 21}, {2, 8, 4, 5, 6}}));
}

TEST_F(Gpu, ConvolutionFusesBiasResidualAndActivationWhenSliced) {
  Trial trial;
  const Term residual = trial.input({1, 20, 5, 5});
  const Term y = convolve(trial.input({1, 132, 5, 5}), "Convolution", trial.weights({20, 132, 3, 3}), {}, 1);
  trial.output((y + trial.weights({1, 20, 1, 1}) + residual).apply("Relu"));
  EXPECT_TRUE(trial.matches({{1, 20, 5, 5}, {1, 132, 5, 5}}));
  EXPECT_TRUE(trial.used("split"));
}

TEST_F(Gpu, ConvolutionsReadAndWritePartsOfAConcatenation) {
  Trial trial;
  const Term x = trial.input({1, 4, 6, 7});
  const Term left = convolve(x, "Convolution", trial.weights({5, 4, 1, 1}), {});
  const Term right = convolve(left, "Convolution", trial.weights({7, 5, 3, 3}), {}, 1);
  trial.output(convolve(ir::concat({left, right}, 1), "Convolution", trial.weights({3, 12, 1, 1}), {}));
  EXPECT_TRUE(trial.matches({{1, 4, 6, 7}}));
  EXPECT_EQ(trial.steps(), 5) << "three convolutions and two transposes, with no copy for the concatenation";
}

TEST_F(Gpu, RowsOfWholeQuadsDoNotLieOutOfLineInAConcatenation) {
  for (const int64_t before : {5, 8}) {
    Trial trial;
    const Term x = trial.input({1, 4, 6, 7});
    const Term left = convolve(x, "Convolution", trial.weights({before, 4, 1, 1}), {});
    const Term right = convolve(left, "Convolution", trial.weights({8, before, 3, 3}), {}, 1);
    trial.output(convolve(ir::concat({left, right}, 1), "Convolution", trial.weights({3, before + 8, 1, 1}), {}));
    EXPECT_TRUE(trial.matches({{1, 4, 6, 7}}));
    EXPECT_EQ(trial.steps(), before == 8 ? 5 : 6);
  }
}

TEST_F(Gpu, WinogradIsRightWherePatchesLeaveTheImage) {
  Trial trial;
  trial.settings.by_key["GPU_FORCED_ALGORITHM"] = "winograd";
  const Term y =
      convolve(trial.input({2, 5, 7, 9}), "Convolution", trial.weights({6, 5, 3, 3}), {{"pads_begin", Ints{0, 2}}}, 1);
  trial.output((y + trial.weights({6, 1, 1})).apply("Relu"));
  EXPECT_TRUE(trial.matches({{2, 5, 7, 9}}));
  EXPECT_TRUE(trial.used("winograd"));
}

Tensor repeated(const Tensor& image, int64_t count) {
  Ints sizes = ir::sizes_of(image);
  sizes[0] = count;
  Tensor batch = ir::make_tensor(element::f32, sizes);
  for (int64_t i = 0; i < count; ++i)
    std::copy_n(image.data<float>(), image.get_size(), batch.data<float>() + i * image.get_size());
  return batch;
}

TEST_F(Gpu, LargeConvolutionsUseWinogradUnlessAccuracyIsAskedFor) {
  Trial trial;
  const Term weights = trial.weights({126, 129, 3, 3}, element::f16);
  const Term y = convolve(trial.input({any, 129, any, any}), "Convolution", weights, {{"pads_begin", Ints{0, 2}}}, 1);
  trial.output((y + trial.weights({126, 1, 1})).apply("Relu"));
  const auto uses_winograd = [](Runner& runner) {
    return std::ranges::contains(runner.executor().profile(), "winograd", &runtime::StepProfile::algorithm);
  };
  const Tensor image = random_tensor(element::f32, {1, 129, 16, 14}, 1);
  const Tensor answer = run(trial.graph, "REFERENCE", {image})[0];

  Runner fast(trial.graph, "GPU", {.profiling = true});
  EXPECT_TRUE(is_close(fast.run({image})[0], answer));
  EXPECT_FALSE(uses_winograd(fast));
  // There are more patches than go through at once.
  EXPECT_TRUE(is_close(fast.run({repeated(image, 59)})[0], repeated(answer, 59)));
  EXPECT_TRUE(uses_winograd(fast));

  Runner exact(trial.graph, "GPU", {.accuracy = true, .profiling = true});
  EXPECT_TRUE(is_close(exact.run({repeated(image, 24)})[0], repeated(answer, 24), 1e-6));
  EXPECT_FALSE(uses_winograd(exact));
}

TEST_F(Gpu, TransposedConvolutionCoversEveryPhase) {
  const std::vector<std::pair<Ints, ir::Attributes>> cases{
      {{4, 4}, {{"strides", Ints{2, 2}}, {"pads_begin", Ints{1, 1}}, {"pads_end", Ints{1, 1}}}},
      {{3, 2}, {{"strides", Ints{2, 3}}, {"pads_begin", Ints{2, 0}}, {"output_padding", Ints{1, 2}}}},
      {{3, 3}, {{"strides", Ints{2, 3}}, {"dilations", Ints{2, 2}}, {"pads_begin", Ints{0, 4}}}},
      {{3, 1}, {}},
  };
  for (const auto& [kernel, attributes] : cases) {
    Trial trial;
    const Term weights = trial.weights({2, 4, 3, kernel[0], kernel[1]});
    trial.output(convolve(trial.input({any, 8, any, any}), "GroupConvolutionBackpropData", weights, attributes) + 1);
    for (const Ints& sizes : {Ints{1, 8, 2, 2}, {2, 8, 7, 10}}) EXPECT_TRUE(trial.matches({sizes}));
    EXPECT_TRUE(trial.used("phased"));
  }
}

TEST_F(Gpu, TransposedConvolutionTakesComputedWeightsAndAnOutputSize) {
  Trial trial;
  const Term x = trial.input({1, 3, 2, 3, 4});
  trial.output(x.apply("ConvolutionBackpropData", {trial.input({3, 5, 2, 3, 2}), x.ints({7, 6, 9})},
                       {{"strides", Ints{2, 2, 2}}, {"auto_pad", std::string("same_upper")}}));
  EXPECT_TRUE(trial.matches({{1, 3, 2, 3, 4}, {3, 5, 2, 3, 2}}));
}

TEST_F(Gpu, DepthwiseConvolutionIsRightAtEveryWidth) {
  Trial trial;
  const Term x = trial.input({any, 6, any, any});
  trial.output(convolve(x, "GroupConvolution", trial.weights({6, 1, 1, 3, 3}, element::f16), {}, 1).apply("HSwish"));
  trial.output(convolve(x, "GroupConvolution", trial.weights({6, 1, 1, 5, 5}), {{"strides", Ints{2, 2}}}, 2));
  trial.output(convolve(x, "GroupConvolution", trial.weights({6, 1, 1, 2, 3}), {{"dilations", Ints{1, 2}}}, 2));
  trial.output(
      convolve(x, "GroupConvolutionBackpropData", trial.weights({6, 1, 1, 4, 4}), {{"strides", Ints{2, 3}}}, 1));
  for (const int64_t width : {1, 3, 4, 5, 9}) EXPECT_TRUE(trial.matches({{2, 6, 4, width}}));
  EXPECT_TRUE(trial.used("depthwise lines"));
}

Term attend(const Term& q, ir::Values others, int64_t heads, bool causal) {
  return q.apply("Attention", std::move(others), {{"heads", heads}, {"causal", causal}});
}

TEST_F(Gpu, AttentionIsRightOnEitherSideOfItsTiles) {
  for (const bool causal : {false, true}) {
    Trial trial;
    const Term q = trial.input({any, any, 4 * 34});
    const Term k = trial.input({any, any, 2 * 34});
    trial.output(attend(q, {k, trial.input({any, any, 2 * 7})}, 4, causal));
    for (const auto& [queries, keys] : {std::pair{1, 1}, {31, 65}, {33, 64}, {66, 63}, {3, 0}}) {
      EXPECT_TRUE(trial.matches({{1, queries, 4 * 34}, {1, keys, 2 * 34}, {1, keys, 2 * 7}}));
    }
    EXPECT_TRUE(trial.matches({{2, 5, 4 * 34}, {1, 6, 2 * 34}, {2, 6, 2 * 7}}));
  }
}

TEST_F(Gpu, AttentionTakesDeepValues) {
  Trial trial;
  const Term q = trial.input({1, 5, 8});
  trial.output(attend(q, {trial.input({1, 70, 8}), trial.input({1, 70, 131})}, 1, false));
  EXPECT_TRUE(trial.matches({{1, 5, 8}, {1, 70, 8}, {1, 70, 131}}));
}

TEST_F(Gpu, AttentionBroadcastsMasks) {
  Trial trial;
  const Term q = trial.input({2, 5, 16});
  const Term k = trial.input({2, 70, 16});
  const Term v = trial.input({2, 70, 2 * 3});
  trial.output(attend(q, {k, v, trial.input({any, any, any, any})}, 2, false));
  for (const Ints& sizes : {Ints{2, 2, 5, 70}, {2, 1, 1, 70}, {1, 2, 5, 1}}) {
    // Minus infinity hides the first tile of keys from some queries, and all keys from others.
    const Tensor mask = random_tensor(element::f32, sizes, 4);
    std::fill_n(mask.data<float>(), std::min<int64_t>(sizes[3], 66), -INFINITY);
    EXPECT_TRUE(trial.matches_on({random_tensor(element::f32, {2, 5, 16}, 1, -4, 4),
                                  random_tensor(element::f32, {2, 70, 16}, 2, -4, 4),
                                  random_tensor(element::f32, {2, 70, 2 * 3}, 3), mask}));
  }
}

}  // namespace
}  // namespace tannin::test
