#include "plugins/gpu/driver/staging.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace tannin::gpu {
namespace {

// Pinned memory cannot be swapped out, so a request holds no more than a batch of images needs.
constexpr size_t most_pinned_bytes = 64 << 20;
constexpr int64_t cache_line = 64;

}  // namespace

std::byte* Staging::take(std::span<const std::byte> memory) {
  if (memory.empty() || memory.size() > most_pinned_bytes || is_pinned(context_, memory)) return nullptr;
  const size_t bytes = ir::round_up(std::ssize(memory), cache_line);
  demand_ += bytes;
  if (taken_ + bytes > size()) return nullptr;
  return pinned_->host() + std::exchange(taken_, taken_ + bytes);
}

void Staging::reset() {
  taken_ = 0;
  const size_t demand = std::min(std::exchange(demand_, 0), most_pinned_bytes);
  if (demand <= size() || context_.hardware().shares_host_memory) return;
  const size_t bytes = std::bit_ceil(demand);
  if (runtime::Ledger::host()->room_for(bytes).free() < bytes) return;
  pinned_.reset();
  pinned_ = pinned_memory(context_, bytes);
  charge_.resize(size());
}

}  // namespace tannin::gpu
