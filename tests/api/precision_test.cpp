#include "tannin/compression.hpp"
#include "tests/api/models.hpp"

namespace tannin::test {
namespace {

using ir::Term;

std::shared_ptr<Model> perceptron(int layers, int64_t width = 64) {
  Sketch net;
  Term x = net.input({-1, width});
  for (int i = 0; i < layers; ++i) x = net.linear(x, width).apply("Relu");
  return named_model(net.giving({x}));
}

Tensor output_of(const CompiledModel& model, const Tensor& input) {
  InferRequest request = model.create_infer_request();
  request.set_input_tensor(input);
  request.infer();
  return request.get_output_tensor(0);
}

class Precision : public testing::Test {
 protected:
  double error_of(const CompiledModel& compiled) const {
    return relative_error(output_of(compiled, input), infer(model, {input}, "REFERENCE"));
  }

  Core core;
  std::shared_ptr<Model> model = perceptron(8);
  Tensor input = random_tensor(element::f32, {5, 64}, 1);
  ScratchFolder folder;
};

TEST_F(Precision, IsNeverLoweredUnasked) {
  for (const std::string& device : device_names()) {
    const CompiledModel compiled = core.compile_model(model, device);
    EXPECT_EQ(compiled.get_property(hint::inference_precision), element::f32);
    EXPECT_EQ(compiled.get_property(precision_kernels), "none");
    EXPECT_LT(error_of(compiled), 1e-5);
  }
}

TEST_F(Precision, EmulationPredictsEveryDevice) {
  const double expected = error_of(core.compile_model(model, "REFERENCE", {{"ENFORCE_BF16", "YES"}}));
  EXPECT_GT(expected, 1e-3);
  for (const std::string& device : device_names()) {
    const CompiledModel emulated =
        core.compile_model(model, device, {{"ENFORCE_BF16", "YES"}, hint::emulate_precision(true)});
    EXPECT_EQ(emulated.get_property(hint::inference_precision), element::bf16);
    EXPECT_EQ(emulated.get_property(precision_kernels), "emulated");
    EXPECT_NEAR(error_of(emulated), expected, expected / 4);
    EXPECT_NEAR(error_of(core.compile_model(model, device, {{"ENFORCE_BF16", "YES"}})), expected, expected / 4);
  }
}

TEST_F(Precision, KeptLayersSurviveExportAndAMistakenNameIsReported) {
  testing::internal::CaptureStderr();
  const CompiledModel compiled =
      core.compile_model(model, "CPU", hint::inference_precision(element::bf16), hint::keep_in_f32("MatMul?, head"));
  EXPECT_THAT(testing::internal::GetCapturedStderr(), mentions("no layer of the model is named 'head'"));
  EXPECT_LT(error_of(compiled), 1e-5);
  std::stringstream blob;
  compiled.export_model(blob);
  EXPECT_LT(error_of(core.import_model(blob, "CPU")), 1e-5);
}

TEST_F(Precision, OpenVinosMarksAreSavedAndHonoured) {
  ir::Graph graph = runtime::state_of(perceptron(2)).snapshot();
  for (const auto& node : graph.nodes()) {
    if (node->name == "MatMul1") node->notes["precise"];
    if (node->name == "MatMul2") node->notes["DisablePrecisionConversion"] = "dynamic:f16";
  }
  serialize(runtime::make_model(std::move(graph)), folder.path() / "marked.xml");
  const CompiledModel compiled =
      core.compile_model(folder.path() / "marked.xml", "CPU", hint::inference_precision(element::f16));
  EXPECT_EQ(compiled.get_property(precision_kernels), "none");
}

TEST_F(Precision, TheScaleFactorComesFromTheModelUnlessItIsGiven) {
  input = random_tensor(element::f32, {5, 64}, 99, -2e5, 2e5);
  const auto f16 = hint::inference_precision(element::f16);
  EXPECT_EQ(error_of(core.compile_model(model, "CPU", f16)), HUGE_VAL);
  model->set_rt_info("8.0", "runtime_options", "ACTIVATIONS_SCALE_FACTOR");
  EXPECT_LT(error_of(core.compile_model(model, "CPU", f16)), 5e-3);
  EXPECT_EQ(core.compile_model(model, "CPU", f16).get_property(hint::activations_scale_factor), 8);
  EXPECT_EQ(core.compile_model(model, "CPU", f16, hint::activations_scale_factor(32))
                .get_property(hint::activations_scale_factor),
            32);
}

TEST_F(Precision, WeightsShrinkToTheirBitsAndStayClose) {
  Sketch net;
  const Term picture =
      net.convolution(net.input({1, 16, 4, 4}), 16).apply("ConvolutionBackpropData", {net.weights({16, 16, 3, 3})});
  const Term rows =
      net.linear(picture.viewed({1, -1}), 256) + net.weights({100, 256}).gather(net.input({1}, element::i64));
  model = named_model(net.giving({rows.matmul(net.weights({256, 128}))}));
  const TensorVector inputs{random_tensor(element::f32, {1, 16, 4, 4}, 1), random_tensor(element::i64, {1}, 1, 0, 99)};
  const auto bytes_of = [&](const std::string& name) {
    return static_cast<double>(std::filesystem::file_size(folder.path() / (name + ".bin")));
  };
  save_model(model, folder.path() / "f32.xml", false);
  save_model(model, folder.path() / "f16.xml");
  EXPECT_LT(bytes_of("f16") / bytes_of("f32"), 0.51);
  for (const auto& [compression, share, error] : {std::tuple(WeightCompression{8, 0}, 0.26, 0.015),
                                                  {{8, 32}, 0.28, 0.015},
                                                  {{4, 32}, 0.16, 0.15},
                                                  {{4, 0}, 0.14, 0.15}}) {
    save_model(core.read_model(folder.path() / "f16.xml"), folder.path() / "small.xml", compression);
    EXPECT_LT(bytes_of("small") / bytes_of("f32"), share);
    const auto small = core.read_model(folder.path() / "small.xml");
    EXPECT_TRUE(is_close(infer(small, inputs), infer(model, inputs), error));
    EXPECT_TRUE(is_close(infer(small, inputs), infer(small, inputs, "REFERENCE"), 1e-5));
  }
  EXPECT_THAT(test::error_of([&] { save_model(model, folder.path() / "x.xml", WeightCompression{3}); }),
              mentions("8 or 4 bits"));
}

}  // namespace
}  // namespace tannin::test
