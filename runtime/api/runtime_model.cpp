#include "runtime/api/runtime_model.hpp"

#include "runtime/api/model.hpp"
#include "system/error.hpp"
#include "system/text.hpp"

namespace tannin::runtime {

void RuntimeModel::record(std::vector<StepProfile> steps) {
  const std::scoped_lock lock(mutex_);
  steps_ = std::move(steps);
}

std::shared_ptr<const Model> RuntimeModel::of(const Program& program) const {
  ir::Graph graph = program.graph().clone();
  for (const auto& node : graph.nodes()) {
    const auto type_of = [](const ir::Output& output) { return output.fact.type.to_string(); };
    const element::Type type = node->inputs.empty() ? node->outputs[0].fact.type : node->inputs[0].fact().type;
    const Layout layout = layout_note(*node);
    // OpenVINO's keys, which viewers and scripts know.
    node->notes = {{"layerType", std::string(node->op->name)},
                   {"originalLayersNames", join(node->origins, ",")},
                   {"execOrder", std::to_string(node->id)},
                   {"outputPrecisions", join(node->outputs, ",", type_of)},
                   {"outputLayouts", node->channels_last ? "channels_last" : "plain"},
                   {"runtimePrecision", type.to_string()},
                   {"primitiveType", "unknown"},
                   {"execTimeMcs", "not_executed"}};
    set_layout_note(*node, layout);
  }
  const std::scoped_lock lock(mutex_);
  for (const StepProfile& step : steps_) {
    if (!step.executed) continue;
    ir::Notes& notes = graph.nodes()[step.node->id]->notes;
    notes["primitiveType"] = step.algorithm;
    notes["execTimeMcs"] = std::to_string(std::chrono::round<std::chrono::microseconds>(step.time).count());
  }
  const std::shared_ptr<Model> model = make_model(std::move(graph));
  model->state().is_runtime_model = true;
  return model;
}

}  // namespace tannin::runtime
