#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "runtime/plugin.hpp"
#include "runtime/surplus.hpp"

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
  explicit Allocation(int uses_in_a_run) : uses_in_a_run_(uses_in_a_run), surplus_(uses_in_a_run) {}
  Allocation() = default;

  /// The contents are lost. Unless `is_exact`, it grows by more than is asked, so that sizes that creep up cause few
  /// allocations, and gives back its surplus.
  Address reserve(Backend& backend, size_t bytes, Purpose purpose, bool is_exact);
  Address borrow(Backend& backend, std::span<std::byte> memory);
  void adopt(std::unique_ptr<Buffer> buffer);

  Address address() const { return {buffer_.get(), 0, serial_}; }
  size_t size() const { return buffer_ ? buffer_->size() : 0; }

 private:
  size_t grown_size(const Backend& backend, size_t bytes) const;
  void settle_in_time(size_t bytes);

  std::unique_ptr<Buffer> buffer_;
  uint64_t serial_ = 0;
  int uses_in_a_run_ = 1;
  Surplus surplus_;
  /// Until the buffer has settled: how often it has been used, and how much of it last.
  bool has_settled_ = false;
  int uses_ = 0;
  size_t last_bytes_ = 0;
};

}  // namespace tannin::runtime
