#include "plugins/gpu/driver/tensors.hpp"

#include <map>
#include <mutex>

#include "ir/elements.hpp"
#include "system/error.hpp"

namespace tannin::gpu {
namespace {

// Copying fewer bytes takes less time than pinning or mapping them.
constexpr size_t fewest_shared_bytes = 64 << 10;
// The host needs memory that it can swap, too.
constexpr size_t largest_pinned_tensor = 256 << 20;
// Drivers work in a program's memory only if it starts on a cache line.
constexpr size_t shared_alignment = 64;

class BufferMemory : public ir::DeviceMemory {
 public:
  BufferMemory(Context context, BufferPointer buffer) : context_(std::move(context)), buffer_(std::move(buffer)) {}

  size_t size() const override { return buffer_->size(); }
  std::byte* host() const override { return nullptr; }
  void* handle() const override { return DeviceBuffer::handle(buffer_.get()); }
  void read(std::span<std::byte> destination) const override {
    context_.read(*buffer_, Box::of_bytes(0, destination.size()), destination.data());
  }
  void write(std::span<const std::byte> source) const override {
    context_.write(*buffer_, Box::of_bytes(0, source.size()), source.data());
  }

 protected:
  const Context& context() const { return context_; }

 private:
  Context context_;
  BufferPointer buffer_;
};

/// All pinned memory, by where it ends.
struct Pins {
  std::mutex mutex;
  std::map<const std::byte*, std::pair<const std::byte*, cl_context>> starts;
};

// Never destroyed, since a static tensor may outlive it.
Pins& pins() {
  static auto& all = *new Pins;
  return all;
}

class PinnedMemory final : public BufferMemory {
 public:
  PinnedMemory(const Context& context, BufferPointer buffer, std::byte* mapped)
      : BufferMemory(context, std::move(buffer)), mapped_(mapped), end_(mapped + BufferMemory::size()) {
    const std::scoped_lock lock(pins().mutex);
    pins().starts[end_] = {mapped_, context.handle()};
  }
  PinnedMemory(const PinnedMemory&) = delete;
  PinnedMemory& operator=(const PinnedMemory&) = delete;

  ~PinnedMemory() override {
    const std::scoped_lock lock(pins().mutex);
    pins().starts.erase(end_);
    clEnqueueUnmapMemObject(context().transfers(), static_cast<cl_mem>(BufferMemory::handle()), mapped_, 0, nullptr,
                            nullptr);
    clFlush(context().transfers());
  }

  std::byte* host() const override { return mapped_; }

 private:
  std::byte* mapped_;
  const std::byte* end_;
};

BufferPointer retained(const Context& context, cl_mem buffer) {
  require(query<cl_context>(clGetMemObjectInfo, buffer, CL_MEM_CONTEXT) == context.handle(),
          "The tensor's cl_mem belongs to another OpenCL context. Compile the model for the context that made it.");
  require(query<cl_mem_object_type>(clGetMemObjectInfo, buffer, CL_MEM_TYPE) == CL_MEM_OBJECT_BUFFER,
          "The cl_mem is an image, but a tensor needs a buffer. Copy it with clEnqueueCopyImageToBuffer.");
  check(clRetainMemObject(buffer), "keep a buffer");
  return std::make_unique<DeviceBuffer>(Owned<cl_mem>(buffer), query<size_t>(clGetMemObjectInfo, buffer, CL_MEM_SIZE));
}

}  // namespace

std::shared_ptr<ir::DeviceMemory> pinned_memory(const Context& context, size_t bytes) {
  if (context.hardware().shares_host_memory) return nullptr;
  Owned<cl_mem> memory(clCreateBuffer(context.handle(), CL_MEM_ALLOC_HOST_PTR, bytes, nullptr, nullptr));
  if (!memory) return nullptr;
  void* mapped = clEnqueueMapBuffer(context.transfers(), memory.get(), CL_FALSE, CL_MAP_READ | CL_MAP_WRITE, 0, bytes,
                                    0, nullptr, nullptr, nullptr);
  if (mapped == nullptr) return nullptr;
  auto pinned = std::make_shared<PinnedMemory>(context, std::make_unique<DeviceBuffer>(std::move(memory), bytes),
                                               static_cast<std::byte*>(mapped));
  context.finish(context.transfers());
  return pinned;
}

bool is_pinned(const Context& context, std::span<const std::byte> memory) {
  const std::scoped_lock lock(pins().mutex);
  const auto found = pins().starts.lower_bound(memory.data() + memory.size());
  return found != pins().starts.end() && found->second.second == context.handle() &&
         std::less_equal()(found->second.first, memory.data());
}

Tensor host_tensor(const Context& context, element::Type type, const Shape& shape) {
  const size_t bytes = ir::byte_size(type, shape_size(shape));
  auto memory =
      bytes >= fewest_shared_bytes && bytes <= largest_pinned_tensor ? pinned_memory(context, bytes) : nullptr;
  return memory ? Tensor::in_device_memory(type, shape, std::move(memory)) : Tensor(type, shape);
}

Tensor device_tensor(const Context& context, element::Type type, const Shape& shape, cl_mem buffer) {
  BufferPointer memory = buffer != nullptr
                             ? retained(context, buffer)
                             : context.allocate(ir::byte_size(type, shape_size(shape)), runtime::Purpose::ports);
  return Tensor::in_device_memory(type, shape, std::make_shared<BufferMemory>(context, std::move(memory)));
}

// The user may free host memory between runs, so no buffer over it is kept.
BufferPointer wrap(const Context& context, const Tensor& tensor, bool is_written) {
  if (const ir::DeviceMemory* remote = tensor.remote_memory()) {
    auto* const buffer = static_cast<cl_mem>(remote->handle());
    const cl_mem_flags barring = is_written ? CL_MEM_READ_ONLY : CL_MEM_WRITE_ONLY;
    require((query<cl_mem_flags>(clGetMemObjectInfo, buffer, CL_MEM_FLAGS) & barring) == 0,
            "Kernels may not {} the cl_mem of an {}. Create it with CL_MEM_READ_WRITE.", is_written ? "write" : "read",
            is_written ? "output" : "input");
    return retained(context, buffer);
  }
  const size_t bytes = tensor.get_byte_size();
  if (!context.hardware().shares_host_memory || bytes < fewest_shared_bytes ||
      reinterpret_cast<uintptr_t>(tensor.data()) % shared_alignment != 0) {
    return nullptr;
  }
  const cl_mem_flags flags = CL_MEM_USE_HOST_PTR | (is_written ? CL_MEM_READ_WRITE : CL_MEM_READ_ONLY);
  Owned<cl_mem> memory(clCreateBuffer(context.handle(), flags, bytes, tensor.data(), nullptr));
  return memory ? std::make_unique<DeviceBuffer>(std::move(memory), bytes, runtime::Ledger::Charge(), tensor.data())
                : nullptr;
}

}  // namespace tannin::gpu
