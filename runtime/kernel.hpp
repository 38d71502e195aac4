#pragma once

// A kernel has three stages: it is created once for a compiled model (pack weights, build programs), prepared for each
// shape, and run.

#include <memory>
#include <span>
#include <string>

#include "ir/graph.hpp"
#include "runtime/buffer.hpp"

namespace tannin::runtime {

/// What a kernel is prepared for. No output is empty, though an input may be. The views outlive the Task and keep their
/// sizes and strides, but their `buffer` and `offset` are only valid from `Task::bind` on. The rest lasts for the call.
struct Operands {
  /// With concrete shapes, and the contents of host inputs.
  const ir::Call& call;
  /// One for each of the node's inputs, the epilogue's too; null for host inputs and for those that the kernel keeps.
  std::span<const View* const> inputs;
  std::span<const View* const> outputs;
  /// For a movement op, the copies to make: collapsed, not empty, in the views' own strides, and without those that
  /// aliasing has made needless.
  std::span<const ir::Region> regions;
  /// The task will only be asked how much memory it needs, and the kernel may not have been loaded yet.
  bool is_rehearsal = false;
};

/// A kernel prepared for one set of shapes. It belongs to one request, and its device's Queue knows how to run it.
class Task {
 public:
  virtual ~Task() = default;

  /// Working memory that is the task's own while it runs. It is planned with the tensors.
  virtual size_t scratch_bytes() const { return 0; }
  /// Working memory that the queue must hold for it. All tasks share that.
  virtual size_t queue_bytes() const { return 0; }
  /// Called before the first run, and again whenever a view or the scratch has moved.
  virtual void bind(const Buffer* scratch, size_t scratch_offset) = 0;
  /// The algorithm, for profiles.
  virtual std::string algorithm() const = 0;
};

/// One node on one device. It is immutable, and all requests share it.
class Kernel {
 public:
  virtual ~Kernel() = default;

  /// It never builds a program or packs a weight: it chooses among algorithms that read what the kernel already holds.
  virtual std::unique_ptr<Task> prepare(const Operands& operands) const = 0;

  /// Whether the kernel took a copy of this constant input when it was created, so that it needs no view of it.
  virtual bool keeps_input(int /*index*/) const { return false; }
  /// Whether the kernel honours `View::row_stride` on all operands. If not, it is only given dense ones.
  virtual bool takes_row_strides() const { return false; }
  /// Whether output 0 may be the very memory of this input, if their types, sizes and strides agree and the node reads
  /// that memory through no other input.
  virtual bool may_overwrite(int /*index*/) const { return false; }
};

}  // namespace tannin::runtime
