// Where docs/safety.md says how far a special value reaches.

#include <algorithm>
#include <cmath>

#include "tests/support/each_device.hpp"
#include "tests/support/sketch.hpp"

namespace tannin::test {
namespace {

class SpecialValue : public testing::TestWithParam<std::string> {};

TEST_P(SpecialValue, NeverVanishesInWinogradOrLeavesItsTile) {
  constexpr int64_t channels = 128, side = 84, row = 21, column = side - 1, widest_tile = 8;
  Sketch net;
  const ir::Graph graph = net.giving({net.convolution(net.input({2, channels, side, side}), channels)});
  const std::vector<Tensor> inputs = random_inputs(graph);
  Runner runner(graph, GetParam(), {.profiling = true});
  const ir::Reals clean = ir::to_reals(runner.run(inputs)[0]);
  ASSERT_TRUE(std::ranges::any_of(runner.executor().profile(),
                                  [](const auto& step) { return step.algorithm.starts_with("winograd"); }));
  for (const float special : {NAN, -INFINITY, 1e30F}) {
    inputs[0].data<float>()[row * side + column] = special;
    const ir::Reals actual = ir::to_reals(runner.run(inputs)[0]);
    for (int64_t i = 0; i < std::ssize(actual); ++i) {
      const int64_t distance = std::max(std::abs(i / side % side - row), std::abs(i % side - column));
      if (i >= channels * side * side || distance >= widest_tile) {
        ASSERT_NEAR(actual[i], clean[i], 1e-3) << special << " reaches element " << i;
      } else if (distance <= 1) {
        ASSERT_FALSE(std::abs(actual[i]) < 1e20) << special << " misses element " << i;
      }
    }
  }
}

TEST_P(SpecialValue, StaysOutOfASampleThatGivesItNoWeight) {
  const std::vector<Tensor> inputs{ir::make_tensor(element::f32, {1, 1, 1, 3}, ir::Reals{5, NAN, 7}),
                                   ir::make_tensor(element::f32, {1, 1, 3, 2}, ir::Reals{-1, 0, 0.5, 0, 1, 0})};
  const Tensor expected = ir::make_tensor(element::f32, {1, 1, 1, 3}, ir::Reals{5, NAN, 7});
  for (const std::string mode : {"bilinear", "bicubic"}) {
    Sketch net;
    const ir::Term image = net.input({1, 1, 1, 3});
    const ir::Graph graph =
        net.giving({image.apply("GridSample", {net.input({1, 1, 3, 2})}, {{"align_corners", true}, {"mode", mode}})});
    for (const std::string& device : {GetParam(), std::string("REFERENCE")})
      EXPECT_TRUE(elements_match(run(graph, device, inputs)[0], expected)) << mode << " on " << device;
  }
}

TEST_P(SpecialValue, IsTheAverageOfAnEmptyImage) {
  for (const int64_t size : {1, 2}) {
    Sketch net;
    const ir::Term image = net.input({1, 1, -1});
    const ir::Graph graph = net.giving({image.apply("AdaptiveAvgPool", {image.ints({size})})});
    const Tensor expected = ir::make_tensor(element::f32, {1, 1, size}, ir::Reals(size, NAN));
    for (const std::string& device : {GetParam(), std::string("REFERENCE")})
      EXPECT_TRUE(elements_match(run(graph, device, tensors_of({{1, 1, 0}}))[0], expected)) << size << " on " << device;
  }
}

ON_EACH_DEVICE(SpecialValue);

}  // namespace
}  // namespace tannin::test
