#include <sys/wait.h>
#include <unistd.h>

#include <future>
#include <thread>

#include "runtime/api/turnstile.hpp"
#include "tests/api/models.hpp"
#include "tests/support/sanitizers.hpp"

namespace tannin::test {
namespace {

using namespace std::chrono_literals;
using ir::to_reals;
using testing::ElementsAre;

/// Neither the Core nor the models outlive this call.
InferRequest request_for(const std::shared_ptr<Model>& model, const std::string& device = "CPU") {
  return Core().compile_model(model, device).create_infer_request();
}

TEST(Request, RereadsAndFillsTheCallersMemory) {
  for (const std::string& device : device_names()) {
    InferRequest request = request_for(doubling({-1}), device);
    std::array<float, 2> in{1, 2};
    std::array<float, 3> out{};
    request.set_tensor("x0", Tensor(element::f32, {2}, in.data()));
    request.set_output_tensor(Tensor(element::f32, {3}, out.data()));
    request.infer();
    in[0] = 5;
    request.infer();
    EXPECT_THAT(out, ElementsAre(10, 4, 0)) << device;
    EXPECT_EQ(request.get_output_tensor().get_shape(), Shape({2}));
  }
}

TEST(Request, ItsOwnTensorsStayBoundAndStartEmptyWhereDynamic) {
  const auto model = doubling({-1, 2});
  InferRequest request = request_for(model);
  Tensor input = request.get_tensor(model->input());
  const Tensor output = request.get_tensor(model->output());
  EXPECT_EQ(input.get_shape(), Shape({0, 2}));
  floats({1, 2}, {3, 4}).copy_to(input);
  request.infer();
  EXPECT_THAT(to_reals(output), ElementsAre(6, 8));
}

TEST(Request, RefusesTensorsThatDoNotFitAndNamesThePort) {
  InferRequest request = request_for(doubling({Dimension(1, 4), 2}));
  const auto error = [&](const Tensor& tensor) { return error_of([&] { request.set_input_tensor(tensor); }); };
  EXPECT_THAT(error(Tensor(element::u8, {1, 2})), mentions("u8[1,2]", "'x0' f32[1..4,2]", "PrePostProcessor"));
  EXPECT_THAT(error(Tensor(element::f32, {5, 2})), mentions("f32[5,2]", "'x0' f32[1..4,2]", "reshape"));
  EXPECT_THAT(error(Tensor()), mentions("empty Tensor"));
  EXPECT_THAT(error_of([&] { request.get_tensor("z"); }), mentions("'z'", "'x0'", "'y0'"));
  EXPECT_THAT(error_of([&] { request.infer(); }), mentions("x0", "[0,2]"));
  request.set_input_tensor(floats({1, 2}, {1, 2}));
  request.infer();
  EXPECT_THAT(to_reals(request.get_output_tensor()), ElementsAre(2, 4));
}

TEST(Request, EmptyHandlesThrow) {
  EXPECT_THAT(error_of([] { InferRequest().infer(); }), mentions("create_infer_request"));
  EXPECT_THAT(error_of([] { CompiledModel().input(); }), mentions("compile_model"));
  EXPECT_THAT(error_of([] { Output<Node>().get_shape(); }), mentions("empty handle"));
  EXPECT_THAT(error_of([] { Core().compile_model(std::shared_ptr<Model>(), "CPU"); }), mentions("read_model"));
}

TEST(Request, ACallbackReadsOutputsAndRestarts) {
  InferRequest request = request_for(doubling({1}));
  request.set_input_tensor(floats({1}, {1}));
  ir::Reals seen;
  request.set_callback([&](const std::exception_ptr& error) {
    EXPECT_FALSE(error);
    seen.push_back(to_reals(request.get_output_tensor())[0]);
    request.get_output_tensor().copy_to(request.get_input_tensor());
    if (seen.size() < 3) request.start_async();
  });
  request.start_async();
  request.wait();
  request.infer();
  EXPECT_THAT(seen, ElementsAre(2, 4, 8));
}

TEST(Request, WaitThrowsWhatTheInferenceOrItsCallbackThrew) {
  InferRequest request = request_for(doubling({Dimension(1, 4)}));
  bool got_error = false;
  request.set_callback([&](const std::exception_ptr& error) { got_error = error != nullptr; });
  request.start_async();
  EXPECT_THROW(request.wait(), Exception);
  EXPECT_TRUE(got_error);
  request.set_input_tensor(floats({1}, {1}));
  request.set_callback([](const std::exception_ptr&) { throw std::logic_error("mine"); });
  request.start_async();
  EXPECT_THROW(request.wait(), std::logic_error);
}

TEST(Request, ItsCallbackMayDropTheLastHandle) {
  InferRequest request = request_for(doubling({1}));
  std::promise<void> started;
  const auto dropped = std::make_shared<std::promise<void>>();
  request.set_callback([&, dropped](const std::exception_ptr&) {
    started.get_future().wait();
    request = {};
    dropped->set_value();
  });
  request.start_async();
  started.set_value();
  dropped->get_future().wait();
  EXPECT_FALSE(request);
}

TEST(Request, IsBusyUntilAnEndlessLoopIsCancelled) {
  Sketch body;
  const ir::Term round = body.input({}, element::i64);
  const ir::Term carried = body.input({1});
  const auto graph = std::make_shared<const ir::Graph>(body.giving({round.apply("Equal", {round}), carried + 1}));
  Sketch sketch;
  const ir::Term x = sketch.input({1});
  InferRequest request = request_for(model_of(sketch.giving(x.integer(-1).apply_all(
      "Loop", {x.integer(1).to(element::boolean), x}, {{"body", graph}, {"carried", int64_t{1}}}, 1))));
  request.start_async();
  EXPECT_FALSE(request.wait_for(0ms));
  EXPECT_THROW(request.get_output_tensor(), Busy);
  EXPECT_THROW(request.infer(), Busy);
  EXPECT_THROW(request.start_async(), Busy);
  request.cancel();
  EXPECT_THROW(request.wait(), Cancelled);
  EXPECT_NO_THROW(request.get_input_tensor());
}

TEST(Request, WaitsForAStreamUntilOneIsFreeOrItIsCancelled) {
  runtime::Turnstile streams;
  std::atomic<bool> cancelled = false;
  const auto enter = [&] { return std::async(std::launch::async, [&] { return streams.enter(1, cancelled); }); };
  runtime::Turnstile::Pass pass = enter().get();
  auto second = enter();
  EXPECT_EQ(second.wait_for(20ms), std::future_status::timeout);
  pass = nullptr;
  pass = second.get();
  auto third = enter();
  cancelled = true;
  EXPECT_THROW(third.get(), Cancelled);
}

TEST(Request, AnIdleOneUsesNoProcessorTime) {
  InferRequest request = request_for(doubling({1 << 20}));
  request.start_async();
  request.wait();
  const auto sleeps_quietly = [] {
    const std::clock_t before = std::clock();
    std::this_thread::sleep_for(50ms);
    return std::clock() - before < CLOCKS_PER_SEC / 1000;
  };
  int attempts = 0;
  while (attempts < 100 && !sleeps_quietly()) ++attempts;
  EXPECT_LT(attempts, 100);
}

TEST(Request, StillRunsInTheChildOfAFork) {
  if (is_thread_sanitized) GTEST_SKIP() << "ThreadSanitizer lets no such child start a thread.";
  InferRequest request = request_for(doubling({1 << 20}));
  const auto doubles = [&](float value) {
    request.get_input_tensor().data<float>()[999999] = value;
    request.start_async();
    return request.wait_for(1min) && request.get_output_tensor().data<float>()[999999] == 2 * value;
  };
  ASSERT_TRUE(doubles(1));
  const pid_t child = fork();
  if (child == 0) _exit(doubles(2) ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST(Request, RereadsAndFillsRegions) {
  for (const std::string& device : device_names()) {
    InferRequest request = request_for(doubling({2, 2}), device);
    const Tensor canvas = floats({2, 5}, {1, 2, 0, 0, 0, 3, 4, 0, 0, 0});
    request.set_input_tensor(Tensor(canvas, {0, 0}, {2, 2}));
    request.set_output_tensor(Tensor(canvas, {0, 3}, {2, 5}));
    request.infer();
    canvas.data<float>()[0] = 5;
    request.infer();
    EXPECT_THAT(to_reals(canvas), ElementsAre(5, 2, 0, 10, 4, 3, 4, 0, 6, 8)) << device;
  }
}

TEST(Request, ARegionOutlivesItsTensorsMemory) {
  Tensor whole = floats({2, 2}, {1, 2, 3, 4});
  Tensor column(whole, {0, 1}, {2, 2});
  whole.set_shape({1 << 20});
  const Tensor copy(element::f32, {0});
  column.copy_to(copy);
  EXPECT_THAT(to_reals(copy), ElementsAre(2, 4));
  EXPECT_THAT(error_of([&] { column.set_shape({2}); }), mentions("gaps"));
  EXPECT_THAT(error_of([&] { Tensor(element::f32, {2}, whole.data(), {3}); }), mentions("multiple of 4"));
}

TEST(Request, JoinsABatchOfTensorsThatFit) {
  const auto model = doubling({Dimension(1, 2), 2});
  const Tensor item = floats({1, 2}, {1, 2});
  EXPECT_THAT(error_of([&] { request_for(model).set_input_tensors({item, item}); }), mentions("'x0'", "begins with N"));
  layout::set_layout(model->input(), "NC");
  InferRequest request = request_for(model);
  EXPECT_THAT(error_of([&] { request.set_input_tensors({item, item, item}); }), mentions("f32[3,2]", "'x0'"));
  EXPECT_THAT(error_of([&] { request.set_input_tensors({item, floats({1, 1}, {1})}); }), mentions("one shape"));
  request.set_tensors("x0", {floats({1, 2}, {3, 4}), item});
  request.infer();
  EXPECT_THAT(to_reals(request.get_output_tensor()), ElementsAre(6, 8, 2, 4));
  EXPECT_THAT(error_of([&] { request.get_input_tensor(); }), mentions("batch"));
}

TEST(Request, CountsEachStepsWorkAndShowsItInTheRuntimeModel) {
  Sketch sketch;
  const auto model = model_of(sketch.giving({sketch.input({-1, 32}).matmul(sketch.weights({32, 16}))}));
  const CompiledModel compiled = Core().compile_model(model, "CPU", enable_profiling(true));
  InferRequest request = compiled.create_infer_request();
  request.set_input_tensor(random_tensor(element::f32, {5, 32}, 1));
  request.infer();
  const ProfilingInfo step = request.get_profiling_info().at(0);
  EXPECT_EQ(step.flops, 2 * 5 * 32 * 16);
  EXPECT_EQ(step.bytes, 4 * (5 * 32 + 32 * 16 + 5 * 16));
  const std::shared_ptr<const Model> graph = compiled.get_runtime_model();
  EXPECT_EQ(graph->get_result()->input_value(0).get_node()->get_rt_info().at("primitiveType"), step.exec_type);
  EXPECT_THAT(error_of([&] { Core().compile_model(graph, "CPU"); }), mentions("runtime model"));
}

TEST(Request, OwnsItsState) {
  Sketch sketch;
  const ir::Term x = sketch.input({1});
  const ir::Term sum = sketch.read("sum", x.like(0).viewed({1}), {1}) + x;
  sketch.assign("sum", sum);
  const CompiledModel compiled = Core().compile_model(model_of(sketch.giving({sum})), "CPU");
  const auto add = [](InferRequest& request, double value) {
    request.set_input_tensor(floats({1}, {value}));
    request.infer();
    return to_reals(request.get_output_tensor())[0];
  };
  InferRequest first = compiled.create_infer_request();
  InferRequest second = compiled.create_infer_request();
  add(first, 1);
  EXPECT_EQ(add(first, 2), 3);
  EXPECT_EQ(add(second, 5), 5);
  VariableState state = first.query_state().at(0);
  EXPECT_EQ(state.get_name(), "sum");
  EXPECT_THAT(to_reals(state.get_state()), ElementsAre(3));
  state.set_state(floats({1}, {10}));
  EXPECT_EQ(add(first, 1), 11);
  first.reset_state();
  EXPECT_EQ(add(first, 1), 1);
}

TEST(Request, ProfilesOnlyWhenAsked) {
  for (const bool is_asked : {false, true}) {
    InferRequest request =
        Core().compile_model(doubling({64}), "CPU", enable_profiling(is_asked)).create_infer_request();
    request.infer();
    const std::vector<ProfilingInfo> steps = request.get_profiling_info();
    ASSERT_EQ(steps.size(), is_asked ? 1 : 0);
    if (is_asked) {
      EXPECT_EQ(steps[0].status, ProfilingInfo::EXECUTED);
      EXPECT_NE(steps[0].exec_type, "");
      request.get_compiled_model().release_memory();
      request.get_compiled_model().release_memory();
      EXPECT_EQ(request.get_profiling_info().at(0).exact_time, steps[0].exact_time);
    }
  }
}

}  // namespace
}  // namespace tannin::test
