// Steps that size themselves: data-sized ops, If, Loop and variables.

#include <gmock/gmock.h>

#include "runtime/forecast.hpp"
#include "tests/support/sketch.hpp"

namespace tannin::test {
namespace {

using ir::concat;
using ir::Ints;
using ir::Term;
using ir::Terms;
using testing::HasSubstr;
using testing::ThrowsMessage;

std::shared_ptr<const ir::Graph> body(const Sketch& sketch, const Terms& results) {
  return std::make_shared<const ir::Graph>(sketch.giving(results));
}

Tensor count(int64_t value) { return ir::make_tensor(element::i64, {}, Ints{value}); }
Term yes(const Term& x) { return x.integer(1).to(element::boolean); }

TEST(Segments, ADataSizedOutputFeedsMoreKernels) {
  Sketch s;
  const Term x = s.input({-1, 8});
  const Term features = s.linear(x, 6);
  const Term rows = x.at(1, 0).apply("Greater", {x.like(0.5)}).apply("NonZero").squeezed({0});
  const ir::Graph graph = s.giving({s.linear(features.gather(rows), 3), rows, features});
  std::vector<Tensor> none = tensors_of({{4, 8}});
  std::fill_n(none[0].data<float>(), 32, 0.0F);
  EXPECT_TRUE(
      runs_alike_everywhere(graph, {tensors_of({{20, 8}}), none, tensors_of({{50, 8}}), tensors_of({{20, 8}})}));
}

ir::Graph branching(Sketch& s, const PartialShape& shape) {
  Sketch then;
  const Term rows = then.input({-1, 8});
  const Term product = rows.matmul(then.input({100, 8}), true).viewed({3, 100});
  Sketch otherwise;
  const Term same = otherwise.input({-1, 8});
  otherwise.input({100, 8});
  const Term x = s.input(shape);
  const Term condition = s.input({}, element::i64).to(element::boolean);
  const Terms outputs =
      condition.apply_all("If", {x.apply("Tanh"), s.weights({100, 8})},
                          {{"then_body", body(then, {product})}, {"else_body", body(otherwise, {same})}}, 1);
  return s.giving({outputs[0].apply("Exp"), outputs[0]});
}

TEST(If, EachRunTakesItsOwnBranch) {
  Sketch s;
  const Tensor x = tensors_of({{3, 8}})[0];
  EXPECT_TRUE(runs_alike_everywhere(
      branching(s, {-1, 8}), {{x, count(1)}, {x, count(0)}, {tensors_of({{0, 8}})[0], count(0)}, {x, count(1)}}));
}

// A slice may lie inside its input, where a GPU's kernels still need rows of 8 to start on 8 elements.
TEST(If, ABranchMayRegroupOrCutASlice) {
  for (const auto& [width, first, last] : {std::array<int64_t, 3>{3, 1, 9}, {4, 1, 4}}) {
    Sketch branch;
    const Term elements = branch.input({last - first, width}).viewed({-1});
    const auto both = body(branch, {(width == 3 ? elements : elements.slice(0, 0, 8)).viewed({-1, 8}).apply("Exp")});
    Sketch s;
    const Term rows = s.input({10, width}).apply("Softmax", {}, {{"axis", int64_t{1}}}).slice(0, first, last);
    const Term condition = s.input({}, element::i64).to(element::boolean);
    const Terms outputs = condition.apply_all("If", {rows}, {{"then_body", both}, {"else_body", both}}, 1);
    EXPECT_TRUE(runs_alike_everywhere(s.giving(outputs), {{tensors_of({{10, width}})[0], count(1)}}));
  }
}

TEST(If, ABranchThatCannotWorkFailsOnlyWhenItIsTaken) {
  Sketch s;
  Toy toy;
  Runner runner(toy.compile(branching(s, {5, 8})));
  const Tensor x = tensors_of({{5, 8}})[0];
  EXPECT_THAT([&] { runner.run({x, count(1)}); }, ThrowsMessage<Exception>(HasSubstr("Reshape")));
  EXPECT_EQ(runner.run({x, count(0)})[0].get_shape(), (Shape{5, 8}));
}

// h = tanh(x[round] w + h), for each row of x.
ir::Graph recurrent(Sketch& s) {
  Sketch cell;
  const Term round = cell.input({}, element::i64);
  const Term hidden = cell.input({-1, 6});
  const Term sequence = cell.input({-1, -1, 20});
  const Term next = (sequence.gather(round).matmul(cell.input({20, 6})) + hidden).apply("Tanh");
  const Term x = s.input({-1, -1, 20});
  const Term zeros = x.like(0).expanded(concat({x.size(1), x.ints({6})}));
  const Terms outputs = x.size(0).squeezed({0}).apply_all(
      "Loop", {yes(x), zeros, x, s.weights({20, 6})},
      {{"body", body(cell, {yes(round), next, next * 2})}, {"carried", int64_t{1}}}, 2);
  return s.giving({outputs[0], outputs[1].apply("Abs")});
}

TEST(Loop, ARecurrentCellCarriesAndScans) {
  Sketch s;
  EXPECT_TRUE(runs_alike_everywhere(recurrent(s), {tensors_of({{5, 2, 20}}), tensors_of({{1, 3, 20}}),
                                                   tensors_of({{0, 2, 20}}), tensors_of({{40, 1, 20}})}));
}

TEST(Loop, RoundsStayOnTheDeviceAndShareOnePlan) {
  if (has_exact_buffers) GTEST_SKIP();
  Sketch s;
  Toy toy{.works_in_host_memory = false};
  Runner runner(toy.compile(recurrent(s)));
  runner.run(tensors_of({{30, 2, 20}}));
  EXPECT_LT(toy.counts.prepares, 10);
  toy.counts = {};
  runner.run(tensors_of({{30, 2, 20}}));
  EXPECT_EQ(toy.counts.allocations, 0);
  // Each round is sent its number and its constant condition.
  EXPECT_LT(toy.counts.transfers, 2 * 30 + 5);
}

TEST(Loop, TheForecastCountsWhatItStacks) {
  Sketch step;
  const Term round = step.input({}, element::i64);
  const Term row = step.input({1000}) + round.to(element::f32);
  Sketch s;
  const Term x = s.input({1000});
  const Term stack =
      x.integer(100).apply("Loop", {yes(x), x}, {{"body", body(step, {yes(round), row})}, {"carried", int64_t{0}}});
  Toy toy;
  const runtime::Forecast found = forecast(*toy.compile(s.giving({stack.reduce("ReduceMax", {0})})), true);
  EXPECT_GE(found.usage[runtime::Purpose::activations], sizeof(float) * 100 * 1000);
}

TEST(Loop, ItStopsOnItsConditionAndItsValuesMayGrow) {
  Sketch step;
  const Term round = step.input({}, element::i64);
  const Term list = step.input({-1});
  const Term longer = concat({list, list.slice(0, round.ints({0}), round.unsqueezed({0}) + 1) * 0.5});
  const Term goes_on = longer.size(0).apply("Less", {step.input({}, element::i64)});
  Sketch s;
  const Term x = s.input({-1});
  const Term wanted = s.input({}, element::i64);
  const ir::Graph graph = s.giving(x.integer(-1).apply_all(
      "Loop", {yes(x), x, wanted}, {{"body", body(step, {goes_on, longer, round})}, {"carried", int64_t{1}}}, 2));
  const Tensor start = tensors_of({{2}})[0];
  EXPECT_TRUE(runs_alike_everywhere(graph, {{start, count(30)}, {start, count(0)}, {start, count(200)}}));

  Toy toy;
  std::atomic<bool> cancelled = false;
  toy.after_task = [&](const runtime::View&) { cancelled = toy.counts.tasks > 10; };
  std::vector<Tensor> outputs(2);
  EXPECT_THROW(runtime::Executor(toy.compile(graph)).run(std::vector{start, count(1000)}, outputs, &cancelled),
               Cancelled);
}

TEST(Loop, AListThatIsAppendedToIsNotCopiedInEachRound) {
  Sketch step;
  const Term round = step.input({}, element::i64);
  const Term list = step.input({-1, -1});
  const Term rows = step.input({2, -1});
  Sketch s;
  const Term x = s.input({2, -1});
  const ir::Attributes loop{{"body", body(step, {yes(round), concat({list, rows}), rows * 0.5})},
                            {"carried", int64_t{2}}};
  const ir::Graph graph = s.giving(s.input({}, element::i64).apply_all("Loop", {yes(x), x.slice(0, 0, 1), x}, loop, 2));
  const Tensor start = tensors_of({{2, 3}})[0];
  EXPECT_TRUE(
      runs_alike_everywhere(graph, {{start, count(5)}, {start, count(0)}, {tensors_of({{2, 7}})[0], count(1)}}));
  Toy toy;
  Runner(toy.compile(graph)).run({start, count(20)});
  EXPECT_LE(toy.counts.tasks, 20 + 3);
}

// Gives the sum of all the rows that it has been given, and how many there were before.
ir::Graph growing_cache(Sketch& s) {
  const Term x = s.input({-1, 4});
  const Term past = s.read("cache", s.weights({0, 4}), {Dimension(0, 6), 4});
  const Term all = concat({past, x * 2});
  s.assign("cache", all);
  const Term calls = s.read("calls", x.ints({0}), {1});
  s.assign("calls", calls + 1);
  return s.giving({all.reduce("ReduceSum", {0}), calls.iota()});
}

TEST(State, VariablesLastUntilTheyAreSetOrReset) {
  Sketch s;
  const ir::Graph graph = growing_cache(s);
  const auto rows = [](int64_t count) { return ir::make_tensor(element::f32, {count, 4}, ir::Reals(4 * count, 1)); };
  Toy toy;
  std::vector programs{toy.compile(graph)};
  for (const std::string& device : device_names()) programs.push_back(compile(graph, device));
  for (const auto& program : programs) {
    Runner runner(program);
    runtime::Executor& executor = runner.executor();
    const auto step = [&](int64_t count) {
      const std::vector<Tensor> outputs = runner.run({rows(count)});
      return std::pair<double, int>(ir::to_reals(outputs[0])[3], outputs[1].get_size());
    };
    ASSERT_THAT(executor.variable_names(), testing::ElementsAre("cache", "calls"));
    EXPECT_EQ(executor.state(0).get_shape(), (Shape{0, 4}));
    EXPECT_EQ(step(3), std::pair(6.0, 0));
    EXPECT_EQ(step(1), std::pair(8.0, 1));
    EXPECT_EQ(ir::to_reals(executor.state(0)), ir::Reals(16, 2));
    EXPECT_EQ(Runner(program).run({rows(1)})[1].get_size(), 0) << "another request has its own";

    EXPECT_THAT([&] { step(3); },
                ThrowsMessage<Exception>(HasSubstr("'cache' is f32[..6,4], so it cannot hold f32[7,4]")));
    EXPECT_THROW(executor.set_state(1, rows(1)), Exception);
    EXPECT_EQ(step(1), std::pair(10.0, 2));

    executor.set_state(0, rows(2));
    EXPECT_EQ(step(1), std::pair(4.0, 3));
    executor.reset_state(0);
    EXPECT_EQ(step(1), std::pair(2.0, 4));
  }
}

TEST(State, AnInitialValueThatIsComputedIsKept) {
  Sketch s;
  const Term x = s.input({2, 3});
  const Term first = s.read("first", x.apply("Exp"), {2, 3});
  s.assign("first", first);
  Toy toy;
  Runner runner(toy.compile(s.giving({first})));
  const std::vector<Tensor> before = runner.run({random_tensor(element::f32, {2, 3}, 1)});
  EXPECT_TRUE(is_close(runner.run({random_tensor(element::f32, {2, 3}, 2)}), before));
  runner.executor().reset_state(0);
  EXPECT_FALSE(is_close(runner.run({random_tensor(element::f32, {2, 3}, 2)}), before));
}

}  // namespace
}  // namespace tannin::test
