#include <algorithm>
#include <cmath>

#include "frontend/numbers.hpp"
#include "ir/ops/control.hpp"
#include "ir/work.hpp"
#include "runtime/api/model.hpp"
#include "system/error.hpp"
#include "system/room.hpp"
#include "system/text.hpp"
#include "tannin/analysis.hpp"
#include "tannin/printable.hpp"

namespace tannin::analysis {
namespace {

using frontend::with_commas;

Summary::Port port_of(const Output<const Node>& port) {
  return {port.get_names().empty() ? port.get_node()->get_friendly_name() : port.get_any_name(),
          port.get_element_type(), port.get_partial_shape()};
}

class Census {
 public:
  explicit Census(Summary& summary) : summary_(summary) {}

  void count(const ir::Graph& graph, bool is_body) {
    // What follows from constants alone is done when compiling.
    std::vector<bool> varies(graph.nodes().size());
    for (const auto& node : graph.nodes()) {
      const auto is_varying = [&](ir::Value input) -> bool { return varies[input.node->id]; };
      varies[node->id] = node->is("Parameter") || node->op->is_impure || std::ranges::any_of(node->inputs, is_varying);
      if (node->is("Constant")) count_weights(*node->outputs[0].fact.constant);
      if (node->inputs.empty() || node->is("Result")) continue;
      Summary::Op& op = ops_[node->op->name];
      ++op.count;
      if (varies[node->id] && !is_body) op.flops += flops_of(*node);
      for (const auto& [name, value] : node->attributes) {
        const auto* body = std::get_if<std::shared_ptr<const ir::Graph>>(&value);
        if (body == nullptr || !*body) continue;
        summary_.has_all_flops = false;
        count(**body, true);
      }
    }
  }

  void conclude() {
    for (const auto& [name, op] : ops_) {
      summary_.ops.push_back({std::string(name), op.count, op.flops});
      summary_.flops += op.flops;
    }
    std::ranges::stable_sort(summary_.ops, std::greater(),
                             [](const auto& op) { return std::pair(op.flops, op.count); });
  }

 private:
  // A few integers are a shape or axes, and a single number is a setting.
  void count_weights(const ir::Constant& constant) {
    if (constant.count() <= (constant.type().is_real() ? 1 : ir::small_tensor_elements)) return;
    const ir::Constant& stored = constant.compression() != nullptr ? constant.compression()->codes : constant;
    summary_.parameters += stored.count();
    summary_.weight_bytes[stored.stored_type().to_string()] += stored.stored_bytes();
  }

  uint64_t flops_of(const ir::Node& node) {
    summary_.has_all_flops &= std::ranges::all_of(node.outputs, &ir::Fact::is_static, &ir::Output::fact);
    return ir::work_of(node).flops;
  }

  Summary& summary_;
  std::map<std::string_view, Summary::Op> ops_;
};

std::string flops_text(uint64_t flops) {
  const auto count = static_cast<double>(flops);
  return count < 1e6 ? fmt::format("{} FLOP", with_commas(flops))
                     : fmt::format("{:.2f} {}FLOP", count / (count < 1e9 ? 1e6 : 1e9), count < 1e9 ? 'M' : 'G');
}

}  // namespace

Summary inspect(const std::shared_ptr<const Model>& model) {
  const ir::Graph graph = runtime::state_of(model).snapshot();
  Summary summary{.name = graph.name};
  std::ranges::transform(model->inputs(), std::back_inserter(summary.inputs), port_of);
  std::ranges::transform(model->outputs(), std::back_inserter(summary.outputs), port_of);
  Census census(summary);
  census.count(graph, false);
  census.conclude();
  return summary;
}

std::string Summary::to_string() const {
  std::string text = fmt::format("Model       {}\n", printable(name));
  for (const auto& [label, ports] : {std::pair("Input", &inputs), std::pair("Output", &outputs)}) {
    for (const Port& port : *ports)
      text += fmt::format("{:<12}{}  {}{}\n", label, printable(port.name), port.type, port.shape);
  }
  const auto stored = [](const auto& entry) { return system::in_units(entry.second) + " of " + entry.first; };
  text += fmt::format("Parameters  {}{}{}\n", with_commas(parameters), parameters == 0 ? "" : ": ",
                      join(weight_bytes, ", ", stored));
  text += fmt::format("Work        {}{}\n", flops_text(flops),
                      has_all_flops ? "" : ", without bodies and layers of dynamic shape");
  text += fmt::format("\n{:<32}{:>8}{:>16}\n", "Op", "Layers", "Work");
  for (const Op& op : ops) {
    text += fmt::format("{:<32}{:>8}{}\n", op.name, with_commas(op.count),
                        op.flops == 0 ? "" : fmt::format("{:>16}", flops_text(op.flops)));
  }
  return text;
}

}  // namespace tannin::analysis
