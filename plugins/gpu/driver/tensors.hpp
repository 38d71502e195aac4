#pragma once

// The memory that the driver holds for the user's tensors. Each keeps its context alive.

#include "ir/device_memory.hpp"
#include "plugins/gpu/driver/context.hpp"
#include "tannin/tensor.hpp"

namespace tannin::gpu {

/// Host memory that cannot be swapped out. A discrete GPU copies to and from it while it computes for other queues, and
/// at about twice the speed. Null if the device has no use for any, or there is none to be had.
std::shared_ptr<ir::DeviceMemory> pinned_memory(const Context& context, size_t bytes);
/// Whether it lies in such memory of this context.
bool is_pinned(const Context& context, std::span<const std::byte> memory);

/// In pinned memory where that pays.
Tensor host_tensor(const Context& context, element::Type type, const Shape& shape);
/// In the user's buffer, or if that is null in a new one.
Tensor device_tensor(const Context& context, element::Type type, const Shape& shape, cl_mem buffer);
/// See runtime::Backend::wrap.
BufferPointer wrap(const Context& context, const Tensor& tensor, bool is_written);

}  // namespace tannin::gpu
