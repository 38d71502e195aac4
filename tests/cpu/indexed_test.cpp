// Sampling, scatter and top-k, on seeded sizes, against the reference.

#include <gmock/gmock.h>

#include <cmath>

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

// Indices may be negative or repeated.
TEST(Cpu, ScatterReplacesRowsInPlaceOrInACopy) {
  for (int seed = 0; seed < 120; ++seed) {
    Draw draw(seed);
    const Ints sizes = joined(draw.each(draw.between(1, 3), 3, 5), {draw.of({3, 40, 1500})});
    const int64_t count = draw.between(1, 6);
    const bool is_nd = draw.flag();
    const int64_t first = is_nd ? 0 : draw.between(0, std::ssize(sizes) - 1);
    const int64_t depth = is_nd ? draw.between(1, std::ssize(sizes)) : 1;
    Ints replaced = sizes;
    replaced.insert(replaced.erase(replaced.begin() + first, replaced.begin() + first + depth), count);
    const Term data = draw.flag() ? draw.input(sizes) : draw.input(sizes) * 2;
    const Term indices = data.ints(draw.each(count * depth, -3, 2)).to(draw.of({element::i32, element::i64}));
    const Term y = is_nd ? data.apply("ScatterNDUpdate", {indices.viewed({count, depth}), draw.input(replaced)})
                         : data.apply("ScatterUpdate", {indices, draw.input(replaced), data.integer(first)});
    ASSERT_TRUE(draw.matches(draw.flag() ? y : y + 1, 0)) << seed;
  }
}

// The indices may be smaller than the data, and negative or repeated.
TEST(Cpu, ElementsAreGatheredAndScattered) {
  for (int seed = 0; seed < 120; ++seed) {
    Draw draw(seed);
    const Ints sizes = joined(draw.each(draw.between(0, 2), 3, 9), {draw.of({3, 40, 500})});
    const int64_t axis = draw.between(0, std::ssize(sizes) - 1);
    Ints picked = sizes;
    for (int64_t& size : picked) size -= draw.between(0, 1);
    const Term data = draw.input(sizes) * 2;
    const Term indices = data.ints(draw.each(ir::product(picked), -sizes[axis], sizes[axis] - 1))
                             .to(draw.of({element::i32, element::i64}))
                             .viewed(picked);
    const Term y = seed % 3 == 0
                       ? data.apply("GatherElements", {indices}, {{"axis", axis}})
                       : data.apply("ScatterElementsUpdate", {indices, draw.input(picked), data.integer(axis)},
                                    {{"reduction", std::string(seed % 3 == 1 ? "none" : "sum")}});
    ASSERT_TRUE(draw.matches(y, 1e-6)) << seed;
  }
}

TEST(Cpu, SumsRunAlongAnyAxisAndOverAxesThatLieApart) {
  for (int seed = 0; seed < 80; ++seed) {
    Draw draw(seed);
    const Term x = draw.input(joined(draw.each(3, 1, 4), {draw.of({1, 5, 700})}));
    draw.trial.output(x.reduce(draw.of({"ReduceMean", "ReduceMax", "ReduceL1", "ReduceL2"}),
                               draw.of<Ints>({{0, 2}, {1, 3}, {0, 2, 3}}), draw.flag()));
    ASSERT_TRUE(draw.matches(
        x.apply("CumSum", {x.integer(draw.between(-4, 3))}, {{"exclusive", draw.flag()}, {"reverse", draw.flag()}})))
        << seed;
  }
}

// The values have many ties, zeros of both signs, and NaNs.
TEST(Cpu, TopKBreaksTiesByPosition) {
  for (int seed = 0; seed < 120; ++seed) {
    Draw draw(seed);
    const Term noise = draw.input(joined(draw.each(draw.between(0, 2), 1, 7), {draw.width()}));
    const Term x = noise.apply("Greater", {noise.like(0.9)}).select(noise.like(NAN), (noise * 4).apply("Ceiling"));
    const ir::Terms best = x.apply_all("TopK", {x.integer(draw.of({1, 1, 2, 5, 200}))},
                                       {{"axis", draw.between(0, x.rank() - 1)},
                                        {"mode", std::string(draw.of({"min", "max"}))},
                                        {"sort", std::string(draw.of({"index", "value"}))},
                                        {"index_element_type", draw.of({element::i32, element::i64})}});
    draw.trial.output(best[1]);
    ASSERT_TRUE(draw.matches(best[0], 0)) << seed;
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
