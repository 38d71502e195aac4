#include "runtime/api/compilation.hpp"
#include "runtime/api/model.hpp"
#include "runtime/api/properties.hpp"
#include "runtime/forecast.hpp"
#include "system/error.hpp"
#include "tannin/analysis.hpp"
#include "tannin/printable.hpp"

namespace tannin::analysis {

MemoryPlan plan_memory(const std::shared_ptr<const Model>& model, const std::string& device, const AnyMap& properties) {
  const runtime::NamedDevice chosen = runtime::choose_device(device);
  const std::string kind = runtime::device_kind(chosen.name);
  AnyMap settings = runtime::default_settings(kind);
  runtime::apply_settings(settings, runtime::checked_settings(properties, runtime::device_kind(device)), kind);
  const runtime::Compilation compilation(runtime::state_of(model).snapshot(), chosen, settings, {.is_rehearsal = true});
  const runtime::Program& program = *compilation.program;
  const runtime::Forecast forecast = runtime::forecast(program, true);

  MemoryPlan plan{
      .device = chosen.name,
      .bytes = forecast.usage.by_name(),
      .is_exact = forecast.is_exact,
      .shortage = describe_shortage(program, forecast.is_exact ? forecast : runtime::forecast(program, false)),
      .arena_bytes = forecast.arena_bytes,
      .live_bytes = forecast.live_bytes,
  };
  for (const ir::Node* node : forecast.steps) plan.steps.push_back(node->to_string());
  for (const auto& [node, fact, purpose, offset, bytes, first, last] : forecast.blocks) {
    if (bytes == 0) continue;
    plan.blocks.push_back({node->name, fact ? fact->to_string() : "", name_of(purpose), offset, bytes,
                           static_cast<size_t>(first), static_cast<size_t>(last)});
  }
  return plan;
}

std::string MemoryPlan::to_string() const {
  using system::in_units;
  std::string text = fmt::format("Memory on {}, with one request\n", printable(device));
  for (const char* key : {"weights", "activations", "scratch", "inputs_outputs", "state", "total"}) {
    if (bytes.contains(key)) text += fmt::format("  {:<16}{:>12}\n", key, in_units(bytes.at(key)));
  }
  if (live_bytes != 0) {
    text += fmt::format("The arena takes {}, for at most {} in use at once.\n", in_units(arena_bytes),
                        in_units(live_bytes));
  }
  if (!is_exact) {
    text +=
        "Some sizes are dynamic or depend on data. What follows them is counted at their bounds, or else not at all.\n";
  }
  return shortage.empty() ? text : text + shortage + "\n";
}

}  // namespace tannin::analysis
