#pragma once

#include "runtime/execution/routine.hpp"
#include "system/heap.hpp"

namespace tannin::runtime {

/// Runs `action`, and counts the large blocks that it takes as scratch until it returns. A reference works on copies in
/// a wide type, whose sizes only it knows.
template <typename Action>
decltype(auto) with_working_memory(const Routine& routine, const Action& action) {
  // They take none of a GPU's memory, but a limit is meant to bound what the model costs.
  const std::shared_ptr<Ledger>& own = routine.backend().ledger();
  Ledger::Charge charge(routine.shares_memory() || own->has_limit() ? own : Ledger::host(), Purpose::scratch, 0);
  const system::HeapMeter meter([&](size_t bytes) { charge.resize(bytes); });
  return action();
}

}  // namespace tannin::runtime
