#pragma once

#include "plugins/gpu/driver/task.hpp"

namespace tannin::gpu {

/// Lines of 64-bit keys in a task's scratch, for a program that has sort.cl.
class KeyLines {
 public:
  enum class By : uint8_t { whole_key = 0, low_half = 32 };

  KeyLines(Task& task, const Program& program, int64_t lines, int64_t length);

  /// For launches that are added to the task before the next sort.
  const Memory& keys() const { return keys_; }
  /// Puts the `kept` least keys of each line at its start, in order, and drops the others. No line moves.
  void sort(int64_t kept, By by = By::whole_key);

 private:
  Task& task_;
  const Program& program_;
  int64_t lines_;
  int64_t pitch_;
  int64_t length_;
  Memory keys_;
  Memory spare_;
};

/// A binary search of so many keys, in multiply-adds.
double search_cost(int64_t keys);

}  // namespace tannin::gpu
