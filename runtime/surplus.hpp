#pragma once

#include <cstddef>

namespace tannin::runtime {

/// Decides when memory that grew for a large input is given back: once several runs in a row have used half of it or
/// less. Each time that proves a mistake it waits longer, so that inputs of mixed sizes do not pay for fresh memory
/// again and again.
class Surplus {
 public:
  explicit Surplus(int uses_in_a_run = 1) : uses_in_a_run_(uses_in_a_run) {}

  /// Notes a use, and returns the bytes to hold from now on: at least `used`, and just that if it exceeds `held`.
  size_t bytes_to_hold(size_t held, size_t used);

 private:
  int uses_in_a_run_;
  int runs_to_wait_ = 3;
  bool has_shrunk_ = false;
  int small_uses_ = 0;
  size_t largest_small_use_ = 0;
};

}  // namespace tannin::runtime
