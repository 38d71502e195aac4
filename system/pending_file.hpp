#pragma once

#include <filesystem>
#include <fstream>

namespace tannin::system {

/// A file that is written under a draft's name, and takes its own only once all of it is on the disk.
class PendingFile {
 public:
  explicit PendingFile(const std::filesystem::path& path);
  /// Removes the draft, unless it is to be kept.
  ~PendingFile();

  const std::filesystem::path& draft() const { return draft_; }
  std::ostream& stream() { return stream_; }
  /// Returns once the draft is on the disk. Throws if any of it could not be written.
  void close();
  void keep_draft() { keeps_draft_ = true; }
  /// After `close`.
  void publish();

 private:
  void check(bool has_worked) const;

  std::filesystem::path path_;
  std::filesystem::path draft_;
  std::ofstream stream_;
  bool keeps_draft_ = false;
};

}  // namespace tannin::system
