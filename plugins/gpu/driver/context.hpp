#pragma once

#include <functional>
#include <memory>
#include <span>

#include "plugins/gpu/driver/hardware.hpp"
#include "plugins/gpu/driver/programs.hpp"
#include "runtime/buffer.hpp"

namespace tannin::gpu {

class DeviceBuffer final : public runtime::Buffer {
 public:
  DeviceBuffer(Owned<cl_mem> memory, size_t size, runtime::Ledger::Charge charge)
      : Buffer(size, nullptr, std::move(charge)), memory_(std::move(memory)) {}

  /// For a buffer that a Context made, or null.
  static cl_mem handle(const Buffer* buffer) {
    return buffer == nullptr ? nullptr : static_cast<const DeviceBuffer*>(buffer)->memory_.get();
  }

 private:
  Owned<cl_mem> memory_;
};

using BufferPointer = std::unique_ptr<runtime::Buffer>;

/// One device's memory and programs, which all models compiled for it share, and where to charge buffers. Any thread
/// may use it.
class Context {
 public:
  Context(Hardware hardware, std::shared_ptr<runtime::Ledger> ledger);
  /// The same device, for one model.
  Context(const Context& device, std::shared_ptr<runtime::Ledger> ledger)
      : shared_(device.shared_), ledger_(std::move(ledger)) {}

  const std::shared_ptr<runtime::Ledger>& ledger() const { return ledger_; }
  const Hardware& hardware() const { return shared_->hardware; }
  cl_context handle() const { return shared_->context.get(); }
  Programs& programs() { return shared_->programs; }
  Owned<cl_command_queue> make_queue(bool profiling) const;

  /// Throws if no buffer can have so many bytes.
  void check_size(size_t bytes) const;
  /// Throws, with the sizes, if the device cannot hold it.
  BufferPointer allocate(size_t bytes, runtime::Purpose purpose) const;
  /// A read-only copy of a little data, made without waiting for any queue.
  BufferPointer copy_of(std::span<const std::byte> contents, runtime::Purpose purpose) const;
  /// Copies a part of a buffer from the host, and waits.
  void write(const runtime::Buffer& buffer, size_t offset, std::span<const std::byte> contents) const;
  /// Lets `fill` write all of a buffer as host memory, and waits.
  void fill(const runtime::Buffer& buffer, const std::function<void(std::byte*)>& fill) const;

 private:
  BufferPointer make_buffer(size_t bytes, runtime::Purpose purpose, cl_mem_flags flags, const void* contents) const;

  struct Shared {
    explicit Shared(Hardware device);

    Hardware hardware;
    Owned<cl_context> context;
    Owned<cl_command_queue> uploads;
    Programs programs;
  };

  std::shared_ptr<Shared> shared_;
  std::shared_ptr<runtime::Ledger> ledger_;
};

}  // namespace tannin::gpu
