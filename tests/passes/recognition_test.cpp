// Activations, norms and attention that a model spells out in primitives.

#include <cmath>

#include "tests/passes/optimized.hpp"

namespace tannin::test {
namespace {

using ir::Term;

class Recognition : public testing::Test {
 protected:
  std::string kernels(const Term& y) { return kernels_of(s.giving({y})); }
  static Term clamp(const Term& y, double low, double high) {
    return y.apply("Clamp", {}, {{"min", low}, {"max", high}});
  }
  static Term mean(const Term& y, const ir::Ints& axes = {-1}) { return y.reduce("ReduceMean", axes, true); }
  static Term power(const Term& y, double exponent) { return y.apply("Power", {y.like(exponent)}); }

  Sketch s;
  Term x = s.input({2, 6, 8});
};

TEST_F(Recognition, Activations) {
  const Term y = x * 5;
  EXPECT_EQ(kernels(y.apply("Sigmoid") * y), "Chain(multiply+swish)");
  EXPECT_EQ(kernels(y * 0.5 * ((y / std::sqrt(2)).apply("Erf") + 1)), "Chain(multiply+gelu_erf)");
  EXPECT_EQ(kernels(y * (((y + power(y, 3) * 0.044715) * 0.7978846).apply("Tanh") + 1) * 0.5),
            "Chain(multiply+gelu_tanh)");
  EXPECT_EQ(kernels(y * y.apply("SoftPlus").apply("Tanh")), "Chain(multiply+mish)");
  EXPECT_EQ(kernels(clamp(y + 3, 0, 6) / 6), "Chain(multiply+hsigmoid)");
  EXPECT_EQ(kernels(y * clamp(y + 3, 0, 6) / 6), "Chain(multiply+hswish)");
  EXPECT_EQ(kernels(y.apply("Maximum", {y.like(0)}).apply("Relu")), "Chain(multiply+relu)");
  EXPECT_EQ(kernels(y.apply("Relu").apply("Minimum", {y.like(2)})), "Chain(multiply+clamp)");
  EXPECT_EQ(kernels(y.apply("Maximum", {y * 0.1})), "Chain(multiply+leaky_relu)");
}

TEST_F(Recognition, NearMissesStayAsTheyAre) {
  EXPECT_EQ(kernels(clamp(x * 5 + 3, 0, 5) / 6), "Chain(multiply+add+clamp+divide)");
  EXPECT_EQ(kernels(x.apply("Maximum", {x * 2})), "Chain(multiply+maximum)");
  EXPECT_EQ(kernels(((x / 1.5).apply("Erf") + 1) * x * 0.5), "Chain(divide+erf+add+multiply+multiply)");
}

TEST_F(Recognition, LayerNormWithItsScaleAndShift) {
  const Term centred = x - mean(x);
  const Term normal = centred / (mean(power(centred, 2)) + 1e-5).apply("Sqrt");
  EXPECT_EQ(kernels(normal * s.weights({8}) + s.weights({8})), "Normalize(multiply+add)");
}

TEST_F(Recognition, LayerNormAsTensorFlowWritesIt) {
  const Term average = mean(x);
  const Term factor = power(mean(x.apply("SquaredDifference", {average})) + 1e-3, -0.5) * s.weights({8});
  EXPECT_EQ(kernels(x * factor + (s.weights({8}) - average * factor)), "Normalize(multiply+add)");
}

TEST_F(Recognition, RmsAndL2Norms) {
  EXPECT_EQ(kernels(s.weights({8}) * (x * power(mean(power(x, 2)) + 1e-6, -0.5))), "Normalize(multiply)");
  EXPECT_EQ(kernels(x.apply("NormalizeL2", {x.ints({2})}, {{"eps", 1e-3}, {"eps_mode", std::string("add")}})),
            "Normalize(multiply)");
}

TEST_F(Recognition, GroupNormsStayInChannelsLast) {
  const Term y = s.convolution(x, 12);
  const Term spelled = y.viewed({2, 3, -1}).apply("MVN", {x.ints({2})}, {{"eps", 1e-5}}).reshaped({y.shape()});
  EXPECT_EQ(kernels(s.convolution(spelled, 1)), "Transpose Convolution(add) Normalize Convolution(add)");
  const Term named = y.apply("GroupNormalization", {s.weights({12}), s.weights({12})},
                             {{"num_groups", int64_t{4}}, {"epsilon", 1e-5}});
  EXPECT_EQ(kernels(s.convolution(named.apply("Swish"), 1)),
            "Transpose Convolution(add) Normalize(multiply+add+swish) Convolution(add)");
}

class Attention : public testing::Test {
 protected:
  // [batch, heads, tokens, 4]
  Term heads(const Term& rows, int64_t count = 2) {
    return s.linear(rows, 4 * count).reshaped({rows.sizes(0, 2), rows.ints({count, 4})}).transposed({0, 2, 1, 3});
  }
  std::string kernels(const Term& attended, const std::vector<std::vector<ir::Ints>>& shapes) {
    return kernels_of(
        s.giving({s.linear(attended.transposed({0, 2, 1, 3}).viewed({0, 0, attended.dims()[1].value() * 4}), 8) + x}),
        shapes);
  }

  Sketch s;
  Term x = s.input({-1, -1, 8});
};

TEST_F(Attention, ItsProjectionsMergeAndItsTransposesCancel) {
  const Term q = heads(x), k = heads(x), v = heads(x);
  const std::vector<std::vector<ir::Ints>> shapes{{{2, 5, 8}}, {{1, 1, 8}}, {{3, 0, 8}}, {{1, 9, 8}}};
  const std::string fused = "MatMul(add) VariadicSplit Attention MatMul(add+add)";
  EXPECT_EQ(kernels(softmax(q.matmul(k.moved(3, 2)) / 2).matmul(v), shapes), fused);
  EXPECT_EQ(kernels(softmax((q * 0.7).matmul(k.moved(3, 2) * 0.7)).matmul(v), shapes), fused);
  EXPECT_EQ(kernels(q.apply("ScaledDotProductAttention", {k, v}, {{"causal", true}}), shapes), fused);
}

TEST_F(Attention, ProjectionsMergeWithTheirWeightsEitherWayRound) {
  const auto project = [&] {
    return (x.matmul(s.weights({8, 8})) + s.weights({8})).viewed({0, 0, 2, 4}).transposed({0, 2, 1, 3});
  };
  const Term q = project(), k = project(), v = project();
  EXPECT_EQ(kernels(q.apply("ScaledDotProductAttention", {k, v}), {{{2, 5, 8}}}),
            "MatMul(add) VariadicSplit Attention MatMul(add+add)");
}

TEST_F(Attention, MasksAreAddedOrSelected) {
  const Term mask = s.input({-1, 1, 1, -1});
  const Term scores = heads(x).matmul(heads(x), true) * 0.5;
  const Term v = heads(x);
  const std::vector<std::vector<ir::Ints>> shapes{{{2, 9, 8}, {2, 1, 1, 9}}, {{3, 12, 8}, {1, 1, 1, 12}}};
  EXPECT_EQ(kernels(softmax(scores + mask).matmul(v), shapes), "MatMul(add) VariadicSplit Attention MatMul(add+add)");
  const Term selected = mask.apply("Less", {mask.like(-0.5)}).select(mask.like(-3e38), scores);
  EXPECT_EQ(kernels(softmax(selected).matmul(v), shapes),
            "Chain(less+select) MatMul(add) VariadicSplit Attention MatMul(add+add)");
}

TEST_F(Attention, KeysThatSeveralHeadsShareAreNotRepeated) {
  const auto repeated = [&](const Term& y) {
    const Term wide = y.unsqueezed({2}).expanded(ir::concat({y.sizes(0, 2), y.ints({3}), y.sizes(2)}));
    return wide.reshaped({y.size(0), y.ints({6}), y.sizes(2)});
  };
  const Term q = heads(x, 6), k = repeated(heads(x)), v = repeated(heads(x));
  EXPECT_EQ(kernels(q.apply("ScaledDotProductAttention", {k, v}), {{{2, 5, 8}}, {{1, 1, 8}}}),
            "MatMul(add) VariadicSplit Attention MatMul(add+add)");
}

TEST_F(Attention, TokensFirstAsPyTorchsOwnLayerHasThem) {
  Sketch own;
  const Term rows = own.input({-1, 5, 8});
  const Term packed = own.linear(rows.transposed({1, 0, 2}), 24).viewed({5, 0, 3, 8}).transposed({2, 0, 1, 3});
  const auto part = [&](int64_t i) {
    return packed.at(0, i).viewed({5, -1, 4}).transposed({1, 0, 2}).viewed({-1, 2, 5, 4});
  };
  const Term attended =
      (part(0) * 0.7).apply("ScaledDotProductAttention", {part(1), part(2), rows.like(0), rows.like(0.7)});
  const Term y =
      own.linear(attended.transposed({2, 0, 1, 3}).viewed({-1, 8}), 8).viewed({5, -1, 8}).transposed({1, 0, 2});
  EXPECT_EQ(kernels_of(own.giving({y + rows}), {{{2, 5, 8}}, {{1, 5, 8}}}),
            "MatMul(add) Slice Slice Slice Attention MatMul(add+add)");
}

TEST_F(Attention, ScoresThatAreAlsoAnOutputAreKept) {
  const Term weights = softmax(x.matmul(x, true));
  EXPECT_EQ(kernels_of(s.giving({weights.matmul(x), weights}), {{{2, 5, 8}}}), "MatMul Softmax MatMul");
}

}  // namespace
}  // namespace tannin::test
