#include "runtime/api/precision.hpp"

#include <algorithm>

#include "runtime/api/properties.hpp"
#include "system/error.hpp"
#include "system/text.hpp"

namespace tannin::runtime {
namespace {

constexpr const char* kept_layers_note = "runtime_options/KEEP_IN_F32";
constexpr const char* scale_note = "runtime_options/ACTIVATIONS_SCALE_FACTOR";

void add_patterns(std::vector<std::string>& patterns, std::string list) {
  std::ranges::replace(list, ',', ' ');
  for (const std::string_view pattern : split(list, ' ')) {
    if (!pattern.empty()) patterns.emplace_back(pattern);
  }
}

bool has_layer(const ir::Graph& graph, std::string_view pattern) {
  const auto in_body = [&](const ir::Attribute& attribute) {
    const auto* body = std::get_if<std::shared_ptr<const ir::Graph>>(&attribute.value);
    return body != nullptr && has_layer(**body, pattern);
  };
  return std::ranges::any_of(graph.nodes(), [&](const auto& node) {
    return std::ranges::any_of(node->origins, [&](const std::string& layer) { return matches(pattern, layer); }) ||
           std::ranges::any_of(node->attributes, in_body);
  });
}

}  // namespace

passes::Precision precision_of(AnyMap& settings, const ir::Graph& graph) {
  passes::Precision precision{.type = value_in(settings, hint::inference_precision),
                              .is_emulated = value_in(settings, hint::emulate_precision),
                              .activations_scale = value_in(settings, hint::activations_scale_factor)};
  add_patterns(precision.kept, value_in(settings, hint::keep_in_f32));
  for (const std::string& pattern : precision.kept) {
    if (!has_layer(graph, pattern) && !has_layer(graph, pattern + "/*"))
      warn(settings, fmt::format("KEEP_IN_F32: no layer of the model is named '{:.80}'.", pattern));
  }
  if (graph.notes.contains(kept_layers_note)) add_patterns(precision.kept, graph.notes.at(kept_layers_note));
  // A layer that a reader makes several nodes of is saved as layers named within it.
  for (const std::string& pattern : std::vector(precision.kept)) precision.kept.push_back(pattern + "/*");
  if (precision.type == element::f16 && precision.activations_scale <= 0 && graph.notes.contains(scale_note)) {
    const auto [key, factor] =
        *checked_settings({{hint::activations_scale_factor.name(), graph.notes.at(scale_note)}}, {}).begin();
    settings[key] = factor;
    precision.activations_scale = factor.as<float>();
  }
  return precision;
}

std::string precision_kernels_of(const ir::Graph& graph) {
  const auto has = [&](bool is_native) {
    return std::ranges::any_of(graph.nodes(), [&](const auto& node) {
      return node->operand_type != element::f32 && node->is_native == is_native;
    });
  };
  return has(true) ? (has(false) ? "mixed" : "native") : (has(false) ? "emulated" : "none");
}

}  // namespace tannin::runtime
