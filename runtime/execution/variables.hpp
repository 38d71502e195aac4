#pragma once

#include <vector>

#include "runtime/execution/resident.hpp"

namespace tannin::runtime {

/// The variables of one request, in the order of `Routine::variables`. Each has two buffers: a run reads one and writes
/// the other, so one that fails changes nothing.
class Variables {
 public:
  Variables(const Routine& routine, Queue& queue);

  /// For a ReadValue.
  Resident read(const ir::Node& node, const Resident& initial);
  /// Where a run writes, and what makes that the value.
  std::span<Holder> next() { return next_; }
  void commit();

  /// As the Executor's functions for state.
  Tensor get(size_t index) const;
  void set(size_t index, const Tensor& tensor);
  void reset(size_t index) { current_.at(index).fact = nullptr; }
  /// Takes the values of another request of the same routine, and no memory that holds none.
  void take(Variables& other);

 private:
  const Routine& routine_;
  Queue& queue_;
  std::vector<Holder> current_;
  std::vector<Holder> next_;
};

}  // namespace tannin::runtime
