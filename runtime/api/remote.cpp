#include "tannin/remote.hpp"

#include "ir/device_memory.hpp"
#include "runtime/devices.hpp"
#include "runtime/sharing.hpp"
#include "system/error.hpp"

namespace tannin {
namespace {

runtime::Sharing& sharing_of(const RemoteContext& context) { return *context.device().device->sharing(); }

runtime::NamedDevice device_in(_cl_context* context, int position) {
  require(context != nullptr, "The cl_context is null.");
  for (const runtime::NamedDevice& gpu : runtime::choose_devices("MULTI:GPU")) {
    if (auto device = gpu.device->sharing()->in_context(context, position)) return {gpu.name, std::move(device)};
  }
  fail("The OpenCL context's device is none that Tannin can use. query_device lists those, and says why not others.");
}

}  // namespace

RemoteContext::RemoteContext(const runtime::NamedDevice& device)
    : device_(std::make_shared<const runtime::NamedDevice>(device)) {
  require(device.device->sharing() != nullptr, "{} has no remote context: only a GPU has. Use ordinary tensors.",
          device.name);
}

const runtime::NamedDevice& RemoteContext::device() const {
  require(device_ != nullptr, "This RemoteContext is an empty handle. Get one from Core::get_default_context.");
  return *device_;
}

std::string RemoteContext::get_device_name() const { return device().name; }

RemoteTensor RemoteContext::create_tensor(element::Type type, const Shape& shape) const {
  return sharing_of(*this).device_tensor(type, shape, nullptr);
}

Tensor RemoteContext::create_host_tensor(element::Type type, const Shape& shape) const {
  return sharing_of(*this).host_tensor(type, shape);
}

namespace gpu::ocl {

ClBufferTensor::ClBufferTensor(const Tensor& tensor) : RemoteTensor(tensor) {
  require(remote_memory() != nullptr, "This tensor lies in host memory, so it has no cl_mem.");
}

_cl_mem* ClBufferTensor::get() const { return static_cast<_cl_mem*>(remote_memory()->handle()); }

ClContext::ClContext(const Core& /*core*/, _cl_context* context, int device)
    : RemoteContext(device_in(context, device)) {}

_cl_context* ClContext::get() const { return static_cast<_cl_context*>(sharing_of(*this).context()); }

ClBufferTensor ClContext::create_tensor(element::Type type, const Shape& shape, _cl_mem* buffer) const {
  require(buffer != nullptr, "The cl_mem for a tensor of {}{} is null.", type, shape);
  return ClBufferTensor(sharing_of(*this).device_tensor(type, shape, buffer));
}

}  // namespace gpu::ocl
}  // namespace tannin
