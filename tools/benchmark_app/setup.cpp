#include "tools/benchmark_app/setup.hpp"

#include "tools/kit/failure.hpp"
#include "tools/kit/text.hpp"

namespace tannin::tools::benchmark {
namespace {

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

/// Calls `use(position, text)` for each input that the option gives one group.
template <typename Use>
void for_each_given(const Model& model, const char* option, const std::string& text, const Use& use) {
  at(option, [&] {
    const auto groups = groups_by_input(model, text);
    for (size_t i = 0; i < groups.size(); ++i) {
      if (groups[i].size() > 1) refuse("Input {} is given {} values, but takes one.", i, groups[i].size());
      if (!groups[i].empty()) use(i, groups[i].front());
    }
  });
}

}  // namespace

size_t find_input(const Model& model, const std::string& name) {
  const ParameterVector& parameters = model.get_parameters();
  std::string list;
  for (size_t i = 0; i < parameters.size(); ++i) {
    if (model.input(i).get_names().contains(name) || parameters[i]->get_friendly_name() == name) return i;
    list += "\n  " + printable(model.input(i).get_tensor().to_string());
  }
  refuse("There is no input called '{:.200}'. The model has:{}", name, list);
}

std::vector<std::vector<std::string>> groups_by_input(const Model& model, const std::string& text) {
  std::vector<std::vector<std::string>> by_input(model.get_parameters().size());
  for (const auto& [name, groups] : parse_bracketed(text)) {
    if (name.empty()) {
      by_input.assign(by_input.size(), groups);
    } else {
      by_input[find_input(model, name)] = groups;
    }
  }
  return by_input;
}

void adapt_model(const std::shared_ptr<Model>& model, const Options& options) {
  std::map<size_t, PartialShape> shapes;
  for_each_given(*model, "-shape", options.shape,
                 [&](size_t i, const std::string& text) { shapes[i] = PartialShape(text); });
  if (!shapes.empty()) model->reshape(shapes);

  const ParameterVector& parameters = model->get_parameters();
  for_each_given(*model, "-layout", options.layout, [&](size_t i, const std::string& text) {
    parameters[i]->set_layout(text.find(',') == std::string::npos ? text : "[" + text + "]");
  });
  for (const auto& parameter : parameters) {
    if (parameter->get_layout().empty()) parameter->set_layout(usual_layout(parameter->get_partial_shape()));
  }
  if (options.batch > 0) at("-b", [&] { set_batch(model, options.batch); });
}

}  // namespace tannin::tools::benchmark
