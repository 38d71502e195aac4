// The families that follow indices or boxes: scatters, gathers of elements and tuples, running sums and ROIAlign.

#include "tests/support/files.hpp"
#include "tests/support/trial.hpp"

namespace tannin::test {
namespace {

using ir::Ints;
using ir::Reals;
using ir::Term;

Tensor indices_within(const Ints& sizes, double size, uint64_t seed = 1) {
  return random_tensor(element::i32, sizes, seed, -size, size - 1);
}

TEST_F(Gpu, ScatterLetsTheLastOfManyUpdatesWin) {
  Trial trial;
  const Term x = trial.input({2, 5, 3});
  const Term indices = trial.input({any}, element::i32);
  trial.output((x + 1).apply("ScatterUpdate", {indices, trial.input({2, any, 3}), x.integer(1)}));
  // On either side of one and of two merges.
  for (const int64_t count : {0, 1, 8, 9, 128, 129}) {
    EXPECT_TRUE(trial.matches_on({random_tensor(element::f32, {2, 5, 3}, 1), indices_within({count}, 5),
                                  random_tensor(element::f32, {2, count, 3}, 2)},
                                 0));
  }
}

TEST_F(Gpu, ScatterCombinesUpdatesInOrder) {
  for (const element::Type type : {element::f32, element::i32}) {
    Trial trial;
    const Term x = trial.input({4, 6}, type);
    const ir::Values others{trial.input({9, 5}, element::i32), trial.input({9, 5}, type), x.integer(0)};
    for (const auto& [reduction, uses_old] : {std::pair{"mean", true}, {"max", false}}) {
      trial.output(x.apply("ScatterElementsUpdate", others,
                           {{"reduction", std::string(reduction)}, {"use_init_val", uses_old}}));
    }
    EXPECT_TRUE(trial.matches_on(
        {random_tensor(type, {4, 6}, 1, -9, 9), indices_within({9, 5}, 4), random_tensor(type, {9, 5}, 2, -9, 9)}));
  }
}

TEST_F(Gpu, AScatterOutOfRangeIsAnErrorThatTheRequestSurvives) {
  Trial trial;
  const Term x = trial.input({3, 4, 2});
  const Term indices = trial.input({2, 2}, element::i64);
  trial.output(x.apply("ScatterNDUpdate", {indices, trial.input({2, 2})}, {{"reduction", std::string("sub")}}));
  const auto matches = [&](const Ints& tuples) {
    return trial.matches_on({random_tensor(element::f32, {3, 4, 2}, 1), ir::make_tensor(element::i64, {2, 2}, tuples),
                             random_tensor(element::f32, {2, 2}, 2)});
  };
  for (const int64_t wrong : {int64_t{4}, int64_t{-5}, int64_t{1} << 32}) {
    EXPECT_THAT(error_of([&] { matches({0, 1, 0, wrong}); }), mentions("ScatterNDUpdate", "out of range"));
  }
  EXPECT_TRUE(matches({2, -1, -1, 3}));
}

TEST_F(Gpu, GathersOfElementsAndTuplesZeroWhatIsOutOfRange) {
  Trial trial;
  const Term x = trial.input({2, 7, 8, 3});
  trial.output(x.apply("GatherElements", {trial.input({2, 7, 11, 3}, element::i64)}, {{"axis", int64_t{-2}}}));
  trial.output(x.apply("GatherND", {trial.input({2, 30, 2}, element::i64)}, {{"batch_dims", int64_t{1}}}));
  EXPECT_TRUE(trial.matches({{2, 7, 8, 3}, {2, 7, 11, 3}, {2, 30, 2}}, 0));
}

TEST_F(Gpu, RunningSumsCoverEveryTeamShape) {
  Trial trial;
  const Term x = trial.input({any, any, any});
  trial.output(x.apply("CumSum", {x.integer(1)}));
  trial.output((x * 9).to(element::i64).apply("CumSum", {x.integer(-2)}, {{"exclusive", true}, {"reverse", true}}));
  for (const Ints& sizes : {Ints{1, 1, 1}, {3, 17, 90}, {1, 2100, 1}, {2, 70, 3}}) EXPECT_TRUE(trial.matches({sizes}));
}

TEST_F(Gpu, RoiAlignSamplesRegionsThatLeaveTheImage) {
  Trial trial;
  const Term x = trial.input({2, 6, 9, 8});
  const ir::Values regions{trial.input({4, 4}), trial.input({4}, element::i32)};
  const auto align = [&](const char* mode, const char* alignment, int64_t ratio) {
    trial.output(x.apply("ROIAlign", regions,
                         {{"pooled_h", int64_t{3}},
                          {"pooled_w", int64_t{2}},
                          {"sampling_ratio", ratio},
                          {"spatial_scale", 0.5},
                          {"mode", std::string(mode)},
                          {"aligned_mode", std::string(alignment)}}));
  };
  align("avg", "half_pixel_for_nn", 0);
  align("max", "asymmetric", 2);
  align("max_corner", "half_pixel", 0);
  const Reals boxes{1.3, 2.1, 12.7, 15.2, -7.1, -3.3, 30.4, 9.9, 5.2, 5.1, 5.3, 5.1, 9.1, 9.2, 3.3, 4.4};
  const auto matches = [&](const Ints& images) {
    return trial.matches_on({random_tensor(element::f32, {2, 6, 9, 8}, 1), ir::make_tensor(element::f32, {4, 4}, boxes),
                             ir::make_tensor(element::i32, {4}, images)});
  };
  EXPECT_TRUE(matches({0, 1, 1, 0}));
  EXPECT_THAT(error_of([&] { matches({0, 2, 1, 0}); }), mentions("ROIAlign", "2 images"));
}

}  // namespace
}  // namespace tannin::test
