// Layout, chains and epilogues.

#include <gmock/gmock.h>

#include "tests/passes/optimized.hpp"

namespace tannin::test {
namespace {

using ir::concat;
using ir::Ints;
using ir::Term;

class Fusion : public testing::Test {
 protected:
  // Between a first and a last convolution, which with their Transpose are left out.
  std::string between(const Term& y) {
    const std::string all = kernels_of(s.giving({s.convolution(y, 1)}), {{{2, 3, 4, 6}}, {{1, 3, 3, 5}}});
    const std::string first = "Transpose Convolution";
    const std::string last = " Convolution(add)";
    EXPECT_THAT(all, testing::AllOf(testing::StartsWith(first), testing::EndsWith(last)));
    return all.substr(first.size(), all.size() - first.size() - last.size());
  }

  Sketch s;
  Term x = s.convolution(s.input({-1, 3, -1, -1}), 8);
};

TEST_F(Fusion, ABatchNormMergesWithTheBias) {
  const Term normal =
      x.apply("BatchNormInference", {s.weights({8}), s.weights({8}), s.weights({8}), s.weights({8}, 0.5, 1)},
              {{"epsilon", 1e-5}});
  EXPECT_EQ(between(normal.apply("Relu")), "(multiply+add+relu)");
}

TEST_F(Fusion, AShiftThatRoundsIsNotMerged) {
  Sketch own;
  const Term y = own.linear(own.input({3, 4}), 4);
  EXPECT_EQ(kernels_of(own.giving({(y + 0x1.8p23) - 0x1.8p23})), "MatMul(add+add+subtract)");
}

TEST_F(Fusion, AResidualIsPartOfTheLaterConvolution) {
  EXPECT_EQ(between((s.convolution(x, 8) + x).apply("Relu")), "(add) Convolution(add+add+relu)");
}

TEST_F(Fusion, StridedBranchesAreKnownToAgree) {
  const Term shortcut = s.convolution(x, 4, 1, 2);
  EXPECT_EQ(between(s.convolution(x, 4, 3, 2) + shortcut), "(add) Convolution(add) Convolution(add+add)");
}

TEST_F(Fusion, ATensorWithAnotherUserIsStillWritten) {
  EXPECT_EQ(between(concat({x.apply("Relu"), x}, 1)), "(add) Chain(relu) Concat");
}

TEST_F(Fusion, SqueezeAndExciteNeedsNoTranspose) {
  const Term gate = s.linear(x.reduce("ReduceMean", {2, 3}), 8).apply("Sigmoid").unsqueezed({2, 3});
  EXPECT_EQ(between(x * gate), "(add) ReduceMean MatMul(add+sigmoid) Chain(multiply)");
}

TEST_F(Fusion, ChannelsLastPassesThroughSplitsPadsAndSoftmax) {
  const ir::Terms halves = x.split(1, 2);
  const Term joined = concat({softmax(halves[1], 1), halves[0]}, 1);
  EXPECT_EQ(between(joined.padded(x.ints({0, 1, 1, 0}), x.ints({0, 0, 0, 1}), 2)), "(add) Split Softmax Concat Pad");
}

TEST_F(Fusion, AModelThatIsAlreadyChannelsLastLosesItsTransposes) {
  const Term tokens = s.linear(x.transposed({0, 2, 3, 1}).apply("MVN", {x.ints({3})}, {{"eps", 1e-5}}), 8);
  EXPECT_EQ(between(tokens.transposed({0, 3, 1, 2}) + x), "(add) Normalize MatMul(add+add)");
}

TEST_F(Fusion, AShuffleIsOneCopyAndItsActivationMovesBeforeIt) {
  const Term pixels = x.apply("DepthToSpace", {}, {{"block_size", int64_t{2}}, {"mode", std::string("depth_first")}});
  EXPECT_EQ(between(pixels.apply("Relu")), "(add+relu) Transpose");
  EXPECT_EQ(between(x.apply("ShuffleChannels", {}, {{"group", int64_t{2}}})), "(add) Transpose");
}

TEST_F(Fusion, ALongChainIsCutIntoPiecesThatADeviceCanHold) {
  Term y = softmax(x, 1);
  for (int step = 0; step < 20; ++step) y = y.apply("Sin") * s.weights({8, 1, 1}, 1, 2);
  Toy toy;
  const auto program = toy.compile(s.giving({y}));
  for (const auto& node : program->graph().nodes()) EXPECT_LE(node->inputs.size(), 8);
  EXPECT_THAT(between(y), testing::MatchesRegex(R"(\(add\) Softmax( Chain\([a-z+]*\)){3})"));
}

TEST_F(Fusion, AFusedNodeNamesAllTheLayersThatItStandsFor) {
  const Term y = x.apply("Relu");
  x.node->inputs[0].node->origins = {"conv"};
  x.node->origins = {"bias"};
  y.node->origins = {"relu"};
  Toy toy;
  const auto program = toy.compile(s.giving({y}));
  const ir::Node& fused = *program->graph().results[0]->inputs[0].node->inputs[0].node;
  EXPECT_THAT(fused.origins, testing::UnorderedElementsAre("conv", "bias", "relu"));
}

}  // namespace
}  // namespace tannin::test
