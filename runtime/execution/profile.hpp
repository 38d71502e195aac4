#pragma once

#include "runtime/execution/plan.hpp"
#include "runtime/executor.hpp"

namespace tannin::runtime {

/// Appends an entry for each of the plan's steps. `times` are those of the steps that had work to do, in order.
void add_profile(const Plan& plan, std::span<const std::chrono::nanoseconds> times, std::vector<StepProfile>& entries);

}  // namespace tannin::runtime
