#include <sstream>

#include "runtime/api/blob.hpp"
#include "tests/api/models.hpp"

namespace tannin::test {
namespace {

using testing::ElementsAre;

TEST(Properties, EveryListedOneHasAValueAndOnlyMutableOnesCanBeSet) {
  Core core;
  for (const std::string& device : core.get_available_devices()) {
    for (const PropertyName& key : core.get_property(device, supported_properties)) {
      SCOPED_TRACE(device + " " + key);
      const Any value = core.get_property(device, key);
      EXPECT_FALSE(value.empty());
      EXPECT_NE(property_help(key), "");
      EXPECT_THAT(error_of([&] { core.set_property(device, {{key, value}}); }),
                  mentions(key.is_mutable() ? "no error" : "get_property"));
    }
  }
}

TEST(Properties, TextAndOldKeysStandInForTypedOnes) {
  Core core;
  core.set_property("CPU", {{"PERFORMANCE_HINT", "throughput"}, {"PERF_COUNT", "YES"}, {"CPU_THREADS_NUM", "1"}});
  EXPECT_EQ(core.get_property("CPU", hint::performance_mode), hint::PerformanceMode::THROUGHPUT);
  EXPECT_TRUE(core.get_property("CPU", enable_profiling));
  EXPECT_EQ(core.get_property("CPU", inference_num_threads), 1);
  core.set_property("CPU", {{"NUM_STREAMS", 2}});
  EXPECT_EQ(core.get_property("CPU", "NUM_STREAMS").as<int>(), 2);
  core.set_property("CPU", {{"CPU_THROUGHPUT_STREAMS", "CPU_THROUGHPUT_AUTO"}});
  EXPECT_EQ(core.get_property("CPU", num_streams), streams::AUTO);
  EXPECT_FALSE(Core().get_property("CPU", enable_profiling));
}

TEST(Properties, AMistakeIsExplainedAndSetsNothing) {
  Core core;
  const auto error = [&](const AnyMap& map) { return error_of([&] { core.set_property("CPU", map); }); };
  EXPECT_THAT(error({{"NUM_STREAM", 1}}), mentions("'NUM_STREAM'", "Did you mean NUM_STREAMS?"));
  EXPECT_THAT(error({{"PERFORMANCE_HINT", "FAST"}}), mentions("PERFORMANCE_HINT", "'FAST'", "LATENCY"));
  EXPECT_THAT(error({{"INFERENCE_NUM_THREADS", -2}}), mentions("between 0 and 4096"));
  EXPECT_THAT(error({{"NUM_STREAMS", "1000000"}}), mentions("between 0 and 4096"));
  EXPECT_THAT(error({{"INFERENCE_PRECISION_HINT", "u8"}}), mentions("not f32, f16 or bf16"));
  EXPECT_THAT(error({{"PERF_COUNT", true}, {"ZZZ", 1}}), mentions("SUPPORTED_PROPERTIES"));
  EXPECT_FALSE(core.get_property("CPU", enable_profiling));
  EXPECT_THAT(error_of([&] { core.set_property("GPU", inference_num_threads(1)); }), mentions("GPU has no property"));
  EXPECT_THAT(error_of([&] { core.get_property("CPU", "FULL_NAME"); }), mentions("CPU has no property"));
  EXPECT_THAT(error_of([&] { core.compile_model(doubling({1}), "NPU"); }), mentions("'NPU'", "CPU, GPU"));
}

TEST(Properties, TheMostSpecificOrLatestValueCounts) {
  Core core;
  const auto is_profiled = [&](const std::string& device, const AnyMap& call) {
    return core.compile_model(doubling({1}), device, call).get_property(enable_profiling);
  };
  core.set_property(enable_profiling(true));
  EXPECT_TRUE(is_profiled("CPU", {}));
  EXPECT_FALSE(is_profiled("CPU", {enable_profiling(false)}));
  EXPECT_FALSE(is_profiled("AUTO:CPU", {device::properties("CPU", enable_profiling(false))}));
  EXPECT_TRUE(is_profiled("AUTO:CPU", {device::properties("GPU", enable_profiling(false))}));
  core.set_property("CPU", enable_profiling(false));
  EXPECT_FALSE(is_profiled("AUTO:CPU", {}));
  core.set_property(enable_profiling(true));
  EXPECT_TRUE(is_profiled("CPU", {}));
}

TEST(Properties, MayNameTheDevice) {
  const auto error = [](const char* device, const AnyMap& map) {
    return error_of([&] { Core().compile_model(doubling({1}), device, map); });
  };
  EXPECT_THAT(error("GPU", {device::id("99")}), mentions("There is no", "GPU"));
  EXPECT_THAT(error("HETERO", {device::priorities("CPU", "GPU.99")}), mentions("There is no", "GPU"));
  EXPECT_EQ(error("MULTI", {device::priorities("GPU.99", "CPU")}), "no error");
  EXPECT_THAT(error("CPU", {device::priorities("GPU")}), mentions("CPU has no property"));
}

TEST(Properties, ACompiledModelReportsWhatIsInForce) {
  testing::internal::CaptureStderr();
  const CompiledModel compiled =
      Core().compile_model(doubling({1}), "CPU", hint::allow_auto_batching(true), inference_num_threads(1),
                           hint::performance_mode(hint::PerformanceMode::THROUGHPUT), hint::num_requests(1));
  EXPECT_THAT(testing::internal::GetCapturedStderr(), mentions("ALLOW_AUTO_BATCHING=YES", "runs by itself"));
  EXPECT_FALSE(compiled.get_property(hint::allow_auto_batching));
  EXPECT_EQ(compiled.get_property(inference_num_threads), 1);
  EXPECT_EQ(compiled.get_property(optimal_number_of_infer_requests), 1);
  EXPECT_THAT(compiled.get_property(execution_devices), ElementsAre("CPU"));
}

TEST(Properties, AnExportHasNoSayInThoseOfTheMachine) {
  const AnyMap forged{cache_dir("elsewhere"), memory_limit(0)};
  for (AnyMap settings : {forged, AnyMap{device::properties("CPU", forged)}, AnyMap{{"CPU", forged}}}) {
    settings.insert(enable_profiling(true));
    Sketch sketch;
    std::stringstream stream;
    runtime::write_blob(stream, {sketch.giving({sketch.input({1}) * 2}), settings}, {});
    Core core;
    core.set_property(memory_limit(1 << 30));
    const CompiledModel imported = core.import_model(stream, "CPU");
    EXPECT_TRUE(imported.get_property(enable_profiling));
    EXPECT_EQ(imported.get_property(cache_dir), "");
    EXPECT_EQ(imported.get_property(memory_limit), 1 << 30);
  }
}

class Gpu : public testing::Test {
 protected:
  void SetUp() override {
    if (!std::ranges::contains(device_names(), "GPU")) GTEST_SKIP() << "There is no OpenCL device.";
  }

  uint64_t bytes() const {
    uint64_t total = 0;
    for (const auto& entry : core_.get_property("GPU", intel_gpu::memory_statistics)) total += entry.second;
    return total;
  }

  Core core_;
};

TEST_F(Gpu, MemoryStatisticsStayFlatAndReturnToZero) {
  const size_t tensor_bytes = size_t{3} * 128 * 128 * sizeof(float);
  Output<const Node> port;
  for (int round = 0; round < 3; ++round) {
    EXPECT_EQ(bytes(), 0);
    InferRequest request = core_.compile_model(doubling({1, 3, -1, -1}), "GPU").create_infer_request();
    port = request.get_compiled_model().input();
    request.get_tensor(port).set_shape({1, 3, 128, 128});
    request.infer();
    const uint64_t held = bytes();
    EXPECT_GE(held, tensor_bytes);
    for (int i = 0; i < 50; ++i) request.infer();
    EXPECT_EQ(bytes(), held);
  }
  EXPECT_EQ(bytes(), 0);
}

TEST_F(Gpu, QueryModelShowsWhatRunsOnTheHost) {
  Sketch sketch;
  const ir::Term relu = sketch.input({8}).apply("Relu");
  const ir::Term unique = relu.apply("Unique");
  relu.node->origins = {"relu"};
  unique.node->origins = {"unique"};
  const SupportedOpsMap places = core_.query_model(model_of(sketch.giving({unique})), "GPU");
  EXPECT_THAT(places.at("relu"), testing::StartsWith("GPU"));
  EXPECT_EQ(places.at("unique"), "CPU");
}

}  // namespace
}  // namespace tannin::test
