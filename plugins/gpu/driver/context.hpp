#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <span>

#include "plugins/gpu/driver/findings.hpp"
#include "plugins/gpu/driver/hardware.hpp"
#include "plugins/gpu/driver/programs.hpp"
#include "runtime/buffer.hpp"
#include "system/process.hpp"

namespace tannin::gpu {

class DeviceBuffer final : public runtime::Buffer {
 public:
  DeviceBuffer(Owned<cl_mem> memory, size_t size, runtime::Ledger::Charge charge = {}, const void* wrapped = nullptr)
      : Buffer(size, nullptr, std::move(charge)), memory_(std::move(memory)), wrapped_(wrapped) {}

  /// For a buffer that a Context made, or null.
  static cl_mem handle(const Buffer* buffer) {
    return buffer == nullptr ? nullptr : static_cast<const DeviceBuffer*>(buffer)->memory_.get();
  }
  /// Whether that place in the buffer is this very host memory.
  static bool wraps(const Buffer& buffer, size_t offset, const void* memory) {
    return offset == 0 && static_cast<const DeviceBuffer&>(buffer).wrapped_ == memory;
  }

 private:
  Owned<cl_mem> memory_;
  const void* wrapped_;
};

using BufferPointer = std::unique_ptr<runtime::Buffer>;

/// A part of a buffer that is seen as slices of rows of bytes. On the host it is dense.
struct Box {
  static Box of_bytes(size_t first, size_t count) { return {{first, 0, 0}, {count, 1, 1}}; }

  size_t first() const { return origin[0] + origin[1] * row_pitch + origin[2] * slice_pitch; }
  size_t bytes() const { return sizes[0] * sizes[1] * sizes[2]; }
  /// Drivers copy one stretch much faster than its rows.
  bool is_one_stretch() const {
    return (sizes[1] == 1 || row_pitch == sizes[0]) && (sizes[2] == 1 || slice_pitch == sizes[0] * sizes[1]);
  }

  /// Bytes, rows and slices.
  std::array<size_t, 3> origin;
  std::array<size_t, 3> sizes;
  size_t row_pitch = 0;
  size_t slice_pitch = 0;
};

/// Whether a wait may keep a core busy at first, which a short one needs to end on time.
enum class Wait : uint8_t { eager, asleep };

/// An event that completes with all that is in the queue, which is sent on its way.
Owned<cl_event> mark(cl_command_queue queue);

/// One device's memory and programs, which all models compiled for it share, and where to charge buffers. Any thread
/// may use it.
class Context {
 public:
  /// It retains the user's `context`, or if that is null makes one.
  Context(Hardware hardware, std::shared_ptr<runtime::Ledger> ledger, cl_context context = nullptr);
  /// The same device, for one model.
  Context(const Context& device, std::shared_ptr<runtime::Ledger> ledger)
      : shared_(device.shared_), ledger_(std::move(ledger)) {}

  const std::shared_ptr<runtime::Ledger>& ledger() const { return ledger_; }
  const Hardware& hardware() const { return shared_->hardware; }
  cl_context handle() const { return shared_->context.get(); }
  Programs& programs() { return shared_->programs; }
  Findings& findings() const { return shared_->findings; }
  /// The queue for copies that belong to no request.
  cl_command_queue transfers() const { return shared_->transfers.get(); }
  /// `hints` are keys and values that the device's extensions take.
  Owned<cl_command_queue> make_queue(bool profiling, std::span<const cl_queue_properties> hints = {}) const;

  /// Throws if no buffer can have so many bytes.
  void check_size(size_t bytes) const;
  /// Throws, with the sizes, if the device cannot hold it.
  BufferPointer allocate(size_t bytes, runtime::Purpose purpose) const;
  /// A read-only copy of a little data, made without waiting for any queue.
  BufferPointer copy_of(std::span<const std::byte> contents, runtime::Purpose purpose) const;
  /// Throws if the device has stalled. A copy that is queued then would outlive its memory, should the device wake.
  void require_answering() const;
  /// These two copy, and wait.
  void write(const runtime::Buffer& buffer, const Box& box, const std::byte* source) const;
  void read(const runtime::Buffer& buffer, const Box& box, std::byte* destination) const;

  // The driver's own waits have no deadline, so they are only called for work that is done. These two throw if the work
  // failed, or if the device does not answer.
  void await(cl_event event, Wait wait) const;
  /// Afterwards the host sees all that the queue's work wrote.
  void finish(cl_command_queue queue, Wait wait = Wait::eager) const;

 private:
  BufferPointer make_buffer(size_t bytes, runtime::Purpose purpose, cl_mem_flags flags, const void* contents) const;

  struct Shared {
    Shared(Hardware device, cl_context given);

    Hardware hardware;
    Owned<cl_context> context;
    Owned<cl_command_queue> transfers;
    Programs programs;
    Findings findings;
    std::atomic<bool> is_stalled = false;
    int generation = system::process_generation();
  };

  std::shared_ptr<Shared> shared_;
  std::shared_ptr<runtime::Ledger> ledger_;
};

}  // namespace tannin::gpu
