#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>

namespace tannin::system {

/// A file held open for reading. It stays readable if it is deleted or renamed over. Any thread may read.
class File {
 public:
  explicit File(std::filesystem::path path);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  const std::filesystem::path& path() const { return path_; }
  uint64_t size() const { return size_; }

  /// Fills `destination` from `offset` on. Throws if the file has been written to since it was opened.
  void read(uint64_t offset, std::span<std::byte> destination) const;

 private:
  std::filesystem::path path_;
  int descriptor_;
  uint64_t size_ = 0;
  int64_t modified_ns_ = 0;
};

}  // namespace tannin::system
