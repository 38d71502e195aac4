// How the ONNX reader treats files. tests/ops checks each op.

#include <sys/resource.h>

#include <numeric>
#include <random>

#include "frontend/reader.hpp"
#include "ir/evaluation.hpp"
#include "tests/support/files.hpp"
#include "tests/support/onnx_file.hpp"

namespace tannin::test::onnx {
namespace {

using testing::ElementsAre;

/// y = x + w
std::string with_weights(const std::string& data, const std::string& more_graph = "") {
  return model({node("Add", {"x", "w"}, {"y"})},
               field(5, number(1, 2) + number(2, 1) + field(8, "w") + data) + more_graph);
}

std::string external(const std::string& location) {
  return field(13, field(1, "location") + field(2, location)) + field(13, field(1, "offset") + field(2, "4"));
}

std::string index(const std::string& name, int64_t value) {
  return node("Constant", {}, {name}, attribute("value_int", number(3, value)));
}

ir::Reals answer(const ir::Graph& graph) {
  const Tensor x = ir::make_tensor(element::f32, {1, 2}, ir::Reals{1, 2});
  return ir::to_reals(ir::evaluate(graph, {&x, 1})[0]);
}

ir::Reals answer(const std::string& bytes) { return answer(frontend::read_model_from_memory(bytes)); }

std::string error_in(const std::string& bytes) {
  return error_of([&] { frontend::read_model_from_memory(bytes); });
}

TEST(OnnxReader, KnowsAModelByContentAndKeepsItsPorts) {
  const ScratchFolder folder;
  const ir::Graph graph = frontend::read_model(folder.write("m.xml", model({node("Identity", {"x"}, {"y"})})));
  EXPECT_EQ(graph.parameters[0]->outputs[0].fact.to_string(), "f32[?,2]");
  EXPECT_THAT(graph.parameters[0]->outputs[0].names, ElementsAre("x"));
  EXPECT_THAT(graph.results[0]->outputs[0].names, ElementsAre("y"));
}

TEST(OnnxReader, ReadsWeightsAsBytesOrAsAList) {
  EXPECT_THAT(answer(with_weights(field(9, bytes_of({10, 20})))), ElementsAre(11, 22));
  EXPECT_THAT(answer(with_weights(field(4, bytes_of({10, 20})), input("w"))), ElementsAre(11, 22));
  EXPECT_THAT(error_in(with_weights(field(9, bytes_of({10})))), mentions("'w'", "4 bytes", "f32[2]"));
  EXPECT_THAT(error_in(with_weights(field(4, bytes_of({10})))), mentions("'w'", "1 values"));
}

// A saved model may be read by a runtime whose Convert wraps.
TEST(OnnxReader, QuantizingSaturatesBeforeItConverts) {
  const std::string scale = field(5, number(2, 1) + field(8, "s") + field(9, bytes_of({1.0F / 128})));
  ir::Graph graph = frontend::read_model_from_memory(model({node("QuantizeLinear", {"x", "s"}, {"y"})}, scale));
  const ir::Node& convert = *graph.results[0]->inputs[0].node;
  ASSERT_TRUE(convert.is("Convert"));
  graph.set_input(*graph.results[0], 0, convert.inputs[0]);
  graph.infer();
  EXPECT_THAT(answer(graph), ElementsAre(128, 255));
}

TEST(OnnxReader, TakesExternalDataOnlyFromItsFolder) {
  const ScratchFolder folder;
  const auto read = [&](const std::string& location) {
    return frontend::read_model(folder.write("model/m.onnx", with_weights(external(location))));
  };
  const std::string data = bytes_of({0, 10, 20});
  const std::filesystem::path outside = folder.write("model2/w", data);
  folder.write("model/data/w", data);
  folder.write("model/short", data.substr(1));
  std::filesystem::create_symlink(outside, folder.path() / "model/link");
  EXPECT_THAT(answer(read("data/w")), ElementsAre(11, 22));
  for (const std::string& location : Names{"../model2/w", outside.string(), "link"}) {
    EXPECT_THAT(error_of([&] { read(location); }), mentions(location, "outside the model's folder"));
  }
  EXPECT_THAT(error_of([&] { read("gone/../link"); }), mentions("does not exist"));
  EXPECT_THAT(error_of([&] { read("gone"); }), mentions("gone", "does not exist"));
  EXPECT_THAT(error_of([&] { read("short"); }), mentions("byte 12", "only 11", "cut short"));
  EXPECT_THAT(error_in(with_weights(external("w"))), mentions("from its path"));
}

TEST(OnnxReader, HoldsNoFileOpenForASmallTensor) {
  const ScratchFolder folder;
  std::string tensors;
  for (int i = 0; i < 100; ++i) {
    const std::string name = folder.write(std::to_string(i), bytes_of({0, 10, 20})).filename();
    tensors += field(5, number(1, 2) + number(2, 1) + field(8, name) + external(name));
  }
  const std::filesystem::path path = folder.write("m.onnx", with_weights(external("0"), tensors));
  rlimit before{};
  getrlimit(RLIMIT_NOFILE, &before);
  const rlimit few{64, before.rlim_max};
  setrlimit(RLIMIT_NOFILE, &few);
  const std::string error = error_of([&] { EXPECT_THAT(answer(frontend::read_model(path)), ElementsAre(11, 22)); });
  setrlimit(RLIMIT_NOFILE, &before);
  EXPECT_EQ(error, "no error");
}

TEST(OnnxReader, FollowsACacheOfLinks) {
  const ScratchFolder folder;
  std::filesystem::create_directory(folder.path() / "snapshot");
  create_symlink(folder.write("blobs/1", with_weights(external("m.data"))), folder.path() / "snapshot/m.onnx");
  create_symlink(folder.write("blobs/2", bytes_of({0, 10, 20})), folder.path() / "snapshot/m.data");
  EXPECT_THAT(answer(frontend::read_model(folder.path() / "snapshot/m.onnx")), ElementsAre(11, 22));
}

TEST(OnnxReader, WritesOutFunctionsWithTheirAttributes) {
  const std::string scale = function("Scale", {node("Constant", {}, {"k"}, attribute("value_float", field(21, "by"))),
                                               node("Mul", {"a", "k"}, {"b"})});
  const auto by = [](float factor) { return field(7, "mine") + attribute("by", field(7, bytes_of({factor}))); };
  EXPECT_THAT(answer(model({node("Scale", {"x"}, {"t"}, by(3)), node("Scale", {"t"}, {"y"}, by(5))}, "", scale)),
              ElementsAre(15, 30));
  const std::string endless = function("Again", {node("Again", {"a"}, {"b"}, field(7, "mine"))});
  EXPECT_THAT(error_in(model({node("Again", {"x"}, {"y"}, field(7, "mine"))}, "", endless)), mentions("32 deep"));
}

TEST(OnnxReader, ResolvesSequencesAsItReads) {
  const std::string on_axis_1 = attribute("axis", number(3, 1));
  EXPECT_THAT(answer(model({index("zero", 0), node("SplitToSequence", {"x"}, {"parts"}, on_axis_1),
                            node("SequenceAt", {"parts", "zero"}, {"first"}),
                            node("SequenceErase", {"parts", "zero"}, {"rest"}),
                            node("SequenceInsert", {"rest", "first"}, {"turned"}),
                            node("ConcatFromSequence", {"turned"}, {"y"}, on_axis_1)})),
              ElementsAre(2, 1));
  EXPECT_THAT(answer(model({node("SequenceConstruct", {"x", "x"}, {"s"}), node("SequenceLength", {"s"}, {"y"})})),
              ElementsAre(2));
  EXPECT_THAT(error_in(model({node("SequenceEmpty", {}, {"y"})})), mentions("'y' is a sequence"));
}

TEST(OnnxReader, DrawsFromTheRightDistributions) {
  const std::string seeded = attribute("seed", field(7, bytes_of({3}))), many = attribute("shape", number(8, 20000));
  const auto expect_moments = [&](const Names& nodes, double mean, double variance) {
    const ir::Reals y = answer(model(nodes));
    EXPECT_NEAR(std::reduce(y.begin(), y.end()) / y.size(), mean, 0.02);
    EXPECT_NEAR(std::inner_product(y.begin(), y.end(), y.begin(), 0.0) / y.size() - mean * mean, variance, 0.04);
  };
  const std::string uniform = node("RandomUniform", {}, {"u"}, many + attribute("seed", field(7, bytes_of({4}))));
  expect_moments({node("RandomNormal", {}, {"y"}, many + seeded)}, 0, 1);
  expect_moments({uniform, node("RandomNormalLike", {"u"}, {"y"}, seeded)}, 0, 1);
  expect_moments({uniform, node("RandomUniformLike", {"u"}, {"y"}, seeded)}, 0.5, 1.0 / 12);
  expect_moments({uniform, node("Mul", {"u", "u"}, {"p"}), node("Bernoulli", {"p"}, {"y"}, seeded)}, 1.0 / 3, 2.0 / 9);
  const ir::Graph unseeded = frontend::read_model_from_memory(model({node("RandomUniform", {}, {"y"}, many)}));
  EXPECT_NE(answer(unseeded), answer(unseeded));
}

TEST(OnnxReader, NamesWhatItCannotRead) {
  const std::string body = field(1, node("Inner", {}, {"i"}));
  EXPECT_THAT(error_in(model({node("Outer", {"x"}, {"y"}, field(7, "mine") + attribute("body", field(6, body)))})),
              mentions("mine.Outer, in 'y'", "Inner, in 'i'"));
  EXPECT_THAT(error_in(model({node("Relu", {"x"}, {"y"})}, "", "", 6)), mentions("opset 6", "version_converter"));
  EXPECT_THAT(error_in(model({node("Relu", {"z"}, {"y"})})), mentions("'y' (Relu)", "'z'"));
  EXPECT_THAT(error_in(model({node("MatMul", {"x"}, {"y"})})), mentions("'y' (MatMul)", "needs at least 2"));
  EXPECT_THAT(error_in(with_weights(field(9, bytes_of({10, 20}))).substr(0, 30)), mentions("cut short"));
}

TEST(OnnxReader, RefusesScalarsWhereItReadsALastAxis) {
  EXPECT_THAT(error_in(model({node("RotaryEmbedding", {"x", "x", "x"}, {"y"})}, "", "", 23, {})), mentions("rank 3"));
  const std::string sizes = node("Constant", {}, {"n"}, attribute("value_ints", number(8, 1)));
  EXPECT_THAT(error_in(model({sizes, node("AffineGrid", {"x", "n"}, {"y"})}, "", "", 20, {})), mentions("theta"));
}

TEST(OnnxReader, AnswersDamageWithAnErrorOrAModel) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the test must repeat.
  int refused = 0;
  for (int round = 0; round < 3000; ++round) {
    std::string bytes = with_weights(field(9, bytes_of({10, 20})));
    for (int i = 0; i <= round % 2; ++i) bytes[random() % bytes.size()] = static_cast<char>(random());
    refused += error_in(bytes) != "no error";
  }
  EXPECT_GT(refused, 1000);
}

}  // namespace
}  // namespace tannin::test::onnx
