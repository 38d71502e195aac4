// What the plugin asks of the driver, and what it does when the driver or the device lets it down.

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "runtime/api/model.hpp"
#include "runtime/devices.hpp"
#include "tannin/core.hpp"
#include "tests/api/models.hpp"
#include "tests/gpu/process.hpp"
#include "tests/gpu/spy.hpp"

namespace tannin::test {
namespace {

namespace fs = std::filesystem;
using ir::Ints;
using ir::Term;
using testing::ExitedWithCode;

class GpuDriver : public Gpu {};

uint64_t device_bytes() {
  const Any statistics = runtime::find_device("GPU")->properties().at("GPU_MEMORY_STATISTICS");
  uint64_t total = 0;
  for (const auto& [kind, bytes] : statistics.as<std::map<std::string, uint64_t>>()) total += bytes;
  return total;
}

TEST_F(GpuDriver, BuildsNothingForNewShapesOrASecondModel) {
  Trial trial;
  const Term y = trial.input({any, 8, any, any}).apply("Convolution", {trial.weights({13, 8, 3, 2})});
  trial.output(y.reduce("ReduceMax", {2, 3}).matmul(trial.weights({13, 15})));
  EXPECT_TRUE(trial.matches({{1, 8, 3, 2}}));
  const int builds = spy.builds;
  EXPECT_GT(builds, 0);
  for (int64_t i = 0; i < 30; ++i) EXPECT_TRUE(trial.matches({{1 + i % 7, 8, 3 + i, 31 - i}}));
  compile(trial.graph, "GPU");
  EXPECT_EQ(spy.builds, builds);
}

TEST_F(GpuDriver, CountsWhatItAllocatesAndKeepsHalfWeightsSmall) {
  Trial trial;
  trial.output(trial.input({2, 512}).matmul(trial.weights({256, 512}, element::f16), true));
  EXPECT_EQ(device_bytes(), 0);
  {
    const uint64_t before = spy.allocated_bytes;
    Runner runner(trial.graph, "GPU");
    EXPECT_EQ(device_bytes(), 256 * 512 * 2);
    runner.run(random_inputs(trial.graph));
    EXPECT_EQ(device_bytes(), spy.allocated_bytes - before);
  }
  EXPECT_EQ(device_bytes(), 0);
}

TEST_F(GpuDriver, WeightsGoToTheDeviceAndBackInSmallBands) {
  Sketch sketch;
  const Term row = sketch.input({1, 1100});
  const Term image = sketch.input({1, 330, 1, 1});
  // Bands of inputs, of outputs, of whole groups, and of inputs under each tap.
  const auto model = model_of(sketch.giving(
      {row.matmul(sketch.weights({1100, 2003})), row.matmul(sketch.weights({2003, 1100}), true),
       row.matmul(sketch.weights({5, 1100, 401})),
       image.apply("ConvolutionBackpropData", {sketch.weights({330, 601, 3, 2})}, {{"strides", Ints{2, 2}}})}));
  const TensorVector inputs = tensors_of({{1, 1100}, {1, 330, 1, 1}});
  const auto answers = [&](const CompiledModel& compiled) {
    InferRequest request = compiled.create_infer_request();
    for (size_t i = 0; i < inputs.size(); ++i) request.set_input_tensor(i, inputs[i]);
    request.infer();
    TensorVector outputs;
    for (size_t i = 0; i < compiled.outputs().size(); ++i) outputs.push_back(request.get_output_tensor(i));
    return outputs;
  };
  // An imported model lets go of its own copy of the weights, and reads them back for an export.
  const auto moved = [](const CompiledModel& compiled, const char* device) {
    std::stringstream blob;
    compiled.export_model(blob);
    return Core().import_model(blob, device);
  };
  const CompiledModel original = Core().compile_model(model, "REFERENCE");
  const TensorVector expected = answers(original);
  spy.largest_write = 0;
  const CompiledModel on_gpu = moved(original, "GPU");
  EXPECT_THAT(spy.largest_write.load(), testing::AllOf(testing::Gt(0), testing::Lt(5 << 20)));
  EXPECT_TRUE(is_close(answers(on_gpu), expected));
  EXPECT_TRUE(is_close(answers(moved(on_gpu, "REFERENCE")), expected));
}

TEST_F(GpuDriver, AFailedBuildShowsItsLogAndCanBeTriedAgain) {
  Trial trial;
  trial.output(trial.input({3}).apply("Atan").apply("Sinh"));
  spy.spoiled = {"sinh(x)", "\n#error planted\n"};
  EXPECT_THAT(error_of([&] { compile(trial.graph, "GPU"); }), mentions("chain program", "planted"));
  spy.spoiled = {};
  EXPECT_TRUE(trial.matches({{3}}));
}

TEST_F(GpuDriver, ALostDeviceIsAnError) {
  Trial trial;
  trial.output(trial.input({3, 4}).transposed({1, 0}));
  EXPECT_TRUE(trial.matches({{3, 4}}));
  spy.loses_device = true;
  EXPECT_THAT(error_of([&] { trial.matches({{3, 4}}); }), mentions("reset or lost"));
  EXPECT_TRUE(trial.matches({{3, 4}}));
}

TEST_F(GpuProcess, EvenAShortWaitForACardEndsIfTheWorkFailsOrStalls) {
  if (lacks_opencl()) GTEST_SKIP() << "This machine has no OpenCL device.";
  expect_in_new_process([] {
    spy.disguises_devices = true;
    Trial trial;
    trial.output(trial.input({3, 4}) + trial.weights({4}));
    EXPECT_TRUE(trial.matches({{3, 4}}));
    spy.event_state = CL_OUT_OF_RESOURCES;
    EXPECT_THAT(error_of([&] { trial.matches({{3, 4}}); }), mentions("reset or lost"));
    spy.event_state = CL_RUNNING;
    EXPECT_THAT(error_of([&] { trial.matches({{3, 4}}); }), mentions("stopped answering"));
    spy.transfers = 0;
    EXPECT_THAT(error_of([&] { compile(trial.graph, "GPU"); }), mentions("stopped answering"));
    EXPECT_EQ(spy.transfers, 0);
  });
}

TEST_F(GpuDriver, EachCallMayFailWithoutAWrongAnswerOrALeak) {
  Trial trial;
  trial.output((trial.input({any, 8}).matmul(trial.weights({8, 5})) + trial.weights({5})).transposed({1, 0}));
  const std::vector<Tensor> inputs{random_tensor(element::f32, {3, 8}, 1)};
  const std::vector<Tensor> expected = run(trial.graph, "REFERENCE", inputs);
  int errors = 0;
  for (int call = 1, unused = 0; unused == 0; ++call) {
    std::optional<Runner> runner;
    spy.calls_to_failure = call;
    const std::string error = error_of([&] {
      runner.emplace(
          std::make_shared<const runtime::Program>(trial.graph.clone(), runtime::find_device("GPU")->open({})));
      EXPECT_TRUE(is_close(runner->run(inputs), expected)) << "call " << call;
    });
    unused = spy.calls_to_failure.exchange(0);
    errors += error == "no error" ? 0 : 1;
    EXPECT_TRUE(!runner || is_close(runner->run(inputs), expected)) << "after call " << call;
    runner.reset();
    ASSERT_EQ(device_bytes(), 0) << "after call " << call;
  }
  EXPECT_GT(errors, 10);
}

TEST_F(GpuDriver, AStandInSaysThatItIsOneAndWhy) {
  const auto device = runtime::find_device("GPU");
  const auto name = device->properties().at("FULL_DEVICE_NAME").as<std::string>();
  EXPECT_EQ(name.contains("not a GPU"), device->is_stand_in());
  EXPECT_EQ(device->properties().contains("GPU_STAND_IN_REASON"), device->is_stand_in());
}

[[noreturn]] void print_absence(const fs::path& vendors) {
  setenv("OCL_ICD_VENDORS", vendors.c_str(), 1);
  unsetenv("OCL_ICD_FILENAMES");
  std::fputs(error_of([] { runtime::find_device("GPU"); }).c_str(), stderr);
  std::_Exit(0);
}

TEST_F(GpuProcess, AbsenceNamesItsCause) {
  EXPECT_EXIT(print_absence(folder), ExitedWithCode(0), "There is no GPU device.*holds no vendor file");
  EXPECT_EXIT((std::ofstream(folder / "maker.icd") << "libmissing-opencl.so" << std::flush, print_absence(folder)),
              ExitedWithCode(0), "maker.icd names a library that does not load .libmissing-opencl.so");
  EXPECT_EXIT((setenv("CUDA_VISIBLE_DEVICES", "-1", 1), print_absence(folder)), ExitedWithCode(0),
              "CUDA_VISIBLE_DEVICES is set to '-1'");
}

/// Ends with the number of programs that it built from source, if its answer is right.
[[noreturn]] void run_with_cache(const fs::path& folder, void (*damage)(const fs::path&) = nullptr) {
  if (damage != nullptr) damage(fs::directory_iterator(folder)->path());
  Trial trial;
  trial.settings.cache_folder = folder;
  trial.output(trial.input({5}) + 1);
  std::_Exit(trial.matches({{5}}) ? spy.sources.load() : 100);
}

void cut_short(const fs::path& file) { fs::resize_file(file, fs::file_size(file) - 100); }

void flip_a_byte(const fs::path& path) {
  std::fstream file(path);
  const int byte = file.seekg(-100, std::ios::end).get();
  file.seekp(-100, std::ios::end).put(static_cast<char>(~byte));
}

TEST_F(GpuProcess, TheCacheSavesBuildsAndMendsItself) {
  if (lacks_opencl()) GTEST_SKIP() << "This machine has no OpenCL device.";
  EXPECT_EXIT(run_with_cache(folder / "cache"), ExitedWithCode(1), "");
  EXPECT_EXIT(run_with_cache(folder / "cache"), ExitedWithCode(0), "");
  EXPECT_EXIT(run_with_cache(folder / "cache", cut_short), ExitedWithCode(1), "");
  EXPECT_EXIT(run_with_cache(folder / "cache", flip_a_byte), ExitedWithCode(1), "");
  EXPECT_EXIT(run_with_cache(folder / "cache"), ExitedWithCode(0), "");
  // A file stands where the folder should be.
  EXPECT_EXIT((std::ofstream(folder / "file"), run_with_cache(folder / "file")), ExitedWithCode(1), "");
}

/// Files may not grow past 100 bytes once the program has been built.
[[noreturn]] void fill_the_disk_midway(const fs::path& folder) {
  Trial trial;
  trial.output(trial.input({5}) + 1);
  compile(trial.graph, "GPU", {.cache_folder = folder.parent_path() / "other"});
  std::signal(SIGXFSZ, SIG_IGN);
  const rlimit limit{100, 100};
  setrlimit(RLIMIT_FSIZE, &limit);
  compile(trial.graph, "GPU", {.cache_folder = folder});
  std::_Exit(fs::is_empty(folder) ? 0 : 1);
}

/// Ends with the most that either built.
[[noreturn]] void fill_from_two_processes(const fs::path& folder) {
  for (int writer = 0; writer < 2; ++writer) {
    if (fork() == 0) run_with_cache(folder);
  }
  int worst = 0;
  for (int status = 0; wait(&status) > 0;) worst = std::max(worst, WIFEXITED(status) ? WEXITSTATUS(status) : 100);
  std::_Exit(worst);
}

TEST_F(GpuProcess, TheCacheOutlastsAFailedWriteAndTwoWriters) {
  if (lacks_opencl()) GTEST_SKIP() << "This machine has no OpenCL device.";
  EXPECT_EXIT(fill_the_disk_midway(folder / "cache"), ExitedWithCode(0), "");
  EXPECT_EXIT(fill_from_two_processes(folder / "cache"), ExitedWithCode(1), "");
  EXPECT_EXIT(run_with_cache(folder / "cache"), ExitedWithCode(0), "");
}

[[noreturn]] void export_to(const fs::path& blob) {
  Trial trial;
  trial.output(trial.input({5}) + 1);
  std::ofstream file(blob, std::ios::binary);
  Core().compile_model(runtime::make_model(trial.graph.clone()), "GPU").export_model(file);
  file.close();
  std::_Exit(0);
}

/// Ends as `run_with_cache` does.
[[noreturn]] void import_from(const fs::path& blob) {
  std::ifstream file(blob, std::ios::binary);
  InferRequest request = Core().import_model(file, "GPU").create_infer_request();
  request.infer();
  std::_Exit(ir::to_reals(request.get_output_tensor()) == ir::Reals(5, 1) ? spy.sources.load() : 100);
}

TEST_F(GpuProcess, AnExportCarriesBinariesThatMayBeThrownAway) {
  if (lacks_opencl()) GTEST_SKIP() << "This machine has no OpenCL device.";
  EXPECT_EXIT(export_to(folder / "blob"), ExitedWithCode(0), "");
  EXPECT_EXIT(import_from(folder / "blob"), ExitedWithCode(0), "");
  EXPECT_EXIT((flip_a_byte(folder / "blob"), import_from(folder / "blob")), ExitedWithCode(1), "");
}

void run_on_a_slow_discrete_card() {
  spy.disguises_devices = true;
  Trial trial;
  const Term x = trial.input({any, any});
  trial.output(x.transposed({1, 0}));
  trial.output(x + 1);
  for (const int64_t rows : {1100, 1101, 3}) EXPECT_TRUE(trial.matches({{rows, 1000}}));
  EXPECT_GT(spy.later_slices, 0);
  EXPECT_GT(spy.pinned_buffers, 0);
  EXPECT_THAT(error_of([&] { run(trial.graph, "GPU", {Tensor(element::f32, {1 << 15, 1 << 10})}); }),
              mentions("67108864"));
  EXPECT_TRUE(trial.matches({{2, 2}}));
}

TEST_F(GpuProcess, ADiscreteCardGetsPinnedTransfersShortLaunchesAndNoOversizedBuffer) {
  if (lacks_opencl()) GTEST_SKIP() << "This machine has no OpenCL device.";
  expect_in_new_process(run_on_a_slow_discrete_card);
}

TEST_F(GpuProcess, ALongLaunchIsCancelledBetweenSlicesAndAStalledOneIsGivenUp) {
  if (lacks_opencl()) GTEST_SKIP() << "This machine has no OpenCL device.";
  expect_in_new_process([] {
    spy.disguises_devices = true;
    Trial trial;
    trial.output(trial.input({3000, 4000}) + 1);
    Runner runner(trial.graph, "GPU");
    const std::vector<Tensor> inputs{Tensor(element::f32, {3000, 4000})};
    std::vector<Tensor> outputs(1);
    runner.executor().run(inputs, outputs);
    EXPECT_GT(spy.later_slices.exchange(0), 10);
    spy.has_launched = false;
    EXPECT_THROW(runner.executor().run(inputs, outputs, &spy.has_launched), Cancelled);
    EXPECT_EQ(spy.later_slices, 0);

    spy.event_state = CL_RUNNING;
    EXPECT_THAT(error_of([&] { runner.executor().run(inputs, outputs); }), mentions("stopped answering"));
  });
}

}  // namespace
}  // namespace tannin::test
