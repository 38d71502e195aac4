#pragma once

// The memory planner: from lifetimes to offsets.

#include <cstddef>
#include <span>
#include <vector>

namespace tannin::runtime {

/// A block of memory that is in use from step `first` to step `last`, both included.
struct Lifetime {
  size_t bytes = 0;
  int first = 0;
  int last = 0;
};

struct ArenaLayout {
  /// Two cache lines, which is also one memory transaction of a GPU.
  static constexpr size_t alignment = 128;

  struct Spot {
    size_t buffer = 0;
    size_t offset = 0;
  };

  /// One for each block.
  std::vector<Spot> spots;
  /// None is zero.
  std::vector<size_t> buffer_bytes;

  size_t total() const;
};

/// The step at which the most bytes are in use. No layout can be smaller.
struct Peak {
  size_t bytes = 0;
  int step = 0;
};
Peak peak_of(std::span<const Lifetime> blocks);

/// Largest first, each block takes the lowest offset at which it meets no other that is in use at the same time.
/// While that leaves the layout well above the peak, it is tried again with the blocks that stuck out placed first.
/// No block may exceed `largest_buffer`, and no buffer does.
ArenaLayout plan_memory(std::span<const Lifetime> blocks, size_t largest_buffer);

/// A buffer for each block, so that a sanitizer sees any access outside it.
ArenaLayout plan_apart(std::span<const Lifetime> blocks);

}  // namespace tannin::runtime
