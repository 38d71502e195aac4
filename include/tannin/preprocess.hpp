#pragma once

// Builds the steps between a program's own data and a model's tensors into the model, so that they run on its device.

#include <cstdint>
#include <iosfwd>
#include <memory>
#include <string>
#include <vector>

#include "tannin/model.hpp"
#include "tannin/tensor.hpp"

namespace tannin {

namespace runtime {
struct Recipe;
}

namespace preprocess {

/// Frames in the NV12 and I420 formats have the layout NHWC.
enum class ColorFormat {
  UNDEFINED,
  NV12_SINGLE_PLANE,
  NV12_TWO_PLANES,
  I420_SINGLE_PLANE,
  I420_THREE_PLANES,
  RGB,
  BGR,
  GRAY,
  RGBX,
  BGRX
};

/// All put pixel centres at half-integers. Only the PILLOW ones filter when they shrink.
enum class ResizeAlgorithm {
  RESIZE_LINEAR,
  RESIZE_CUBIC,
  RESIZE_NEAREST,
  RESIZE_BILINEAR_PILLOW,
  RESIZE_BICUBIC_PILLOW
};

enum class PaddingMode { CONSTANT, REFLECT, SYMMETRIC, EDGE };

/// The classes below are parts of a PrePostProcessor, and last as long as it does.
class RecipePart {
 public:
  explicit RecipePart(runtime::Recipe& recipe) : recipe_(recipe) {}
  RecipePart(const RecipePart&) = delete;
  RecipePart& operator=(const RecipePart&) = delete;

 protected:
  runtime::Recipe& recipe() const { return recipe_; }

 private:
  runtime::Recipe& recipe_;
};

/// The data that the program will give. What is not set is as in the model.
class InputTensorInfo : RecipePart {
 public:
  using RecipePart::RecipePart;

  InputTensorInfo& set_element_type(element::Type type);
  InputTensorInfo& set_layout(const Layout& layout);
  /// A format of several planes makes an input of each, called "<name>/<plane name>": Y and UV, or Y, U and V.
  InputTensorInfo& set_color_format(ColorFormat format, const std::vector<std::string>& plane_names = {});
  InputTensorInfo& set_shape(const PartialShape& shape);
  InputTensorInfo& set_from(const Tensor& example) {
    return set_element_type(example.get_element_type()).set_shape(example.get_shape());
  }
  InputTensorInfo& set_spatial_static_shape(size_t height, size_t width);
  InputTensorInfo& set_spatial_dynamic_shape();
};

/// Steps run in the order of the calls. Conversions to the model's type and layout follow by themselves.
class PreProcessSteps : RecipePart {
 public:
  using RecipePart::RecipePart;

  /// With no argument, these convert to the model's own.
  PreProcessSteps& convert_element_type(element::Type type = {});
  PreProcessSteps& convert_layout(const Layout& layout = {});
  /// Axis i of the result is axis order[i].
  PreProcessSteps& convert_layout(const std::vector<uint64_t>& order);
  PreProcessSteps& convert_color(ColorFormat format);
  PreProcessSteps& reverse_channels();

  /// `mean` subtracts and `scale` divides. Both need floats; a list has a value for each channel.
  PreProcessSteps& mean(float value) { return mean(std::vector<float>{value}); }
  PreProcessSteps& mean(const std::vector<float>& values);
  PreProcessSteps& scale(float value) { return scale(std::vector<float>{value}); }
  PreProcessSteps& scale(const std::vector<float>& values);
  PreProcessSteps& clamp(double min, double max);

  /// To the model's height and width, or to the given ones.
  PreProcessSteps& resize(ResizeAlgorithm algorithm);
  PreProcessSteps& resize(ResizeAlgorithm algorithm, size_t height, size_t width);
  /// Keeps [begin, end) of each axis. A negative position counts from the end.
  PreProcessSteps& crop(const std::vector<int>& begin, const std::vector<int>& end);
  PreProcessSteps& pad(const std::vector<int>& before, const std::vector<int>& after, float value, PaddingMode mode);
};

/// The data that the program wants back. What is not set is as in the model.
class OutputTensorInfo : RecipePart {
 public:
  using RecipePart::RecipePart;

  OutputTensorInfo& set_element_type(element::Type type);
  OutputTensorInfo& set_layout(const Layout& layout);
};

/// Steps run in the order of the calls. Conversions to the tensor's type and layout follow by themselves.
class PostProcessSteps : RecipePart {
 public:
  using RecipePart::RecipePart;

  /// With no argument, these convert to the tensor's.
  PostProcessSteps& convert_element_type(element::Type type = {});
  PostProcessSteps& convert_layout(const Layout& layout = {});
  PostProcessSteps& convert_layout(const std::vector<uint64_t>& order);
  PostProcessSteps& convert_color(ColorFormat format);
  PostProcessSteps& clamp(double min, double max);
};

/// What the model's file does not say of its own tensor.
class ModelInfo : RecipePart {
 public:
  using RecipePart::RecipePart;

  ModelInfo& set_layout(const Layout& layout);
  /// Of an output.
  ModelInfo& set_color_format(ColorFormat format);
};

using InputModelInfo = ModelInfo;
using OutputModelInfo = ModelInfo;

class InputInfo {
 public:
  explicit InputInfo(runtime::Recipe& recipe) : tensor_(recipe), steps_(recipe), model_(recipe) {}
  InputTensorInfo& tensor() { return tensor_; }
  PreProcessSteps& preprocess() { return steps_; }
  InputModelInfo& model() { return model_; }

 private:
  InputTensorInfo tensor_;
  PreProcessSteps steps_;
  InputModelInfo model_;
};

class OutputInfo {
 public:
  explicit OutputInfo(runtime::Recipe& recipe) : tensor_(recipe), steps_(recipe), model_(recipe) {}
  OutputTensorInfo& tensor() { return tensor_; }
  PostProcessSteps& postprocess() { return steps_; }
  OutputModelInfo& model() { return model_; }

 private:
  OutputTensorInfo tensor_;
  PostProcessSteps steps_;
  OutputModelInfo model_;
};

class PrePostProcessor {
 public:
  explicit PrePostProcessor(const std::shared_ptr<Model>& model);
  PrePostProcessor(PrePostProcessor&& other) noexcept;
  PrePostProcessor& operator=(PrePostProcessor&& other) noexcept;
  ~PrePostProcessor();

  /// `input()` and `output()` throw unless the model has exactly one.
  InputInfo& input();
  InputInfo& input(size_t index);
  InputInfo& input(const std::string& name);
  OutputInfo& output();
  OutputInfo& output(size_t index);
  OutputInfo& output(const std::string& name);

  /// Edits the model in place and returns it. If a step does not fit, it throws and leaves the model as it was.
  std::shared_ptr<Model> build();

  /// Lists what `build` would do, with the type and shape after each step.
  friend std::ostream& operator<<(std::ostream& out, const PrePostProcessor& processor);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace preprocess
}  // namespace tannin
