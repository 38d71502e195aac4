#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "runtime/plugin.hpp"

namespace tannin::runtime {

/// A position in a device's memory.
struct Address {
  const Buffer* buffer = nullptr;
  size_t offset = 0;
  /// Tells a new buffer from a freed one that had the same pointer.
  uint64_t serial = 0;

  Address operator+(size_t bytes) const { return {buffer, offset + bytes, serial}; }
  bool operator==(const Address&) const = default;
};

/// A buffer that is only replaced when it no longer serves. Nothing that uses it may be queued at that time.
class Allocation {
 public:
  /// The contents are lost if it has to change. Unless `is_exact`, it never shrinks, and grows by more than is asked,
  /// so that sizes that creep up cause few allocations.
  Address reserve(Backend& backend, size_t bytes, Purpose purpose, bool is_exact);
  Address borrow(Backend& backend, std::span<std::byte> memory);

  Address address() const { return {buffer_.get(), 0, serial_}; }

 private:
  void adopt(std::unique_ptr<Buffer> buffer);

  std::unique_ptr<Buffer> buffer_;
  uint64_t serial_ = 0;
};

}  // namespace tannin::runtime
