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

Context::Context(Hardware hardware, std::shared_ptr<runtime::Ledger> ledger)
    : hardware_(std::move(hardware)),
      ledger_(std::move(ledger)),
      context_(make_context(hardware_)),
      uploads_(make_queue(false)),
      programs_(context_.get(), hardware_) {}

Owned<cl_command_queue> Context::make_queue(bool profiling) const {
  return create("make a queue", clCreateCommandQueue, handle(), hardware_.id,
                profiling ? CL_QUEUE_PROFILING_ENABLE : 0);
}

// Drivers allocate on first use, when a failure can no longer be told from others, so the limits are checked here.
BufferPointer Context::make_buffer(size_t bytes, runtime::Purpose purpose, cl_mem_flags flags,
                                   const void* contents) const {
  require(bytes <= hardware_.largest_buffer,
          "A buffer of {} bytes is needed, but the largest that {} allows has {}. Use a smaller batch or input.", bytes,
          hardware_.name, hardware_.largest_buffer);
  runtime::Ledger::Charge charge(ledger_, purpose, bytes);
  const size_t total = ledger_->total();
  require(total <= hardware_.memory_bytes,
          "{} has {} bytes of memory, too few for {} more beside the {} in use. Use a smaller batch or fewer requests.",
          hardware_.name, hardware_.memory_bytes, bytes, total - bytes);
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
  check(clEnqueueWriteBuffer(uploads_.get(), DeviceBuffer::handle(&buffer), CL_TRUE, offset, contents.size(),
                             contents.data(), 0, nullptr, nullptr),
        "copy weights");
  // A blocking write only promises that the source may be reused, and other queues will read the buffer.
  check(clFinish(uploads_.get()), "copy weights");
}

void Context::fill(const runtime::Buffer& buffer, const std::function<void(std::byte*)>& fill) const {
  if (buffer.size() == 0) return;
  cl_mem memory = DeviceBuffer::handle(&buffer);
  cl_int status = CL_SUCCESS;
  void* address = clEnqueueMapBuffer(uploads_.get(), memory, CL_TRUE, CL_MAP_WRITE_INVALIDATE_REGION, 0, buffer.size(),
                                     0, nullptr, nullptr, &status);
  check(status, "map weights");
  {
    const auto unmap = [&](void* mapped) {
      status = clEnqueueUnmapMemObject(uploads_.get(), memory, mapped, 0, nullptr, nullptr);
    };
    const std::unique_ptr<void, decltype(unmap)> mapping(address, unmap);
    fill(static_cast<std::byte*>(address));
  }
  check(status, "copy weights");
  check(clFinish(uploads_.get()), "copy weights");
}

}  // namespace tannin::gpu
