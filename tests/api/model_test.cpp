#include <fstream>

#include "tests/api/models.hpp"

namespace tannin::test {
namespace {

using ir::Term;
using testing::ElementsAre;

TEST(Layout, NamesAxesFromEitherEnd) {
  EXPECT_EQ(Layout("nchw").to_string(), "[N,C,H,W]");
  EXPECT_EQ(Layout("[batch, ?, channels]"), Layout("N?C"));
  EXPECT_EQ(layout::channels_idx("N...C"), -1);
  EXPECT_EQ(layout::width_idx("NHWC"), 2);
  EXPECT_THAT(Layout("N...C").names_for_rank(4), ElementsAre("N", "?", "?", "C"));
  EXPECT_TRUE(Layout("").empty());
  EXPECT_THAT(error_of([] { Layout("NCHH"); }), mentions("H twice"));
  EXPECT_THAT(error_of([] { Layout("N-C"); }), mentions("not a layout"));
  EXPECT_THAT(error_of([] { layout::height_idx("NC"); }), mentions("[N,C]", "no axis H"));
  EXPECT_THAT(error_of([] { layout::set_layout(doubling({1, 2})->input(), "NCHW"); }), mentions("2 axes"));
}

TEST(Model, FindsPortsOrListsThem) {
  Sketch sketch;
  const Term a = sketch.input({1, -1});
  const auto model = model_of(sketch.giving({a + sketch.input({1, 1})}));
  model->input(0).add_names({"a"});
  const Output port = model->input("x0");
  EXPECT_EQ(port, model->input(0));
  EXPECT_EQ(port.get_any_name(), "a");
  EXPECT_STREQ(port.get_node()->get_type_name(), "Parameter");
  EXPECT_THAT(error_of([&] { port.get_shape(); }), mentions("'a' f32[1,?]", "get_partial_shape"));
  EXPECT_THAT(error_of([&] { model->input(); }), mentions("2 inputs", "'x1' f32[1,1]"));
  EXPECT_THAT(error_of([&] { model->input("z"); }), mentions("no input called 'z'", "'a'"));
  EXPECT_THAT(error_of([&] { model->output(1); }), mentions("no output 1"));
  model->output().set_names({});
  EXPECT_THAT(error_of([&] { model->output().get_any_name(); }), mentions("no name"));
}

TEST(Model, ReshapeShowsInOldPortsButNotInClonesOrCompiledModels) {
  const auto model = doubling({1, 2});
  const Output output = model->output();
  const auto clone = model->clone();
  const CompiledModel compiled = Core().compile_model(model, "CPU");
  model->reshape({{"x0", {Dimension(1, 8), 3}}});
  EXPECT_EQ(output.get_partial_shape().to_string(), "[1..8,3]");
  EXPECT_EQ(output.get_any_name(), "y0");
  EXPECT_TRUE(model->is_dynamic());
  EXPECT_EQ(clone->output().get_shape(), Shape({1, 2}));
  EXPECT_EQ(compiled.output().get_shape(), Shape({1, 2}));
  model->reshape({{model->input(), {4, 5, 6}}});
  EXPECT_EQ(output.get_shape(), Shape({4, 5, 6}));
}

TEST(Model, ShapesAndTypesSetOnParametersTakeEffect) {
  Sketch sketch;
  const auto model = model_of(sketch.giving({sketch.input({2, 6}).viewed({-1, 3})}));
  const auto parameter = model->get_parameters()[0];
  parameter->set_partial_shape({3, 3});
  parameter->set_element_type(element::i32);
  EXPECT_EQ(Core().compile_model(model, "CPU").output().get_shape(), Shape({3, 3}));
  model->validate_nodes_and_infer_types();
  EXPECT_EQ(model->output().get_shape(), Shape({3, 3}));
  EXPECT_EQ(model->output().get_element_type(), element::i32);
  parameter->set_partial_shape({2, 2});
  EXPECT_THAT(error_of([&] { model->validate_nodes_and_infer_types(); }), mentions("set on an input", "[2,2]"));
}

TEST(Model, ABatchThatDoesNotFitNamesTheLayerAndChangesNothing) {
  Sketch sketch;
  const Term flat = sketch.input({1, 100, 32, 32}).viewed({1, 100, 1024});
  flat.node->name = "flatten";
  const auto model = model_of(sketch.giving({flat}));
  EXPECT_THAT(error_of([&] { set_batch(model, 6); }), mentions("batch axis N"));
  layout::set_layout(model->input(), "NCHW");
  EXPECT_THAT(error_of([&] { set_batch(model, 6); }), mentions("[6,100,32,32]", "'flatten'", "[1,100,1024]"));
  EXPECT_EQ(get_batch(model), 1);
  EXPECT_EQ(model->output().get_shape(), Shape({1, 100, 1024}));
}

TEST(Model, AnInnerTensorBecomesAnOutputOnce) {
  Sketch sketch;
  const Term inner = sketch.input({2}) + 1;
  inner.node->name = "add";
  inner.output().names = {"inner"};
  const auto model = model_of(sketch.giving({inner * 3}));
  EXPECT_EQ(model->add_output("inner"), model->add_output("add", 0));
  InferRequest request = Core().compile_model(model, "CPU").create_infer_request();
  request.infer();
  EXPECT_THAT(ir::to_reals(request.get_tensor("inner")), ElementsAre(1, 1));
  EXPECT_THAT(ir::to_reals(request.get_tensor("y0")), ElementsAre(3, 3));
}

std::shared_ptr<Model> layer_with_weights(double low, double high) {
  Sketch sketch;
  const Term x = sketch.input({-1, 64});
  const Term weights = sketch.weights({64, 64}, low, high);
  weights.node->name = "weights";
  return model_of(sketch.giving({x.matmul(weights)}));
}

class Saving : public testing::Test {
 protected:
  ScratchFolder folder_;
  std::filesystem::path xml_ = folder_.path() / "model.xml";
  std::filesystem::path bin_ = folder_.path() / "model.bin";
  Tensor input_ = random_tensor(element::f32, {3, 64}, 1);
};

TEST_F(Saving, KeepsPortsNotesAndAnswers) {
  const auto model = layer_with_weights(-1, 1);
  model->set_friendly_name("a <name>");
  model->input().set_names({"a,b", "\"c\" & d"});
  layout::set_layout(model->input(), "NC");
  model->set_rt_info(0.5, "model info", "threshold");
  serialize(model, xml_);
  const auto read = Core().read_model(xml_);
  EXPECT_EQ(read->get_friendly_name(), "a <name>");
  EXPECT_EQ(read->input().get_names(), model->input().get_names());
  EXPECT_EQ(read->output("y0").get_partial_shape().to_string(), "[?,64]");
  EXPECT_EQ(layout::get_layout(read->input()), "NC");
  EXPECT_EQ(read->get_rt_info<float>("model info", "threshold"), 0.5);
  EXPECT_FALSE(read->has_rt_info("model info", "other"));
  EXPECT_TRUE(elements_match(infer(read, {input_}), infer(model, {input_})));
}

TEST_F(Saving, CompressesWeights) {
  const auto model = layer_with_weights(-1, 1);
  EXPECT_THAT(save_model(model, xml_), testing::IsEmpty());
  EXPECT_EQ(std::filesystem::file_size(bin_), 64 * 64 * 2);
  EXPECT_TRUE(is_close(infer(Core().read_model(xml_), {input_}), infer(model, {input_}), 1e-3));
}

TEST_F(Saving, KeepsAndListsWhatF16WouldSpoil) {
  EXPECT_THAT(save_model(layer_with_weights(-1e5, 1e5), xml_), ElementsAre("weights"));
  EXPECT_THAT(save_model(layer_with_weights(-1e-9, 1e-9), xml_), ElementsAre("weights"));
  Sketch sketch;
  const Term frequencies = sketch.weights({64}, 0, 31416);
  frequencies.node->name = "frequencies";
  const auto model = model_of(sketch.giving({(sketch.input({3, 64}) * frequencies).apply("Cos")}));
  EXPECT_THAT(save_model(model, xml_), ElementsAre("frequencies"));
  EXPECT_TRUE(elements_match(infer(Core().read_model(xml_), {input_}), infer(model, {input_})));
}

TEST_F(Saving, AnotherModelsWeightsOfTheSameSizeAreRefused) {
  serialize(layer_with_weights(-1, 1), xml_);
  serialize(layer_with_weights(-2, 2), folder_.path() / "other.xml", bin_);
  EXPECT_THAT(error_of([&] { Core().read_model(xml_); }), mentions("model.xml", "'weights'", "saved together"));
}

TEST_F(Saving, AnExportedModelImportsOnAnyDeviceWithItsSettings) {
  const auto model = layer_with_weights(-1, 1);
  std::stringstream stream;
  Core().compile_model(model, "CPU", enable_profiling(true), inference_num_threads(1)).export_model(stream);
  const std::string blob = stream.str();
  for (const std::string& device : device_names()) {
    stream = std::stringstream(blob + "rest");
    const CompiledModel imported = Core().import_model(stream, device);
    EXPECT_EQ(stream.get(), 'r');
    EXPECT_TRUE(imported.get_property(enable_profiling));
    InferRequest request = imported.create_infer_request();
    request.set_tensor("x0", input_);
    request.infer();
    EXPECT_TRUE(is_close(request.get_tensor("y0"), infer(model, {input_})));
  }
  for (size_t size = 0; size < blob.size(); size += size / 4 + 1) {
    stream = std::stringstream(blob.substr(0, size));
    EXPECT_THAT(error_of([&] { Core().import_model(stream, "CPU"); }), mentions("export"));
  }
}

TEST_F(Saving, AnExportWithAnyByteChangedIsRefused) {
  std::stringstream stream;
  Core().compile_model(layer_with_weights(-1, 1), "CPU").export_model(stream);
  const std::string blob = stream.str();
  // The CPU's binaries, which are none, are only dropped: their length and checksum end the blob.
  for (size_t position = 0; position < blob.size() - 16; position += position < 64 ? 1 : 37) {
    std::string damaged = blob;
    damaged[position] ^= 1;
    stream = std::stringstream(damaged);
    ASSERT_THAT(error_of([&] { Core().import_model(stream, "CPU"); }), mentions("export")) << position;
  }
}

TEST_F(Saving, AnExportOfALaterFormatSaysSo) {
  std::stringstream stream("Tannin model, format 9\n");
  EXPECT_THAT(error_of([&] { Core().import_model(stream, "CPU"); }), mentions("later version"));
}

TEST_F(Saving, WritesOnlyWhatTheSpecificationAllows) {
  Sketch sketch;
  const Term x = sketch.input({1, 4, 4});
  const Term y = x.apply("LeakyRelu", {sketch.weights({4})}).apply("MaxPool", {}, {{"kernel", ir::Ints{2}}});
  const auto model = model_of(sketch.giving({y.apply("TopK", {y.ints({2})}, {{"axis", int64_t{2}}})}));
  serialize(model, xml_);
  const std::string text = (std::ostringstream() << std::ifstream(xml_).rdbuf()).str();
  EXPECT_THAT(text, mentions("\"PRelu\"", "strides=\"1\"", "pads_end=\"0\"", "\"Reshape\""));
  const Tensor input = random_tensor(element::f32, {1, 4, 4}, 1);
  EXPECT_TRUE(elements_match(infer(Core().read_model(xml_), {input}), infer(model, {input})));
  EXPECT_THAT(error_of([&] { serialize(model_of(sketch.giving({x.apply("Determinant")})), xml_); }),
              mentions("Determinant", "no form"));
}

TEST_F(Saving, AFailureLeavesNoFile) {
  std::filesystem::create_directory(bin_);
  EXPECT_THAT(error_of([&] { serialize(doubling({1}), xml_); }), mentions("Cannot write", "model.bin"));
  EXPECT_THAT(error_of([&] { serialize(doubling({1}), folder_.path() / "model.onnx"); }), mentions(".xml"));
  EXPECT_EQ(std::ranges::distance(std::filesystem::directory_iterator(folder_.path())), 1);
}

TEST(Model, LayersLeadToEachOtherUntilItIsReshaped) {
  Sketch sketch;
  const auto model = model_of(sketch.giving({sketch.input({4}).split(0, 2)[1].apply("Relu")}));
  const std::shared_ptr<Node> relu = model->get_result()->input_value(0).get_node_shared_ptr();
  const Output<Node> half = relu->input_value(0);
  EXPECT_EQ(half.get_index(), 1);
  EXPECT_EQ(half.get_node()->input_value(0), model->input());
  half.set_names({"half"});
  EXPECT_EQ(model->add_output(half).get_any_name(), "half");
  EXPECT_EQ(std::ranges::count(model->get_ops(), relu), 1);
  EXPECT_THAT(error_of([&] { model->clone()->add_output(half); }), mentions("not of this model"));
  model->reshape({6});
  EXPECT_THAT(error_of([&] { relu->input_value(0); }), mentions("get_ops"));
}

}  // namespace
}  // namespace tannin::test
