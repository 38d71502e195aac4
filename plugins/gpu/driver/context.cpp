#include "plugins/gpu/driver/context.hpp"

#include <algorithm>

#include "system/error.hpp"

namespace tannin::gpu {
namespace {

Owned<cl_context> make_context(const Hardware& hardware, cl_context given) {
  if (given != nullptr) {
    check(clRetainContext(given), "keep a context");
    return Owned<cl_context>(given);
  }
  const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                              reinterpret_cast<cl_context_properties>(hardware.platform), 0};
  return create("open " + hardware.name, clCreateContext, properties, 1, &hardware.id, nullptr, nullptr);
}

}  // namespace

Context::Shared::Shared(Hardware device, cl_context given)
    : hardware(std::move(device)), context(make_context(hardware, given)), programs(context.get(), hardware) {}

Context::Context(Hardware hardware, std::shared_ptr<runtime::Ledger> ledger, cl_context context)
    : shared_(std::make_shared<Shared>(std::move(hardware), context)), ledger_(std::move(ledger)) {
  shared_->transfers = make_queue(false);
}

Owned<cl_command_queue> Context::make_queue(bool profiling, std::span<const cl_queue_properties> hints) const {
  const cl_command_queue_properties flags = profiling ? CL_QUEUE_PROFILING_ENABLE : 0;
  if (hints.empty()) return create("make a queue", clCreateCommandQueue, handle(), hardware().id, flags);
  std::vector<cl_queue_properties> properties(hints.begin(), hints.end());
  properties.insert(properties.end(), {CL_QUEUE_PROPERTIES, flags, 0});
  return create("make a queue", clCreateCommandQueueWithProperties, handle(), hardware().id, properties.data());
}

void Context::check_size(size_t bytes) const {
  require(bytes <= hardware().largest_buffer,
          "A buffer of {} bytes is needed, but the largest that {} allows has {}. Use a smaller batch or input.", bytes,
          hardware().name, hardware().largest_buffer);
}

// Drivers allocate on first use, when a failure can no longer be told from others, so the limits are checked here.
BufferPointer Context::make_buffer(size_t bytes, runtime::Purpose purpose, cl_mem_flags flags,
                                   const void* contents) const {
  check_size(bytes);
  runtime::Ledger::Charge charge(ledger_, purpose, bytes);
  Owned<cl_mem> memory = create(fmt::format("allocate {} bytes", bytes), clCreateBuffer, handle(), flags,
                                std::max<size_t>(bytes, 1), const_cast<void*>(contents));
  return std::make_unique<DeviceBuffer>(std::move(memory), bytes, std::move(charge));
}

BufferPointer Context::allocate(size_t bytes, runtime::Purpose purpose) const {
  return make_buffer(bytes, purpose, CL_MEM_READ_WRITE, nullptr);
}

BufferPointer Context::copy_of(std::span<const std::byte> contents, runtime::Purpose purpose) const {
  if (contents.empty()) return allocate(0, purpose);
  return make_buffer(contents.size(), purpose, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, contents.data());
}

void Context::write(const runtime::Buffer& buffer, size_t offset, std::span<const std::byte> contents) const {
  check(clEnqueueWriteBuffer(transfers(), DeviceBuffer::handle(&buffer), CL_TRUE, offset, contents.size(),
                             contents.data(), 0, nullptr, nullptr),
        "copy to the device");
  // A blocking write only promises that the source may be reused, and other queues will read the buffer.
  check(clFinish(transfers()), "copy to the device");
}

void Context::read(const runtime::Buffer& buffer, std::span<std::byte> destination) const {
  check(clEnqueueReadBuffer(transfers(), DeviceBuffer::handle(&buffer), CL_TRUE, 0, destination.size(),
                            destination.data(), 0, nullptr, nullptr),
        "copy from the device");
}

void Context::fill(const runtime::Buffer& buffer, const std::function<void(std::byte*)>& fill) const {
  if (buffer.size() == 0) return;
  cl_mem memory = DeviceBuffer::handle(&buffer);
  cl_int status = CL_SUCCESS;
  void* address = clEnqueueMapBuffer(transfers(), memory, CL_TRUE, CL_MAP_WRITE_INVALIDATE_REGION, 0, buffer.size(), 0,
                                     nullptr, nullptr, &status);
  check(status, "map weights");
  {
    const auto unmap = [&](void* mapped) {
      status = clEnqueueUnmapMemObject(transfers(), memory, mapped, 0, nullptr, nullptr);
    };
    const std::unique_ptr<void, decltype(unmap)> mapping(address, unmap);
    fill(static_cast<std::byte*>(address));
  }
  check(status, "copy to the device");
  check(clFinish(transfers()), "copy to the device");
}

}  // namespace tannin::gpu
