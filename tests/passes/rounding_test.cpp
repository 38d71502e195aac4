#include <cfloat>

#include "ir/evaluation.hpp"
#include "tests/passes/narrow.hpp"
#include "tests/support/random_graph.hpp"

namespace tannin::test {
namespace {

using ir::Ints;
using ir::Term;

const passes::Precision bf16{.type = element::bf16};
const passes::Precision emulated_bf16{.type = element::bf16, .is_emulated = true};
const passes::Precision f16{.type = element::f16};

Term pool(const Term& x) { return x.apply("MaxPool", {}, {{"kernel", Ints{2, 2}}, {"strides", Ints{2, 2}}}); }

Term filled(const Term& beside, const Ints& sizes, const ir::Reals& values) {
  return {*beside.graph, beside.graph->add_constant(ir::make_tensor(element::f32, sizes, values))};
}

Tensor filled(const Ints& sizes, double value) {
  return ir::make_tensor(element::f32, sizes, ir::Reals(ir::product(sizes), value));
}

/// Runs the graph on every device, with its own kernels and emulated.
template <typename Check>
void on_every_device(const ir::Graph& graph, const std::vector<Tensor>& inputs, passes::Precision precision,
                     const Check& check) {
  for (const std::string& device : device_names()) {
    for (const bool is_emulated : {false, true}) {
      SCOPED_TRACE(device + (is_emulated ? ", emulated" : ""));
      precision.is_emulated = is_emulated;
      check(Runner(compile(graph, device, {}, precision)).run(inputs));
    }
  }
}

TEST(Rounding, StoresWhatFeedsAProductOnceForAllItsReaders) {
  Sketch net;
  const Term x = pool(net.convolution(net.input({1, 8, 8, 8}), 8).apply("Relu"));
  const Term y = (net.convolution(x, 8) + x).apply("Relu");
  const ir::Graph graph = net.giving({net.convolution(y, 8)});
  EXPECT_EQ(narrow_kernels(graph, bf16),
            "Transpose Chain(convert)>bf16 Convolution[bf16,bf16](add+relu+convert)>bf16 MaxPool>bf16 "
            "Convolution[bf16,bf16](add+convert+add+relu+convert)>bf16 Convolution[bf16,bf16](add) Transpose");
  EXPECT_EQ(narrow_kernels(graph, emulated_bf16),
            "Transpose Chain(round_bf16) Convolution(add+relu+round_bf16) MaxPool "
            "Convolution(add+add+relu+round_bf16) Convolution(add) Transpose");
}

TEST(Rounding, WidensForAKernelThatDeclines) {
  Sketch net;
  const Term x = net.linear(net.input({4, 8}), 8);
  const ir::Graph graph = net.giving({net.linear(x, 8), x.reduce("ReduceMax", {0})});
  EXPECT_EQ(narrow_kernels(graph, f16, {.declined = {"ReduceMax"}}),
            "Chain(convert)>f16 MatMul[f16,f16](add+convert)>f16 MatMul[f16,f16](add) Chain(convert)");
}

TEST(Rounding, LeavesAnOutputAndAResidualStreamInF32) {
  Sketch net;
  const Term x = net.linear(net.input({4, 8}), 8);
  const Term norm = x.apply("MVN", {x.ints({1})}, {{"normalize_variance", true}, {"eps", 1e-5}});
  const Term y = net.linear(norm, 8) + x;
  EXPECT_EQ(narrow_kernels(net.giving({y, net.linear(y, 8)}), emulated_bf16),
            "Chain(round_bf16) MatMul(add) Normalize(round_bf16) MatMul(add+add) Chain(round_bf16) MatMul(add)");
}

TEST(Rounding, LeavesCoordinatesAndAnglesExact) {
  Sketch net;
  const Term points = net.input({50, 4}), times = net.input({50, 8});
  const Term moved = points.matmul(net.weights({4, 4}));
  const Term angles = (times * 1000).matmul(net.weights({8, 8})).apply("Cos");
  const ir::Graph graph = net.giving({moved, angles});
  const std::vector<Tensor> inputs = random_inputs(graph);
  EXPECT_TRUE(is_close(run_on_toy(graph, inputs, bf16), run_on_toy(graph, inputs), 0));
}

TEST(Rounding, KeepsLayersByNamePatternAndMark) {
  Sketch net;
  Term x = net.input({4, 8});
  for (const char* name : {"stem", "block.1/fc", "block.2/fc", "head"}) {
    x = x.matmul(net.weights({8, 8}));
    x.node->origins = {name};
  }
  x.node->notes["precise"];
  EXPECT_EQ(narrow_kernels(net.giving({x}), {element::bf16, true, {"block.?/*"}}),
            "Chain(round_bf16) MatMul MatMul MatMul MatMul");
}

TEST(Rounding, RoundsToNearestEvenAndSumsInF32) {
  Sketch net;
  const Term x = net.input({1, 8});
  ir::Reals identity(8 * 9, 1);
  for (int i = 0; i < 64; ++i) identity[i] = i % 9 == 0 ? 1 : 0;
  const ir::Graph graph = net.giving({x.matmul(filled(x, {9, 8}, identity), true)});
  const auto row = [](const ir::Reals& values) {
    return ir::make_tensor(element::f32, {1, std::ssize(values)}, values);
  };
  on_every_device(graph, {row({257, 259, 258.9, -257, 1, 4096, 0.5, 0})}, bf16, [&](const std::vector<Tensor>& y) {
    EXPECT_TRUE(elements_match(y[0], row({256, 260, 258, -256, 1, 4096, 0.5, 0, 4615.5})));
  });
  on_every_device(graph, {row({2049, 2051, -2049, 65519, 1, 0, 0.5, 0})}, f16, [&](const std::vector<Tensor>& y) {
    EXPECT_TRUE(elements_match(y[0], row({2048, 2052, -2048, 65504, 1, 0, 0.5, 0, 67557.5})));
  });
}

TEST(Rounding, EmulationGivesWhatNarrowStorageDoesOnRandomGraphs) {
  for (uint64_t seed = 0; seed < 150; ++seed) {
    const RandomGraph random = random_graph({seed, seed % 2 == 1});
    if (random.runs.empty()) continue;
    const passes::Precision& precision = seed % 3 == 0 ? f16 : bf16;
    const std::vector<Tensor> stored = run_on_toy(random.graph, random.runs[0], precision);
    const std::vector<Tensor> emulated = run_on_toy(random.graph, random.runs[0], {precision.type, true});
    ASSERT_TRUE(is_close(stored, emulated, 0)) << "seed " << seed << "\n" << to_string(random.graph);
  }
}

TEST(Rounding, AMaskOfTheLowestFloatGivesNoNaN) {
  Sketch net;
  const Term x = net.input({1, 6, 16}), mask = net.input({1, 1, 6});
  const Term y = net.linear(x, 16).apply("ScaledDotProductAttention", {net.linear(x, 16), net.linear(x, 16), mask});
  const ir::Graph graph = net.giving({net.linear(y, 16)});
  const std::vector<Tensor> inputs{random_tensor(element::f32, {1, 6, 16}, 1),
                                   ir::make_tensor(element::f32, {1, 1, 6}, ir::Reals{0, 0, 0, 0, -FLT_MAX, -FLT_MAX})};
  EXPECT_NE(narrow_kernels(graph, f16).find("Attention[f16,f16]"), std::string::npos);
  on_every_device(graph, inputs, f16, [&](const std::vector<Tensor>& actual) {
    EXPECT_TRUE(is_close(actual, ir::evaluate(graph, inputs), 2e-3));
  });
}

TEST(Rounding, AScaleFactorKeepsLargeActivationsFinite) {
  Sketch net;
  const Term large = net.convolution(net.input({1, 8, 6, 6}), 8) * 2e5;
  const Term sum = net.convolution(large, 8) + large;
  const Term norm = sum.apply("GroupNormalization", {net.weights({8}), net.weights({8})}, {{"num_groups", int64_t{2}}});
  const ir::Graph graph = net.giving({net.convolution(norm, 8)});
  const std::vector<Tensor> inputs = random_inputs(graph);
  EXPECT_FALSE(is_close(run_on_toy(graph, inputs, f16), ir::evaluate(graph, inputs), 1));
  on_every_device(
      graph, inputs, {.type = element::f16, .activations_scale = 16},
      [&](const std::vector<Tensor>& actual) { EXPECT_TRUE(is_close(actual, ir::evaluate(graph, inputs), 5e-3)); });
}

TEST(Rounding, WeightsThatOverflowF16StayF32) {
  Sketch net;
  const ir::Graph graph = net.giving({net.input({4, 8}).matmul(net.weights({8, 16}, -1e6, 1e6))});
  EXPECT_EQ(narrow_kernels(graph, f16), "MatMul");
}

TEST(ReportedPrecisionFaults, ALongSumOfOnesIsExact) {
  Sketch net;
  const ir::Graph graph = net.giving({net.input({1, 1, -1}).matmul(net.input({1, -1, 1}))});
  for (const std::string& device : device_names()) {
    for (const element::Type type : {element::f32, element::f16}) {
      Runner runner(compile(graph, device, {}, {.type = type}));
      for (const int64_t k : {2048, 2049, 4096})
        EXPECT_EQ(ir::to_reals(runner.run({filled({1, 1, k}, 1), filled({1, k, 1}, 1)})[0])[0], k) << device;
    }
  }
}

TEST(ReportedPrecisionFaults, MishIsFiniteInF16) {
  Sketch net;
  const Term x = net.input({121});
  const Term gate = x.apply("SoftPlus").apply("Tanh");
  const std::vector<Tensor> inputs{ir::make_tensor(element::f32, {121}, ir::ints_between(-20, 101))};
  for (const ir::Graph& graph : {net.giving({x * gate}), net.giving({x * gate, gate})}) {
    on_every_device(graph, inputs, f16, [&](const std::vector<Tensor>& actual) {
      EXPECT_TRUE(elements_match(actual[0], ir::evaluate(graph, inputs)[0], 1e-4, 1e-6));
    });
  }
}

TEST(ReportedPrecisionFaults, PartialSumsMayPassTheRangeOfF16) {
  Sketch net;
  const Term x = net.input({1, 1024, 2, 2});
  ir::Reals weights(1024, 16);
  std::fill(weights.begin() + 512, weights.end(), -16);
  const ir::Graph graph = net.giving({x.apply("Convolution", {filled(x, {1, 1024, 1, 1}, weights)})});
  on_every_device(graph, {filled({1, 1024, 2, 2}, 16)}, f16, [](const std::vector<Tensor>& actual) {
    EXPECT_TRUE(elements_match(actual[0], filled({1, 1, 2, 2}, 0)));
  });
}

// Fresh memory holds NaN. An error of 0.01 of the L2 norm is a correlation of over 0.9999.
}  // namespace
}  // namespace tannin::test
