#include <ostream>

#include "runtime/api/model.hpp"
#include "runtime/preprocess/recipe.hpp"
#include "system/error.hpp"

namespace tannin::preprocess {
namespace {

using runtime::Recipe;
using runtime::Stage;

/// A step that calls a method of the stage.
template <typename Method, typename... Args>
Recipe::Step step(const char* name, Method method, const Args&... arguments) {
  return {name, [=](Stage& stage) { (stage.*method)(arguments...); }};
}

template <typename T>
ir::Ints ints(const std::vector<T>& values) {
  return {values.begin(), values.end()};
}

Recipe::Step type_step(element::Type type) { return step("convert_element_type", &Stage::convert_type, type); }
Recipe::Step color_step(ColorFormat format) { return step("convert_color", &Stage::convert_color, format); }

Recipe::Step layout_step(const Layout& layout) {
  Recipe::Step conversion = step("convert_layout", &Stage::convert_layout, layout);
  conversion.layout = layout;
  return conversion;
}

Recipe::Step layout_step(const std::vector<uint64_t>& order) {
  Recipe::Step conversion = step("convert_layout", &Stage::transpose, ints(order));
  conversion.order = ints(order);
  return conversion;
}

template <typename Steps>
Steps& add(Steps& self, Recipe& recipe, Recipe::Step next) {
  recipe.steps.push_back(std::move(next));
  return self;
}

/// Lets a setter be one expression.
template <typename Info, typename Field, typename Value>
Info& set(Info& self, Field& field, const Value& value) {
  field = value;
  return self;
}

Dimension checked_size(size_t size) {
  require(size > 0 && size <= std::numeric_limits<int32_t>::max(), "{} is no height or width of an image.", size);
  return static_cast<int64_t>(size);
}

template <typename Info>
struct Entry {
  Recipe recipe;
  Info info{recipe};
};

}  // namespace

InputTensorInfo& InputTensorInfo::set_element_type(element::Type type) { return set(*this, recipe().type, type); }
InputTensorInfo& InputTensorInfo::set_layout(const Layout& layout) { return set(*this, recipe().layout, layout); }
InputTensorInfo& InputTensorInfo::set_shape(const PartialShape& shape) { return set(*this, recipe().shape, shape); }
InputTensorInfo& InputTensorInfo::set_color_format(ColorFormat format, const std::vector<std::string>& plane_names) {
  recipe().plane_names = plane_names;
  return set(*this, recipe().color, format);
}
InputTensorInfo& InputTensorInfo::set_spatial_static_shape(size_t height, size_t width) {
  return set(*this, recipe().height_and_width, std::pair(checked_size(height), checked_size(width)));
}
InputTensorInfo& InputTensorInfo::set_spatial_dynamic_shape() {
  return set(*this, recipe().height_and_width, std::pair(Dimension(), Dimension()));
}

PreProcessSteps& PreProcessSteps::convert_element_type(element::Type type) {
  return add(*this, recipe(), type_step(type));
}
PreProcessSteps& PreProcessSteps::convert_layout(const Layout& layout) {
  return add(*this, recipe(), layout_step(layout));
}
PreProcessSteps& PreProcessSteps::convert_layout(const std::vector<uint64_t>& order) {
  return add(*this, recipe(), layout_step(order));
}
PreProcessSteps& PreProcessSteps::convert_color(ColorFormat format) { return add(*this, recipe(), color_step(format)); }
PreProcessSteps& PreProcessSteps::reverse_channels() {
  return add(*this, recipe(), step("reverse_channels", &Stage::reverse_channels));
}
PreProcessSteps& PreProcessSteps::mean(const std::vector<float>& values) {
  return add(*this, recipe(), step("mean", &Stage::normalize, "Subtract", values));
}
PreProcessSteps& PreProcessSteps::scale(const std::vector<float>& values) {
  return add(*this, recipe(), step("scale", &Stage::normalize, "Divide", values));
}
PreProcessSteps& PreProcessSteps::clamp(double min, double max) {
  return add(*this, recipe(), step("clamp", &Stage::clamp, min, max));
}
PreProcessSteps& PreProcessSteps::resize(ResizeAlgorithm algorithm) {
  return add(*this, recipe(), step("resize", &Stage::resize, algorithm, ir::Ints()));
}
PreProcessSteps& PreProcessSteps::resize(ResizeAlgorithm algorithm, size_t height, size_t width) {
  const ir::Ints sizes{checked_size(height).get_length(), checked_size(width).get_length()};
  return add(*this, recipe(), step("resize", &Stage::resize, algorithm, sizes));
}
PreProcessSteps& PreProcessSteps::crop(const std::vector<int>& begin, const std::vector<int>& end) {
  return add(*this, recipe(), step("crop", &Stage::crop, ints(begin), ints(end)));
}
PreProcessSteps& PreProcessSteps::pad(const std::vector<int>& before, const std::vector<int>& after, float value,
                                      PaddingMode mode) {
  return add(*this, recipe(), step("pad", &Stage::pad, ints(before), ints(after), value, mode));
}

OutputTensorInfo& OutputTensorInfo::set_element_type(element::Type type) { return set(*this, recipe().type, type); }
OutputTensorInfo& OutputTensorInfo::set_layout(const Layout& layout) { return set(*this, recipe().layout, layout); }

PostProcessSteps& PostProcessSteps::convert_element_type(element::Type type) {
  return add(*this, recipe(), type_step(type));
}
PostProcessSteps& PostProcessSteps::convert_layout(const Layout& layout) {
  return add(*this, recipe(), layout_step(layout));
}
PostProcessSteps& PostProcessSteps::convert_layout(const std::vector<uint64_t>& order) {
  return add(*this, recipe(), layout_step(order));
}
PostProcessSteps& PostProcessSteps::convert_color(ColorFormat format) {
  return add(*this, recipe(), color_step(format));
}
PostProcessSteps& PostProcessSteps::clamp(double min, double max) {
  return add(*this, recipe(), step("clamp", &Stage::clamp, min, max));
}

ModelInfo& ModelInfo::set_layout(const Layout& layout) { return set(*this, recipe().model_layout, layout); }
ModelInfo& ModelInfo::set_color_format(ColorFormat format) { return set(*this, recipe().color, format); }

struct PrePostProcessor::Parts {
  std::shared_ptr<Model> model;
  /// By position, for the ports that have been asked for.
  std::map<size_t, Entry<InputInfo>> inputs;
  std::map<size_t, Entry<OutputInfo>> outputs;

  ir::Graph processed(std::string& log) const {
    const runtime::ModelState& state = model->state();
    ir::Graph graph = state.snapshot();
    const auto apply_all = [&](const auto& entries, const runtime::PortList& ports, const auto& nodes, auto apply) {
      for (const auto& entry : entries) {
        const auto place = [&] { return "Processing of " + ports.label(entry.first); };
        log += place() + ":\n";
        with_context(place, [&] { apply(entry.second.recipe, graph, *nodes[entry.first], log); });
      }
    };
    // Outputs first, since one may be an input itself.
    apply_all(outputs, state.outputs, graph.results, runtime::apply_to_output);
    apply_all(inputs, state.inputs, std::vector(graph.parameters), runtime::apply_to_input);
    graph.infer();
    return graph;
  }
};

PrePostProcessor::PrePostProcessor(const std::shared_ptr<Model>& model) : parts_(std::make_unique<Parts>()) {
  runtime::state_of(model);
  parts_->model = model;
}
PrePostProcessor::PrePostProcessor(PrePostProcessor&&) noexcept = default;
PrePostProcessor& PrePostProcessor::operator=(PrePostProcessor&&) noexcept = default;
PrePostProcessor::~PrePostProcessor() = default;

InputInfo& PrePostProcessor::input() { return input(parts_->model->state().inputs.only()); }
InputInfo& PrePostProcessor::input(const std::string& name) {
  return input(parts_->model->state().inputs.position(name));
}
InputInfo& PrePostProcessor::input(size_t index) {
  return parts_->inputs[parts_->model->state().inputs.position(index)].info;
}
OutputInfo& PrePostProcessor::output() { return output(parts_->model->state().outputs.only()); }
OutputInfo& PrePostProcessor::output(const std::string& name) {
  return output(parts_->model->state().outputs.position(name));
}
OutputInfo& PrePostProcessor::output(size_t index) {
  return parts_->outputs[parts_->model->state().outputs.position(index)].info;
}

std::shared_ptr<Model> PrePostProcessor::build() {
  std::string log;
  parts_->model->state().adopt(parts_->processed(log));
  // The steps are in the model now, so a second call must not add them again.
  for (auto& entry : parts_->inputs) entry.second.recipe = {};
  for (auto& entry : parts_->outputs) entry.second.recipe = {};
  return parts_->model;
}

std::ostream& operator<<(std::ostream& out, const PrePostProcessor& processor) {
  std::string log;
  try {
    processor.parts_->processed(log);
  } catch (const Exception& error) {
    log += fmt::format("  Error: {}\n", error.what());
  }
  return out << log;
}

}  // namespace tannin::preprocess
