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

std::byte* Staging::take(size_t bytes) {
  if (context_.hardware().shares_host_memory || bytes > most_pinned_bytes) return nullptr;
  bytes = ir::round_up(bytes, cache_line);
  demand_ += bytes;
  if (taken_ + bytes > mapped_.size()) return nullptr;
  return mapped_.data() + std::exchange(taken_, taken_ + bytes);
}

// Transfers work without pinned memory, so a failure to get it is no error.
void Staging::reset() {
  taken_ = 0;
  const size_t demand = std::min(std::exchange(demand_, 0), most_pinned_bytes);
  if (demand <= mapped_.size()) return;
  release();
  const size_t size = std::bit_ceil(demand);
  memory_.reset(clCreateBuffer(context_.handle(), CL_MEM_ALLOC_HOST_PTR, size, nullptr, nullptr));
  if (!memory_) return;
  void* address = clEnqueueMapBuffer(queue_, memory_.get(), CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, size, 0, nullptr,
                                     nullptr, nullptr);
  if (address != nullptr) mapped_ = {static_cast<std::byte*>(address), size};
}

void Staging::release() {
  if (!mapped_.empty()) {
    clEnqueueUnmapMemObject(queue_, memory_.get(), mapped_.data(), 0, nullptr, nullptr);
    clFinish(queue_);
  }
  mapped_ = {};
  memory_.reset();
}

}  // namespace tannin::gpu
