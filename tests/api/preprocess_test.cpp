#include "tests/api/models.hpp"

namespace tannin::test {
namespace {

using namespace preprocess;
using ir::Reals;
using testing::ElementsAre;

/// A model that gives its input back, and a processor for it.
class Preprocess : public testing::Test {
 protected:
  InputInfo& input(const PartialShape& shape, const Layout& layout = {}) {
    Sketch sketch;
    model_ = model_of(sketch.giving({sketch.input(shape).apply("Identity")}));
    layout::set_layout(model_->input(), layout);
    return processor_.emplace(model_).input();
  }

  /// Each input is given as its elements. All devices must agree.
  Reals run(const std::vector<Reals>& values) {
    processor_->build();
    TensorVector inputs;
    for (const auto& port : model_->inputs()) {
      inputs.push_back(
          ir::make_tensor(port.get_element_type(), ir::to_ints(port.get_shape()), values.at(inputs.size())));
    }
    const Tensor output = infer(model_, inputs, "REFERENCE");
    for (const std::string& device : device_names())
      EXPECT_TRUE(is_close(infer(model_, inputs, device), output)) << device;
    return ir::to_reals(output);
  }

  std::string error() {
    return error_of([&] { processor_->build(); });
  }

  std::shared_ptr<Model> model_;
  std::optional<PrePostProcessor> processor_;
};

TEST_F(Preprocess, RunsStepsInOrderAndThenConvertsTheLayout) {
  InputInfo& info = input({1, 3, 1, 2}, "NCHW");
  info.tensor().set_element_type(element::u8).set_layout("NHWC").set_color_format(ColorFormat::BGR);
  info.preprocess().convert_element_type(element::f32).convert_color(ColorFormat::RGB).mean({1, 2, 3}).scale(2);
  EXPECT_THAT(run({{13, 22, 31, 43, 52, 61}}), ElementsAre(15, 30, 10, 25, 5, 20));
  EXPECT_EQ(model_->input("x0").get_tensor().to_string(), "'x0' u8[1,1,2,3]");
  EXPECT_EQ(layout::get_layout(model_->input()), "NHWC");
  EXPECT_THAT(run({{13, 22, 31, 43, 52, 61}}), ElementsAre(15, 30, 10, 25, 5, 20)) << "A second build adds nothing.";
}

TEST_F(Preprocess, WorksOutTheTensorsShapeFromOrdersAndMissingAxes) {
  input({1, 2, 3, 4}).preprocess().convert_layout({0, 3, 1, 2});
  EXPECT_EQ(processor_->build()->input().get_shape(), Shape({1, 3, 4, 2}));
  input({1, 2, 1, 3}, "NCHW").tensor().set_layout("HWC");
  EXPECT_THAT(run({{1, 2, 3, 4, 5, 6}}), ElementsAre(1, 3, 5, 2, 4, 6));
  EXPECT_EQ(model_->input().get_shape(), Shape({1, 3, 2}));
}

TEST_F(Preprocess, ResizesWithHalfPixelCentres) {
  InputInfo& info = input({1, 1, 1, 4}, "NCHW");
  info.tensor().set_element_type(element::u8).set_layout("NHWC").set_spatial_static_shape(1, 2);
  info.preprocess().resize(ResizeAlgorithm::RESIZE_LINEAR);
  EXPECT_THAT(run({{0, 11}}), ElementsAre(0, 3, 8, 11));
}

TEST_F(Preprocess, TakesFramesOfAnySize) {
  InputInfo& info = input({1, 1, 1, 1}, "NCHW");
  info.tensor().set_spatial_dynamic_shape();
  info.preprocess().resize(ResizeAlgorithm::RESIZE_LINEAR);
  EXPECT_EQ(processor_->build()->input().get_partial_shape().to_string(), "[1,1,?,?]");
  EXPECT_THAT(ir::to_reals(infer(model_, {floats({1, 1, 2, 2}, {1, 2, 3, 6})})), ElementsAre(3));
}

TEST_F(Preprocess, CropsPadsAndClamps) {
  InputInfo& info = input({4});
  info.tensor().set_shape({5});
  info.preprocess().crop({1}, {-1}).pad({1}, {0}, 9, PaddingMode::CONSTANT).clamp(3, 8);
  EXPECT_THAT(run({{1, 2, 3, 4, 5}}), ElementsAre(8, 3, 3, 4));
}

TEST_F(Preprocess, ConvertsToGrey) {
  InputInfo& info = input({1, 1, 1, 1}, "NCHW");
  info.tensor().set_element_type(element::u8).set_layout("NHWC").set_color_format(ColorFormat::BGRX);
  info.preprocess().convert_color(ColorFormat::GRAY);
  EXPECT_THAT(run({{10, 100, 200, 255}}), ElementsAre(120));
}

// A block of BT.601's red, and one of its blue.
TEST_F(Preprocess, AllYuvFormatsGiveTheSameColours) {
  const Reals y{81, 81, 41, 41, 81, 81, 41, 41};
  const auto after_y = [&](const Reals& chroma) {
    Reals frame = y;
    frame.append_range(chroma);
    return frame;
  };
  for (const auto& [format, planes] :
       std::map<ColorFormat, std::vector<Reals>>{{ColorFormat::NV12_SINGLE_PLANE, {after_y({90, 240, 240, 110})}},
                                                 {ColorFormat::NV12_TWO_PLANES, {y, {90, 240, 240, 110}}},
                                                 {ColorFormat::I420_SINGLE_PLANE, {after_y({90, 240, 240, 110})}},
                                                 {ColorFormat::I420_THREE_PLANES, {y, {90, 240}, {240, 110}}}}) {
    InputInfo& info = input({1, 3, 2, 4}, "NCHW");
    info.tensor().set_element_type(element::u8).set_color_format(format);
    info.preprocess().convert_color(ColorFormat::RGB);
    EXPECT_EQ(run(planes),
              Reals({254, 254, 0, 0, 254, 254, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 255, 255, 0, 0, 255, 255}));
    EXPECT_EQ(model_->input(0).get_any_name(), planes.size() == 1 ? "x0" : "x0/Y");
  }
}

/// The ops that run on the CPU for a convolution behind these steps, whose answer must be the reference's.
std::string ops_for_frames(const std::function<void(InputTensorInfo&, PreProcessSteps&)>& describe) {
  Sketch sketch;
  const auto model = model_of(sketch.giving({sketch.convolution(sketch.input({2, 3, 8, 6}), 4)}));
  PrePostProcessor processor(model);
  processor.input().model().set_layout("NCHW");
  describe(processor.input().tensor().set_element_type(element::u8).set_layout("NHWC"), processor.input().preprocess());
  processor.build();
  InferRequest request = Core().compile_model(model, "CPU", enable_profiling(true)).create_infer_request();
  TensorVector inputs;
  for (const auto& port : model->inputs()) {
    // Where its sides are open, a frame is 18 x 18, and its planes of chroma half that.
    ir::Ints sizes;
    for (const Dimension& size : port.get_partial_shape())
      sizes.push_back(size.is_static() ? size.get_length() : (inputs.empty() ? 18 : 9));
    inputs.push_back(random_tensor(element::u8, sizes, inputs.size(), 0, 255));
    request.set_tensor(port, inputs.back());
  }
  request.infer();
  // Where a colour lies halfway between two levels, rounding may go either way.
  EXPECT_TRUE(is_close(request.get_output_tensor(), infer(model, inputs, "REFERENCE"), 1e-3));
  std::string ops;
  for (const ProfilingInfo& step : request.get_profiling_info()) {
    if (step.status == ProfilingInfo::EXECUTED) ops += step.node_type + " ";
  }
  return ops;
}

TEST_F(Preprocess, AFrameReachesTheFirstLayerInOnePass) {
  using enum ColorFormat;
  using enum ResizeAlgorithm;
  const auto is_one_pass = testing::StartsWith("ResizeFrame Convolution ");
  for (const ColorFormat format :
       {RGB, BGR, NV12_SINGLE_PLANE, NV12_TWO_PLANES, I420_SINGLE_PLANE, I420_THREE_PLANES}) {
    for (const ResizeAlgorithm algorithm : {RESIZE_LINEAR, RESIZE_CUBIC, RESIZE_NEAREST, RESIZE_BILINEAR_PILLOW}) {
      SCOPED_TRACE(testing::Message() << static_cast<int>(format) << " " << static_cast<int>(algorithm));
      EXPECT_THAT(ops_for_frames([&](InputTensorInfo& tensor, PreProcessSteps& steps) {
                    tensor.set_color_format(format).set_spatial_static_shape(8, 40);
                    steps.convert_element_type().convert_color(RGB).mean({9, 80, 200}).resize(algorithm).scale(58);
                  }),
                  is_one_pass);
      EXPECT_THAT(ops_for_frames([&](InputTensorInfo& tensor, PreProcessSteps& steps) {
                    tensor.set_color_format(format).set_spatial_dynamic_shape();
                    steps.convert_color(RGB).convert_layout().resize(algorithm).convert_element_type().scale({1, 2, 3});
                  }),
                  is_one_pass);
    }
  }
}

TEST_F(Preprocess, OnlyStepsThatCommuteMoveBehindTheResize) {
  EXPECT_THAT(ops_for_frames([](InputTensorInfo& tensor, PreProcessSteps& steps) {
                tensor.set_spatial_static_shape(20, 20);
                steps.convert_element_type().clamp(100, 150).resize(ResizeAlgorithm::RESIZE_LINEAR);
              }),
              mentions("Interpolate"));
  EXPECT_THAT(
      ops_for_frames([](InputTensorInfo& tensor, PreProcessSteps& steps) {
        tensor.set_spatial_static_shape(20, 20).set_color_format(ColorFormat::BGRX);
        steps.convert_element_type().crop({0, 1, 2, 0}, {2, 19, 15, 4}).convert_color(ColorFormat::RGB);
        steps.resize(ResizeAlgorithm::RESIZE_LINEAR, 4, 6).pad({0, 2, 0, 0}, {0, 2, 0, 0}, 114, PaddingMode::CONSTANT);
      }),
      mentions("ResizeFrame"));
}

TEST_F(Preprocess, ConvertsOutputs) {
  input({1, 2, 1, 2});
  OutputInfo& info = processor_->output();
  info.model().set_layout("NCHW");
  info.tensor().set_element_type(element::u8).set_layout("NHWC");
  EXPECT_THAT(run({{1, 2, 3, 4}}), ElementsAre(1, 3, 2, 4));
  EXPECT_EQ(model_->output().get_tensor().to_string(), "'y0' u8[1,1,2,2]");
}

TEST_F(Preprocess, AStepThatDoesNotFitSaysWhatIsMissingAndChangesNothing) {
  InputInfo& info = input({1, 3, 4, 4});
  info.tensor().set_element_type(element::u8);
  info.preprocess().scale(255);
  EXPECT_THAT(error(), mentions("'x0'", "scale on u8[1,3,4,4]", "convert_element_type"));
  EXPECT_EQ(model_->input().get_tensor().to_string(), "'x0' f32[1,3,4,4]");
  input({1, 3, 4, 4}).preprocess().resize(ResizeAlgorithm::RESIZE_CUBIC);
  EXPECT_THAT(error(), mentions("axis H", "set_layout"));
  input({1, 3, 4, 4}, "NCHW").preprocess().mean({1, 2});
  EXPECT_THAT(error(), mentions("2 values for 3 channels"));
  input({1, 3, 4, 4}, "NCHW").tensor().set_spatial_static_shape(8, 8);
  EXPECT_THAT(error(), mentions("f32[1,3,8,8]", "resize"));
  input({1, 3, 4, 4}).preprocess().convert_layout({0, 1, 1, 7});
  EXPECT_THAT(error(), mentions("each axis once"));
  input({1, 3, 4, 4}, "NCHW").tensor().set_color_format(ColorFormat::NV12_SINGLE_PLANE);
  EXPECT_THAT(error(), mentions("NV12", "convert_color"));
}

}  // namespace
}  // namespace tannin::test
