#pragma once

#include <list>

#include "runtime/execution/plan.hpp"

namespace tannin::runtime {

/// The caller's tensors that a device with memory of its own reaches directly; see `Backend::wrap`. While one segment
/// runs, each stands in for a block of the arena if it can.
class Loans {
 public:
  /// Offers the tensor for the slot that it is read into, or written from.
  void offer(Backend& backend, const Plan& plan, int slot, const Tensor& tensor, bool is_written);
  /// Nothing that uses them may be queued.
  void clear();

  std::span<const Plan::StandIn> stand_ins() const { return stand_ins_; }
  /// Where an output that was offered lies, if it is remote.
  Address address_of(const Tensor& remote) const;

 private:
  struct Loan {
    Allocation memory;
    /// Null for a host tensor.
    const void* handle;
  };

  std::list<Loan> loans_;
  std::vector<Plan::StandIn> stand_ins_;
};

}  // namespace tannin::runtime
