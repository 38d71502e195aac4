#pragma once

#include <atomic>
#include <condition_variable>
#include <list>
#include <memory>
#include <mutex>

#include "system/process.hpp"

namespace tannin::runtime {

/// Lets a number of threads in at once, in the order in which they came.
class Turnstile {
  struct Leave {
    void operator()(Turnstile* turnstile) const;
  };

 public:
  using Pass = std::unique_ptr<Turnstile, Leave>;

  /// Waits for one of `places`. Throws Cancelled if the flag is set meanwhile.
  [[nodiscard]] Pass enter(int places, const std::atomic<bool>& cancelled);

 private:
  std::mutex mutex_;
  int inside_ = 0;
  std::list<std::condition_variable*> line_;
  int generation_ = system::process_generation();
};

}  // namespace tannin::runtime
