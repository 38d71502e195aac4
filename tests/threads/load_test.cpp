// Every kind of call, mixed on eight threads. `threads_tests --gtest_filter='MixedLoad.*' SECONDS` keeps it up for that
// long on each device.

#include <random>
#include <sstream>

#include "tests/support/each_device.hpp"
#include "tests/support/resident.hpp"
#include "tests/threads/workload.hpp"

namespace tannin::test {
namespace {

std::chrono::duration<double> duration;

class MixedLoad : public Workload {
 protected:
  MixedLoad() {
    for (size_t i = 0; i < batches; ++i) {
      InferRequest request = request_of(shared_, i);
      EXPECT_TRUE(answers(request));
      first_answers_.push_back(request.get_output_tensor());
    }
  }

  /// Returns how much host memory the process then holds.
  int64_t keep_up(std::chrono::duration<double> time) {
    constexpr int least_rounds = 4;
    const auto end = std::chrono::steady_clock::now() + time;
    for (int i = 0; !HasFailure() && (i < least_rounds || std::chrono::steady_clock::now() < end); ++i) {
      on_threads(8, [&](size_t thread) { serve(8 * rounds_ + thread); });
      ++rounds_;
    }
    shared_.release_memory();
    return resident_bytes();
  }

  CompiledModel other_than_shared(uint64_t choice) {
    if (choice % 4 != 0) return compile(GetParam() == "CPU" ? AnyMap{inference_num_threads(choice % 5)} : AnyMap{});
    std::stringstream blob;
    shared_.export_model(blob);
    return core_.import_model(blob, GetParam());
  }

  void serve(uint64_t seed) {
    std::mt19937_64 random(seed);
    const bool is_shared = random() % 3 != 0;
    InferRequest request = (is_shared ? shared_ : other_than_shared(random())).create_infer_request();
    for (int i = 0; i < 6; ++i) {
      const size_t input = random() % batches;
      request.set_input_tensor(inputs_[input]);
      disturb(request, random());
      EXPECT_TRUE(answers(request)) << "seed " << seed;
      EXPECT_TRUE(!is_shared || elements_match(request.get_output_tensor(), first_answers_[input])) << "seed " << seed;
      ++checked_;
    }
    // It is destroyed while it runs.
    request.start_async();
  }

  void disturb(InferRequest& request, uint64_t choice) {
    int runs = 0;
    switch (choice % 6) {
      case 0:
        request.start_async();
        request.cancel();
        EXPECT_TRUE(!completes([&] { request.wait(); }) || has_answer(request));
        break;
      case 1:
        request.set_callback([](const std::exception_ptr&) { throw std::logic_error("from the callback"); });
        request.start_async();
        EXPECT_THROW(request.wait(), std::logic_error);
        break;
      case 2:
        request.set_callback([&](const std::exception_ptr&) {
          EXPECT_TRUE(has_answer(request));
          if (++runs < 3) request.start_async();
        });
        request.start_async();
        request.wait();
        EXPECT_EQ(runs, 3);
        break;
      case 3:
        core_.set_property(GetParam(), {{"PERFORMANCE_HINT", choice % 5 == 0 ? "THROUGHPUT" : "LATENCY"}});
        EXPECT_GT(held().at("weights"), 0);
        break;
      case 4: shared_.release_memory(); break;
      default: EXPECT_EQ(shared_.get_property("NUM_STREAMS").as<int>(), streams_);
    }
    request.set_callback([](const std::exception_ptr&) {});
  }

  std::map<std::string, uint64_t> held() const { return core_.get_property(GetParam(), memory_statistics); }

  CompiledModel shared_ = compile(GetParam() == "CPU" ? AnyMap{num_streams(2), inference_num_threads(4)} : AnyMap{});
  int streams_ = shared_.get_property("NUM_STREAMS").as<int>();
  TensorVector first_answers_;
  uint64_t rounds_ = 0;
  std::atomic<uint64_t> checked_ = 0;
};

TEST_P(MixedLoad, GivesRightAnswersAndKeepsNoMemory) {
  constexpr int parts = 5;
  const auto before = held();
  // The heaps of the threads take more rounds to grow to their working size than a quick run's part has.
  for (int i = 0; i < 2; ++i) keep_up({});
  std::vector<int64_t> resident(parts);
  for (int64_t& bytes : resident) bytes = keep_up(duration / parts);
  EXPECT_LT(resident.back() - resident.front(), 8 << 20);
  for (const char* kind : {"weights", "activations", "scratch"}) EXPECT_EQ(held().at(kind), before.at(kind)) << kind;
  if (duration.count() == 0) return;
  std::cout << checked_ << " answers on the " << GetParam() << ". KiB resident after each fifth:";
  for (const int64_t bytes : resident) std::cout << ' ' << bytes / 1024;
  std::cout << '\n';
}

ON_EACH_DEVICE(MixedLoad);

}  // namespace
}  // namespace tannin::test

int main(int count, char** arguments) {  // NOLINT(bugprone-exception-escape)
  testing::InitGoogleMock(&count, arguments);
  if (count > 1) tannin::test::duration = std::chrono::seconds(std::stoi(arguments[1]));
  return RUN_ALL_TESTS();
}
