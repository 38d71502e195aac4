#pragma once

#include "runtime/execution/plan.hpp"
#include "runtime/executor.hpp"

namespace tannin::runtime {

/// Shows the observer what a step has just been queued to give, and writes back what it changes.
void show_results(const Plan& plan, int position, const Observer& observer, Queue& queue);

}  // namespace tannin::runtime
