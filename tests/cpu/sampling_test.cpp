// GridSample and ROIAlign, on seeded sizes, against the reference.

#include <gmock/gmock.h>

#include "tests/cpu/draw.hpp"

namespace tannin::test {
namespace {

using ir::Ints;
using ir::Term;

TEST(Cpu, GridSampleInEveryModeAndRank) {
  for (int seed = 0; seed < 120; ++seed) {
    Draw draw(seed);
    const int64_t batch = draw.between(1, 3), rank = draw.of({1, 2, 2, 3});
    const Term image = draw.input(joined({batch, draw.width()}, draw.each(rank, 1, 6)));
    const Term grid = draw.input(joined(joined({batch}, draw.each(rank, 1, rank == 3 ? 4 : 12)), {rank})) * 2;
    const ir::Attributes how{{"align_corners", draw.flag()},
                             {"mode", std::string(draw.of({"bilinear", "bicubic", "nearest"}))},
                             {"padding_mode", std::string(draw.of({"zeros", "border", "reflection"}))}};
    ASSERT_TRUE(draw.matches(image.apply("GridSample", {grid}, how))) << seed;
  }
}

// The regions may be inside out, or lie partly or wholly outside the map.
TEST(Cpu, RoiAlignWithFixedAndAdaptiveSamples) {
  for (int seed = 0; seed < 120; ++seed) {
    Draw draw(seed);
    const int64_t count = draw.between(1, 9);
    const Term map = draw.input(joined({2, draw.width()}, draw.each(2, 1, 14)));
    const Term regions = draw.input({count, 4}) * 16 + 8;
    const ir::Attributes how{{"pooled_h", draw.between(1, 5)},
                             {"pooled_w", draw.between(1, 5)},
                             {"sampling_ratio", draw.between(0, 3)},
                             {"spatial_scale", draw.of({0.25, 1.0})},
                             {"aligned_mode", std::string(draw.of({"asymmetric", "half_pixel_for_nn", "half_pixel"}))}};
    ASSERT_TRUE(draw.matches(map.apply("ROIAlign", {regions, map.ints(draw.each(count, 0, 1))}, how))) << seed;
  }
}

TEST(Cpu, ARegionOutsideTheBatchIsAnErrorThatDoesNotLast) {
  Trial trial("CPU");
  const Term map = trial.input({1, 4, 3, 3});
  trial.output(map.apply("ROIAlign", {trial.weights({1, 4}), trial.input({1}, element::i64)}));
  const auto inputs = [](int64_t image) {
    return std::vector{random_tensor(element::f32, {1, 4, 3, 3}, 1), ir::make_tensor(element::i64, {1}, Ints{image})};
  };
  Runner runner(trial.graph, "CPU");
  EXPECT_THAT([&] { runner.run(inputs(1)); },
              testing::ThrowsMessage<Exception>(testing::HasSubstr("ROIAlign: a region")));
  EXPECT_TRUE(is_close(runner.run(inputs(0)), run(trial.graph, "REFERENCE", inputs(0))));
}

}  // namespace
}  // namespace tannin::test
