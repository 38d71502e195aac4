#include "runtime/execution/allocation.hpp"

#include <algorithm>
#include <atomic>

namespace tannin::runtime {

Address Allocation::reserve(Backend& backend, size_t bytes, Purpose purpose, bool is_exact) {
  bytes = std::max<size_t>(bytes, 1);
  const size_t held = buffer_ ? buffer_->size() : 0;
  if (is_exact ? held == bytes : held >= bytes) return address();
  if (!is_exact) bytes = std::max(bytes, std::min(held + held / 8, backend.largest_buffer()));
  buffer_.reset();
  adopt(backend.allocate(bytes, purpose));
  return address();
}

Address Allocation::borrow(Backend& backend, std::span<std::byte> memory) {
  if (!buffer_ || buffer_->host() != memory.data() || buffer_->size() != memory.size()) adopt(backend.borrow(memory));
  return address();
}

void Allocation::adopt(std::unique_ptr<Buffer> buffer) {
  static std::atomic<uint64_t> count = 0;
  buffer_ = std::move(buffer);
  serial_ = ++count;
}

}  // namespace tannin::runtime
