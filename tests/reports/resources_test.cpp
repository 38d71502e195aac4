// Memory and threads that users of other runtimes have seen taken.

#include <filesystem>

#include "runtime/seating.hpp"
#include "tests/api/models.hpp"
#include "tests/support/each_device.hpp"
#include "tests/support/resident.hpp"

namespace tannin::test {
namespace {

class ReportedMemory : public testing::TestWithParam<std::string> {
 protected:
  static std::shared_ptr<Model> filter(const PartialShape& shape) {
    Sketch net;
    const ir::Term x = net.input(shape);
    return model_of(net.giving({(x * net.weights({3, 1, 1})).apply("Relu")}));
  }
  uint64_t on_device() const { return core_.get_property(GetParam(), memory_statistics).at("total"); }

  Core core_;
};

TEST_P(ReportedMemory, StaysFlatWhileOneShapeGoesThroughADynamicModel) {
  InferRequest request = core_.compile_model(filter({1, 3, -1, -1}), GetParam()).create_infer_request();
  const auto run = [&](int times) {
    for (int i = 0; i < times; ++i) {
      request.set_input_tensor(random_tensor(element::f32, {1, 3, 16, 16}, i));
      request.infer();
    }
  };
  run(2500);
  const uint64_t early_device = on_device();
  // The holes that a driver leaves in the heap are not Tannin's. A heap may take a step, where a leak always grows.
  const auto held = GetParam() == "CPU" ? resident_bytes : allocated_bytes;
  int64_t least_growth = INT64_MAX;
  for (int stretch = 0; stretch < 3; ++stretch) {
    const int64_t before = held();
    run(1250);
    least_growth = std::min(least_growth, held() - before);
  }
  EXPECT_LT(least_growth, 128 << 10) << "That is 100 bytes a run.";
  EXPECT_EQ(on_device(), early_device);
}

TEST_P(ReportedMemory, ComesBackWithTheLastHandle) {
  const auto model = filter({1, 3, 1024, 1024});
  const auto cycle = [&](int times) {
    for (int i = 0; i < times; ++i) core_.compile_model(model, GetParam()).create_infer_request().infer();
    return resident_bytes();
  };
  const int64_t before = cycle(3);
  EXPECT_LT(cycle(200) - before, 12 << 20) << "That is the size of one input.";
  EXPECT_EQ(on_device(), 0);
}

ON_EACH_DEVICE(ReportedMemory);

TEST(ReportedThreads, KeepToTheQuotaOfAContainer) {
  system::Processor host{.threads = 2};
  for (int cpu = 0; cpu < 64; ++cpu) host.cpus.push_back({cpu, cpu});
  for (const runtime::Settings& wanted : {runtime::Settings{}, {.throughput = true}, {.streams = 8}}) {
    const runtime::Seating seating(wanted, host);
    EXPECT_EQ(seating.settings().threads, 2);
    EXPECT_EQ(seating.settings().compile_threads, 2);
    EXPECT_LE(seating.settings().streams, 2);
  }
}

/// Ends with the number of threads that compiling and running have added to the process.
[[noreturn]] void run_on_threads(int count) {
  const auto threads = [] { return std::ranges::distance(std::filesystem::directory_iterator("/proc/self/task")); };
  Sketch net;
  const auto model = model_of(net.giving({net.convolution(net.input({1, 128, 32, 32}), 256)}));
  const auto before = threads();
  Core().compile_model(model, "CPU", inference_num_threads(count)).create_infer_request().infer();
  std::_Exit(static_cast<int>(threads() - before));
}

TEST(ReportedThreads, AreOnlyTheCallersWhereOneIsAskedFor) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(run_on_threads(1), testing::ExitedWithCode(0), "");
  if (system::describe_processor().threads < 2) return;
  EXPECT_EXIT(run_on_threads(2), [](int status) { return WEXITSTATUS(status) > 0; }, "");
}

}  // namespace
}  // namespace tannin::test
