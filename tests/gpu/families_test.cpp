// The families that move or combine elements: chains, copies, pooling, lines, resize and gather.

#include <cmath>

#include "tests/support/trial.hpp"

namespace tannin::test {
namespace {

using ir::Ints;
using ir::Reals;
using ir::Term;

TEST_F(Gpu, ChainsBroadcastWhicheverWayTheSizesTurnOut) {
  Trial trial;
  const Term a = trial.input({any, any, any});
  const Term b = trial.input({any, any, any});
  trial.output(((a * b + trial.input({any})) / 3).apply("Tanh"));
  EXPECT_TRUE(trial.matches({{2, 3, 5}, {2, 3, 5}, {5}}));
  EXPECT_TRUE(trial.matches({{2, 1, 8}, {1, 33, 1}, {1}}));
  EXPECT_TRUE(trial.matches({{1, 1, 1}, {70, 4, 1}, {3}}));
  EXPECT_EQ(trial.steps(), 1);
}

TEST_F(Gpu, ChainsConvertAsTheReferenceDoes) {
  const Reals values{0, -0.5, 0.5, 1.00390625, 127.9, -129, 300, 65520, 3e9, -1e19, 1e-7, INFINITY, NAN};
  for (const element::Type type :
       {element::boolean, element::u8, element::i16, element::i64, element::f16, element::bf16}) {
    Trial trial;
    trial.output(trial.input({13}).to(type));
    const Tensor x = ir::make_tensor(element::f32, {13}, values);
    EXPECT_TRUE(elements_match(run(trial.graph, "GPU", {x})[0], run(trial.graph, "REFERENCE", {x})[0])) << type;
  }
}

TEST_F(Gpu, GeluKeepsTheDigitsOfItsTail) {
  Reals values;
  for (int step = -800; step <= 800; ++step) values.push_back(step / 100.0);
  Trial trial;
  trial.output(trial.input({1601}).apply("Gelu"));
  const Tensor x = ir::make_tensor(element::f32, {1601}, values);
  const Reals actual = ir::to_reals(run(trial.graph, "GPU", {x})[0]);
  for (size_t i = 0; i < values.size(); ++i) {
    const double exact = values[i] * std::erfc(-values[i] / std::sqrt(2.0)) / 2;
    EXPECT_NEAR(actual[i], exact, std::abs(exact) * (values[i] > -2 ? 1e-6 : 4e-5)) << values[i];
  }
}

TEST_F(Gpu, IntegerDivisionHasAnAnswerForEveryPair) {
  Trial trial;
  const Term x = trial.input({6, 1}, element::i32);
  const Term y = trial.input({6}, element::i32);
  trial.output(x / y + x.apply("FloorMod", {y}) * 3 + x.apply("Mod", {y}) * 5);
  const Ints values{INT32_MIN, -7, -1, 0, 2, INT32_MAX};
  EXPECT_TRUE(
      trial.matches_on({ir::make_tensor(element::i32, {6, 1}, values), ir::make_tensor(element::i32, {6}, values)}));
}

TEST_F(Gpu, TransposesAreRightOnEitherSideOfATile) {
  for (const element::Type type : {element::u8, element::f32, element::i64}) {
    Trial trial;
    trial.output(trial.input({any, any, any}, type).transposed({2, 0, 1}));
    for (const Ints& sizes : {Ints{2, 3, 5}, {1, 31, 33}, {2, 16, 32}, {5, 13, 65}})
      EXPECT_TRUE(trial.matches({sizes}, 0));
    EXPECT_TRUE(trial.used("tiled"));
  }
}

TEST_F(Gpu, CopiesReverseRepeatPadAndTakeManyAxes) {
  Trial trial;
  const Term x = trial.input({3, 9, 10});
  trial.output(x.slice(2, 8, 0, -3));
  trial.output(x.slice(1, 4, 5).expanded(x.ints({2, 3, 7, 10})));
  trial.output(x.padded(x.ints({0, 1, 2}), x.ints({1, 0, 3}), 5));
  trial.output(trial.input({2, 2, 2, 2, 2, 2, 2, 3}).transposed({7, 5, 3, 1, 6, 4, 2, 0}));
  EXPECT_TRUE(trial.matches({{3, 9, 10}, {2, 2, 2, 2, 2, 2, 2, 3}}, 0));
}

TEST_F(Gpu, PoolingClipsItsWindows) {
  Trial trial;
  const Term x = trial.input({any, 5, any, any});
  ir::Attributes attributes{{"kernel", Ints{3, 2}},    {"strides", Ints{2, 2}},
                            {"dilations", Ints{1, 2}}, {"pads_begin", Ints{1, 1}},
                            {"pads_end", Ints{0, 1}},  {"rounding_type", std::string("ceil")}};
  trial.output(x.apply("MaxPool", {}, attributes));
  for (const bool excludes : {false, true}) {
    attributes.set("exclude-pad", excludes);
    trial.output(x.apply("AvgPool", {}, attributes));
  }
  for (const Ints& sizes : {Ints{1, 5, 2, 3}, {2, 5, 9, 8}}) EXPECT_TRUE(trial.matches({sizes}));
}

// [outer][middle][inner]: short and long lines, along and across quads, in teams of one and of a whole group.
const std::vector<Ints> line_sizes{{1, 1, 1},    {3, 5, 1},  {70, 131, 1}, {1, 40001, 1},
                                   {2, 3, 1030}, {2, 49, 6}, {1, 2100, 33}};

TEST_F(Gpu, ReductionsCoverEveryTeamShape) {
  Trial trial;
  const Term x = trial.input({any, any, any});
  for (const char* op : {"ReduceMean", "ReduceMax", "ReduceL2"}) trial.output((x - 2).reduce(op, {1}));
  trial.output(x.to(element::boolean).reduce("ReduceLogicalAnd", {1}));
  trial.output((x * 100).to(element::i64).reduce("ReduceSum", {1}));
  for (const Ints& sizes : line_sizes) EXPECT_TRUE(trial.matches({sizes}));
  EXPECT_TRUE(trial.matches({{2, 0, 3}}));
  EXPECT_TRUE(trial.used("slices"));
}

TEST_F(Gpu, SoftmaxCoversEveryTeamShape) {
  Trial trial;
  const Term x = trial.input({any, any, any});
  trial.output((x * 200).apply("Softmax"));
  trial.output(x.apply("LogSoftmax") + trial.input({any}));
  for (const Ints& sizes : line_sizes) EXPECT_TRUE(trial.matches({sizes, {sizes[2]}}));
  const Reals masked{-INFINITY, 1, 2, -INFINITY, -INFINITY, -INFINITY, NAN, 0, 0, INFINITY, 0, 0};
  EXPECT_TRUE(
      trial.matches_on({ir::make_tensor(element::f32, {4, 3, 1}, masked), random_tensor(element::f32, {1}, 1)}));
}

Term normalize(const Term& x, int64_t first_axis, int64_t groups, bool subtracts_mean) {
  return x.apply("Normalize", {},
                 {{"first_axis", first_axis}, {"groups", groups}, {"subtract_mean", subtracts_mean}, {"eps", 1e-3}});
}

TEST_F(Gpu, NormalizeCoversRowsGroupsAndChannels) {
  Trial trial;
  const Term x = trial.input({any, any, any});
  trial.output(normalize(x, 2, 1, true));
  trial.output(normalize(x, 1, 1, true));
  for (const Ints& sizes : line_sizes) EXPECT_TRUE(trial.matches({sizes}));
  EXPECT_TRUE(trial.used("slices"));

  Trial grouped;
  const Term y = grouped.input({2, any, 18});
  for (const int64_t groups : {3, 18}) grouped.output(normalize(y, 1, groups, groups == 3));
  grouped.output(normalize(y, 2, 2, false));
  for (const int64_t middle : {1, 50, 1100}) EXPECT_TRUE(grouped.matches({{2, middle, 18}}));
}

TEST_F(Gpu, NormalizeKeepsASmallSpreadAroundALargeMean) {
  Trial trial;
  const Term x = trial.input({any, any, any});
  for (const int64_t first_axis : {1, 2}) trial.output(normalize(x, first_axis, 1, true));
  EXPECT_TRUE(trial.matches_on({random_tensor(element::f32, {1, 300, 64}, 1, 999, 1001)}, 1e-3));
}

TEST_F(Gpu, ResizeFiltersAnyAxes) {
  for (const char* mode : {"nearest", "linear_onnx", "bicubic_pillow"}) {
    Trial trial;
    const Term x = trial.input({2, 5, 6, 7});
    trial.output(x.apply("Interpolate", {x.ints({13, 3}), x.ints({2, 3})}, {{"mode", std::string(mode)}}));
    trial.output(x.apply("Interpolate", {x.ints({2, 9}), x.ints({1, 3})}, {{"mode", std::string(mode)}}));
    EXPECT_TRUE(trial.matches({{2, 5, 6, 7}})) << mode;
  }
}

TEST_F(Gpu, GatherWrapsNegativeIndicesAndZeroesTheRest) {
  Trial trial;
  const Term x = trial.input({2, 6, 7});
  const Term indices = trial.input({2, any}, element::i64);
  for (const int64_t axis : {1, 2}) trial.output(x.gather(indices, axis));
  trial.output(x.apply("Gather", {indices, x.integer(1)}, {{"batch_dims", int64_t{1}}}));
  trial.output(trial.weights({5, 8}, element::f16).gather(indices) + trial.weights({8}));
  for (const int64_t count : {1, 21}) EXPECT_TRUE(trial.matches({{2, 6, 7}, {2, count}}));
}

TEST_F(Gpu, GridSampleReadsPointsInsideAndOutsideTheImage) {
  Trial trial;
  const auto sample = [&](const Ints& image, const Ints& grid, const char* mode, const char* padding, bool aligns) {
    const Term x = trial.input(image);
    trial.output(
        x.apply("GridSample", {trial.input(grid) * 2.5},
                {{"mode", std::string(mode)}, {"padding_mode", std::string(padding)}, {"align_corners", aligns}}));
  };
  sample({2, 9, 5, 6}, {2, 7, 5, 2}, "bilinear", "zeros", false);
  sample({1, 2, 3, 4, 5}, {1, 2, 3, 9, 3}, "bicubic", "reflection", true);
  sample({3, 1, 7}, {3, 30, 1}, "nearest", "border", false);
  EXPECT_TRUE(trial.matches_on(random_inputs(trial.graph)));
}

TEST_F(Gpu, TopKOrdersTiesAndNaNs) {
  Trial trial;
  const Term x = trial.input({any, any, any});
  for (const char* mode : {"max", "min"}) {
    for (const Term& result : x.apply_all("TopK", {x.integer(4)}, {{"axis", int64_t{1}}, {"mode", std::string(mode)}}))
      trial.output(result);
  }
  for (const Ints& sizes : {Ints{3, 5, 1}, {2, 1030, 1}, {2, 3, 70}, {2, 49, 6}})
    EXPECT_TRUE(trial.matches({sizes}, 0));
  EXPECT_TRUE(trial.matches_on(
      {ir::make_tensor(element::f32, {2, 5, 1}, Reals{-0.0, NAN, 0, -INFINITY, -NAN, 2, -1, 2, INFINITY, -1})}, 0));
}

TEST_F(Gpu, TopKSortsForALargeKOrByIndex) {
  Trial trial;
  // Rounding makes many ties.
  const Term x = (trial.input({any, any, any}) * 20).apply("Floor");
  for (const auto& [k, sort] : {std::pair{70, "value"}, {3, "index"}, {20, "index"}}) {
    for (const Term& result : x.apply_all("TopK", {x.integer(k)}, {{"axis", int64_t{1}}, {"sort", std::string(sort)}}))
      trial.output(result);
  }
  // On either side of one and of two merges.
  for (const Ints& sizes : {Ints{2, 16, 3}, {1, 17, 1}, {2, 256, 1}, {1, 300, 2}})
    EXPECT_TRUE(trial.matches({sizes}, 0));
  EXPECT_TRUE(trial.used("sorted top k"));
}

}  // namespace
}  // namespace tannin::test
