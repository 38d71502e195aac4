#pragma once

// Dense tensors that stay on the device between plans: the ports of a body, and variables.

#include "runtime/execution/allocation.hpp"
#include "runtime/execution/routine.hpp"

namespace tannin::runtime {

/// It does not own the memory.
struct Resident {
  SharedFact fact;
  Address address;
};

/// The owner of one. Its fact is null until it is given a value.
struct Holder {
  SharedFact fact;
  Allocation memory;
  Purpose purpose = Purpose::activations;

  Resident resident() const { return {fact, memory.address()}; }
  /// The contents are lost.
  void resize(const Routine& routine, SharedFact shape);
  /// Queues a copy of `source`, which lies in another buffer.
  void assign(const Routine& routine, const Resident& source, Queue& queue);
};

void queue_copy(const Address& source, const Address& destination, size_t bytes, Queue& queue);

}  // namespace tannin::runtime
