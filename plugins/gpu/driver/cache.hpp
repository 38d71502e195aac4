#pragma once

#include <filesystem>
#include <string>

namespace tannin::gpu {

/// A driver's binary in the user's cache folder. A cache only saves time, so nothing here throws.
class CacheEntry {
 public:
  /// `key` is all that the binary depends on.
  CacheEntry(const std::string& folder, std::string key);

  /// Empty unless the file is whole and was stored under this very key.
  std::string load() const;
  /// Other processes see the old file or the new one, never a part.
  void store(const std::string& binary) const;

 private:
  std::string key_;
  std::filesystem::path path_;
};

}  // namespace tannin::gpu
