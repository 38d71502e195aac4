#pragma once

#include <memory>
#include <vector>

#include "runtime/execution/aliasing.hpp"
#include "runtime/execution/allocation.hpp"
#include "runtime/execution/routine.hpp"

namespace tannin::runtime {

/// A kernel prepared for one set of shapes. The plans of one request share it while its step sees no change.
struct Launch {
  /// The inputs that the step reads, and then its outputs.
  std::vector<int> slots;
  std::vector<View> views;
  std::vector<size_t> needless_regions;
  /// What the task was last bound to: each view, and then the scratch.
  std::vector<Address> bound;
  /// Null if there is nothing to do.
  std::unique_ptr<Task> task;
};

/// A segment, made ready for one set of shapes: its tasks and the place of each tensor.
class Plan {
 public:
  /// Memory that takes the place of a block in the arena.
  struct StandIn {
    int block;
    Address address;
  };

  /// Bytes on either side of each block in a guarded routine: a few of the widest vectors.
  static constexpr size_t guard_bytes = 2 * ArenaLayout::alignment;

  /// A block of the arena: the memory of a slot, or the scratch of a step.
  struct Block {
    int slot;
    Lifetime lifetime;
  };
  static constexpr int scratch = -1;

  /// `known` is by value number. Whatever has not changed since `before` is taken from it. The plan of a
  /// rehearsal cannot be bound.
  Plan(const Routine& routine, const Segment& segment, std::span<const SharedFact> known, const Plan* before,
       bool is_rehearsal = false);

  bool suits(std::span<const SharedFact> known) const;

  const Segment& segment() const { return segment_; }
  const SharedFact& fact(int slot) const { return shapes_.facts[slot]; }
  /// It has a spot for each of `blocks`.
  const ArenaLayout& layout() const { return layout_; }
  Peak peak() const { return peak_of(lifetimes()); }
  /// All of the layout. Scratch is what the busiest step has of it.
  Usage arena_usage() const;
  Purpose purpose_of(const Block& block) const;
  size_t table_bytes() const { return table_bytes_; }
  /// Blocks, other than the arena's and the constants, that `bind` asks for.
  const std::vector<int>& foreign_blocks() const { return foreign_blocks_; }
  const std::vector<Block>& blocks() const { return blocks_; }
  /// Null for a step without a task.
  const Launch* launch(size_t step) const {
    return launches_[step] && launches_[step]->task ? launches_[step].get() : nullptr;
  }

  /// Tells each task whose operands have moved. `foreign` has an address for each of `foreign_blocks`.
  void bind(std::span<const Allocation> arena, std::span<const Address> foreign, std::span<const StandIn> stand_ins,
            Queue& queue);
  /// These two are valid after `bind`.
  Address address(int slot) const { return starts_[aliases_.places[slot].block] + aliases_.places[slot].offset; }
  Address address(const Block& block) const;
  int block_of(int slot) const { return aliases_.places[slot].block; }
  /// The block of the arena that holds just the slot's elements, dense, if there is one and it has this home.
  std::optional<int> block_filled_by(int slot, Home home) const;

 private:
  std::shared_ptr<Launch> prepare(size_t position, bool is_rehearsal) const;
  bool may_reuse(const Plan& before, size_t position) const;
  int64_t row_stride_of(int slot) const;
  void lay_out();
  std::vector<Lifetime> lifetimes() const;
  void write_table(Queue& queue);

  const Routine& routine_;
  const Segment& segment_;
  Shapes shapes_;
  Aliases aliases_;
  std::vector<Block> blocks_;
  ArenaLayout layout_;
  size_t guard_;
  std::vector<int> foreign_blocks_;
  /// The inferred tensors that kernels read, with their offsets in it. It is written when the plan is first bound.
  Allocation table_;
  std::vector<std::pair<int, size_t>> tabled_;
  size_t table_bytes_ = 0;
  /// By block slot, and by step.
  std::vector<Address> starts_;
  std::vector<Address> scratch_starts_;
  std::vector<std::shared_ptr<Launch>> launches_;
};

}  // namespace tannin::runtime
