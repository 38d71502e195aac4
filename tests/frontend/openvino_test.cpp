#include <random>

#include "frontend/reader.hpp"
#include "ir/evaluation.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/files.hpp"
#include "tests/support/ir_file.hpp"

namespace tannin::test {
namespace {

using testing::ElementsAre;

// y = max_pool(x * 2), with the scale at an odd offset.
const std::string model = R"(<?xml version="1.0"?>
<net name="tiny" version="11">
<layers>
<layer id="7" name="out" type="Result" version="opset1"><input><port id="0"/></input></layer>
<layer id="3" name="pool" type="MaxPool" version="opset1">
  <data kernel="1,2" strides="1,2" pads_begin="0,0" pads_end="0,0" rounding_type="floor"/>
  <input><port id="0"/></input>
  <output><port id="1" names="y,b\,c"><dim>1</dim><dim>1</dim><dim>1</dim><dim>2</dim></port></output>
</layer>
<layer id="9" name="x" type="Parameter" version="opset1">
  <data shape="1,1,1,4" element_type="f32"/><output><port id="0" names="input"/></output>
</layer>
<layer id="0" name="two" type="Const" version="opset1">
  <data element_type="f32" shape="" offset="1" size="4"/><output><port id="0"/></output>
</layer>
<layer id="4" name="scale" type="Multiply" version="opset1">
  <input><port id="0"/><port id="1"/></input><output><port id="2"/></output>
</layer>
</layers>
<edges>
<edge from-layer="3" from-port="1" to-layer="7" to-port="0"/>
<edge from-layer="9" from-port="0" to-layer="4" to-port="0"/>
<edge from-layer="0" from-port="0" to-layer="4" to-port="1"/>
<edge from-layer="4" from-port="2" to-layer="3" to-port="0"/>
</edges>
</net>
)";
const std::string weights("?\0\0\0\x40", 5);

std::string edited(const std::string& old, const std::string& replacement, std::string text = model) {
  return text.replace(text.find(old), old.size(), replacement);
}

ir::Graph read(const std::string& xml, const std::string& bin = weights) {
  return frontend::read_model_from_memory(xml, Tensor(element::u8, {bin.size()}, bin.data()));
}

std::string error_in(const std::string& xml) {
  return error_of([&] { read(xml); });
}

ir::Reals answer(const ir::Graph& graph) {
  const Tensor x = ir::make_tensor(element::f32, {1, 1, 1, 4}, ir::Reals{1, 3, -2, -5});
  return ir::to_reals(ir::evaluate(graph, {&x, 1})[0]);
}

TEST(IrReader, ReadsUnorderedLayersAndBarePorts) {
  const ir::Graph graph = read(model);
  EXPECT_THAT(answer(graph), ElementsAre(6, -4));
  EXPECT_EQ(graph.name, "tiny");
  EXPECT_THAT(graph.parameters[0]->outputs[0].names, ElementsAre("input"));
  EXPECT_THAT(graph.results[0]->outputs[0].names, ElementsAre("b,c", "y"));
}

TEST(IrReader, TakesEverySpellingOfAnAttribute) {
  const std::pair<std::string, std::string> spellings[] = {
      {R"(kernel="1,2")", R"(kernel=" 1, 2 ")"},
      {R"(kernel="1,2")", R"(kernel="1.0,2.0")"},
      {R"(pads_end="0,0")", R"(pads_end="")"},
      {R"("floor")", R"("FLOOR" pool-method="max" dilations="9,9" exclude-pad="maybe")"},
      {R"(element_type="f32"/><output><port id="0")", R"(/><output><port id="0" precision="FP32")"},
      {"MaxPool", "maxpool"},
      {"<?xml", "\xEF\xBB\xBF<?xml"},
  };
  for (const auto& [old, other] : spellings) EXPECT_THAT(answer(read(edited(old, other))), ElementsAre(6, -4)) << other;
}

TEST(IrReader, TakesEverySpellingOfAFlag) {
  const auto rank_with = [](const std::string& flag) {
    IrFile file;
    const IrFile::Port axes = file.constant(ir::make_tensor(element::i64, {1}, ir::Ints{0}));
    file.result(file.layer("ReduceSum", 1, {file.parameter(element::f32, {2, 3}), axes},
                           "<data keep_dims=\"" + flag + "\"/>")[0]);
    return file.read().results[0]->outputs[0].fact.rank();
  };
  for (const char* flag : {"true", "True", "1"}) EXPECT_EQ(rank_with(flag), 2);
  for (const char* flag : {"false", "False", "0"}) EXPECT_EQ(rank_with(flag), 1);
  EXPECT_THAT(error_of([&] { rank_with("2"); }), mentions("keep_dims", "'2'", "ReduceSum"));
}

TEST(IrReader, FollowsUnknownSizesAndRanks) {
  const auto output_with = [](const std::string& shape) {
    return read(edited("1,1,1,4", shape)).results[0]->outputs[0].fact.to_string();
  };
  EXPECT_EQ(output_with("?,1,-1,4"), "f32[?,1,?,2]");
  EXPECT_EQ(output_with("1..8,1,1,4.."), "f32[1..8,1,1,2..]");
  EXPECT_EQ(output_with("..."), "f32[?,?,?,?]");
  for (const char* size : {"-1", "?", "1..8"}) {
    EXPECT_THAT(answer(read(edited("<dim>2<", std::string("<dim>") + size + "<"))), ElementsAre(6, -4));
  }
}

TEST(IrReader, NamesFileLayerOpAndShapesOfAMismatch) {
  const ScratchFolder folder;
  folder.write("m.bin", weights);
  for (const char* size : {"3", "4..8"}) {
    const auto path = folder.write("m.xml", edited("<dim>2<", std::string("<dim>") + size + "<"));
    EXPECT_THAT(error_of([&] { frontend::read_model(path); }),
                mentions("m.xml", "'pool'", "MaxPool", std::string("[1,1,1,") + size + "]", "[1,1,1,2]"));
  }
}

TEST(IrReader, ListsEveryUnsupportedOp) {
  EXPECT_THAT(
      error_in(edited("Multiply", "Frobnicate", edited(R"(MaxPool" version="opset1)", R"(MaxPool" version="mine)"))),
      mentions("Frobnicate (opset1), in 'scale'", "MaxPool (mine), in 'pool'"));
}

TEST(IrReader, SaysHowToConvertOtherVersionsAndFormats) {
  EXPECT_THAT(error_in(edited(R"(version="11")", R"(version="7")")), mentions("version 7", "ovc"));
  EXPECT_THAT(error_in(edited(R"(version="11")", R"(version="12")")), mentions("version 12"));
  EXPECT_THAT(error_in(std::string("\x1c\0\0\0TFL3", 8)), mentions("TensorFlow Lite", "ovc"));
  EXPECT_THAT(error_in("PK\x03\x04.."), mentions("torch.onnx.export"));
  EXPECT_THAT(error_in("\x80\x02}q"), mentions("PyTorch", "torch.onnx.export"));
  EXPECT_THAT(error_in(std::string("\2\0\0\0\0\0\0\0{}", 10)), mentions("safetensors", "export onnx"));
  EXPECT_THAT(error_in("\n\3\n\1x"), mentions("TensorFlow", "ovc"));
  EXPECT_THAT(error_in("<!DOCTYPE html><html>"), mentions("web page"));
  EXPECT_THAT(error_in(""), mentions("empty"));
  EXPECT_THAT(error_in(model.substr(0, 300)), mentions("line 6", "cut short"));
}

TEST(IrReader, RefusesBrokenGraphs) {
  EXPECT_THAT(error_in(edited(R"(from-layer="9" from-port="0")", R"(from-layer="3" from-port="1")")),
              mentions("cycle"));
  EXPECT_THAT(error_in(edited(R"(from-layer="9")", R"(from-layer="8")")), mentions("No layer has the id 8"));
  EXPECT_THAT(error_in(edited(R"(id="4")", R"(id="9")")), mentions("'scale'", "'x'"));
  EXPECT_THAT(error_in(edited(R"(shape="" offset)", R"(shape="2" offset)")), mentions("'two'", "4 bytes", "8"));
  EXPECT_THAT(error_in(edited("1,1,1,4", "99999999,99999999,1,4")), mentions("'x'", "2^48"));
}

TEST(IrReader, Version10ComputesInF32AndNamesPortsAfterLayers) {
  IrFile file;
  const IrFile::Port x = file.parameter(element::f16, {2});
  file.result(file.layer("ReLU", 1, {x})[0]);
  file.result(file.layer("ShapeOf", 3, {x})[0]);
  const ir::Graph graph = read(file.xml(10), "");
  EXPECT_EQ(graph.parameters[0]->outputs[0].fact.type, element::f32);
  EXPECT_EQ(graph.results[0]->outputs[0].fact.type, element::f32);
  EXPECT_EQ(graph.results[1]->outputs[0].fact.type, element::i32);
  EXPECT_THAT(graph.results[0]->outputs[0].names, ElementsAre("ReLU1"));
}

TEST(IrReader, AnswersDamageWithAnErrorOrAModel) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the test must repeat.
  const std::string letters = "0123456789-,.?\"<>/ e";
  int refused = 0;
  for (int round = 0; round < 3000; ++round) {
    std::string xml = model;
    for (int i = 0; i <= round % 2; ++i) xml[random() % xml.size()] = letters[random() % letters.size()];
    refused += error_in(xml) != "no error";
  }
  EXPECT_GT(refused, 1000);
}

/// Adds 4,000 bytes of f32 weights, or 2,000 of f16 ones, to its input.
class WeightsFile : public testing::Test {
 protected:
  static IrFile file_of(element::Type type, int64_t count = 1000) {
    IrFile file;
    const IrFile::Port x = file.parameter(type, {count});
    file.result(file.layer("Add", 1, {x, file.constant(random_tensor(type, {count}, 1))})[0]);
    return file;
  }
  std::string error_with(const IrFile& file, const std::string& bin, bool is_shared = false) const {
    folder_.write("net.bin", bin);
    return error_of([&] { frontend::read_model(folder_.write("net.xml", file.xml()), {}, {is_shared}); });
  }

  ScratchFolder folder_;
  IrFile wide_ = file_of(element::f32);
  IrFile narrow_ = file_of(element::f16);
};

TEST_F(WeightsFile, OfTheOtherPrecisionIsNamedAsSuch) {
  EXPECT_THAT(error_with(wide_, narrow_.bin()), mentions("net.xml", "net.bin", "4,000", "2,000", "FP16 weights"));
  EXPECT_THAT(error_with(narrow_, wide_.bin()), mentions("net.xml", "net.bin", "4,000", "2,000", "FP32 weights"));
}

TEST_F(WeightsFile, ThatIsCutMissingOrAPointerIsNamedAsSuch) {
  EXPECT_THAT(error_of([&] { frontend::read_model(folder_.write("net.xml", wide_.xml())); }),
              mentions("net.bin does not exist", "4,000"));
  EXPECT_THAT(error_with(wide_, wide_.bin().substr(1)), mentions("3,999", "4,000", "cut short"));
  EXPECT_THAT(error_with(wide_, ""), mentions("net.bin holds 0", "4,000", "failed download"));
  EXPECT_THAT(error_with(wide_, "version https://git-lfs.github.com/spec/v1\n"),
              mentions("net.bin holds 43", "4,000", "git lfs pull"));
}

TEST_F(WeightsFile, MayBeLongerOnlyOnRequest) {
  EXPECT_THAT(error_with(wide_, wide_.bin() + "x"), mentions("4,001", "ALLOW_SHARED_WEIGHTS"));
  EXPECT_EQ(error_with(wide_, wide_.bin() + "x", true), "no error");
  EXPECT_THAT(error_with(wide_, narrow_.bin(), true), mentions("2,000"));
}

TEST_F(WeightsFile, HoldsLargeConstantsAtUnalignedAndSharedOffsets) {
  const Tensor values = random_tensor(element::f32, {3000}, 1);
  IrFile file;
  file.result(file.constant(ir::make_tensor(element::u8, {1}, ir::Ints{7})));
  file.result(file.constant(values));
  file.result(file.layer("Const", 1, {}, R"(<data element_type="f32" shape="2" offset="5" size="8"/>)")[0]);
  folder_.write("other.bin", file.bin());
  const ir::Graph graph = frontend::read_model(folder_.write("net.xml", file.xml()), folder_.path() / "other.bin");
  const std::vector<Tensor> outputs = ir::evaluate(graph, {});
  EXPECT_TRUE(elements_match(outputs[1], values));
  EXPECT_THAT(ir::to_reals(outputs[2]), ElementsAre(values.data<float>()[1], values.data<float>()[2]));
}

}  // namespace
}  // namespace tannin::test
