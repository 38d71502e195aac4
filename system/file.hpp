#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string_view>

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
  friend class Mapping;

  std::filesystem::path path_;
  int descriptor_;
  uint64_t size_ = 0;
  int64_t modified_ns_ = 0;
};

/// A whole file as memory, of which only the pages that are touched get read. It is for parsing, and is not to be kept:
/// unlike `File::read`, it cannot report that the file was cut short meanwhile.
class Mapping {
 public:
  explicit Mapping(const File& file);
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping();

  std::string_view content() const { return {static_cast<const char*>(address_), size_}; }

 private:
  void* address_ = nullptr;
  size_t size_;
};

}  // namespace tannin::system
