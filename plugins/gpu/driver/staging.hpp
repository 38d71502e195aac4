#pragma once

#include "plugins/gpu/driver/tensors.hpp"

namespace tannin::gpu {

/// Pinned memory through which one queue's transfers of ordinary memory go.
class Staging {
 public:
  explicit Staging(const Context& context) : context_(context) {}

  /// A stand-in for `memory` that is the caller's until `reset`. Null if none is needed, or if there is no room; there
  /// will be, if the demand recurs.
  std::byte* take(std::span<const std::byte> memory);
  /// Takes everything back. The queue must be idle.
  void reset();

 private:
  size_t size() const { return pinned_ ? pinned_->size() : 0; }

  const Context& context_;
  std::shared_ptr<ir::DeviceMemory> pinned_;
  runtime::Ledger::Charge charge_{runtime::Ledger::host(), runtime::Purpose::scratch, 0};
  size_t taken_ = 0;
  size_t demand_ = 0;
};

}  // namespace tannin::gpu
