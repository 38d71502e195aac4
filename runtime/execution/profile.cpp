#include "runtime/execution/profile.hpp"

#include <algorithm>

namespace tannin::runtime {
namespace {

ir::Work work_of(const Plan& plan, const Step& step) {
  if (step.sizes_itself) return {};
  const auto facts_of = [&](const std::vector<int>& slots) {
    std::vector<const ir::Fact*> facts(slots.size());
    std::ranges::transform(slots, facts.begin(), [&](int slot) { return plan.fact(slot).get(); });
    return facts;
  };
  return ir::work_of(*step.node, facts_of(step.inputs), facts_of(step.outputs));
}

}  // namespace

void add_profile(const Plan& plan, std::span<const std::chrono::nanoseconds> times, std::vector<StepProfile>& entries) {
  const std::vector<Step>& steps = plan.segment().steps;
  auto time = times.begin();
  for (size_t position = 0; position < steps.size(); ++position) {
    const Step& step = steps[position];
    const Launch* launch = plan.launch(position);
    StepProfile& entry = entries.emplace_back(StepProfile{step.node, step.placement});
    entry.executed = launch != nullptr || step.runs_on_host();
    if (!entry.executed) continue;
    entry.algorithm = launch != nullptr                   ? launch->task->algorithm()
                      : step.placement == Placement::host ? "host"
                                                          : "control";
    entry.time = *time++;
    entry.work = work_of(plan, step);
  }
}

}  // namespace tannin::runtime
