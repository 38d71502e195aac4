#include "runtime/execution/arena.hpp"

#include <algorithm>

namespace tannin::runtime {

std::span<const Allocation> Arena::reserve(const Plan& plan) {
  Backend& backend = routine_.backend();
  const std::vector<size_t>& sizes = plan.layout().buffer_bytes;
  while (buffers_.size() < sizes.size()) buffers_.emplace_back(static_cast<int>(routine_.segments().size()));
  size_t growth = 0;
  for (size_t i = 0; i < sizes.size(); ++i) growth += sizes[i] - std::min(sizes[i], buffers_[i].size());
  if (growth != 0) backend.ledger()->require_room(Purpose::activations, growth);

  bool has_changed = false;
  for (size_t i = 0; i < buffers_.size(); ++i) {
    const Address before = buffers_[i].address();
    const size_t bytes = i < sizes.size() ? sizes[i] : 0;
    try {
      has_changed |= buffers_[i].reserve(backend, bytes, Purpose::activations, routine_.is_sanitized()) != before;
    } catch (...) {
      ports_ = {};
      scratch_ = {};
      throw;
    }
  }
  if (has_changed) {
    const Usage usage = plan.arena_usage();
    ports_ = {backend.ledger(), Purpose::ports, usage[Purpose::ports], Purpose::activations};
    scratch_ = {backend.ledger(), Purpose::scratch, usage[Purpose::scratch], Purpose::activations};
  }
  return buffers_;
}

}  // namespace tannin::runtime
