#include "runtime/execution/allocation.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

namespace tannin::runtime {
namespace {

// Less is not worth giving back.
constexpr size_t least_surplus = 1 << 20;
constexpr int most_patience = 1024;

}  // namespace

Address Allocation::reserve(Backend& backend, size_t bytes, Purpose purpose, bool is_exact) {
  bytes = std::max<size_t>(bytes, 1);
  if (!is_exact) bytes = bytes > size() ? grown_size(backend, bytes) : kept_size(bytes);
  if (bytes == size()) return address();
  if (buffer_ && buffer_->resize(bytes)) {
    adopt(std::move(buffer_));
  } else {
    buffer_.reset();
    adopt(backend.allocate(bytes, purpose));
  }
  return address();
}

size_t Allocation::grown_size(const Backend& backend, size_t bytes) {
  if (std::exchange(has_shrunk_, false)) patience_ = std::min(4 * patience_, most_patience);
  small_uses_ = 0;
  const size_t ample = std::min(size() + size() / 8, backend.largest_buffer());
  return ample > bytes && ample - size() <= backend.ledger()->room_for(ample).free() ? ample : bytes;
}

size_t Allocation::kept_size(size_t bytes) {
  largest_small_use_ = small_uses_ == 0 ? bytes : std::max(largest_small_use_, bytes);
  small_uses_ = bytes <= size() / 2 && size() - bytes >= least_surplus ? small_uses_ + 1 : 0;
  if (small_uses_ < patience_ * uses_in_a_run_) return size();
  small_uses_ = 0;
  has_shrunk_ = true;
  return largest_small_use_;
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
