#include "passes/pipeline.hpp"

#include "passes/stages.hpp"

namespace tannin::passes {
namespace {

// OpenVINO's older and newer mark on a layer that must not be narrowed.
bool is_marked_precise(const Node& node) {
  return node.notes.contains("precise") || node.notes.contains("DisablePrecisionConversion");
}

// Rewrites drop notes, but keep the names of layers.
Precision with_marks(const Graph& graph, Precision precision) {
  for (const auto& node : graph.nodes()) {
    if (is_marked_precise(*node) && !node->is("Constant") && !node->origins.empty())
      precision.kept.push_back(node->origins.front());
  }
  return precision;
}

}  // namespace

void optimize(Graph& graph, const Target& target, const Precision& precision) {
  // A rule leaves loose ends for others to tie, so every stage also folds and cleans.
  const auto stage = [&](std::initializer_list<const Rules*> own) {
    std::vector<const Rules*> rules{&compression_rules(), &folding_rules(), &movement_rules(), &arithmetic_rules(),
                                    &indexing_rules(),    &size_rules(),    &linear_rules()};
    rules.insert(rules.end(), own);
    rewrite(graph, rules, target);
  };
  graph.sort();
  const Precision marked = with_marks(graph, precision);
  widen_to_f32(graph);
  stage({&quantization_rules(), &integer_product_rules(), &activation_rules(), &norm_rules(), &attention_rules(),
         &frame_rules()});
  stage({&norm_lowering_rules(), &attention_lowering_rules(), &decomposition_rules(), &loop_rules()});
  assign_layout(graph, target);
  stage({&epilogue_rules(), &projection_rules()});
  assign_rounding(graph, marked);
  assign_storage(graph, target, precision);
  fuse(graph, target);
}

}  // namespace tannin::passes
