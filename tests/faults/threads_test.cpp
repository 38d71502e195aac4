#include <random>
#include <sstream>
#include <thread>

#include "tests/faults/network.hpp"
#include "tests/support/seeds.hpp"

namespace tannin::test {
namespace {

class MixedLoad : public testing::Test {
 protected:
  MixedLoad() {
    for (int64_t batch = 1; batch <= 8; ++batch) answers_.push_back(infer(model_, {images(batch)}, "REFERENCE"));
  }

  CompiledModel compiled(uint64_t choice) {
    if (choice % 4 == 0) return core_.compile_model(model_, "CPU", {{"INFERENCE_NUM_THREADS", 1 + choice % 5}});
    if (choice % 16 != 1) return shared_;
    std::stringstream blob;
    shared_.export_model(blob);
    return core_.import_model(blob, "CPU");
  }

  void work(uint64_t seed) {
    std::mt19937_64 random(seed);
    InferRequest request = compiled(random()).create_infer_request();
    for (int round = 0; round < 6; ++round) {
      const size_t batch = 1 + random() % answers_.size();
      request.set_input_tensor(images(static_cast<int64_t>(batch)));
      disturb(request, random());
      request.infer();
      EXPECT_TRUE(is_close(request.get_output_tensor(), answers_[batch - 1])) << "seed " << seed;
    }
    // It is destroyed while it runs.
    request.start_async();
  }

  void disturb(InferRequest& request, uint64_t choice) {
    int restarts = 0;
    switch (choice % 6) {
      case 0:
        request.start_async();
        request.cancel();
        EXPECT_THAT(error_of([&] { request.wait(); }), testing::AnyOf("no error", mentions("ancel")));
        break;
      case 1:
        request.set_callback([](const std::exception_ptr&) { throw std::logic_error("from the callback"); });
        request.start_async();
        EXPECT_THROW(request.wait(), std::logic_error);
        break;
      case 2:
        request.set_callback([&](const std::exception_ptr&) {
          if (++restarts < 3) request.start_async();
        });
        request.start_async();
        request.wait();
        EXPECT_EQ(restarts, 3);
        break;
      case 3:
        core_.set_property("CPU", {{"PERFORMANCE_HINT", choice % 5 == 0 ? "THROUGHPUT" : "LATENCY"}});
        EXPECT_FALSE(core_.get_property("CPU", "MEMORY_STATISTICS").empty());
        break;
      case 4: shared_.release_memory(); break;
      default: EXPECT_EQ(shared_.get_property("NUM_STREAMS").as<int>(), 2);
    }
    request.set_callback([](const std::exception_ptr&) {});
  }

  Core core_;
  std::shared_ptr<Model> model_ = small_network();
  CompiledModel shared_ = core_.compile_model(model_, "CPU", {{"NUM_STREAMS", 2}});
  std::vector<Tensor> answers_;
};

TEST_F(MixedLoad, GivesRightAnswersOnEightThreadsAndKeepsNoMemory) {
  const auto held = [&] {
    return core_.get_property("CPU", "MEMORY_STATISTICS").as<std::map<std::string, uint64_t>>();
  };
  const auto before = held();
  for_each_seed(25, [&](uint64_t seed) {
    std::vector<std::jthread> threads(8);
    for (size_t i = 0; i < threads.size(); ++i) threads[i] = std::jthread([=, this] { work(8 * seed + i); });
  });
  for (const char* kind : {"weights", "activations", "scratch"}) EXPECT_EQ(held().at(kind), before.at(kind)) << kind;
}

}  // namespace
}  // namespace tannin::test
