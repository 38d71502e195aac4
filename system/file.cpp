#include "system/file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "system/error.hpp"

namespace tannin::system {
namespace {

int64_t modified_ns(const struct stat& status) {
  return status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec;
}

std::string last_error() { return std::generic_category().message(errno); }

}  // namespace

// O_NONBLOCK keeps a named pipe from blocking the open; it does nothing to a regular file.
File::File(std::filesystem::path path)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0) fail("Cannot open {}: {}.", path_.string(), last_error());
  struct stat status{};
  if (fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) {
    close(descriptor_);
    fail("Cannot open {}: it is {}.", path_.string(), S_ISDIR(status.st_mode) ? "a folder" : "not a regular file");
  }
  size_ = status.st_size;
  modified_ns_ = modified_ns(status);
}

File::~File() { close(descriptor_); }

void File::read(uint64_t offset, std::span<std::byte> destination) const {
  while (!destination.empty()) {
    const ssize_t count = pread(descriptor_, destination.data(), destination.size(), static_cast<off_t>(offset));
    if (count == 0) break;
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail("Cannot read {}: {}.", path_.string(), last_error());
    offset += count;
    destination = destination.subspan(count);
  }
  // Checked after reading, so that a write that raced with the read is seen too.
  struct stat status{};
  if (fstat(descriptor_, &status) != 0 || static_cast<uint64_t>(status.st_size) != size_ ||
      modified_ns(status) != modified_ns_) {
    fail("{} has changed since the model was read. Read the model again.", path_.string());
  }
  if (!destination.empty()) fail("Cannot read {}: it ends after {} bytes.", path_.string(), size_);
}

Mapping::Mapping(const File& file) : size_(file.size()) {
  if (size_ == 0) return;
  address_ = mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, file.descriptor_, 0);
  if (address_ == MAP_FAILED) fail("Cannot read {}: {}.", file.path().string(), last_error());
}

Mapping::~Mapping() {
  if (address_ != nullptr) munmap(address_, size_);
}

}  // namespace tannin::system
