#include "passes/pipeline.hpp"

#include "passes/stages.hpp"

namespace tannin::passes {

void optimize(Graph& graph, const Target& target, const Precision& /*precision*/) {
  // A rule leaves loose ends for others to tie, so every stage also folds and cleans.
  const auto stage = [&](std::initializer_list<const Rules*> own) {
    std::vector<const Rules*> rules{&folding_rules(),  &movement_rules(), &arithmetic_rules(),
                                    &indexing_rules(), &size_rules(),     &linear_rules()};
    rules.insert(rules.end(), own);
    rewrite(graph, rules, target);
  };
  graph.sort();
  widen_to_f32(graph);
  stage({&activation_rules(), &norm_rules(), &attention_rules(), &frame_rules()});
  stage({&norm_lowering_rules(), &attention_lowering_rules(), &decomposition_rules(), &loop_rules()});
  assign_layout(graph, target);
  stage({&epilogue_rules(), &projection_rules()});
  fuse(graph, target);
}

}  // namespace tannin::passes
