#pragma once

// The system grants more memory than it has, and ends the process when that is touched. So the library's large blocks
// are checked before they are taken: those of `Memory`, and those of its containers, whose calls of `new` the linker
// leads through here.

#include <cstddef>
#include <functional>

namespace tannin::system {

/// Throws unless the machine or the container, and this thread's HeapMeter, have room for another block.
void admit_block(size_t bytes);
void dismiss_block(size_t bytes);

/// While it lives, it follows the large blocks that the library takes and frees on this thread.
class HeapMeter {
 public:
  /// `on_change` is given their total. It may refuse a larger one by throwing.
  explicit HeapMeter(std::function<void(size_t)> on_change);
  HeapMeter(const HeapMeter&) = delete;
  HeapMeter& operator=(const HeapMeter&) = delete;
  ~HeapMeter();

 private:
  friend void admit_block(size_t bytes);
  friend void dismiss_block(size_t bytes);
  void change_to(size_t total);

  std::function<void(size_t)> on_change_;
  HeapMeter* outer_;
  size_t total_ = 0;
};

}  // namespace tannin::system
