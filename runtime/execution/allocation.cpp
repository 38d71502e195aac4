#include "runtime/execution/allocation.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

#include "runtime/host_memory.hpp"

namespace tannin::runtime {

Address Allocation::reserve(Backend& backend, size_t bytes, Purpose purpose, bool is_exact) {
  bytes = std::max<size_t>(bytes, 1);
  if (purpose == Purpose::activations && buffer_ && !has_settled_) settle_in_time(bytes);
  last_bytes_ = bytes;
  if (!is_exact) bytes = surplus_.bytes_to_hold(size(), bytes);
  if (!is_exact && bytes > size()) bytes = grown_size(backend, bytes);
  if (bytes == size()) return address();
  if (buffer_ && buffer_->resize(bytes)) {
    adopt(std::move(buffer_));
  } else {
    buffer_.reset();
    has_settled_ = false;
    uses_ = 0;
    adopt(backend.allocate(bytes, purpose));
  }
  return address();
}

size_t Allocation::grown_size(const Backend& backend, size_t bytes) const {
  const size_t ample = std::min(size() + size() / 8, backend.largest_buffer());
  return ample > bytes && ample - size() <= backend.ledger()->room_for(ample).free() ? ample : bytes;
}

// Huge pages pay only in a buffer that is used again and again. A run at a new shape has enough to do.
void Allocation::settle_in_time(size_t bytes) {
  constexpr int most_unsettled_runs = 8;
  const int runs = ++uses_ / uses_in_a_run_;
  has_settled_ = runs >= (bytes == last_bytes_ ? 1 : most_unsettled_runs);
  if (has_settled_) settle(*buffer_);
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
