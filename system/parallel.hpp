#pragma once

#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

namespace tannin::system {

/// Calls work(index) for each index below `count`, on at most `threads` threads, of which the caller's is one. They are
/// started for this call, so it is for slow work. After an exception no more is begun, and the caller gets one.
void in_parallel(size_t count, size_t threads, const auto& work) {
  std::atomic<size_t> next = 0;
  const auto drain = [&] {
    try {
      for (size_t index = next++; index < count; index = next++) work(index);
    } catch (...) {
      next = count;
      throw;
    }
  };
  std::vector<std::future<void>> others;
  for (size_t i = 1; i < std::min(threads, count); ++i) others.push_back(std::async(std::launch::async, drain));
  drain();
  for (std::future<void>& other : others) other.get();
}

}  // namespace tannin::system
