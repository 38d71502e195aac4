#pragma once

#include <span>

#include "plugins/gpu/driver/context.hpp"

namespace tannin::gpu {

/// Pinned host memory for one queue's transfers. A discrete GPU copies to and from it while it computes for other
/// queues, which it cannot do with ordinary memory.
class Staging {
 public:
  Staging(const Context& context, cl_command_queue queue) : context_(context), queue_(queue) {}
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  ~Staging() { release(); }

  /// Memory that is the caller's until `reset`. Null if there is no room; there will be, if the demand recurs.
  std::byte* take(size_t bytes);
  /// Takes everything back. The queue must be idle.
  void reset();

 private:
  void release();

  const Context& context_;
  cl_command_queue queue_;
  Owned<cl_mem> memory_;
  std::span<std::byte> mapped_;
  size_t taken_ = 0;
  size_t demand_ = 0;
};

}  // namespace tannin::gpu
