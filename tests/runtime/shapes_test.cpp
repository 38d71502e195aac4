#include <gmock/gmock.h>

#include "tests/support/sketch.hpp"

namespace tannin::test {
namespace {

using ir::concat;
using ir::Ints;
using ir::Term;
using testing::HasSubstr;
using testing::ThrowsMessage;

Tensor integers(const Ints& values) { return ir::make_tensor(element::i64, {std::ssize(values)}, values); }

ir::Graph split_and_join(Sketch& s) {
  const ir::Terms halves = s.convolution(s.input({-1, 3, -1, -1}), 8).split(1, 2);
  return s.giving({concat({halves[1].apply("Relu"), halves[0]}, 1)});
}

TEST(DynamicShapes, OneRequestGrowsShrinksRepeatsAndEmpties) {
  Sketch s;
  std::vector<std::vector<Tensor>> runs;
  for (const Ints& sizes : std::vector<Ints>{
           {1, 3, 4, 4}, {3, 3, 9, 7}, {1, 3, 2, 2}, {1, 3, 2, 2}, {0, 3, 5, 5}, {3, 3, 9, 7}, {1, 3, 4, 4}}) {
    runs.push_back(tensors_of({sizes}));
  }
  EXPECT_TRUE(runs_alike_everywhere(split_and_join(s), runs));
}

TEST(DynamicShapes, EveryBatchSlotGivesTheSingleAnswer) {
  Sketch s;
  const ir::Graph graph = split_and_join(s);
  const Tensor image = tensors_of({{1, 3, 8, 8}})[0];
  const auto repeated = [](const Tensor& tensor, int64_t count) {
    Ints sizes = ir::sizes_of(tensor);
    sizes[0] = count;
    const Tensor result = ir::make_tensor(element::f32, sizes);
    for (int64_t i = 0; i < count; ++i)
      std::copy_n(tensor.data<float>(), tensor.get_size(), result.data<float>() + i * tensor.get_size());
    return result;
  };
  for (const std::string& device : device_names()) {
    Runner runner(graph, device);
    const Tensor single = runner.run({image})[0];
    for (const int64_t batch : ir::to_ints(random_tensor(element::i64, {40}, 1, 1, 8))) {
      ASSERT_TRUE(is_close(runner.run({repeated(image, batch)})[0], repeated(single, batch)))
          << device << ", batch " << batch;
    }
  }
}

TEST(DynamicShapes, OnlyStepsWhoseShapesChangedArePreparedAgain) {
  Sketch s;
  const Term pooled = s.linear(s.input({-1, 8}), 6).reduce("ReduceMax", {0}, true);
  Toy toy;
  Runner runner(toy.compile(s.giving({s.linear(s.linear(pooled, 5), 4)})));
  const auto prepares = [&](int64_t rows) {
    toy.counts = {};
    runner.run(tensors_of({{rows, 8}}));
    return toy.counts.prepares;
  };
  EXPECT_EQ(prepares(2), 4);
  EXPECT_EQ(prepares(3), 2);
  EXPECT_EQ(prepares(2), 0);
}

TEST(DynamicShapes, RepeatedLayersMayHaveTheSameShapesOrOthers) {
  Sketch s;
  ir::Terms outputs;
  for (const Term& x : {s.input({1, 4, -1, -1}), s.input({1, 4, -1, -1})}) {
    const Term y = s.convolution(s.convolution(x, 4, 3, 2), 4, 3, 2);
    outputs.push_back(s.convolution(s.convolution(y, 4), 4).transposed({0, 1, 3, 2}));
  }
  EXPECT_TRUE(runs_alike_on_the_host(
      s.giving(outputs), {tensors_of({{1, 4, 9, 12}, {1, 4, 9, 12}}), tensors_of({{1, 4, 9, 12}, {1, 4, 20, 5}}),
                          tensors_of({{1, 4, 1, 1}, {1, 4, 20, 5}})}));
}

TEST(DynamicShapes, WhatIsKeptForShapesIsBounded) {
  if (has_exact_buffers) GTEST_SKIP();
  Sketch s;
  const Term x = s.input({-1, 4});
  Toy toy;
  Runner runner(toy.compile(s.giving({s.linear(x * x.size(0).to(element::f32), 4)})));
  const auto held_after = [&](int64_t first, int64_t last) {
    for (int64_t rows = first; rows > last; --rows) runner.run(tensors_of({{rows, 4}}));
    return std::pair(toy.live_tasks, toy.ledger->total() - toy.ledger->bytes(runtime::Purpose::ports));
  };
  const auto early = held_after(300, 250);
  EXPECT_EQ(held_after(250, 0), early);
}

TEST(DynamicShapes, SizesThatCreepUpCauseFewAllocations) {
  if (has_exact_buffers) GTEST_SKIP();
  Sketch s;
  Toy toy{.is_idle = true};
  Runner runner(toy.compile(s.giving({s.linear(s.linear(s.input({-1, 4}), 64), 4)})));
  for (int64_t rows = 200; rows < 400; ++rows) runner.run(tensors_of({{rows, 4}}));
  EXPECT_LT(toy.counts.allocations, 10);
}

TEST(DynamicShapes, ShapeArithmeticIsNoWorkForTheDevice) {
  Sketch s;
  const Term x = s.input({-1, -1, -1});
  const Term flat = x.reshaped({x.size(2) * x.size(0), x.size(1)});
  const ir::Graph graph = s.giving({flat / x.size(1).to(element::f32), flat.shape()});
  EXPECT_TRUE(
      runs_alike_everywhere(graph, {tensors_of({{2, 3, 4}}), tensors_of({{5, 2, 1}}), tensors_of({{2, 3, 4}})}));
  Toy toy;
  Runner(toy.compile(graph)).run(tensors_of({{2, 3, 4}}));
  EXPECT_EQ(toy.counts.tasks, 1);
}

TEST(DynamicShapes, AShapeMayComeFromAnInput) {
  Sketch s;
  const Term x = s.input({12});
  const Term target = s.input({2}, element::i64);
  const ir::Graph graph = s.giving({x.apply("Exp").reshaped({target * 2}).reduce("ReduceSum", {0})});
  const Tensor data = tensors_of({{12}})[0];
  EXPECT_TRUE(
      runs_alike_everywhere(graph, {{data, integers({1, 3})}, {data, integers({3, 1})}, {data, integers({1, 3})}}));
}

TEST(DynamicShapes, AShapeMayComeFromComputedData) {
  Sketch s;
  const Term x = s.input({-1, 70});
  const Term features = s.linear(x, 6);
  const Term count = x.apply("Greater", {x.like(0.95)}).to(element::i32).reduce("ReduceSum", {0, 1}).unsqueezed({0});
  const Term first = features.slice(0, x.ints({0}), count.to(element::i64) / 4);
  const Term again = first.apply("Greater", {x.like(0)}).to(element::i64).reduce("ReduceSum", {0, 1}).iota();
  const ir::Graph graph =
      s.giving({s.linear(first, 3), features.reshaped({count * 0 + 2, count.like(-1).unsqueezed({0})}), again, count});
  EXPECT_TRUE(runs_alike_everywhere(
      graph, {tensors_of({{9, 70}}), tensors_of({{1, 70}}), tensors_of({{30, 70}}), tensors_of({{9, 70}})}));
}

TEST(DynamicShapes, TheRankMayChangeBetweenRuns) {
  Sketch s;
  const Term x = s.input(PartialShape::dynamic());
  const ir::Graph graph = s.giving({(x * 2).apply("Tanh"), x.apply("ShapeOf")});
  EXPECT_TRUE(runs_alike_everywhere(graph, {tensors_of({{3, 4}}), tensors_of({Ints{}}), tensors_of({{2, 1, 5}})}));
}

TEST(DynamicShapes, InputsThatDoNotFitAFusedLayerAreRefused) {
  Sketch s;
  const Term x = s.input({4, 8});
  const ir::Graph graph = s.giving({s.linear(x, 6) + s.input({-1, 6})});
  Toy toy;
  Runner runner(toy.compile(graph));
  EXPECT_THAT([&] { runner.run(tensors_of({{4, 8}, {3, 6}})); }, ThrowsMessage<Exception>(HasSubstr("f32[3,6]")));
  const std::vector<Tensor> inputs = tensors_of({{4, 8}, {1, 6}});
  EXPECT_TRUE(is_close(runner.run(inputs), run(graph, "REFERENCE", inputs)));
}

}  // namespace
}  // namespace tannin::test
