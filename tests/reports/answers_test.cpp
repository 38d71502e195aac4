// Wrong answers that users of other runtimes have reported.

#include <algorithm>
#include <cmath>
#include <fstream>

#include "ir/evaluation.hpp"
#include "tests/api/models.hpp"
#include "tests/support/each_device.hpp"
#include "tests/support/onnx_file.hpp"

namespace tannin::test {
namespace {

using ir::Ints;
using ir::Term;

class ReportedAnswer : public testing::TestWithParam<std::string> {
 protected:
  ScratchFolder folder_;
  std::filesystem::path xml_ = folder_.path() / "model.xml";
  std::filesystem::path bin_ = folder_.path() / "model.bin";
};

// The references would take minutes on all channels, so they check the last, and bf16 is held to f32 on all. A relative
// error of 0.01 leaves a correlation above 0.9999.
TEST_P(ReportedAnswer, TransposedConvolutionsReadNoFreshMemory) {
  const std::vector<Ints> layers{{64, 64, 32, 4},   {128, 64, 64, 8},   {64, 64, 64, 8},     {128, 64, 128, 16},
                                 {128, 2, 256, 32}, {128, 64, 256, 32}, {128, 2, 512, 64},   {64, 64, 128, 16},
                                 {64, 64, 256, 32}, {128, 64, 256, 64}, {128, 64, 128, 128}, {128, 2, 128, 256}};
  for (const Ints& layer : layers) {
    SCOPED_TRACE(ir::to_string(layer));
    Sketch net;
    const Term x = net.input({1, layer[0], layer[2], layer[3]});
    const Term weights = net.weights({layer[0], layer[1], 4, 4}), bias = net.weights({1, layer[1], 1, 1});
    const auto with = [&](const Term& w, const Term& b) {
      const ir::Attributes how{{"strides", Ints{2, 2}}, {"pads_begin", Ints{1, 1}}, {"pads_end", Ints{1, 1}}};
      return net.giving({(x.apply("ConvolutionBackpropData", {w}, how) + b).apply("Relu")});
    };
    const ir::Graph graph = with(weights, bias);
    const std::vector<Tensor> inputs = random_inputs(graph);
    const Tensor y = run(graph, GetParam(), inputs)[0];
    const Tensor last = ir::evaluate(with(weights.slice(1, -1, layer[1]), bias.slice(1, -1, layer[1])), inputs)[0];
    EXPECT_TRUE(
        is_close(Tensor(element::f32, last.get_shape(), y.data<float>() + y.get_size() - last.get_size()), last));
    EXPECT_TRUE(
        std::ranges::all_of(std::span(y.data<float>(), y.get_size()), [](float v) { return std::isfinite(v); }));
    EXPECT_TRUE(is_close(Runner(compile(graph, GetParam(), {}, {element::bf16})).run(inputs)[0], y, 0.01));
  }
}

// The standard crops 3 - stride from the whole result. An odd one goes from the end for SAME_UPPER.
TEST_P(ReportedAnswer, OnnxsTransposedConvolutionPadsAsTheStandardSays) {
  using onnx::attribute, onnx::field, onnx::number;
  const TensorVector inputs = tensors_of({{1, 3, 32, 32}});
  const Tensor weights = random_tensor(element::f32, {3, 2, 3, 3}, 1);
  const std::string tensor = number(1, 3) + number(1, 2) + number(1, 3) + number(1, 3) + number(2, 1) + field(8, "w") +
                             field(9, {static_cast<const char*>(weights.data()), weights.get_byte_size()});
  for (const int64_t stride : {1, 2}) {
    for (const std::string rule : {"SAME_UPPER", "SAME_LOWER"}) {
      Sketch net;
      const Term x = net.input({1, 3, 32, 32});
      const Term whole =
          x.apply("ConvolutionBackpropData", {x.graph->add_constant(weights)}, {{"strides", Ints(2, stride)}});
      const int64_t first = stride == 2 && rule == "SAME_UPPER" ? 0 : 1, end = first + 32 * stride;
      const Tensor expected = ir::evaluate(net.giving({whole.slice(2, first, end).slice(3, first, end)}), inputs)[0];

      const std::string how =
          attribute("auto_pad", field(4, rule)) + attribute("strides", number(8, stride) + number(8, stride));
      const std::string node = onnx::node("ConvTranspose", {"x", "w"}, {"y"}, how);
      const auto model = Core().read_model(onnx::model({node}, field(5, tensor), "", 20, {1, 3, 32, 32}), Tensor());
      EXPECT_TRUE(is_close(infer(model, inputs, GetParam()), expected)) << rule << stride;
      serialize(model, xml_);
      EXPECT_TRUE(is_close(infer(Core().read_model(xml_), inputs, GetParam()), expected)) << rule << stride;
    }
  }
}

std::shared_ptr<Model> layer_within(double bound) {
  Sketch net;
  const Term x = net.input({3, 64});
  return model_of(net.giving({x.matmul(net.weights({64, 64}, -bound, bound))}));
}

TEST_P(ReportedAnswer, AModelKeepsItsWeightsWhenTheirFileIsReplacedOrDeleted) {
  const TensorVector inputs = tensors_of({{3, 64}});
  const Tensor expected = infer(layer_within(1), inputs, GetParam());
  serialize(layer_within(1), xml_);
  const auto read = Core().read_model(xml_);
  serialize(read, xml_);
  const auto read_again = Core().read_model(xml_);
  serialize(layer_within(2), xml_);
  EXPECT_TRUE(elements_match(infer(read, inputs, GetParam()), expected));
  std::filesystem::remove(bin_);
  EXPECT_TRUE(elements_match(infer(read_again, inputs, GetParam()), expected));
}

TEST_P(ReportedAnswer, WeightsOverwrittenInPlaceFailToCompileButLeaveACompiledModelAlone) {
  const TensorVector inputs = tensors_of({{3, 64}});
  serialize(layer_within(1), xml_);
  const auto read = Core().read_model(xml_);
  const CompiledModel compiled = Core().compile_model(read, GetParam());
  std::ofstream(bin_) << "gone";
  InferRequest request = compiled.create_infer_request();
  request.set_input_tensor(inputs[0]);
  request.infer();
  EXPECT_TRUE(elements_match(request.get_output_tensor(), infer(layer_within(1), inputs, GetParam())));
  EXPECT_THAT(error_of([&] { Core().compile_model(read, GetParam()); }), mentions("model.bin", "has changed"));
}

ON_EACH_DEVICE(ReportedAnswer);

}  // namespace
}  // namespace tannin::test
