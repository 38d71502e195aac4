#include "runtime/execution/allocation.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

namespace tannin::runtime {

Address Allocation::reserve(Backend& backend, size_t bytes, Purpose purpose, bool is_exact) {
  bytes = std::max<size_t>(bytes, 1);
  if (!is_exact) bytes = surplus_.bytes_to_hold(size(), bytes);
  if (!is_exact && bytes > size()) bytes = grown_size(backend, bytes);
  if (bytes == size()) return address();
  if (buffer_ && buffer_->resize(bytes)) {
    adopt(std::move(buffer_));
  } else {
    buffer_.reset();
    adopt(backend.allocate(bytes, purpose));
  }
  return address();
}

size_t Allocation::grown_size(const Backend& backend, size_t bytes) const {
  const size_t ample = std::min(size() + size() / 8, backend.largest_buffer());
  return ample > bytes && ample - size() <= backend.ledger()->room_for(ample).free() ? ample : bytes;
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
