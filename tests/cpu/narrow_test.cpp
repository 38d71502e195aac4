// The kernels on bf16 and on bytes against their emulation in f32, and weights that stay codes against the reference.

#include <cmath>

#include "ir/elements.hpp"
#include "tests/cpu/draw.hpp"

namespace tannin::test {
namespace {

using ir::Ints;
using ir::Term;

/// Layers in bf16, or with quantized inputs and weights.
class Net : public Draw {
 public:
  Net(uint64_t seed, bool is_quantized) : Draw(seed), is_quantized_(is_quantized) {
    trial.precision = is_quantized ? element::f32 : element::bf16;
    trial.is_held_to_emulation = true;
  }

  Term narrow(const Term& x, bool has_zero_point = true) {
    if (!is_quantized_) return x;
    const double zero = has_zero_point ? of({0, 128, 37}) : 0;
    const Term low = x.like(-zero / 64), high = x.like((255 - zero) / 64);
    return x.apply("FakeQuantize", {low, high, low, high}, {{"levels", int64_t{256}}});
  }

  Term matrix(const Ints& sizes, int64_t terms) {
    if (!is_quantized_) return trial.weights(sizes);
    const Term codes{trial.graph, trial.graph.add_constant(random_tensor(element::i8, sizes, terms, -128, 127))};
    return codes.to(element::f32) * std::exp2(-6 - std::ilogb(terms) / 2);
  }

  Term convolve(const Term& x, int64_t groups, int64_t outputs, int64_t kernel, int64_t stride,
                bool transposed = false) {
    const int64_t inputs = x.fact().sizes()[1] / groups;
    const Ints pads(2, (kernel - 1) / 2);
    const Term weights = matrix({groups, transposed ? inputs : outputs, transposed ? outputs : inputs, kernel, kernel},
                                inputs * kernel * kernel);
    return narrow(x, !transposed)
        .apply(transposed ? "GroupConvolutionBackpropData" : "GroupConvolution", {weights},
               {{"strides", Ints(2, stride)}, {"pads_begin", pads}, {"pads_end", pads}});
  }

  // A value on the edge between two steps may go either way.
  testing::AssertionResult agrees(const Term& y) { return matches(y, is_quantized_ ? 3e-3 : 2e-3); }

 private:
  bool is_quantized_;
};

class Narrow : public testing::TestWithParam<bool> {
 protected:
  void SetUp() override {
    Net net(1, GetParam());
    ASSERT_TRUE(net.agrees(net.narrow(net.input({4, 32})).matmul(net.matrix({32, 32}, 32))));
    if (!net.trial.used(arithmetic())) GTEST_SKIP() << "This processor emulates it.";
  }

  static const char* arithmetic() { return GetParam() ? "int8" : "bf16"; }
};

TEST_P(Narrow, MatMulsAreRight) {
  int used = 0;
  for (int seed = 0; seed < 60; ++seed) {
    Net net(seed, GetParam());
    const int64_t k = seed % 10 == 0 ? 2501 : net.width();
    const int64_t n = net.width();
    const bool transposed = net.flag();
    const Term x = net.input({net.between(1, 2), net.width(), k});
    const Term y = net.narrow(x).matmul(net.matrix(transposed ? Ints{n, k} : Ints{k, n}, k), transposed);
    ASSERT_TRUE(net.matches(net.epilogue(y, -1))) << seed;
    used += net.trial.used(arithmetic()) ? 1 : 0;
  }
  EXPECT_GT(used, 25);
}

TEST_P(Narrow, ConvolutionsAreRight) {
  int used = 0;
  for (int seed = 0; seed < 80; ++seed) {
    Net net(seed, GetParam());
    const int64_t groups = net.of({1, 1, 2});
    const Term x = net.input(
        {net.between(1, 2), groups * net.of({1, 3, 3, 6, 8, 17, 34}), net.between(2, 13), net.between(2, 13)});
    const Term y = net.convolve(x, groups, net.width(), net.between(1, 4), net.between(1, 2), net.between(0, 3) == 0);
    ASSERT_TRUE(net.matches(net.epilogue(y, 1))) << seed;
    used += net.trial.used(arithmetic()) ? 1 : 0;
  }
  EXPECT_GT(used, 25);
}

TEST_P(Narrow, TensorsPassBetweenLayersOfEveryKind) {
  for (int seed = 0; seed < 81; ++seed) {
    Net net(seed, GetParam());
    const int64_t channels = net.of({9, 16, 33, 70});
    const Term x = net.narrow(
        net.epilogue(net.convolve(net.input({1, 12, 11, net.between(9, 19)}), 1, channels, net.of({1, 3}), 1), 1));
    const ir::Attributes window{{"kernel", Ints{3, 3}}, {"pads_begin", Ints{1, 1}}, {"pads_end", Ints{1, 1}}};
    const Term y = [&] {
      switch (seed % 9) {
        case 0: return net.epilogue(net.convolve(x, channels, 1, net.of({3, 5}), net.between(1, 2)), 1);
        case 1: return x.apply("MaxPool", {}, window);
        case 2: return x.apply("AvgPool", {}, window);
        case 3: return ir::concat({x.slice(1, 1, 8), x}, 1);
        case 4: return x.apply("MVN", {x.ints({2, 3})}, {{"eps", 1e-5}});
        case 5: return x.reduce("ReduceMean", {2, 3}, true).apply("Sigmoid") * x;
        case 6: return net.epilogue(ir::concat({x, net.narrow(net.convolve(x, 1, 8, 1, 1))}, 1), 1);
        default: return (net.narrow(net.convolve(x, 1, channels, net.of({1, 3}), 1)) + x).apply("Relu");
      }
    }();
    ASSERT_TRUE(net.agrees(net.convolve(y, 1, 20, 1, 1))) << seed;
  }
}

TEST_P(Narrow, LargeKernelsOnManyChannelsAreRight) {
  for (const int64_t size : {7, 14, 40}) {
    Net net(size, GetParam());
    net.trial.settings.threads = 2;
    ASSERT_TRUE(net.matches(net.convolve(net.input({1, 131, size, size}), 1, 64, 3, 1))) << size;
    EXPECT_TRUE(size < 40 || net.trial.used(GetParam() ? "int8" : "winograd"));
  }
}

INSTANTIATE_TEST_SUITE_P(, Narrow, testing::Bool(), [](const auto& info) { return info.param ? "int8" : "bf16"; });

TEST(Cpu, AttentionInBf16IsItsEmulation) {
  for (int seed = 0; seed < 60; ++seed) {
    Net net(seed, false);
    const int64_t kv_heads = net.between(1, 2);
    const int64_t heads = kv_heads * net.between(1, 2);
    const int64_t depth = net.of({1, 8, 21, 32});
    const int64_t queries = net.width();
    const int64_t keys = seed % 8 == 0 ? 701 : net.width();
    ir::Values others{net.input({2, keys, kv_heads * depth}), net.input({2, keys, kv_heads * net.of({1, 7, 16, 35})})};
    if (net.flag()) others.push_back(net.input(net.some_of({2, heads, queries, keys})));
    const Term q = net.input({2, queries, heads * depth}) * 4;
    ASSERT_TRUE(net.agrees(q.apply("Attention", others, {{"heads", heads}, {"causal", net.flag()}}))) << seed;
  }
}

// The products with ones are exact, so only the activation and its rounding are left.
TEST(Cpu, ActivationsBeforeRoundingStayWithinAStepOfBf16) {
  constexpr int64_t size = 64;
  ir::Reals ones(size * size), inputs;
  for (int64_t i = 0; i < size; ++i) ones[i * size + i] = 1;
  for (int i = -1024; i < 1024; ++i) inputs.push_back(static_cast<float>(bfloat16(static_cast<float>(i) / 200)));
  const auto activations = std::to_array<std::pair<const char*, double (*)(double)>>(
      {{"Swish", [](double x) { return x / (1 + std::exp(-x)); }},
       {"Gelu", [](double x) { return x / 2 * std::erfc(-x / std::sqrt(2)); }}});
  for (const auto& [name, exact] : activations) {
    Trial trial("CPU");
    const Term unit{trial.graph, trial.graph.add_constant(ir::make_tensor(element::f32, {size, size}, ones))};
    trial.output(trial.input({32, size}).matmul(unit).apply(name).matmul(unit));
    Runner runner(compile(trial.graph, "CPU", {}, {element::bf16}));
    const ir::Reals results = ir::to_reals(runner.run({ir::make_tensor(element::f32, {32, size}, inputs)})[0]);
    for (size_t i = 0; i < inputs.size(); ++i)
      ASSERT_NEAR(results[i], exact(inputs[i]), std::abs(exact(inputs[i])) / 128) << name << inputs[i];
  }
}

TEST(Cpu, SumsOfTheLargestBytesDoNotSaturate) {
  Trial trial("CPU");
  const Term x = trial.input({3, 500}, element::u8).to(element::f32);
  const Term weights{trial.graph, trial.graph.add_constant(ir::make_tensor(element::i8, {500, 20}, Ints(10000, -128)))};
  trial.output(x.matmul(weights.to(element::f32)));
  EXPECT_TRUE(trial.matches_on({ir::make_tensor(element::u8, {3, 500}, Ints(1500, 255))}, 0));
}

TEST(Cpu, CompressedWeightsStayCodes) {
  for (int seed = 0; seed < 60; ++seed) {
    Draw draw(seed);
    const element::Type type = draw.of({element::u4, element::i4, element::u8, element::i8});
    const bool transposed = draw.flag();
    const int64_t group = draw.of({8, 20, 128});
    const int64_t groups = draw.between(1, 7);
    const int64_t n = draw.width();
    const int64_t k = groups * group;
    const double range = 1 << type.bitwidth();
    const double low = type.is_signed() ? -range / 2 : 0;
    const auto constant = [&](element::Type of, const Ints& sizes, double least, double most) {
      return ir::Constant(random_tensor(of, sizes, seed + of.bitwidth(), least, most));
    };
    const ir::Constant weights(
        ir::Compression{constant(type, transposed ? Ints{n, k} : Ints{k, n}, low, low + range - 1),
                        constant(element::f32, {n * groups}, 0.01, 0.1), constant(element::f32, {n * groups}, -3, 3),
                        group, transposed ? 1 : n});
    const Term y = draw.input({draw.of({1, 2, 30}), k}).matmul(draw.trial.graph.add_constant(weights), transposed);
    ASSERT_TRUE(draw.matches(draw.epilogue(y, -1))) << seed;
    EXPECT_TRUE(draw.trial.used("decoding")) << seed;
  }
}

}  // namespace
}  // namespace tannin::test
