#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <string>

namespace tannin::gpu {

/// What trials on one device have shown. Any thread may use it.
class Findings {
 public:
  /// Runs `trial` unless its key is known. One runs at a time, so that none disturbs another's timings.
  std::string find(const std::string& key, const std::function<std::string()>& trial) {
    const std::scoped_lock lock(mutex_);
    if (!known_.contains(key)) known_.emplace(key, trial());
    return known_[key];
  }

 private:
  std::mutex mutex_;
  std::map<std::string, std::string> known_;
};

}  // namespace tannin::gpu
