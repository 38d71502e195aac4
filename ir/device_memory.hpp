#pragma once

#include <cstddef>
#include <span>

namespace tannin::ir {

/// The memory of a Tensor that a device's driver holds. Any thread may use it.
class DeviceMemory {
 public:
  virtual ~DeviceMemory() = default;

  virtual size_t size() const = 0;
  /// Null if it lies on the device, where only `read` and `write` reach it.
  virtual std::byte* host() const = 0;
  /// The driver's name for it: a cl_mem.
  virtual void* handle() const = 0;
  /// These copy its first bytes, and wait.
  virtual void read(std::span<std::byte> destination) const = 0;
  virtual void write(std::span<const std::byte> source) const = 0;
};

}  // namespace tannin::ir
