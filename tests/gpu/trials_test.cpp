// The plugin's own trials: a matrix unit's check, and tuning. Each test spoils a unit and type that no other uses.

#include "runtime/devices.hpp"
#include "tests/gpu/process.hpp"
#include "tests/gpu/spy.hpp"

namespace tannin::test {
namespace {

using ir::Ints;
using testing::ElementsAre;

class GpuTrials : public Gpu {
 protected:
  ~GpuTrials() override { spy.spoiled = {}; }
};

/// What the user is told, once the answer has proved right without any unit.
std::vector<std::string> notices_of_falling_back(const char* unit, element::Type type) {
  Trial trial;
  trial.precision = type;
  trial.settings.by_key["GPU_MATRIX_UNIT"] = unit;
  trial.output(trial.input({1, 8, 7, 9}).apply("Convolution", {trial.weights({40, 8, 2, 3}, type)}).apply("Atan"));
  EXPECT_TRUE(trial.matches({{1, 8, 7, 9}}));
  EXPECT_FALSE(trial.used(" on "));
  return compile(trial.graph, "GPU", trial.settings, {type})->backend().notices();
}

TEST_F(GpuTrials, AUnitWithWrongAnswersIsNotUsed) {
  spy.spoiled = {"{ return 2 * i; }", "{ return 14 - 2 * i; }"};
  EXPECT_THAT(notices_of_falling_back("DPAS_16", element::bf16), ElementsAre(mentions("DPAS_16", "answers are wrong")));
}

TEST_F(GpuTrials, ALayerThatFailsToBuildGoesWithoutItsUnit) {
  // Only a convolution has the first, and only a matrix tile uses the second.
  spy.spoiled = {"#define RAGGED 0", "#define RAGGED 0\n#define Place planted!"};
  EXPECT_THAT(notices_of_falling_back("MMA", element::f16), ElementsAre(mentions("convolution program", "error")));
}

TEST_F(GpuTrials, AnUnknownUnitIsRefused) {
  EXPECT_THAT(error_of([] { runtime::find_device("GPU")->open({.by_key = {{"GPU_MATRIX_UNIT", "WMMA"}}}); }),
              mentions("WMMA", "DPAS_8"));
}

TEST_F(GpuProcess, ACardThatClaimsTensorCoresButCannotBuildForThemFallsBack) {
  if (lacks_opencl() || (is_parent() && !runtime::find_device("GPU")->is_stand_in())) GTEST_SKIP() << "It needs PoCL.";
  expect_in_new_process([] {
    spy.disguises_devices = spy.claims_turing = true;
    const AnyMap properties = runtime::find_device("GPU")->properties();
    EXPECT_THAT(properties.at("OPTIMIZATION_CAPABILITIES").as<std::string>(), mentions("FP16"));
    EXPECT_THAT(properties.at("OPTIMIZATION_CAPABILITIES").as<std::string>(), testing::Not(mentions("BF16")));
    EXPECT_EQ(properties.at("GPU_UARCH_VERSION").as<std::string>(), "7.5");
    EXPECT_THAT(notices_of_falling_back("AUTO", element::f16), ElementsAre(mentions("MMA", "could not build")));
  });
}

TEST_F(GpuProcess, TuningIsMeasuredOnceAndKeptInTheCache) {
  if (lacks_opencl()) GTEST_SKIP() << "This machine has no OpenCL device.";
  for (const bool measures : {true, false}) {
    expect_in_new_process([&] {
      Trial trial;
      trial.settings = {.cache_folder = folder, .by_key = {{"GPU_TUNING", true}}};
      trial.output(trial.input({3, 400}).matmul(trial.weights({400, 50})));
      compile(trial.graph, "GPU", trial.settings);
      EXPECT_EQ(spy.launches > 0, measures);
      EXPECT_TRUE(trial.matches({{3, 400}}));
    });
  }
}

}  // namespace
}  // namespace tannin::test
