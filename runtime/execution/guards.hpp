#pragma once

// The memory checks of `ProgramOptions::checked`. Each waits for the queue.

#include "runtime/execution/plan.hpp"

namespace tannin::runtime {

/// Fills each block of the arena whose life starts at this step with NaN, and its guard bytes too.
void poison_new_blocks(const Plan& plan, int step, Queue& queue);

/// Runs the task of one step. Throws if it changed anything but its outputs and its scratch, in or next to the blocks
/// that it uses.
void run_guarded(const Plan& plan, const Step& step, int position, std::span<std::chrono::nanoseconds> time,
                 Queue& queue);

}  // namespace tannin::runtime
