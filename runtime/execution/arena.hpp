#pragma once

#include <vector>

#include "runtime/execution/plan.hpp"

namespace tannin::runtime {

/// The memory of one frame, which its segments use in turn. It is several buffers if the device limits their size.
class Arena {
 public:
  explicit Arena(const Routine& routine) : routine_(routine) {}

  /// Throws before it allocates anything if there is no room for all that the plan needs.
  std::span<const Allocation> reserve(const Plan& plan);

 private:
  const Routine& routine_;
  std::vector<Allocation> buffers_;
  /// The buffers are charged as activations. These are the parts of them that are not.
  Ledger::Charge ports_;
  Ledger::Charge scratch_;
};

}  // namespace tannin::runtime
