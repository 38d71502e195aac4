#include <gmock/gmock.h>

#include <cmath>
#include <cstdlib>
#include <thread>

#include "tests/support/sketch.hpp"

namespace {
thread_local int64_t heap_allocations = 0;
}

#ifndef __SANITIZE_ADDRESS__
void* operator new(size_t bytes) {
  ++heap_allocations;
  void* block = std::malloc(std::max<size_t>(bytes, 1));
  return block != nullptr ? block : throw std::bad_alloc();
}
void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, size_t /*bytes*/) noexcept { std::free(block); }
#endif

namespace tannin::test {
namespace {

using ir::concat;
using ir::Term;
using testing::AllOf;
using testing::HasSubstr;
using testing::ThrowsMessage;

class Executor : public testing::Test {
 protected:
  // Three kernels, and a result of the input's shape.
  ir::Graph network(const PartialShape& shape = {-1, 8}) {
    return s.giving({s.linear(s.linear(s.input(shape), 16).apply("Softmax", {}, {{"axis", int64_t{1}}}), 8)});
  }

  Sketch s;
  Toy toy;
  std::vector<Tensor> inputs = tensors_of({{5, 8}});
  std::vector<Tensor> outputs = std::vector<Tensor>(1);
};

TEST_F(Executor, ARepeatedRunIsOneCallToTheQueueAndAllocatesNothing) {
  const ir::Graph graph = network();
  toy.is_idle = true;
  for (const bool in_host_memory : {true, false}) {
    toy.works_in_host_memory = in_host_memory;
    runtime::Executor executor(toy.compile(graph));
    executor.run(inputs, outputs);
    toy.counts = {};
    const int64_t before = heap_allocations;
    executor.run(inputs, outputs);
    EXPECT_EQ(heap_allocations, before);
    EXPECT_EQ(toy.counts.runs, 1);
    EXPECT_EQ(toy.counts.tasks, 3);
    EXPECT_EQ(toy.counts.prepares + toy.counts.binds + toy.counts.allocations, 0);
    EXPECT_EQ(toy.counts.transfers, in_host_memory ? 0 : 2);
  }
}

TEST_F(Executor, ANewInputTensorBindsOnlyItsReader) {
  runtime::Executor executor(toy.compile(network()));
  executor.run(inputs, outputs);
  toy.counts = {};
  executor.run(tensors_of({{5, 8}}), outputs);
  EXPECT_EQ(toy.counts.binds, 1);
}

TEST_F(Executor, AnOutputMayBeTheInputTensor) {
  const Term x = s.input({-1, 8});
  const ir::Graph graph = s.giving({concat({s.linear(x, 8), x}, 0)});
  runtime::Executor executor(toy.compile(graph));
  for (int step = 0; step < 3; ++step) {
    const std::vector<Tensor> expected = run(graph, "REFERENCE", inputs);
    executor.run(inputs, inputs);
    EXPECT_TRUE(is_close(inputs, expected));
  }
}

TEST_F(Executor, ResultsMayRepeatOrBeInputsAndConstants) {
  const Term x = s.input({-1, 8});
  const Term y = s.linear(x, 4);
  EXPECT_TRUE(runs_alike_everywhere(s.giving({y, x, y, s.weights({100}), y.viewed({-1}), x.unsqueezed({0})}),
                                    {inputs, tensors_of({{2, 8}})}));
}

TEST_F(Executor, TensorsNeedNotBeAligned) {
  const ir::Graph graph = network();
  std::vector<std::byte> memory(2 * inputs[0].get_byte_size() + 1);
  const std::vector<Tensor> odd_input{{element::f32, {5, 8}, static_cast<void*>(&memory[1])}};
  outputs[0] = {element::f32, {5, 8}, static_cast<void*>(&memory[1 + inputs[0].get_byte_size()])};
  inputs[0].copy_to(odd_input[0]);
  toy.after_task = [](const runtime::View& view) {
    EXPECT_EQ(reinterpret_cast<uintptr_t>(view.buffer->host()) % 4, 0);
  };
  runtime::Executor(toy.compile(graph)).run(odd_input, outputs);
  const Tensor aligned(element::f32, {5, 8});
  outputs[0].copy_to(aligned);
  EXPECT_TRUE(is_close(aligned, run(graph, "REFERENCE", inputs)[0]));
}

TEST_F(Executor, WrongTensorsAreRefusedByName) {
  runtime::Executor executor(toy.compile(network({Dimension(1, 6), 8})));
  EXPECT_THAT([&] { executor.run(tensors_of({{7, 8}}), outputs); },
              ThrowsMessage<Exception>(AllOf(HasSubstr("'x0'"), HasSubstr("f32[7,8]"), HasSubstr("f32[1..6,8]"))));
  EXPECT_THAT([&] { executor.run(std::vector{Tensor(element::i32, {5, 8})}, outputs); },
              ThrowsMessage<Exception>(HasSubstr("i32")));
  EXPECT_THAT([&] { executor.run(std::vector<Tensor>(1), outputs); }, ThrowsMessage<Exception>(HasSubstr("no tensor")));
  std::array<float, 8> row{};
  outputs[0] = Tensor(element::f32, {1, 8}, row.data());
  EXPECT_THAT([&] { executor.run(inputs, outputs); },
              ThrowsMessage<Exception>(AllOf(HasSubstr("Output 0"), HasSubstr("[5,8]"))));
}

TEST_F(Executor, ADeclinedOpRunsOnTheHostAndSaysSo) {
  const ir::Graph graph = network();
  toy.declined = {"Softmax"};
  for (const bool in_host_memory : {true, false}) {
    toy.works_in_host_memory = in_host_memory;
    Runner runner(toy.compile(graph));
    EXPECT_TRUE(runner.executor().profile().empty());
    EXPECT_TRUE(is_close(runner.run(inputs), run(graph, "REFERENCE", inputs)));
    std::vector<std::string> algorithms;
    for (const runtime::StepProfile& step : runner.executor().profile()) {
      algorithms.push_back(step.algorithm);
      EXPECT_GT(step.time.count(), 0);
      EXPECT_EQ(step.placement, step.node->is("Softmax") ? runtime::Placement::host : runtime::Placement::device);
    }
    EXPECT_THAT(algorithms, testing::ElementsAre("toy", "host", "toy"));
  }
}

TEST_F(Executor, ATensorLargerThanAnyBufferIsRefusedEarly) {
  toy.largest_buffer = 4096;
  const auto names_it = ThrowsMessage<Exception>(AllOf(HasSubstr("f32[100,16]"), HasSubstr("6400"), HasSubstr("4096")));
  EXPECT_THAT([&] { toy.compile(network({100, 8})); }, names_it);
  s = {};
  const ir::Graph graph = network();
  Runner runner(toy.compile(graph));
  EXPECT_THAT([&] { runner.run(tensors_of({{100, 8}})); }, names_it);
  // Each tensor fits, but no two do.
  inputs = tensors_of({{60, 8}});
  EXPECT_TRUE(is_close(runner.run(inputs), run(graph, "REFERENCE", inputs)));
}

TEST_F(Executor, ItRunsAgainAfterAnyAllocationHasFailed) {
  const Term x = s.input({-1, 8});
  const ir::Graph graph = s.giving({s.linear(s.linear(x, 9) * x.size(0).to(element::f32), 3)});
  toy.is_sanitized = true;
  Runner(toy.compile(graph)).run(inputs);
  for (int failing = toy.counts.allocations; failing > 0; --failing) {
    Runner runner(toy.compile(graph));
    toy.counts = {};
    toy.failing_allocation = failing;
    EXPECT_THROW(runner.run(inputs), Exception);
    EXPECT_TRUE(is_close(runner.run(inputs), run(graph, "REFERENCE", inputs)));
  }
  EXPECT_EQ(toy.ledger->total(), 0);
}

TEST_F(Executor, CancellingStopsALongRunPartWay) {
  Term x = s.input({1024, 1024});
  for (int layer = 0; layer < 12; ++layer) x = x.apply("Reverse", {x.ints({0})}, {{"mode", std::string("index")}});
  runtime::Executor executor(toy.compile(s.giving({x})));
  std::atomic<bool> cancelled = false;
  toy.after_task = [&](const runtime::View&) { cancelled = true; };
  inputs = {Tensor(element::f32, {1024, 1024})};
  EXPECT_THROW(executor.run(inputs, outputs, &cancelled), Cancelled);
  EXPECT_LT(toy.counts.tasks, 6);
  toy.counts = {};
  executor.run(inputs, outputs);
  EXPECT_EQ(toy.counts.tasks, 12);
}

TEST_F(Executor, TheCheckedModeCatchesAStrayWrite) {
  if (has_exact_buffers) GTEST_SKIP();
  const ir::Graph graph = network();
  for (const bool before : {true, false}) {
    toy.after_task = [&](const runtime::View& view) {
      view.buffer->host()[before ? view.offset - 1 : view.offset + view.count() * sizeof(float)] = {};
    };
    EXPECT_THAT([&] { Runner(toy.compile(graph, {.checked = true})).run(inputs); },
                ThrowsMessage<Exception>(HasSubstr("wrote outside its outputs")));
  }
}

TEST_F(Executor, TheCheckedModeFillsReusedMemoryWithNaN) {
  if (has_exact_buffers) GTEST_SKIP();
  Runner runner(toy.compile(network(), {.checked = true}));
  runner.run(inputs);
  toy.is_idle = true;
  EXPECT_THAT(ir::to_reals(runner.run(inputs)[0]), testing::Each(testing::IsNan()));
}

TEST_F(Executor, RequestsOnManyThreadsShareOneProgram) {
  const ir::Graph graph = network();
  for (const std::string& device : device_names()) {
    const auto program = compile(graph, device);
    std::vector<std::jthread> threads;
    for (int64_t rows = 1; rows <= 4; ++rows) {
      threads.emplace_back([&, rows] {
        Runner runner(program);
        for (const int64_t factor : {1, 7, 2, 7}) {
          const std::vector<Tensor> own = tensors_of({{rows * factor, 8}});
          EXPECT_TRUE(is_close(runner.run(own), run(graph, "REFERENCE", own))) << device;
        }
      });
    }
  }
}

}  // namespace
}  // namespace tannin::test
