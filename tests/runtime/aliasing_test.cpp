#include "tests/support/sketch.hpp"

namespace tannin::test {
namespace {

using ir::concat;
using ir::Term;

// How many nodes of this op had work to do. The results are checked too.
int executed(const ir::Graph& graph, std::string_view op) {
  const std::vector<Tensor> inputs = random_inputs(graph);
  EXPECT_TRUE(runs_alike_everywhere(graph, {inputs}));
  Toy toy;
  Runner runner(toy.compile(graph));
  runner.run(inputs);
  int present = 0;
  int count = 0;
  for (const runtime::StepProfile& step : runner.executor().profile()) {
    present += step.node->is(op) ? 1 : 0;
    count += step.node->is(op) && step.executed ? 1 : 0;
  }
  EXPECT_GT(present, 0) << to_string(runner.program().graph());
  return count;
}

Term softmax(const Term& x) { return x.apply("Softmax", {}, {{"axis", int64_t{-1}}}); }

TEST(Aliasing, ASkipConnectionIsWrittenInsideItsConcat) {
  Sketch s;
  const Term skip = s.convolution(s.input({2, 3, 6, 6}), 8).apply("Relu");
  const Term deep = s.convolution(s.convolution(skip, 5), 4);
  EXPECT_EQ(executed(s.giving({s.convolution(concat({skip, deep}, 1), 3)}), "Concat"), 0);
}

TEST(Aliasing, DenselyConnectedLayersShareOneBlock) {
  Sketch s;
  Term x = s.convolution(s.input({1, 3, 5, 5}), 4);
  for (int layer = 0; layer < 3; ++layer) x = concat({x, s.convolution(x, 6)}, 1);
  EXPECT_EQ(executed(s.giving({s.convolution(x, 2)}), "Concat"), 0);
}

TEST(Aliasing, AConcatIsWrittenStraightIntoTheCallersOutput) {
  Sketch s;
  const Term x = s.input({3, 8});
  EXPECT_EQ(executed(s.giving({concat({s.linear(x, 5), s.linear(x, 7)}, 1)}), "Concat"), 0);
}

TEST(Aliasing, PartsOfRowsAreReadWhereTheyLie) {
  Sketch s;
  const ir::Terms parts = s.linear(s.input({2, 3, 8}), 12).split(2, 2);
  EXPECT_EQ(executed(s.giving({softmax(parts[0]) * s.linear(parts[1], 6)}), "Split"), 0);
}

TEST(Aliasing, ASliceOfASliceKeepsTheOuterStride) {
  Sketch s;
  const Term part = s.linear(s.input({6, 8}), 20).slice(1, 3, 17);
  EXPECT_EQ(executed(s.giving({softmax(part), softmax(part.slice(0, 1, 6, 2).slice(1, 2, 9))}), "Slice"), 0);
}

TEST(Aliasing, AViewThatJoinsRowsNeedsADenseCopy) {
  Sketch s;
  const Term part = s.linear(s.input({4, 8}), 12).slice(1, 2, 8);
  EXPECT_EQ(executed(s.giving({softmax(part.viewed({2, 12}))}), "Slice"), 1);
}

TEST(Aliasing, ATensorLiesInOnlyOnePlace) {
  Sketch s;
  const Term y = s.linear(s.input({4, 8}), 6);
  EXPECT_EQ(executed(s.giving({softmax(concat({y, y}, 1))}), "Concat"), 1);
  const Term z = softmax(y);
  EXPECT_EQ(executed(s.giving({softmax(concat({y, z}, 1)), softmax(concat({z, y}, 1))}), "Concat"), 1);
}

TEST(Aliasing, AnElementwiseStepOverwritesWhatNothingElseNeeds) {
  if (has_exact_buffers) GTEST_SKIP();
  Sketch s;
  const Term y = softmax(s.input({64, 64}));
  const auto arena_bytes = [](const ir::Graph& graph) {
    EXPECT_TRUE(runs_alike_everywhere(graph, {random_inputs(graph)}));
    Toy toy;
    Runner runner(toy.compile(graph));
    runner.run(random_inputs(graph));
    return toy.ledger->bytes(runtime::Purpose::activations) + toy.ledger->bytes(runtime::Purpose::scratch);
  };
  constexpr size_t tensor = sizeof(float) * 64 * 64;
  // The toy also takes a tensor of scratch.
  EXPECT_EQ(arena_bytes(s.giving({softmax(y.apply("Exp"))})), 2 * tensor);
  EXPECT_EQ(arena_bytes(s.giving({y.apply("Exp").matmul(y)})), 3 * tensor);
}

TEST(Order, ABranchEndsBeforeTheNextBegins) {
  if (has_exact_buffers) GTEST_SKIP();
  Sketch s;
  const Term x = s.input({64, 4});
  ir::Terms branches;
  for (int i = 0; i < 8; ++i) branches.push_back(x.matmul(s.weights({4, 200 + i})));
  for (Term& branch : branches) branch = branch.reduce("ReduceMax", {1});
  const ir::Graph graph = s.giving(branches);
  EXPECT_TRUE(runs_alike_on_the_host(graph, {random_inputs(graph)}));
  Toy toy;
  Runner runner(toy.compile(graph));
  runner.run(random_inputs(graph));
  EXPECT_LT(toy.ledger->bytes(runtime::Purpose::activations), sizeof(float) * 2 * 64 * 200);
}

TEST(Aliasing, ExposingAnInnerTensorNeverChangesTheFinalOutput) {
  Sketch s;
  const Term skip = s.convolution(s.input({1, 4, 6, 6}), 8);
  const Term branch = s.convolution(skip, 8);
  const Term sum = branch + skip;
  const Term active = sum.apply("Relu");
  const Term joined = concat({active, skip}, 1);
  const Term last = s.convolution(joined, 4);
  for (const Term& inner : {skip, branch, sum, active, joined, last}) {
    const ir::Graph graph = s.giving({last, inner});
    EXPECT_TRUE(runs_alike_everywhere(graph, {random_inputs(graph)}));
  }
}

}  // namespace
}  // namespace tannin::test
