#include "plugins/gpu/driver/context.hpp"

#include <algorithm>

#include "system/error.hpp"

namespace tannin::gpu {
namespace {

Owned<cl_context> make_context(const Hardware& hardware) {
  const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                              reinterpret_cast<cl_context_properties>(hardware.platform), 0};
  return create("open " + hardware.name, clCreateContext, properties, 1, &hardware.id, nullptr, nullptr);
}

}  // namespace

Context::Shared::Shared(Hardware device)
    : hardware(std::move(device)), context(make_context(hardware)), programs(context.get(), hardware) {}

Context::Context(Hardware hardware, std::shared_ptr<runtime::Ledger> ledger)
    : shared_(std::make_shared<Shared>(std::move(hardware))), ledger_(std::move(ledger)) {
  shared_->uploads = make_queue(false);
}

Owned<cl_command_queue> Context::make_queue(bool profiling) const {
  return create("make a queue", clCreateCommandQueue, handle(), hardware().id,
                profiling ? CL_QUEUE_PROFILING_ENABLE : 0);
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
  check(clEnqueueWriteBuffer(shared_->uploads.get(), DeviceBuffer::handle(&buffer), CL_TRUE, offset, contents.size(),
                             contents.data(), 0, nullptr, nullptr),
        "copy weights");
  // A blocking write only promises that the source may be reused, and other queues will read the buffer.
  check(clFinish(shared_->uploads.get()), "copy weights");
}

void Context::fill(const runtime::Buffer& buffer, const std::function<void(std::byte*)>& fill) const {
  if (buffer.size() == 0) return;
  cl_mem memory = DeviceBuffer::handle(&buffer);
  cl_int status = CL_SUCCESS;
  void* address = clEnqueueMapBuffer(shared_->uploads.get(), memory, CL_TRUE, CL_MAP_WRITE_INVALIDATE_REGION, 0,
                                     buffer.size(), 0, nullptr, nullptr, &status);
  check(status, "map weights");
  {
    const auto unmap = [&](void* mapped) {
      status = clEnqueueUnmapMemObject(shared_->uploads.get(), memory, mapped, 0, nullptr, nullptr);
    };
    const std::unique_ptr<void, decltype(unmap)> mapping(address, unmap);
    fill(static_cast<std::byte*>(address));
  }
  check(status, "copy weights");
  check(clFinish(shared_->uploads.get()), "copy weights");
}

}  // namespace tannin::gpu
