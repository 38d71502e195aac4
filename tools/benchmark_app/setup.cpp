#include "tools/benchmark_app/setup.hpp"

#include <algorithm>
#include <sstream>

#include "tannin/preprocess.hpp"
#include "tools/kit/failure.hpp"
#include "tools/kit/inputs.hpp"

namespace tannin::tools::benchmark {
namespace {

using preprocess::PrePostProcessor;

Layout usual_layout(const PartialShape& shape) {
  if (shape.rank().is_dynamic()) return {};
  const auto may_be_colour = [&](int axis) { return shape[axis].is_static() && shape[axis].get_length() <= 4; };
  switch (shape.size()) {
    case 2: return "NC";
    case 4: return may_be_colour(3) && !may_be_colour(1) ? "NHWC" : "NCHW";
    case 5: return "NCDHW";
    default: return {};
  }
}

/// The text is a list such as "image:u8,scores:f16".
void set_types_by_name(PrePostProcessor& processor, const Model& model, const std::string& text) {
  std::istringstream list(text);
  for (std::string entry; std::getline(list >> std::ws, entry, ',');) {
    const size_t colon = entry.rfind(':');
    if (colon == std::string::npos) refuse("'{:.200}' is not of the form name:type.", entry);
    const std::string name = entry.substr(0, colon);
    const element::Type type(entry.substr(colon + 1));
    if (std::ranges::any_of(model.outputs(), [&](const auto& port) { return port.get_names().contains(name); })) {
      processor.output(name).tensor().set_element_type(type);
    } else {
      processor.input(find_input(model, name)).tensor().set_element_type(type);
    }
  }
}

std::map<size_t, std::vector<float>> values_by_input(const Model& model, const std::string& text) {
  std::map<size_t, std::vector<float>> values;
  for (auto [position, list] : group_by_input(model, text)) {
    std::ranges::replace(list, ',', ' ');
    values[position] = Any(list).as<std::vector<float>>();
  }
  return values;
}

void apply_processing(const std::shared_ptr<Model>& model, const Options& options) {
  PrePostProcessor processor(model);
  for (size_t i = 0; !options.input_type.empty() && i < model->inputs().size(); ++i) {
    at("-ip", [&] { processor.input(i).tensor().set_element_type(element::Type(options.input_type)); });
  }
  for (size_t i = 0; !options.output_type.empty() && i < model->outputs().size(); ++i) {
    at("-op", [&] { processor.output(i).tensor().set_element_type(element::Type(options.output_type)); });
  }
  at("-iop", [&] { set_types_by_name(processor, *model, options.port_types); });
  for (const auto& [i, values] : at("-mean_values", [&] { return values_by_input(*model, options.means); })) {
    processor.input(i).preprocess().convert_element_type(element::f32).mean(values);
  }
  for (const auto& [i, values] : at("-scale_values", [&] { return values_by_input(*model, options.scales); })) {
    processor.input(i).preprocess().convert_element_type(element::f32).scale(values);
  }
  processor.build();
}

}  // namespace

void apply_layouts(Model& model, const Options& options) {
  const ParameterVector& parameters = model.get_parameters();
  for (const auto& [position, names] : at("-layout", [&] { return group_by_input(model, options.layout); })) {
    const std::string text = !names.contains(',') ? names : "[" + names + "]";
    at("-layout", [&node = *parameters[position], &text] { node.set_layout(text); });
  }
  for (const auto& parameter : parameters) {
    if (parameter->get_layout().empty()) parameter->set_layout(usual_layout(parameter->get_partial_shape()));
  }
}

void adapt_model(const std::shared_ptr<Model>& model, const Options& options) {
  at("-shape", [&] { apply_shapes(*model, options.shape); });
  apply_layouts(*model, options);
  if (options.batch > 0) at("-b", [&] { set_batch(model, options.batch); });
  apply_processing(model, options);
}

}  // namespace tannin::tools::benchmark
