#include <cmath>

#include "ir/evaluation.hpp"
#include "system/error.hpp"
#include "tests/passes/narrow.hpp"

namespace tannin::test {
namespace {

using ir::Ints;
using ir::Term;

class Quantization : public testing::Test {
 protected:
  Term constant(const Tensor& contents) { return {*anchor.graph, anchor.graph->add_constant(contents)}; }
  Term codes(const Ints& sizes, element::Type type = element::i8, double low = -127, double high = 127) {
    return constant(random_tensor(type, sizes, ++seed, low, high)).to(element::f32);
  }

  /// As NNCF writes them: i8 codes, and a scale for each index of one axis.
  Term weights(const Ints& sizes, size_t axis = 0) {
    Ints per_channel(sizes.size(), 1);
    per_channel[axis] = sizes[axis];
    const double scale = 0.02 * std::sqrt(1.0 * sizes[axis] / ir::product(sizes));
    return codes(sizes) * net.weights(per_channel, scale / 2, scale);
  }

  Term convolution(const Term& x, int64_t kernel = 3) {
    const Ints pads(2, kernel / 2);
    const Term sum = x.apply("Convolution", {weights({16, x.dims()[1].value(), kernel, kernel})},
                             {{"pads_begin", pads}, {"pads_end", pads}});
    return sum + net.weights({16, 1, 1});
  }

  static Term quantized(const Term& x, const Term& low, const Term& high, int64_t levels = 256) {
    return x.apply("FakeQuantize", {low, high, low, high}, {{"levels", levels}});
  }
  static Term quantized(const Term& x, double low, double high) { return quantized(x, x.like(low), x.like(high)); }
  static Term symmetric(const Term& x, double high) { return quantized(x, -high * 128 / 127, high); }

  /// As the ONNX reader writes QuantizeLinear and DequantizeLinear.
  static Term onnx_pair(const Term& x, double step, double zero, element::Type type) {
    const double low = type == element::i8 ? -128 : 0;
    const Term bytes =
        ((x / step).apply("Round") + zero).apply("Clamp", {}, {{"min", low}, {"max", low + 255}}).to(type);
    return (bytes.to(element::f32) - zero) * step;
  }

  /// A code that lies on a tie may go either way, so a few elements may differ by one step.
  static std::string kernels(const ir::Graph& graph, double tolerance = 2e-3) {
    const std::vector<Tensor> inputs = random_inputs(graph);
    const std::vector<Tensor> expected = ir::evaluate(graph, inputs);
    const std::vector<Tensor> stored = run_on_toy(graph, inputs);
    EXPECT_TRUE(is_close(stored, expected, tolerance));
    EXPECT_TRUE(is_close(run_on_toy(graph, inputs, {.is_emulated = true}), stored, 0));
    EXPECT_TRUE(is_close(run(graph, "CPU", inputs), expected, tolerance));
    return narrow_kernels(graph);
  }

  Sketch net;
  Term anchor = net.weights({});
  uint64_t seed = 0;
};

Term pool(const Term& x) { return x.apply("MaxPool", {}, {{"kernel", Ints{2, 2}}, {"strides", Ints{2, 2}}}); }

TEST_F(Quantization, TensorsStayBytesBetweenLayers) {
  const Term x = pool(quantized(convolution(symmetric(net.input({1, 16, 8, 8}), 1)).apply("Relu"), 0, 3));
  const Term y = quantized((symmetric(convolution(x), 4) + x).apply("Relu"), 0, 5);
  const ir::Graph graph = net.giving({convolution(y, 1)});
  EXPECT_EQ(
      kernels(graph),
      "Chain(multiply+add+round_u8+convert)>u8 Transpose>u8 Convolution[u8,i8]-128(multiply+add+round_u8+convert)>u8 "
      "MaxPool>u8 Convolution[u8,i8](multiply+add+round_u8+multiply+add+convert+multiply+add+round_u8+convert)>u8 "
      "Convolution[u8,i8](multiply+add) Transpose");
  for (const std::string& device : device_names())
    EXPECT_TRUE(is_close(run(graph, device, random_inputs(graph)), ir::evaluate(graph, random_inputs(graph)), 2e-3));
}

TEST_F(Quantization, OnnxPairsTakeTheSameForm) {
  const Term x =
      onnx_pair(convolution(onnx_pair(net.input({1, 16, 8, 8}), 0.01, -31, element::i8)), 0.03, 90, element::u8);
  EXPECT_EQ(
      kernels(net.giving({convolution(onnx_pair(pool(x), 0.03, 90, element::u8))})),
      "Chain(multiply+add+round_u8+convert)>u8 Transpose>u8 Convolution[u8,i8]-97(multiply+add+round_u8+convert)>u8 "
      "MaxPool>u8 Convolution[u8,i8]-90(multiply+add) Transpose");
}

TEST_F(Quantization, AZeroPointBetweenCodesIsOnlyFoldedWithoutPadding) {
  const Term x = quantized(net.input({1, 16, 6, 6}), -0.7, 1);
  const Term y = quantized(net.input({1, 16, 6, 6}), -0.75, 1);
  EXPECT_NE(kernels(net.giving({convolution(y, 1)})).find("Convolution[u8,i8]"), std::string::npos);
  EXPECT_EQ(kernels(net.giving({convolution(y, 3)})).find("Convolution[u8,i8]"), std::string::npos);
  EXPECT_NE(kernels(net.giving({convolution(x, 3)})).find("Convolution[u8,i8]-105"), std::string::npos);
}

TEST_F(Quantization, OnlyADepthwiseConvolutionTakesAStepForEachChannel) {
  const Term x = quantized(net.input({1, 16, 6, 6}), anchor.like(0), net.weights({1, 16, 1, 1}, 0.5, 1));
  const Term depthwise = x.apply("GroupConvolution", {weights({16, 1, 1, 3, 3})});
  EXPECT_NE(kernels(net.giving({depthwise})).find("GroupConvolution[u8,i8](multiply)"), std::string::npos);
  EXPECT_EQ(kernels(net.giving({convolution(x)})).find("[u8"), std::string::npos);
}

TEST_F(Quantization, QuantizesWeightsAsTheyAreRead) {
  const Term high = net.weights({16, 1}, 0.5, 1);
  const Term w = quantized(net.weights({16, 32}), -high, high, 255);
  EXPECT_EQ(kernels(net.giving({quantized(net.input({4, 32}), 0, 1).matmul(w, true)})),
            "Chain(multiply+round_u8+convert)>u8 MatMul[u8,i8](multiply)");
}

TEST_F(Quantization, TransposedConvolutionsAndPlainMatricesHaveTheirChannelsElsewhere) {
  const Term x = quantized(net.input({1, 8, 5, 5}), -1, 1.0 * 127 / 128);
  const Term y = x.apply("ConvolutionBackpropData", {weights({8, 6, 3, 3}, 1)}, {{"strides", Ints{2, 2}}});
  const std::string found = kernels(net.giving({y, x.viewed({8, 25}).matmul(weights({25, 7}, 1))}));
  EXPECT_NE(found.find("ConvolutionBackpropData[u8,i8]-128"), std::string::npos) << found;
  EXPECT_NE(found.find("MatMul[u8,i8]-128"), std::string::npos) << found;
}

TEST_F(Quantization, PartsOfAConcatKeepTheirOwnSteps) {
  const Term x = quantized(net.input({1, 16, 8, 8}), 0, 1);
  const auto joined = [&](double first, double second) {
    const Term a = quantized(convolution(x), 0, first), b = quantized(convolution(x, 1), 0, second);
    return kernels(net.giving({convolution(pool(ir::concat({a, b}, 1)), 1)}));
  };
  EXPECT_NE(joined(2, 2).find("Concat>u8 MaxPool>u8 Convolution[u8,i8](multiply+add) Transpose"), std::string::npos);
  EXPECT_EQ(joined(2, 3).find("Convolution("), std::string::npos);
}

TEST_F(Quantization, AComputedZeroPointFollowsTheProduct) {
  const Term x = net.input({4, 32});
  const Term zero = (x.reduce("ReduceMin", {0, 1}) * -100).apply("Round").to(element::u8).to(element::f32);
  const Term step = x.reduce("ReduceMax", {0, 1}) / 100;
  const Term bytes =
      ((x / step).apply("Round") + zero).apply("Clamp", {}, {{"min", 0.0}, {"max", 255.0}}).to(element::u8);
  const std::string found = kernels(net.giving({(bytes.to(element::f32) - zero).matmul(codes({32, 16})) * step}), 1e-6);
  EXPECT_NE(found.find("MatMul[u8,i8](add+multiply)"), std::string::npos) << found;
}

TEST_F(Quantization, WeightsWithAnyZeroPointMultiplyAsBytes) {
  const auto lopsided = [&](const Ints& sizes, const Ints& zeros) {
    return (codes(sizes, element::u8, 0, 255) - codes(zeros, element::u8, 60, 160)) * 0.001;
  };
  const Term x = onnx_pair(net.input({2, 12, 7, 7}), 0.01, 90, element::u8);
  const ir::Attributes window{{"pads_begin", Ints{1, 0}}, {"strides", Ints{2, 1}}};
  for (const Term& y : {x.apply("Convolution", {lopsided({16, 12, 3, 3}, {16, 1, 1, 1})}, window),
                        x.apply("Convolution", {lopsided({16, 12, 1, 1}, {})}), x.matmul(lopsided({7, 90}, {90})),
                        x.matmul(lopsided({90, 7}, {}), true)}) {
    const std::string found = kernels(net.giving({y}), 1e-5);
    EXPECT_NE(found.find("[u8,i8]-90"), found.rfind("[u8,i8]-90")) << found;
    const ir::Graph graph = net.giving({y});
    const std::vector<Tensor> inputs = random_inputs(graph);
    EXPECT_TRUE(is_close(run_on_toy(graph, inputs, {element::bf16}), ir::evaluate(graph, inputs), 1e-5));
  }
}

TEST_F(Quantization, AnIntegerProductKeepsTheCodesOfItsWeights) {
  const Term x = net.input({4, 32}, element::u8).to(element::i32);
  const Term w = constant(random_tensor(element::u8, {32, 16}, 1, 0, 255)).to(element::i32) - 100;
  const std::string found = kernels(net.giving({x.matmul(w).to(element::f32)}), 0);
  EXPECT_NE(found.find("MatMul[u8,i8](add)"), std::string::npos) << found;
}

TEST_F(Quantization, APaddedIntegerConvolutionWithABiasMultipliesBytes) {
  const Term zero = net.input({}, element::u8).to(element::i32);
  const Term x = net.input({1, 48, 9}, element::u8).to(element::i32) - zero;
  const Term w = constant(random_tensor(element::u8, {16, 48, 3}, 1, 0, 255)).to(element::i32) - 120;
  const Term y = x.apply("Convolution", {w}, {{"pads_begin", Ints{2}}, {"pads_end", Ints{1}}});
  const std::string found = kernels(net.giving({(y + net.input({16, 1}, element::i32)).to(element::f32)}), 0);
  EXPECT_NE(found.find("Convolution[u8,i8]"), found.rfind("Convolution[u8,i8]")) << found;
}

TEST_F(Quantization, CodesBelowZeroSurviveThePaddingOfAComputedZeroPoint) {
  const Term zero = net.input({}, element::u8).to(element::f32);
  const Term x = net.input({1, 48, 9}, element::u8).to(element::f32) - 200 - zero;
  kernels(net.giving({x.apply("Convolution", {codes({16, 48, 3})}, {{"pads_begin", Ints{1}}, {"pads_end", Ints{1}}})}));
}

TEST_F(Quantization, FewerLevelsAndReversedRangesKeepTheirMeaning) {
  const Term x = net.input({64, 64});
  kernels(
      net.giving({quantized(x, x.like(-0.5), x.like(0.7), 16), quantized(x, 0.5, -0.5), quantized(x, 100, 100.01)}));
}

TEST_F(Quantization, CompressedWeightsReachTheDeviceWithTheirCodes) {
  const Term x = net.input({3, 64});
  const Term grouped =
      (codes({16, 2, 32}, element::u4, 0, 15) - codes({16, 2, 1}, element::u4, 0, 15)) * net.weights({16, 2, 1});
  const Term by_column = (codes({64, 16}, element::u8, 0, 255) - codes({16}, element::u8, 0, 255)) * net.weights({16});
  const ir::Graph graph = net.giving({x.matmul(grouped.viewed({16, 64}), true), x.matmul(by_column)});
  EXPECT_EQ(kernels(graph, 1e-6), "MatMul MatMul");

  struct Anything : passes::Target {
    bool supports(const ir::Node& /*node*/) const override { return true; }
    bool supports_epilogue(const ir::Node& /*node*/, const ir::Chain& /*epilogue*/) const override { return true; }
  };
  ir::Graph optimized = graph.clone();
  passes::optimize(optimized, Anything());
  std::vector<std::string> forms;
  for (const ir::Node* result : optimized.results) {
    const ir::Compression* c = result->inputs[0].node->inputs[1].fact().constant->compression();
    ASSERT_NE(c, nullptr);
    forms.push_back(fmt::format("{} {} {}", c->codes.type().to_string(), c->group, c->inner));
  }
  EXPECT_EQ(join(forms, ", "), "u4 32 1, u8 64 16");
}

TEST_F(Quantization, AnEmbeddingIsDecompressedAfterTheLookup) {
  const Term table = (codes({50, 2, 8}, element::u4, 0, 15) - 8) * net.weights({50, 2, 1});
  const ir::Graph graph = net.giving({table.viewed({50, 16}).gather(net.input({2, 3}, element::i64))});
  EXPECT_NE(kernels(graph, 1e-6).find("Gather>u8"), std::string::npos);
}

}  // namespace
}  // namespace tannin::test
