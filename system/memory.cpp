#include "system/memory.hpp"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <tuple>

#include "system/error.hpp"
#include "system/heap.hpp"

namespace tannin::system {
namespace {

constexpr size_t huge_page = size_t{2} << 20;
constexpr size_t largest_block = size_t{1} << 46;
// Aligning a block takes glibc several times as long as a plain allocation, and leaves holes in its heap.
constexpr size_t largest_padded_block = 4096;

// Mapped memory and padding have no red zones, so under AddressSanitizer every block is an exact one from the heap.
#ifdef __SANITIZE_ADDRESS__
constexpr bool has_red_zones = true;
#else
constexpr bool has_red_zones = false;
#endif

bool is_mapped(size_t bytes) { return !has_red_zones && bytes >= huge_page; }

// Address space for a block that starts on a huge page. The untouched slack costs no memory.
size_t reserved(size_t bytes) { return (bytes + huge_page - 1) / huge_page * huge_page; }

void* map(size_t bytes) {
  const size_t length = reserved(bytes);
  void* mapping = mmap(nullptr, length + huge_page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return nullptr;
  const size_t lead = -reinterpret_cast<uintptr_t>(mapping) % huge_page;
  std::byte* block = static_cast<std::byte*>(mapping) + lead;
  if (lead != 0) munmap(mapping, lead);
  munmap(block + length, huge_page - lead);
  return block;
}

void* allocate(size_t bytes) {
  admit_block(bytes);
  if (bytes > largest_block) return nullptr;
  if (is_mapped(bytes)) return map(bytes);
  void* block = nullptr;
  return posix_memalign(&block, Memory::alignment, bytes == 0 ? 1 : bytes) == 0 ? block : nullptr;
}

// The deleter of a shared block, by which `discard_tail` knows one.
struct Owner {
  Memory memory;
  void operator()(void* /*block*/) { memory = {}; }
};

}  // namespace

Memory::Memory(size_t bytes) : block_(static_cast<std::byte*>(allocate(bytes)), Release{bytes}) {
  require(block_ != nullptr, "Out of host memory: the system refused {} bytes. Use smaller inputs or free some memory.",
          bytes);
}

bool Memory::resize(size_t bytes) {
  if (!is_mapped(size()) || !is_mapped(bytes)) return false;
  void* place = map(bytes);
  if (place == nullptr) return false;
  if (mremap(data(), reserved(size()), reserved(bytes), MREMAP_MAYMOVE | MREMAP_FIXED, place) == MAP_FAILED) {
    munmap(place, reserved(bytes));
    return false;
  }
  std::ignore = block_.release();
  block_ = {static_cast<std::byte*>(place), Release{bytes}};
  return true;
}

void Memory::renew_in_huge_pages() const {
  if (is_mapped(size()) && madvise(data(), reserved(size()), MADV_HUGEPAGE) == 0)
    madvise(data(), reserved(size()), MADV_DONTNEED);
}

void Memory::Release::operator()(std::byte* block) const {
  if (is_mapped(bytes)) {
    munmap(block, reserved(bytes));
  } else {
    std::free(block);
  }
  dismiss_block(bytes);
}

std::shared_ptr<void> shared_memory(size_t bytes) {
  if (bytes > largest_padded_block || has_red_zones) {
    Memory memory(bytes);
    std::byte* block = memory.data();
    return {block, Owner{std::move(memory)}};
  }
  const auto padded = std::make_shared_for_overwrite<std::byte[]>(bytes + Memory::alignment);
  return {padded, padded.get() + -reinterpret_cast<uintptr_t>(padded.get()) % Memory::alignment};
}

void discard_tail(const std::shared_ptr<void>& block, size_t kept_bytes) {
  const Owner* owner = std::get_deleter<Owner>(block);
  if (owner == nullptr || !is_mapped(owner->memory.size())) return;
  const auto page = static_cast<size_t>(getpagesize());
  const size_t start = (kept_bytes + page - 1) / page * page;
  if (start < owner->memory.size()) madvise(owner->memory.data() + start, owner->memory.size() - start, MADV_DONTNEED);
}

void prefer_huge_pages(std::span<std::byte> block) {
  if (is_mapped(block.size())) madvise(block.data(), reserved(block.size()), MADV_HUGEPAGE);
}

void trim_heap() { malloc_trim(0); }

}  // namespace tannin::system
