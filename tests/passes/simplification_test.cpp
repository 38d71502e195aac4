// Folding, and the rules for movement, arithmetic, sizes and linear ops.

#include <algorithm>

#include "tests/passes/optimized.hpp"

namespace tannin::test {
namespace {

using ir::concat;
using ir::Ints;
using ir::Term;

class Simplification : public testing::Test {
 protected:
  std::string kernels(const Term& y) { return kernels_of(s.giving({y})); }

  Sketch s;
  Term x = s.input({2, 4, 6});
};

TEST_F(Simplification, WorkOnConstantsIsDoneWhileCompiling) {
  EXPECT_EQ(kernels(x * (s.weights({4, 30}).matmul(s.weights({30, 6})) + x.size(1).to(element::f32))),
            "Chain(multiply)");
}

TEST_F(Simplification, FoldingMakesNoHugeConstant) {
  const Term wide = s.weights({1, 2000}).expanded(x.ints({600, 2000}));
  EXPECT_EQ(kernels(wide.reduce("ReduceMax", {0, 1}) + x), "Broadcast ReduceMax Chain(add)");
}

TEST_F(Simplification, RepeatedWorkIsDoneOnce) {
  EXPECT_EQ(kernels(softmax(x * 2) + softmax(x * 2)), "Chain(multiply) Softmax Chain(add)");
}

TEST_F(Simplification, RepeatedWorkIsFoundAmongManyUsers) {
  ir::Terms parts;
  for (int i = 0; i < 24; ++i) parts.push_back(softmax(x * (2 + i % 12)));
  const std::string names = kernels(ir::concat(parts, 0));
  EXPECT_EQ(std::ranges::count(split(names, ' '), "Softmax"), 12);
}

TEST_F(Simplification, WorkOnEqualWeightsIsDoneOnce) {
  const auto product = [&](float last) {
    const Tensor weights = random_tensor(element::f32, {4, 1, 6, 3000}, 1);
    weights.data<float>()[weights.get_size() - 1] = last;
    return softmax(x.matmul(x.graph->add_constant(weights)));
  };
  EXPECT_EQ(kernels(product(1) * product(1)), "MatMul Softmax Chain(multiply)");
  EXPECT_EQ(kernels(product(1) * product(2)), "MatMul Softmax MatMul Softmax Chain(multiply)");
}

TEST_F(Simplification, ADenseBlockGrowsOneConcat) {
  ir::Terms features{softmax(x)};
  for (int layer = 0; layer < 4; ++layer) features.push_back(s.linear(concat(features, 2), 5));
  const ir::Graph graph = s.giving({softmax(concat(features, 2))});
  EXPECT_TRUE(runs_alike_on_the_host(graph, {random_inputs(graph)}));
  Toy toy;
  const auto program = toy.compile(graph);
  for (const auto& node : program->graph().nodes()) EXPECT_TRUE(!node->is("Concat") || node->inputs.size() == 2);
}

TEST_F(Simplification, AdaptivePoolsWithEvenWindowsArePlain) {
  const Term image = s.input({1, 3, 12, 13});
  EXPECT_EQ(kernels(image.apply("AdaptiveAvgPool", {x.ints({4, 6})})), "Transpose AvgPool Transpose");
  EXPECT_EQ(kernels(image.apply("AdaptiveMaxPool", {x.ints({3, 13})})), "Transpose MaxPool Transpose");
  EXPECT_EQ(kernels(image.apply("AdaptiveAvgPool", {x.ints({12, 13})})), "");
  EXPECT_EQ(kernels(image.apply("AdaptiveAvgPool", {x.ints({5, 5})})), "AdaptiveAvgPool");
}

TEST_F(Simplification, AProductOfBytesThatBecomesFloatsIsDoneInFloats) {
  const auto product_type = [&](element::Type type) {
    Sketch own;
    const Term values = own.input({3, 40}, type);
    const Term a = values.to(element::i32) - own.input({1}, element::u8).to(element::i32);
    const Term b(*a.graph, a.graph->add_constant(random_tensor(element::i8, {40, 50}, 1, -128, 127)));
    const ir::Graph graph = own.giving({a.matmul(b.to(element::i32)).to(element::f32)});
    EXPECT_TRUE(runs_alike_on_the_host(
        graph, {{random_tensor(type, {3, 40}, 2, 0, 255), random_tensor(element::u8, {1}, 3, 0, 255)}}, 0));
    Toy toy;
    const auto program = toy.compile(graph);
    const auto nodes = program->graph().nodes();
    return (*std::ranges::find_if(nodes, [](const auto& node) { return node->is("MatMul"); }))->inputs[0].fact().type;
  };
  EXPECT_EQ(product_type(element::u8), element::f32);
  EXPECT_EQ(product_type(element::i32), element::i32);
}

TEST_F(Simplification, MovementThatMovesNothingGoes) {
  const Term none = x.ints({0, 0, 0});
  EXPECT_EQ(kernels(x.transposed({1, 2, 0}).transposed({2, 0, 1})), "");
  EXPECT_EQ(kernels(x.unsqueezed({1}).transposed({1, 0, 2, 3}).viewed({-1})), "");
  EXPECT_EQ(kernels(x.padded(none, none).slice(2, 0, 9).expanded(x.ints({2, 1, 6})).apply("Tile", {x.ints({1, 1, 1})})),
            "");
  EXPECT_EQ(kernels(concat({x.slice(1, 0, 1), x.slice(1, 1, 4), x.slice(1, 2, 2)}, 1)), "");
}

TEST_F(Simplification, AReversingSliceStays) { EXPECT_EQ(kernels(x.slice(2, 5, -100, -1)), "Slice"); }

TEST_F(Simplification, SlicesAlongDifferentAxesBecomeOne) {
  EXPECT_EQ(kernels(x.slice(1, 1, 4, 2).slice(-1, 0, 5, 2)), "Slice");
  EXPECT_EQ(kernels(x.slice(2, 1, 6).slice(-1, 0, 5, 2)), "Slice Slice");
}

TEST_F(Simplification, NestedConcatsBecomeOne) {
  EXPECT_EQ(kernels(concat({x, concat({x, x}, 1)}, 1)), "Concat");
  EXPECT_EQ(kernels(concat({x, concat({x, x}, 2)}, 2).slice(1, 1, 3)), "Concat Slice");
}

TEST_F(Simplification, AGatherOfEvenlySpacedRowsIsASlice) {
  EXPECT_EQ(kernels(x.gather(x.ints({1, 3, -1}), 2)), "Slice");
  EXPECT_EQ(kernels(x.gather(x.ints({1, 2, 4}), 2)), "Gather");
}

TEST_F(Simplification, IndicesThatRepeatAlongRowsMoveWholeRows) {
  const Term list = (x.slice(0, 0, 1).slice(1, 0, 3).slice(2, 0, 1) * 3.9).to(element::i64);
  const Term indices = list.expanded(x.ints({2, 3, 6})).to(element::i32);
  const std::string start = "Slice Chain(multiply+convert+convert) ";
  const Term rows = x.apply("GatherElements", {indices}, {{"axis", int64_t{1}}});
  EXPECT_EQ(kernels(rows), start + "Gather");
  EXPECT_EQ(kernels(x.apply("ScatterElementsUpdate", {indices, s.weights({2, 3, 6}), x.integer(1)})),
            start + "ScatterUpdate");
  EXPECT_EQ(kernels(x.apply("GatherElements", {indices}, {{"axis", int64_t{2}}})), start + "Broadcast GatherElements");
}

TEST_F(Simplification, BranchesWithTheSameBodiesRunOnce) {
  const Term condition = x.reduce("ReduceMax", {0, 1, 2}).apply("Greater", {x.like(0)});
  const auto branch = [&](double factor) {
    Sketch inner;
    const auto body = std::make_shared<const ir::Graph>(inner.giving({inner.input({2, 4, 6}) * factor}));
    return condition.apply("If", {x}, {{"then_body", body}, {"else_body", body}});
  };
  const ir::Graph graph = s.giving({branch(2), branch(3), branch(2)});
  EXPECT_TRUE(runs_alike_on_the_host(graph, {random_inputs(graph)}));
  Toy toy;
  const auto program = toy.compile(graph);
  EXPECT_EQ(std::ranges::count_if(program->graph().nodes(), [](const auto& node) { return node->is("If"); }), 2);
}

TEST_F(Simplification, NeedlessArithmeticGoes) {
  EXPECT_EQ(kernels(((x + 0) * 1).to(element::f64).to(element::f32)), "");
  EXPECT_EQ(kernels(x.to(element::i32).to(element::f32)), "Chain(convert+convert)");
  EXPECT_EQ(kernels(x + s.weights({6}).expanded(x.shape())), "Chain(add)");
  EXPECT_EQ(kernels(x.reduce("ReduceSum", {1}, true).expanded(x.shape()) * x), "ReduceSum Chain(multiply)");
}

TEST_F(Simplification, SmallPowersAreProductsAndRoots) {
  EXPECT_EQ(kernels(x.apply("Power", {x.like(3)})), "Chain(multiply+multiply)");
  EXPECT_EQ(kernels((x + 2).apply("Power", {x.like(-0.5)})), "Chain(add+sqrt+divide)");
}

TEST_F(Simplification, AConvolutionAbsorbsZeroPadding) {
  EXPECT_EQ(kernels(s.convolution(x.padded(x.ints({0, 0, 2}), x.ints({0, 0, 1})), 1)), "Transpose Convolution(add)");
  EXPECT_EQ(kernels(s.convolution(x.padded(x.ints({0, 0, 2}), x.ints({0, 0, 1}), 1), 1)),
            "Pad Transpose Convolution(add)");
}

TEST_F(Simplification, AnAverageOverTheWholeImageIsAMean) {
  EXPECT_EQ(kernels(x.apply("AvgPool", {}, {{"kernel", Ints{6}}})), "ReduceMean");
}

TEST_F(Simplification, AMatMulReadsItsOperandsEitherWayRound) {
  EXPECT_EQ(kernels(x.moved(1, 2).matmul(x)), "MatMul");
  EXPECT_EQ(kernels(s.linear(x.viewed({8, 6}), 5).viewed({2, 4, 5}).apply("Relu")), "MatMul(add+relu)");
}

TEST_F(Simplification, SizesScaledAsRealsKeepAResizeInChannelsLast) {
  Sketch own;
  const Term y = own.convolution(own.input({-1, 3, -1, -1}), 4);
  const Term factors(*y.graph, y.graph->add_constant(ir::make_tensor(element::f32, {4}, ir::Reals{1, 1, 2, 1.5})));
  const Term sizes = (y.shape().to(element::f32) * factors + 1e-5).apply("Floor").to(element::i64);
  const Term resized = y.apply("Interpolate", {sizes},
                               {{"mode", std::string("nearest")}, {"shape_calculation_mode", std::string("sizes")}});
  EXPECT_EQ(kernels_of(own.giving({resized.apply("Convolution", {own.weights({1, 4, 1, 1})})}),
                       {{{1, 3, 3, 5}}, {{2, 3, 4, 4}}}),
            "Transpose Convolution(add) Interpolate Convolution");
}

TEST_F(Simplification, HalfPrecisionIsComputedInF32AndItsWeightsStaySmall) {
  Sketch own;
  const Term rows = own.input({3, 100}, element::f16);
  const Term weights(*rows.graph, rows.graph->add_constant(random_tensor(element::f16, {50, 100}, 1)));
  ir::Graph graph = own.giving({rows.matmul(weights.transposed({1, 0}).transposed({1, 0}), true)});
  struct : passes::Target {
    bool supports(const ir::Node& /*node*/) const override { return true; }
    bool supports_epilogue(const ir::Node& /*node*/, const ir::Chain& /*epilogue*/) const override { return false; }
  } target;
  passes::optimize(graph, target);
  const ir::Value result = graph.results[0]->inputs[0];
  EXPECT_EQ(result.fact().type, element::f16);
  const ir::Node& matmul = *result.node->inputs[0].node;
  ASSERT_TRUE(matmul.is("MatMul"));
  EXPECT_EQ(matmul.outputs[0].fact.type, element::f32);
  EXPECT_EQ(matmul.inputs[1].fact().constant->stored_type(), element::f16);
}

}  // namespace
}  // namespace tannin::test
