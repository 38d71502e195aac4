#pragma once

#include <cstddef>
#include <memory>
#include <span>

namespace tannin::system {

/// Uninitialised host memory, aligned to a cache line. Large blocks go straight back to the system when freed.
class Memory {
 public:
  static constexpr size_t alignment = 64;

  Memory() = default;
  /// Throws an Exception that names the size if the machine or the container has no room for it.
  explicit Memory(size_t bytes);

  std::byte* data() const { return block_.get(); }
  size_t size() const { return block_ ? block_.get_deleter().bytes : 0; }
  /// Gives a large block another large size. It may move, but the pages that it has touched need no touching again.
  /// False, and nothing changes, if it cannot.
  bool resize(size_t bytes);
  /// Drops the contents of a large block, so that it comes back in huge pages when it is next touched.
  void renew_in_huge_pages() const;

 private:
  struct Release {
    size_t bytes;
    void operator()(std::byte* block) const;
  };
  std::unique_ptr<std::byte, Release> block_;
};

/// The same for a tensor. Most are tiny, and take one allocation together with their count of owners.
std::shared_ptr<void> shared_memory(size_t bytes);
/// Hands the pages after the first `kept_bytes` back to the system, if `shared_memory` mapped the block. They stay
/// usable, but lose their contents.
void discard_tail(const std::shared_ptr<void>& block, size_t kept_bytes);

/// Asks for huge pages, which make access some percent faster. Memory that is already filled is merged into them
/// slowly, in the background. That suits weights, since in a virtual machine that hands free memory back to its host, a
/// huge page is several times slower to touch first than the ordinary ones that it stands for.
void prefer_huge_pages(std::span<std::byte> block);

/// Hands the heap's unused pages back to the system.
void trim_heap();

}  // namespace tannin::system
