// The threading rules of docs/safety.md, one by one. `./dev races` runs them under ThreadSanitizer.

#include <algorithm>
#include <latch>
#include <sstream>

#include "tests/support/each_device.hpp"
#include "tests/threads/workload.hpp"

namespace tannin::test {
namespace {

using namespace std::chrono_literals;

class AtOnce : public Workload {};

TEST_P(AtOnce, OneModelIsReadCompiledAndSaved) {
  const ScratchFolder folder;
  serialize(model_, folder.path() / "model.xml");
  model_ = core_.read_model(folder.path() / "model.xml");
  on_threads(8, [&](size_t i) {
    EXPECT_EQ(model_->input("x0").get_partial_shape().to_string(), "[?,3,24,24]");
    EXPECT_GT(model_->get_ops().size(), 5);
    EXPECT_EQ(model_->clone()->outputs().size(), 1);
    if (i % 4 == 0) serialize(model_, folder.path() / (std::to_string(i) + ".xml"));
    if (i % 4 == 1) core_.query_model(model_, GetParam());
    EXPECT_TRUE(answers(request_of(compile({cache_dir(folder.path().string())}), i)));
  });
}

TEST_P(AtOnce, ThreadsComeAndGoWithRequestsOfTheirOwn) {
  const CompiledModel compiled = compile();
  InferRequest first = request_of(compiled, 0);
  EXPECT_TRUE(answers(first));
  const Tensor answer = first.get_output_tensor();
  for (int round = 0; round < 200; ++round) {
    on_threads(8, [&](size_t) {
      InferRequest request = request_of(compiled, 0);
      round % 2 == 0 ? request.infer() : request.start_async();
      request.wait();
      EXPECT_TRUE(elements_match(request.get_output_tensor(), answer));
    });
  }
}

TEST_P(AtOnce, OtherThreadsCancelAndWait) {
  InferRequest request = request_of(compile(), batches - 1);
  std::atomic<int> runs = 0;
  constexpr int all_runs = 60;
  on_threads(3, [&](size_t thread) {
    while (runs < all_runs) {
      if (thread == 0) {
        const auto run = [&] { ++runs % 2 == 0 ? request.infer() : (request.start_async(), request.wait()); };
        EXPECT_TRUE(!completes(run) || has_answer(request));
        continue;
      }
      thread == 1 ? request.cancel() : static_cast<void>(completes([&] { request.wait_for(1ms); }));
      std::this_thread::sleep_for(200us);
    }
  });
  EXPECT_TRUE(answers(request));
}

TEST_P(AtOnce, ACompiledModelIsAskedAboutWhileItRuns) {
  const CompiledModel compiled = compile({enable_profiling(true)});
  on_threads(6, [&](size_t thread) {
    InferRequest request = request_of(compiled, thread);
    for (int round = 0; round < 4; ++round) {
      request.start_async();
      for (const auto& key : compiled.get_property(supported_properties)) compiled.get_property(key).as<std::string>();
      for (const auto& key : core_.get_property(GetParam(), supported_properties)) core_.get_property(GetParam(), key);
      core_.set_property(enable_profiling(thread % 2 == 0));
      EXPECT_FALSE(compiled.get_runtime_model()->get_ops().empty());
      std::ostringstream blob;
      compiled.export_model(blob);
      compiled.release_memory();
      request.wait();
      EXPECT_TRUE(has_answer(request));
      request.get_profiling_info();
    }
  });
}

TEST_P(AtOnce, AnyThreadMayDropTheLastHandleWhileRequestsRun) {
  constexpr size_t count = 4;
  for (int round = 0; round < 10; ++round) {
    std::vector<CompiledModel> handles(count, Core().compile_model(model_, GetParam()));
    std::latch ended(count);
    on_threads(count, [&](size_t thread) {
      const auto request = std::make_shared<InferRequest>(request_of(std::exchange(handles[thread], {}), thread));
      // Half are kept only by their callbacks, which let go of them.
      request->set_callback([&ended, kept = thread % 2 == 0 ? request : nullptr](const auto& error) mutable {
        EXPECT_EQ(error, nullptr);
        kept = nullptr;
        ended.count_down();
      });
      request->start_async();
    });
    ended.wait();
    // ThreadSanitizer sees this load, but not those of a wait, which are inside libstdc++.
    EXPECT_TRUE(ended.try_wait());
  }
  EXPECT_EQ(core_.get_property(GetParam(), memory_statistics).at("total"), 0);
}

TEST_P(AtOnce, CallbacksRestartTheirRequestsAndThenThrow) {
  const CompiledModel compiled = compile({hint::performance_mode(hint::PerformanceMode::THROUGHPUT)});
  std::array<InferRequest, 6> requests;
  std::array<size_t, requests.size()> runs{};
  for (size_t i = 0; i < requests.size(); ++i) {
    requests[i] = request_of(compiled, i);
    requests[i].set_callback([&, i](const std::exception_ptr&) {
      EXPECT_TRUE(has_answer(requests[i]));
      if (++runs[i] == 10) throw std::length_error("enough");
      requests[i].set_input_tensor(inputs_[runs[i] % batches]);
      requests[i].start_async();
    });
    requests[i].start_async();
  }
  for (InferRequest& request : requests) EXPECT_THROW(request.wait(), std::length_error);
  EXPECT_THAT(runs, testing::Each(10));
}

TEST_P(AtOnce, ThereAreMoreThreadsThanCores) {
  const int many = 4 * static_cast<int>(std::thread::hardware_concurrency());
  const CompiledModel compiled = compile(GetParam() == "CPU" ? AnyMap{inference_num_threads(many)} : AnyMap{});
  on_threads(std::min(many, 64), [&](size_t thread) {
    const InferRequest request = request_of(compiled, thread);
    for (int round = 0; round < 5; ++round) EXPECT_TRUE(answers(request));
  });
}

ON_EACH_DEVICE(AtOnce);

#ifdef __SANITIZE_THREAD__
// Two requests break the rules by sharing an output. Only the CPU's kernels touch it, so they must be instrumented,
// and their vectors narrow enough to be seen.
TEST(ThreadSanitizer, ReportsAPlantedRace) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto race = [] {
    const CompiledModel compiled = Core().compile_model(doubling({1 << 20}), "CPU");
    const Tensor output(element::f32, {1 << 20});
    std::array requests{compiled.create_infer_request(), compiled.create_infer_request()};
    for (InferRequest& request : requests) request.set_output_tensor(output);
    on_threads(2, [&](size_t thread) {
      for (int round = 0; round < 20; ++round) requests[thread].infer();
    });
  };
  EXPECT_DEATH(race(), "ThreadSanitizer: data race.*libtannin_cpu");
}
#endif

}  // namespace
}  // namespace tannin::test
