// Products of f16 and bf16, on each matrix unit and on none. A unit that the device lacks is emulated. The inputs are
// exact in the narrow type, so a product's answer is the f32 reference's.

#include <cmath>

#include "system/error.hpp"
#include "tests/support/trial.hpp"

namespace tannin::test {
namespace {

using ir::Ints;
using ir::Term;

struct Unit {
  const char* name;
  element::Type type;
  /// What an algorithm's name has.
  const char* words;
};

struct NarrowTrial : Trial {
  explicit NarrowTrial(const Unit& unit) {
    precision = unit.type;
    settings.by_key["GPU_MATRIX_UNIT"] = unit.name;
  }
};

class GpuNarrow : public Gpu, public testing::WithParamInterface<Unit> {
 protected:
  static const Unit& unit() { return GetParam(); }

  static Term weights(Trial& trial, const Ints& sizes) { return trial.weights(sizes, unit().type); }
  static bool is(std::string_view name) { return unit().name == name; }
};

INSTANTIATE_TEST_SUITE_P(, GpuNarrow,
                         testing::Values(Unit{"NONE", element::f16, "gemm"}, Unit{"MMA", element::f16, "mma"},
                                         Unit{"DPAS_8", element::bf16, "dpas_8"},
                                         Unit{"DPAS_16", element::f16, "dpas_16"},
                                         Unit{"SUB_GROUPS", element::f16, "sub_groups"}),
                         [](const auto& info) { return std::string(info.param.name); });

Term convolve(const Term& x, std::string_view op, const Term& weights, int64_t stride = 1) {
  return x.apply(op, {weights},
                 {{"pads_begin", Ints{1, 1}}, {"pads_end", Ints{1, 1}}, {"strides", Ints{stride, stride}}});
}

TEST_P(GpuNarrow, MatMulGoesRoundItsRingOfSlabsAndAppliesItsEpilogue) {
  NarrowTrial trial(unit());
  const Term residual = trial.input({62, 61});
  trial.output((trial.input({62, 264}).matmul(weights(trial, {61, 264}), true) + residual).apply("Relu"));
  EXPECT_TRUE(trial.matches({{62, 61}, {62, 264}}));
  // Without faster arithmetic, so small a product is left to gemv.
  EXPECT_TRUE(trial.used(is("NONE") || is("SUB_GROUPS") ? "gem" : unit().words));
}

TEST_P(GpuNarrow, ConvolutionPadsWithZeros) {
  NarrowTrial trial(unit());
  trial.output(convolve(trial.input({1, 8, 15, 17}), "Convolution", weights(trial, {60, 8, 3, 3})));
  EXPECT_TRUE(trial.matches({{1, 8, 15, 17}}));
  EXPECT_TRUE(trial.used(unit().words));
}

TEST_P(GpuNarrow, EveryTileIsRightAtItsEdges) {
  if (is("NONE")) GTEST_SKIP() << "The portable tiles have a test of their own.";
  std::vector<std::pair<int64_t, int64_t>> tiles{{128, 64}, {128, 128}};
  if (is("SUB_GROUPS")) tiles.back() = {64, 32};
  if (is("MMA")) tiles.insert(tiles.end(), {{64, 64}, {128, 32}});
  for (const auto& [m, n] : tiles) {
    const std::string tile = fmt::format("gemm {}x{}", m, n);
    NarrowTrial trial(unit());
    trial.settings.by_key["GPU_FORCED_ALGORITHM"] = tile;
    const Term image = trial.input({1, 8, 3, m - 1});
    trial.output(image.apply("Convolution", {weights(trial, {n - 3, 8, 3, 1})}));
    EXPECT_TRUE(trial.matches({{1, 8, 3, m - 1}}));
    EXPECT_TRUE(trial.used(tile + " on"));
  }
}

TEST_P(GpuNarrow, LargeProductsTakeAWideTile) {
  NarrowTrial trial(unit());
  trial.output(trial.input({4090, 64}).matmul(weights(trial, {64, 125})));
  EXPECT_TRUE(trial.matches({{4090, 64}}));
  EXPECT_TRUE(trial.used("gemm 128x"));
}

// The weights of attention are rounded too.
constexpr double attention_tolerance = 4e-3;

TEST_P(GpuNarrow, AttentionHidesWhatAMaskedKeyHolds) {
  NarrowTrial trial(unit());
  const Term q = trial.input({1, any, 2 * 24});
  const Term k = trial.input({1, any, 24});
  trial.output(q.apply("Attention", {k, trial.input({1, any, 24}), trial.input({any, any})}, {{"heads", int64_t{2}}}));
  std::vector<Tensor> inputs = trial.random({{1, 5, 48}, {1, 67, 24}, {1, 67, 24}, {5, 67}});
  EXPECT_TRUE(trial.matches_on(inputs, attention_tolerance));
  if (!is("NONE") && !is("SUB_GROUPS")) {
    EXPECT_TRUE(trial.used(unit().words));
  }

  // Only query 0 sees key 3, and none sees key 66.
  float* mask = inputs[3].data<float>();
  for (int query = 0; query < 5; ++query) mask[query * 67 + 66] = mask[query * 67 + 3] = -INFINITY;
  mask[3] = 0;
  inputs[1].data<float>()[66 * 24] = inputs[2].data<float>()[66 * 24 + 1] = inputs[2].data<float>()[3 * 24 + 2] = NAN;
  inputs[2].data<float>()[3 * 24 + 23] = -INFINITY;
  EXPECT_TRUE(trial.matches_on(inputs, attention_tolerance));
}

/// The code round a unit's own file is the same for all, so one unit covers it.
class GpuTensorCores : public Gpu {
 protected:
  static Unit unit() { return {"MMA", element::bf16, "mma"}; }
};

TEST_F(GpuTensorCores, TakeFactorsThatAreTransposedOrNotInWholeRuns) {
  for (const bool transposed : {false, true}) {
    NarrowTrial trial(unit());
    const Ints a = transposed ? Ints{3, 21, 30} : Ints{3, 30, 21};
    const Ints b = transposed ? Ints{3, 35, 21} : Ints{3, 21, 35};
    const Term left = trial.input(a);
    trial.output(left.apply("MatMul", {trial.input(b)}, {{"transpose_a", transposed}, {"transpose_b", transposed}}));
    EXPECT_TRUE(trial.matches({a, b}));
    EXPECT_TRUE(trial.used("mma"));
  }
}

TEST_F(GpuTensorCores, TakeThreeChannelsPhasesAndIntegerWeights) {
  NarrowTrial trial(unit());
  trial.output(convolve(trial.input({1, 3, 9, 12}), "Convolution", trial.weights({24, 3, 5, 5}, element::i8), 2));
  trial.output(
      convolve(trial.input({1, 16, 4, 5}), "ConvolutionBackpropData", trial.weights({16, 24, 4, 3}, element::bf16), 2));
  EXPECT_TRUE(trial.matches({{1, 3, 9, 12}, {1, 16, 4, 5}}));
  EXPECT_TRUE(trial.used("implicit gemm 32x64 on"));
  EXPECT_TRUE(trial.used("phased gemm 32x64 on"));
}

TEST_F(GpuTensorCores, TakeTheDeepestHeads) {
  NarrowTrial trial(unit());
  trial.output(trial.input({1, 3, 75}).apply("Attention", {trial.input({1, 5, 75}), trial.input({1, 5, 75})}));
  EXPECT_TRUE(trial.matches({{1, 3, 75}, {1, 5, 75}, {1, 5, 75}}, 4e-3));
  EXPECT_TRUE(trial.used("mma"));
}

TEST_F(GpuTensorCores, SliceADeepProduct) {
  NarrowTrial trial(unit());
  trial.output(trial.input({30, 1200}).matmul(trial.weights({1200, 20}, element::bf16)));
  EXPECT_TRUE(trial.matches({{30, 1200}}));
  EXPECT_TRUE(trial.used("mma split"));
}

TEST_F(GpuTensorCores, LargeCausalAttentionIsRightOnEitherSideOfItsTiles) {
  for (const int64_t depth : {64, 75}) {
    NarrowTrial trial(unit());
    const Term q = trial.input({1, any, depth});
    const Term k = trial.input({1, any, depth});
    trial.output(q.apply("Attention", {k, trial.input({1, any, depth})}, {{"causal", true}}));
    for (const auto& [queries, keys] : {std::pair{1, 1}, {63, 65}, {130, 129}, {3, 0}}) {
      EXPECT_TRUE(trial.matches({{1, queries, depth}, {1, keys, depth}, {1, keys, depth}}, attention_tolerance));
    }
    EXPECT_TRUE(trial.used("mma"));
  }
}

TEST_F(Gpu, NarrowTensorsStayNarrowBetweenLayers) {
  Trial trial;
  trial.precision = element::f16;
  const Term first = convolve(trial.input({1, 8, 9, 9}), "Convolution", trial.weights({8, 8, 3, 3}, element::f16));
  const Term pooled = first.apply("Relu").apply("MaxPool", {}, {{"kernel", Ints{2, 2}}, {"strides", Ints{2, 2}}});
  const Term spread = convolve(pooled, "GroupConvolution", trial.weights({8, 1, 1, 3, 3}));
  trial.output(convolve(spread, "Convolution", trial.weights({4, 8, 3, 3}, element::f16)));
  EXPECT_TRUE(trial.matches({{1, 8, 9, 9}}, 2e-3));
  const auto program = compile(trial.graph, "GPU", {}, {element::f16});
  for (const auto& node : program->graph().nodes()) {
    if (node->channels_last) {
      EXPECT_EQ(node->inputs[0].fact().type, element::f16) << node->to_string();
    }
  }
}

}  // namespace
}  // namespace tannin::test
