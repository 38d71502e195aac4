#pragma once

// A device that takes all that the passes and the executor can offer (layouts, epilogues, row strides, overwriting and
// scratch), computes with the references, and counts what it is asked to do.

#include <functional>
#include <set>

#include "tests/support/devices.hpp"

namespace tannin::test {

/// Under AddressSanitizer there is no arena to measure.
#ifdef __SANITIZE_ADDRESS__
constexpr bool has_exact_buffers = true;
#else
constexpr bool has_exact_buffers = false;
#endif

struct Toy {
  /// Ops that it has no kernel for.
  std::set<std::string_view> declined;
  size_t largest_buffer = size_t{1} << 30;
  bool works_in_host_memory = true;
  bool is_sanitized = false;
  /// Tasks compute nothing.
  bool is_idle = false;
  /// Called with the first output of each task that has run.
  std::function<void(const runtime::View&)> after_task;
  /// The allocation with this number, counted from 1, fails.
  int failing_allocation = 0;

  std::shared_ptr<runtime::Ledger> ledger = std::make_shared<runtime::Ledger>();
  struct Counts {
    int allocations = 0;
    int prepares = 0;
    int binds = 0;
    int runs = 0;
    int tasks = 0;
    int transfers = 0;
  } counts;
  int live_tasks = 0;

  /// The Toy must outlive the program.
  std::shared_ptr<const runtime::Program> compile(const ir::Graph& graph, runtime::ProgramOptions options = {});
};

}  // namespace tannin::test
