#pragma once

#include <functional>

#include "runtime/preprocess/stage.hpp"

namespace tannin::runtime {

/// What a PrePostProcessor has been told about one input or output.
struct Recipe {
  struct Step {
    const char* name;
    std::function<void(Stage&)> apply;
    /// For a step that moves axes, where they go: the shape of the program's tensor is worked out backwards from it.
    Layout layout = {};
    ir::Ints order = {};
  };

  /// Of the program's tensor.
  element::Type type;
  Layout layout;
  std::optional<PartialShape> shape;
  std::optional<std::pair<Dimension, Dimension>> height_and_width;
  std::vector<std::string> plane_names;

  /// Of the tensor that the steps begin with.
  ColorFormat color = ColorFormat::UNDEFINED;
  Layout model_layout;
  std::vector<Step> steps;
};

/// Each replaces a port by one that takes, or gives, the program's tensor, and adds a line for each step to `log`.
/// The graph must be inferred afterwards.
void apply_to_input(const Recipe& recipe, ir::Graph& graph, ir::Node& parameter, std::string& log);
void apply_to_output(const Recipe& recipe, ir::Graph& graph, ir::Node& result, std::string& log);

}  // namespace tannin::runtime
