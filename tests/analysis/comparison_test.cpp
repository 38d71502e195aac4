#include "tannin/comparison.hpp"

#include "tests/api/models.hpp"
#include "tests/support/random_graph.hpp"

namespace tannin::test {
namespace {

using namespace analysis;
using ir::Ints;
using ir::Term;
using testing::ElementsAre;

std::vector<std::string> names_of(const Comparison& comparison) {
  std::vector<std::string> names;
  names.reserve(comparison.layers.size());
  for (const LayerDifference& layer : comparison.layers) names.push_back(layer.name + ">" + layer.tensor);
  return names;
}

/// Three convolutions, of which the second's result is multiplied by `factor`.
std::shared_ptr<Model> convolutions(double factor = 1.5) {
  Sketch net;
  const Term first = net.convolution(net.input({1, 8, 6, 5}), 16).apply("Relu");
  const Term second = net.convolution(first, 16) * factor;
  return named_model(net.giving({net.convolution(ir::concat({first, second}, 1), 4)}));
}

const TensorVector& picture() {
  static const TensorVector inputs = tensors_of({{1, 8, 6, 5}});
  return inputs;
}

TEST(Comparison, FindsTheFilesTensorsBehindFusionLayoutAndAliases) {
  const Comparison found = compare(Core(), {convolutions(), "REFERENCE"}, {convolutions()}, picture());
  EXPECT_THAT(names_of(found), ElementsAre("Convolution1>Relu1", "Convolution2>Multiply1", "Convolution3>Add3"));
  EXPECT_THAT(found.layers[0].fused, ElementsAre("Add1", "Relu1"));
  EXPECT_TRUE(found.holds(1e-5));
  EXPECT_EQ(found.first_divergent(1e-5), nullptr);
}

TEST(Comparison, TellsTheErrorThatALayerAddsFromWhatItInherits) {
  const Comparison found = compare(Core(), {convolutions(2)}, {convolutions(2.2)}, picture());
  ASSERT_EQ(found.layers.size(), 3);
  EXPECT_NEAR(found.layers[1].own_error, 0.1, 1e-5);
  EXPECT_NEAR(found.layers[1].correlation, 1, 1e-9);
  EXPECT_GT(found.layers[2].error, 0.01);
  EXPECT_LT(found.layers[2].correlation, 0.9999);
  EXPECT_LT(found.layers[2].own_error, 1e-6);
  EXPECT_NEAR(found.outputs.at(0).error, found.layers[2].error, 1e-9);
  EXPECT_EQ(found.first_divergent(1e-3), &found.layers[1]);
}

TEST(Comparison, NamesTheLayerThatOverflows) {
  const Comparison found = compare(Core(), {convolutions(1e6)},
                                   {convolutions(1e6), "CPU", {hint::inference_precision(element::f16)}}, picture());
  ASSERT_NE(found.first_non_finite(), nullptr);
  EXPECT_EQ(found.first_non_finite()->name, "Convolution2");
  EXPECT_EQ(found.first_divergent(0.01), found.first_non_finite());
}

TEST(Comparison, TellsMergedProjectionsApart) {
  const auto attention = [](double keys_bound) {
    Sketch net;
    const Term x = net.input({-1, -1, 16});
    const auto heads = [&](double bound) {
      return x.matmul(net.weights({16, 16}, -bound, bound), true).viewed({0, 0, 2, 8}).transposed({0, 2, 1, 3});
    };
    const Term q = heads(1), k = heads(keys_bound), v = heads(1);
    return named_model(net.giving({q.apply("ScaledDotProductAttention", {k, v})}));
  };
  const Comparison found = compare(Core(), {attention(1), "REFERENCE"}, {attention(1.1)}, tensors_of({{2, 5, 16}}));
  ASSERT_EQ(found.layers.size(), 4);
  for (const LayerDifference& layer : found.layers)
    EXPECT_EQ(layer.own_error > 1e-5, layer.name == "MatMul2") << layer.name;
}

TEST(Comparison, ReadsQuantizedTensorsAsTheirValues) {
  Sketch net;
  const Term x = net.convolution(net.input({1, 8, 6, 5}), 16);
  const Term low = x.like(-1.28), high = x.like(1.27);
  const Term weights(*x.graph, x.graph->add_constant(random_tensor(element::i8, {16, 16, 1, 1}, 1, -127, 127)));
  const auto model = named_model(net.giving(
      {x.apply("FakeQuantize", {low, high, low, high}).apply("Convolution", {weights.to(element::f32) * 0.01})}));
  const Comparison found = compare(Core(), {model, "REFERENCE"}, {model}, picture());
  EXPECT_THAT(names_of(found), ElementsAre("Convolution1>FakeQuantize1", "Convolution2>Convolution2"));
  EXPECT_TRUE(found.holds(1e-3));
}

TEST(Comparison, FollowsOnnxsSpellingOfQuantization) {
  Sketch net;
  const Term x = net.linear(net.input({4, 16}), 16);
  const Term bytes =
      ((x / 0.02).apply("Round") + 5).apply("Clamp", {}, {{"min", -128.0}, {"max", 127.0}}).to(element::i8);
  const Term weights(*x.graph, x.graph->add_constant(random_tensor(element::i8, {16, 16}, 1, -127, 127)));
  const auto model = named_model(net.giving({((bytes.to(element::f32) - 5) * 0.02).matmul(weights.to(element::f32))}));
  const Comparison found = compare(Core(), {model, "REFERENCE"}, {model}, tensors_of({{4, 16}}));
  EXPECT_EQ(found.layers.size(), 2);
  EXPECT_TRUE(found.holds(1e-5));
}

TEST(Comparison, DoesNotTakeCodesForTheValuesOfALayerWithTheSameName) {
  const Tensor codes = random_tensor(element::u8, {9, 16}, 1, 0, 255);
  const auto embedding = [&](bool is_quantized) {
    Sketch net;
    const Term rows = net.input({4}, element::i64);
    const Term table(*rows.graph, rows.graph->add_constant(codes));
    const Term looked_up = (is_quantized ? table : table.to(element::f32) * 0.5).gather(rows);
    return named_model(net.giving({is_quantized ? looked_up.to(element::f32) * 0.5 : looked_up}));
  };
  const Tensor rows = ir::make_tensor(element::i64, {4}, Ints{0, 3, 8, 1});
  EXPECT_TRUE(compare(Core(), {embedding(false)}, {embedding(true)}, {rows}).holds(0));
}

TEST(Comparison, GivesTheBaselineItsInputsByName) {
  const auto difference = [](bool is_swapped) {
    Sketch net;
    Term a = net.input({4}), b = net.input({4});
    if (is_swapped) std::swap(a, b);
    ir::Value(a).output().names = {"a"};
    ir::Value(b).output().names = {"b"};
    const ir::Value y = a - b;
    y.node->name = is_swapped ? "one" : "other";
    return runtime::make_model(net.giving({Term(*a.graph, y)}));
  };
  const TensorVector inputs{random_tensor(element::f32, {4}, 1), random_tensor(element::f32, {4}, 2)};
  const ComparisonReport report{.comparison = compare(Core(), {difference(true)}, {difference(false)}, inputs)};
  EXPECT_THAT(report.verdict(), ElementsAre(testing::EndsWith(" holds."), testing::StartsWith("Only the outputs")));
}

TEST(Comparison, RaisesNoFalseAlarmOnRandomGraphs) {
  size_t compared = 0;
  for (uint64_t seed = 0; seed < 200; ++seed) {
    auto [graph, runs, expected] = random_graph({seed, seed % 2 == 1});
    if (runs.empty()) continue;
    const auto model = named_model(std::move(graph));
    const Comparison found = compare(Core(), {model, "REFERENCE"}, {model}, runs[0]);
    const LayerDifference* layer = found.first_divergent(0.01);
    ASSERT_EQ(layer, nullptr) << "seed " << seed << ": " << layer->tensor << " " << layer->own_error;
    compared += found.layers.size();
  }
  EXPECT_GT(compared, 500);
}

TEST(Comparison, ChecksAgainstNamedTensors) {
  const auto with_relu = convolutions();
  with_relu->add_output("Relu1", 0);
  InferRequest request = Core().compile_model(with_relu, "REFERENCE").create_infer_request();
  request.set_input_tensor(picture()[0]);
  request.infer();
  const auto dump = [&](const std::string& name) {
    return name == "Relu1" ? request.get_output_tensor(1) : name == "y0" ? floats({2}, {1, 2}) : Tensor();
  };
  const Comparison found = compare(Core(), dump, {convolutions()}, picture());
  EXPECT_LT(found.layers.at(0).error, 1e-5);
  EXPECT_EQ(found.outputs.at(0).error, HUGE_VAL);
  EXPECT_THAT(
      error_of([] { compare(Core(), [](const std::string&) { return Tensor(); }, {convolutions()}, picture()); }),
      mentions("No tensor of the baseline"));
}

// The second product reads values near 1000 that differ by 1, and takes their common part off again.
TEST(PrecisionChoice, KeepsOnlyTheLayerThatCancelsAndSavesTheMark) {
  Sketch net;
  const Term x = net.linear(net.input({8, 32}), 32);
  const Term w = net.weights({32, 32});
  const Term y = (x + 1000).matmul(w) - w.reduce("ReduceSum", {0}) * 1000;
  const auto model = named_model(net.giving({net.linear(y, 32)}));
  const TensorVector inputs = tensors_of({{8, 32}});
  const AnyMap bf16{hint::inference_precision(element::bf16)};
  const PrecisionChoice choice = choose_precision(Core(), {model, "CPU", bf16}, inputs, 0.01);
  EXPECT_THAT(choice.kept, ElementsAre("MatMul2"));
  EXPECT_GT(choice.narrow.error, 0.1);
  EXPECT_LT(choice.chosen.error, 0.01);

  const ScratchFolder folder;
  keep_in_f32(*model, choice.kept);
  save_model(model, folder.path() / "marked.xml", false);
  const Comparison saved =
      compare(Core(), {model}, {Core().read_model(folder.path() / "marked.xml"), "CPU", bf16}, inputs);
  EXPECT_DOUBLE_EQ(saved.outputs.at(0).error, choice.chosen.error);
  EXPECT_THAT(error_of([&] { choose_precision(Core(), {model}, inputs, 0.01); }), mentions("f32 already"));
}

}  // namespace
}  // namespace tannin::test
