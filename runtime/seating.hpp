#pragma once

#include <atomic>
#include <deque>
#include <mutex>

#include "runtime/plugin.hpp"
#include "system/processor.hpp"

namespace tannin::runtime {

/// How many streams and threads a model has on the host's processor, and where they run. Any thread may use it.
class Seating {
 public:
  struct Stream {
    /// For each of its threads, the CPUs that it keeps to. Empty if the system may choose.
    std::vector<std::vector<int>> places;
    std::atomic<int> users = 0;
  };
  struct Leave {
    void operator()(Stream* stream) const { --stream->users; }
  };
  using Seat = std::unique_ptr<Stream, Leave>;

  Seating(Settings wanted, const system::Processor& processor);

  /// With every choice made.
  const Settings& settings() const { return settings_; }
  /// The stream with the fewest users, or null if no thread has a place. `last` is the one that the caller had before,
  /// whose memory and caches it would find again.
  Seat take(size_t& last);

 private:
  Settings settings_;
  std::deque<Stream> streams_;
  std::mutex mutex_;
};

}  // namespace tannin::runtime
