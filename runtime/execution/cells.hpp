#pragma once

#include <vector>

#include "runtime/execution/plan.hpp"
#include "runtime/execution/resident.hpp"

namespace tannin::runtime {

/// What a frame knows of each value from one segment to the next, and the transfers between the places where one may
/// be.
class Cells {
 public:
  struct Cell {
    /// The elements of an outside value.
    Tensor tensor;
    /// Where a value is that lies on the device, but in no arena, and its memory if that is its own.
    Address address;
    Allocation memory;
    /// The last fact that was read off a tensor, and the contents in it.
    SharedFact observed;
    Tensor contents;
    /// Where a value that planning needs is read to.
    Tensor fetched;
  };

  Cells(const Routine& routine, Queue& queue);

  Cell& operator[](int id) { return cells_[id]; }
  /// By value number.
  std::span<const SharedFact> facts() const { return facts_; }

  /// These give a value its elements and its fact. The second may wait for the queue.
  void set(ir::Value value, const Tensor& tensor);
  void set(ir::Value value, const Resident& resident);
  /// Waits for the queue, and keeps what later segments need to know of this one.
  void conclude(const Plan& plan);

  /// These transfers are done by the next `wait`.
  void write(const Tensor& source, const Address& destination);
  void read(const Plan& plan, int slot, const Tensor& destination);
  void copy(const Plan& plan, int slot, const Address& destination);
  /// The slot's own memory if the host can reach it, or else a copy that is being read.
  Tensor host_tensor(const Plan& plan, int slot);
  void wait();

 private:
  void observe(ir::Value value, const Tensor& tensor);
  const Tensor& fetched(int id, const ir::Fact& fact);

  const Routine& routine_;
  Queue& queue_;
  std::vector<SharedFact> facts_;
  std::vector<Cell> cells_;
  /// Host tensors that queued transfers use.
  std::vector<Tensor> in_flight_;
};

}  // namespace tannin::runtime
