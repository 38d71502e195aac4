#pragma once

#include <cstddef>
#include <memory>

namespace tannin::system {

/// Uninitialised host memory, aligned to a cache line. Large blocks are mapped on huge pages, which makes first touch
/// several times cheaper, and go straight back to the system when freed.
class Memory {
 public:
  static constexpr size_t alignment = 64;

  Memory() = default;
  /// Throws an Exception that names the size if the system refuses it.
  explicit Memory(size_t bytes);

  std::byte* data() const { return block_.get(); }
  size_t size() const { return block_ ? block_.get_deleter().bytes : 0; }

 private:
  struct Release {
    size_t bytes;
    void operator()(std::byte* block) const;
  };
  std::unique_ptr<std::byte, Release> block_;
};

}  // namespace tannin::system
