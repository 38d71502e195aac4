#include "runtime/preprocess/recipe.hpp"

#include <algorithm>
#include <ranges>

#include "frontend/assembly.hpp"
#include "runtime/api/port.hpp"
#include "system/error.hpp"
#include "system/text.hpp"

namespace tannin::runtime {
namespace {

/// A shape together with what its axes mean.
struct Form {
  PartialShape shape;
  Layout layout;

  Dimension& size(const std::string& axis, std::string_view needed_by) {
    require(layout.has_name(axis), "{} needs an axis {}, but the layout is {}. Call set_layout first.", needed_by, axis,
            layout);
    return shape[layout.get_index_by_name(axis)];
  }
};

/// The form from which the steps lead to the model's, if they only move axes.
Form source_form(const Recipe& recipe, Form model) {
  const Layout layout = recipe.layout.empty() && is_yuv(recipe.color) ? Layout("NHWC") : recipe.layout;
  if (model.shape.rank().is_dynamic()) return {model.shape, layout.empty() ? model.layout : layout};
  if (layout.empty()) {
    for (const Recipe::Step& step : std::views::reverse(recipe.steps)) {
      if (step.order.empty()) continue;
      require(step.order.size() == model.shape.size(), "convert_layout({}) does not fit {} axes.",
              ir::to_string(step.order), model.shape.size());
      ir::Ints back = ir::ints_between(0, std::ssize(step.order));
      std::ranges::sort(back, {}, [&](int64_t axis) { return step.order[axis]; });
      PartialShape shape;
      for (const int64_t axis : back) shape.push_back(model.shape[axis]);
      model = {shape, permuted(model.layout, back)};
    }
    return model;
  }
  if (model.layout.empty()) {
    model.layout = layout;
    for (const Recipe::Step& step : recipe.steps) {
      if (!step.order.empty()) model.layout = permuted(model.layout, step.order);
      if (!step.layout.empty()) model.layout = step.layout;
    }
  }
  const size_t rank = model.shape.size();
  PartialShape shape;
  for (const int64_t axis : match_axes(model.layout.names_for_rank(rank), axis_names(layout, rank))) {
    shape.push_back(axis < 0 ? Dimension(1) : model.shape[axis]);
  }
  return {shape, layout};
}

/// The shape of the whole image, with the channels that its colour format has.
Form image_form(const Recipe& recipe, const Form& model) {
  Form form = source_form(recipe, model);
  if (recipe.shape) form.shape = *recipe.shape;
  if (form.shape.rank().is_dynamic()) return form;
  form.layout.names_for_rank(form.shape.size());
  if (recipe.height_and_width) {
    form.size("H", "A spatial shape") = recipe.height_and_width->first;
    form.size("W", "A spatial shape") = recipe.height_and_width->second;
  }
  if (!recipe.shape && recipe.color != ColorFormat::UNDEFINED && form.layout.has_name("C")) {
    const bool has_padding = recipe.color == ColorFormat::RGBX || recipe.color == ColorFormat::BGRX;
    form.size("C", "") = recipe.color == ColorFormat::GRAY ? 1 : (has_padding ? 4 : 3);
  }
  return form;
}

struct Plane {
  std::string name;
  PartialShape shape;
};

std::vector<Plane> planes_of(const Form& image, ColorFormat color) {
  if (!is_yuv(color)) return {{"", image.shape}};
  require(image.layout == "NHWC", "A frame in {} has the layout NHWC, not {}.", name_of(color), image.layout);
  const PartialShape whole = image.shape.rank().is_static() ? image.shape : PartialShape::dynamic(4);
  const auto halves = [&](int axis, int64_t count) -> Dimension {
    if (whole[axis].is_dynamic()) return {};
    require(whole[axis].get_length() % 2 == 0, "A frame in {} has even sides, unlike {}.", name_of(color), whole);
    return whole[axis].get_length() / 2 * count;
  };
  const Plane luma{"Y", {whole[0], halves(1, 2), halves(2, 2), 1}};
  const auto chroma = [&](const char* name, int channels) {
    return Plane{name, {whole[0], halves(1, 1), halves(2, 1), channels}};
  };
  if (color == ColorFormat::NV12_TWO_PLANES) return {luma, chroma("UV", 2)};
  if (color == ColorFormat::I420_THREE_PLANES) return {luma, chroma("U", 1), chroma("V", 1)};
  return {{"", {whole[0], halves(1, 3), halves(2, 2), 1}}};
}

/// Adds a Parameter for each plane, which takes the names of `old` and stands where that stood.
ir::Terms replace_parameter(ir::Graph& graph, ir::Node& old, const Recipe& recipe, const Form& image) {
  const std::vector<Plane> planes = planes_of(image, recipe.color);
  require(recipe.plane_names.empty() || recipe.plane_names.size() == planes.size(), "{} names are given for {} planes.",
          recipe.plane_names.size(), planes.size());
  ir::Terms terms;
  for (const Plane& plane : planes) {
    const std::string& name = recipe.plane_names.empty() ? plane.name : recipe.plane_names[terms.size()];
    const std::string suffix = planes.size() == 1 ? "" : "/" + name;
    const element::Type type = recipe.type.is_static() ? recipe.type : old.outputs[0].fact.type;
    const ir::Term& term = terms.emplace_back(graph, graph.add_parameter("", type, plane.shape));
    term.node->name = old.name + suffix;
    set_layout_note(*term.node, image.layout);
    for (const std::string& old_name : old.outputs[0].names) frontend::add_name(term, old_name + suffix);
  }
  old.outputs[0].names.clear();
  const auto position = std::ranges::find(graph.parameters, &old);
  std::rotate(position, graph.parameters.end() - std::ssize(planes), graph.parameters.end());
  std::erase(graph.parameters, &old);
  return terms;
}

/// Runs the steps and the conversions that they leave, and names the new nodes after the port.
void run_steps(const Recipe& recipe, Stage& stage, const std::string& port_name, std::string& log) {
  ir::Graph& graph = *stage.planes[0].graph;
  log += fmt::format("  {:22}{}\n", "from", stage);
  const auto run = [&](const Recipe::Step& step) {
    const size_t first = graph.nodes().size();
    const std::string before = stage.to_string();
    with_context([&] { return fmt::format("{} on {}", step.name, before); }, [&] { step.apply(stage); });
    if (graph.nodes().size() == first) return;
    frontend::credit_layer(graph, first, fmt::format("{}/{}", port_name, step.name), stage.planes[0]);
    log += fmt::format("  {:22}{}\n", step.name, stage);
  };
  std::ranges::for_each(recipe.steps, run);
  run({"convert_element_type", [](Stage& last) { last.convert_type({}); }});
  run({"convert_layout", [](Stage& last) { last.convert_layout({}); }});
}

Form model_form(const Recipe& recipe, const ir::Node& port) {
  const Form form{ir::to_partial_shape(port.outputs[0].fact.shape),
                  recipe.model_layout.empty() ? layout_note(port) : recipe.model_layout};
  if (form.shape.rank().is_static()) form.layout.names_for_rank(form.shape.size());
  return form;
}

}  // namespace

void apply_to_input(const Recipe& recipe, ir::Graph& graph, ir::Node& parameter, std::string& log) {
  const Form model = model_form(recipe, parameter);
  const Form image = image_form(recipe, model);
  Stage stage{replace_parameter(graph, parameter, recipe, image),
              image.layout,
              recipe.color,
              {parameter.outputs[0].fact.type, model.layout, model.shape}};
  run_steps(recipe, stage, parameter.name, log);
  require(model.shape.compatible(ir::to_partial_shape(stage.tensor().fact().shape)),
          "The steps end with {}, but the model takes {} {}. Add a step such as resize, or set the layouts of both "
          "tensor() and model().",
          stage, model.shape, model.layout);
  graph.replace(parameter.output(), stage.tensor());
}

void apply_to_output(const Recipe& recipe, ir::Graph& graph, ir::Node& result, std::string& log) {
  const Layout layout = model_form(recipe, result).layout;
  Stage stage{{{graph, result.inputs[0]}}, layout, recipe.color, {recipe.type, recipe.layout, PartialShape::dynamic()}};
  run_steps(recipe, stage, result.name, log);
  if (stage.tensor().fact().shape) stage.layout.names_for_rank(stage.tensor().rank());
  graph.set_input(result, 0, stage.tensor());
  set_layout_note(result, stage.layout);
}

}  // namespace tannin::runtime
