// Memory that can be seen, limited and had back, on every device.

#include <sys/mman.h>
#include <fstream>
#include <random>
#include <sstream>
#include <thread>

#include "tests/api/models.hpp"
#include "tests/support/resident.hpp"
#include "tests/support/sanitizers.hpp"

namespace tannin::test {
namespace {

using ir::Term;
using Figures = std::map<std::string, uint64_t>;

constexpr uint64_t mebibyte = 1 << 20;

/// 1 MiB of weights, and 2 KiB in each tensor for each row.
std::shared_ptr<Model> layer(const Dimension& rows) {
  Sketch sketch;
  const Term product = sketch.input({rows, 512}).matmul(sketch.weights({512, 512}));
  return model_of(sketch.giving({product - product.reduce("ReduceMax", {0})}));
}

/// A tensor of 4 KiB between its ports for each row, and little work.
std::shared_ptr<Model> centring(const Dimension& rows) {
  Sketch sketch;
  const Term sums = sketch.input({rows, 1}) + sketch.weights({1, 1024});
  return model_of(sketch.giving({sums.reduce("ReduceMax", {1}), sums.reduce("ReduceMin", {0})}));
}

void run(InferRequest& request, const Shape& shape) {
  const Tensor input(element::f32, shape);
  std::fill_n(input.data<float>(), input.get_size(), 1.0F);
  request.set_input_tensor(input);
  request.infer();
}

class Memory : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (has_exact_buffers) GTEST_SKIP();
  }
  CompiledModel compile(const std::shared_ptr<Model>& model, const AnyMap& properties = {}) {
    return core_.compile_model(model, GetParam(), properties);
  }
  Figures on_device() { return core_.get_property(GetParam(), memory_statistics); }
  static uint64_t held(const CompiledModel& model, const std::string& key = "total") {
    return model.get_property(memory_statistics).at(key);
  }

  Core core_;
};

TEST_P(Memory, RequestsShareTheWeightsAndTheDeviceSumsItsModels) {
  const CompiledModel model = compile(layer(256));
  EXPECT_EQ(held(model), held(model, "weights"));
  EXPECT_NEAR(held(model, "weights"), mebibyte, 4096);
  std::vector requests{model.create_infer_request(), model.create_infer_request()};
  for (InferRequest& request : requests) request.infer();
  EXPECT_NEAR(held(model, "weights"), mebibyte, 4096);
  EXPECT_GE(held(model, "inputs_outputs"), mebibyte);
  EXPECT_GE(held(model), 3 * mebibyte);

  const CompiledModel other = compile(layer(1));
  EXPECT_EQ(on_device()["total"], held(model) + held(other));
  if (GetParam() == "GPU") {
    EXPECT_EQ(core_.get_property("GPU", intel_gpu::memory_statistics).at("cl_mem"), on_device()["total"]);
  }
  const uint64_t most = held(model);
  requests.clear();
  EXPECT_EQ(held(model), held(model, "weights"));
  EXPECT_EQ(held(model, "peak"), most);
}

TEST_P(Memory, AModelPastTheLimitIsRefusedWithWhatWouldFit) {
  const auto refusal = [&](const AnyMap& properties, int rows) {
    return error_of([&] { compile(layer(rows), properties); });
  };
  EXPECT_THAT(refusal({{"MEMORY_LIMIT", "0.75 MiB"}}, 1),
              mentions("1.00 MiB of weights", "MEMORY_LIMIT is 768", "FP16"));
  EXPECT_THAT(refusal({{"MEMORY_LIMIT", "0.75 MiB"}}, -1), mentions("at least 1.00 MiB", "may fit with FP16"));
  EXPECT_THAT(refusal({{"MEMORY_LIMIT", "4MB"}}, 4096), mentions("MEMORY_LIMIT is 3.81 MiB", "batch"));
  if (GetParam() != "REFERENCE") {
    AnyMap two{num_streams(2)};
    if (GetParam() == "CPU") two.insert(inference_num_threads(2));
    InferRequest request = compile(layer(1024), two).create_infer_request();
    request.infer();
    two.insert(memory_limit(on_device()["total"] + mebibyte));
    request = {};
    EXPECT_THAT(refusal(two, 1024), mentions("2 streams", "NUM_STREAMS=1"));
  }
  EXPECT_EQ(on_device()["total"], 0);
  for (const char* text : {"lots", "-1", "4 parsecs", ""}) {
    EXPECT_THAT(refusal({{"MEMORY_LIMIT", text}}, 1), mentions("MEMORY_LIMIT", "512MiB"));
  }
}

TEST_P(Memory, TheLimitCountsEveryLiveModel) {
  core_.set_property(memory_limit(mebibyte * 7 / 4));
  CompiledModel first = compile(layer(1));
  EXPECT_THAT(error_of([&] { compile(layer(1)); }), mentions("is in use", "other models"));
  first = {};
  EXPECT_NO_THROW(compile(layer(1)).create_infer_request().infer());
}

TEST_P(Memory, TheLimitHoldsForEachNewShape) {
  const CompiledModel model = compile(centring(-1), {memory_limit(8 * mebibyte)});
  InferRequest request = model.create_infer_request();
  run(request, {100, 1});
  EXPECT_THAT(error_of([&] { run(request, {4096, 1}); }),
              mentions("f32[4096,1]", "activations", "MEMORY_LIMIT is 8.00"));
  EXPECT_LT(held(model, "peak"), mebibyte);
  run(request, {1024, 1});
  EXPECT_EQ(request.get_output_tensor(0).get_size(), 1024);
}

// The tensors take 2 MiB, and the reference's copies of them many times that.
TEST(HostOps, TheirWorkingCopiesCountAgainstTheLimit) {
  Sketch sketch;
  const Term x = sketch.input({-1}, element::u8);
  const CompiledModel model = Core().compile_model(model_of(sketch.giving({x.apply("CumSum", {x.integer(0)})})), "CPU",
                                                   memory_limit(8 * mebibyte));
  InferRequest request = model.create_infer_request();
  request.set_input_tensor(random_tensor(element::u8, {1 << 20}, 1));
  EXPECT_THAT(error_of([&] { request.infer(); }), mentions("CumSum", "scratch", "MEMORY_LIMIT is 8.00"));
  request.set_input_tensor(random_tensor(element::u8, {1 << 17}, 1));
  request.infer();
  const Figures figures = model.get_property(memory_statistics);
  EXPECT_EQ(figures.at("scratch"), 0);
  EXPECT_GE(figures.at("peak"), figures.at("total") + mebibyte);
}

// The elements are never touched, so they take no memory.
TEST(HostOps, ACopyThatTheMachineCannotHoldIsRefused) {
  std::byte element{};
  const Tensor huge(element::u8, {size_t{1} << 40}, static_cast<void*>(&element));
  EXPECT_THAT(error_of([&] { ir::to_reals(huge); }), mentions("Out of host memory", "8.00 TiB"));
}

TEST_P(Memory, WhatNoMachineCouldHoldIsRefusedWithoutALimit) {
  EXPECT_THAT(error_of([&] { compile(centring(int64_t{1} << 34)); }),
              mentions(GetParam() == "GPU" ? "largest buffer" : "TiB"));
  EXPECT_NO_THROW(compile(centring(1)).create_infer_request().infer());
}

TEST_P(Memory, TheArenaShrinksAfterOneOutsizedInputButNotBetweenRegularOnes) {
  const CompiledModel model = compile(centring(-1));
  InferRequest request = model.create_infer_request();
  run(request, {8, 1});
  const uint64_t usual = held(model, "activations");
  const auto held_after_a_burst = [&] {
    run(request, {2048, 1});
    EXPECT_GE(held(model), 8 * mebibyte - 65536);
    for (int i = 0; i < 4; ++i) run(request, {8, 1});
    return held(model, "activations");
  };
  EXPECT_EQ(held_after_a_burst(), usual);
  EXPECT_GT(held_after_a_burst(), 7 * mebibyte);
}

TEST_P(Memory, ARequestsOwnOutputGivesBackItsSurplusWithoutMoving) {
  Sketch sketch;
  const CompiledModel model =
      compile(model_of(sketch.giving({sketch.input({-1, 1}) + sketch.weights({1, 1024}, 1, 1)})));
  InferRequest request = model.create_infer_request();
  const auto is_resident_after_a_burst = [&](const Tensor& output, int small_runs, bool releases) {
    run(request, {1024, 1});
    const float* data = output.data<float>();
    for (int i = 0; i < small_runs; ++i) run(request, {8, 1});
    if (releases) model.release_memory();
    EXPECT_EQ(output.data<float>(), data);
    EXPECT_EQ(std::count(data, data + output.get_size(), 2.0F), 8 * 1024);
    unsigned char page = 0;
    EXPECT_EQ(mincore(output.data<float>() + 512 * 1024, 1, &page), 0);
    return (page & 1) != 0;
  };
  const Tensor own = request.get_output_tensor();
  EXPECT_FALSE(is_resident_after_a_burst(own, 3, false));
  EXPECT_TRUE(is_resident_after_a_burst(own, 3, false));
  EXPECT_FALSE(is_resident_after_a_burst(own, 1, true));
  const Tensor given(element::f32, {1024, 1024});
  request.set_output_tensor(given);
  EXPECT_TRUE(is_resident_after_a_burst(given, 16, true));
}

TEST_P(Memory, ReleasingGivesBackAllButWeightsAndState) {
  Sketch sketch;
  const Term sums = sketch.input({4096, 1}) + sketch.weights({1, 1024});
  const Term count = sketch.read("count", sketch.weights({1}, 0, 0), {1}) + 1;
  sketch.assign("count", count);
  const CompiledModel model =
      compile(model_of(sketch.giving({count, sums.reduce("ReduceMax", {1}), sums.reduce("ReduceMin", {0})})));
  InferRequest request = model.create_infer_request();
  request.infer();
  const int64_t before = resident_bytes();
  model.release_memory();
  EXPECT_EQ(held(model), held(model, "weights") + sizeof(float));
  EXPECT_EQ(held(model, "state"), sizeof(float));
  // ThreadSanitizer does not count mapped blocks.
  if (GetParam() != "GPU" && !is_thread_sanitized) {
    EXPECT_GT(before - resident_bytes(), 15 * mebibyte);
  }
  request.infer();
  EXPECT_EQ(request.get_output_tensor(0).data<float>()[0], 2);
}

TEST_P(Memory, ABoundThatIsExceededIsNamed) {
  InferRequest request = compile(centring({2, 8})).create_infer_request();
  EXPECT_THAT(error_of([&] { run(request, {9, 1}); }), mentions("x0", "Axis 0 is 9, above its bound of 8"));
  run(request, {8, 1});
  request.get_input_tensor().set_shape({1, 1});
  EXPECT_THAT(error_of([&] { request.infer(); }), mentions("x0", "Axis 0 is 1, below its bound of 2"));
}

TEST_P(Memory, RandomShapesOnFourThreadsLevelOff) {
  if (GetParam() == "REFERENCE") GTEST_SKIP();
  Sketch sketch;
  const Term first = sketch.convolution(sketch.input({1, 3, -1, -1}), 4, 3, 2);
  const CompiledModel model =
      compile(model_of(sketch.giving({sketch.convolution(sketch.convolution(first, 4, 3, 2), 4)})));
  std::vector<InferRequest> requests(4);
  for (InferRequest& request : requests) request = model.create_infer_request();
  const auto use = [&](unsigned seed) {
    std::vector<std::jthread> threads;
    threads.reserve(requests.size());
    for (InferRequest& request : requests) {
      threads.emplace_back([&request, random = std::mt19937(seed++)]() mutable {
        run(request, {1, 3, 96, 96});
        for (int i = 0; i < 100; ++i) run(request, {1, 3, 32 + random() % 64, 32 + random() % 64});
        run(request, {1, 3, 96, 96});
      });
    }
  };
  use(0);
  const auto [early, early_resident] = std::pair(held(model), resident_bytes());
  use(4);
  use(8);
  EXPECT_LE(held(model), early + early / 8);
  EXPECT_LT(resident_bytes() - early_resident, static_cast<int64_t>(4 * mebibyte));
}

TEST_P(Memory, CompilingAndDestroyingLeavesNothing) {
  const auto model = centring(GetParam() == "CPU" ? 64 : 512);
  const auto cycle = [&](int times) {
    for (int i = 0; i < times; ++i) compile(model).create_infer_request().infer();
    return resident_bytes();
  };
  // On the CPU that would show a few kilobytes lost in each.
  const int64_t limit = cycle(2) + 2 * mebibyte;
  int64_t resident = cycle(GetParam() == "CPU" ? 500 : GetParam() == "GPU" ? 30 : 3);
  // PoCL's thread lets go of a launch's buffers after it reports the launch as done, and under load it may be late.
  // Unlike a leak, that does not last.
  for (int i = 0; i < 20 && resident >= limit; ++i) resident = cycle(1);
  EXPECT_LT(resident, limit);
  EXPECT_EQ(on_device()["total"], 0);
}

TEST_P(Memory, AnExportOfAnImportIsTheSameModel) {
  Sketch sketch;
  const Term x = sketch.convolution(sketch.input({1, 35, 6, 6}), 70);
  const Term y = x.apply("ConvolutionBackpropData", {sketch.weights({70, 20, 2, 2})}).viewed({20, 49});
  const Term wide = y.matmul(sketch.weights({49, 300})) + sketch.weights({20, 300});
  const auto model = model_of(sketch.giving({sketch.linear(wide, 33), sketch.linear(wide, 33)}));
  const auto exported = [](const CompiledModel& compiled) {
    std::stringstream stream;
    compiled.export_model(stream);
    return stream;
  };
  std::stringstream stream = exported(compile(model));
  stream = exported(core_.import_model(stream, GetParam()));
  InferRequest request = core_.import_model(stream, "REFERENCE").create_infer_request();
  const Tensor input = random_tensor(element::f32, {1, 35, 6, 6}, 1);
  request.set_input_tensor(input);
  request.infer();
  EXPECT_TRUE(elements_match(request.get_output_tensor(0), infer(model, {input}, "REFERENCE")));
}

TEST_P(Memory, AnImportedModelHoldsItsWeightsOnce) {
  const ScratchFolder folder;
  Sketch sketch;
  const CompiledModel original =
      compile(model_of(sketch.giving({sketch.input({1, 1024}).matmul(sketch.weights({1024, 2048}))})));
  {
    std::ofstream file(folder.path() / "blob", std::ios::binary);
    original.export_model(file);
  }
  original.release_memory();
  const int64_t before = resident_bytes();
  std::ifstream file(folder.path() / "blob", std::ios::binary);
  const CompiledModel imported = core_.import_model(file, GetParam());
  EXPECT_LT(resident_bytes() - before, static_cast<int64_t>(12 * mebibyte)) << "The weights take 8 MiB.";
}

TEST_P(Memory, ExportingFailsBeforeItWritesIfTheWeightsFileHasChanged) {
  const ScratchFolder folder;
  serialize(layer(1), folder.path() / "model.xml");
  const CompiledModel model = core_.compile_model(folder.path() / "model.xml", GetParam());
  std::fstream(folder.path() / "model.bin", std::ios::app) << "more";
  std::ostringstream stream;
  EXPECT_THAT(error_of([&] { model.export_model(stream); }), mentions("model.bin has changed"));
  EXPECT_EQ(stream.str(), "");
  EXPECT_NO_THROW(model.create_infer_request().infer());
}

TEST(HugePages, AnArenaAsksForThemWhenARunIsRepeated) {
  if (has_exact_buffers || !std::filesystem::exists("/sys/kernel/mm/transparent_hugepage")) GTEST_SKIP();
  InferRequest request = Core().compile_model(centring(-1), "CPU").create_infer_request();
  const auto advised_mebibytes_after = [&](size_t rows) {
    run(request, {rows, 1});
    std::ifstream mappings("/proc/self/smaps");
    int64_t kibibytes = 0, sum = 0;
    for (std::string word; mappings >> word;) {
      if (word == "Size:") mappings >> kibibytes;
      if (word == "hg") sum += kibibytes;
    }
    return sum / 1024;
  };
  const int64_t first = advised_mebibytes_after(8192);
  EXPECT_LT(advised_mebibytes_after(8000) - first, 16);
  EXPECT_GE(advised_mebibytes_after(8000) - first, 32);
}

INSTANTIATE_TEST_SUITE_P(Devices, Memory, testing::ValuesIn(device_names()),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace tannin::test
