#include "analysis/traced_model.hpp"

#include <algorithm>

#include "passes/traces.hpp"
#include "runtime/api/compilation.hpp"
#include "runtime/api/model.hpp"
#include "system/error.hpp"

namespace tannin::analysis {

TracedModel::TracedModel(const Core& core, const Configuration& configuration) {
  ir::Graph graph = runtime::state_of(configuration.model).snapshot();
  graph.sort();
  std::vector<bool> depends_on_data(graph.nodes().size());
  std::map<std::string, int> namesakes;
  for (const auto& node : graph.nodes()) {
    const auto is_data = [&](ir::Value input) -> bool { return depends_on_data[input.node->id]; };
    depends_on_data[node->id] = node->is("Parameter") || node->op->is_impure ||
                                (!node->is("ShapeOf") && std::ranges::any_of(node->inputs, is_data));
    if (!depends_on_data[node->id] || node->inputs.empty() || node->is("Result")) continue;
    const std::string& layer = node->origins.empty() ? node->name : node->origins.front();
    // A layer may have become several nodes, of which one has its name. Its heaviest tells what it is.
    if (!types_.contains(layer) || node->op->evaluate != nullptr) types_[layer] = node->op->name;
    const int namesake = node->name == layer ? namesakes[layer]++ : 0;
    for (int i = 0; i < std::ssize(node->outputs); ++i) {
      FileTensor tensor{layer, node->outputs[i].names};
      // A quantizer may keep the name of a layer that now gives codes, which are not the values of the original.
      const element::Type type = node->outputs[i].fact.type;
      const bool gives_codes = type.is_integral_number() && type.bitwidth() <= 8;
      if (node->name == layer)
        tensor.names.push_back(i + namesake == 0 && !gives_codes ? layer : fmt::format("{}#{}:{}", layer, namesake, i));
      if (tensor.names.empty()) continue;
      node->outputs[i].traces = {std::make_shared<const ir::Trace>(ir::Trace{.tensor = tensors_.size()})};
      tensors_.push_back(std::move(tensor));
      passes::raise_traces(node->output(i));
    }
  }
  program_ = program_of(
      core.compile_model(runtime::make_model(std::move(graph)), configuration.device, configuration.properties));
}

TensorVector TracedModel::run(const TensorVector& inputs, const runtime::Observer& observer) const {
  runtime::Executor executor(program_);
  executor.observe(observer);
  TensorVector outputs(program_->graph().results.size());
  executor.run(inputs, outputs);
  return outputs;
}

size_t TracedModel::steps() const {
  return std::ranges::count_if(program_->graph().nodes(),
                               [](const auto& node) { return !node->outputs[0].traces.empty(); });
}

std::shared_ptr<const runtime::Program> program_of(const CompiledModel& model) { return model.compilation().program; }

}  // namespace tannin::analysis
