#pragma once

// Sharing an OpenCL context and its buffers with the program, so that tensors never leave the GPU.

#include <memory>
#include <string>

#include "tannin/properties.hpp"
#include "tannin/tensor.hpp"

// What cl_context and cl_mem point to.
struct _cl_context;  // NOLINT(bugprone-reserved-identifier,readability-identifier-naming)
struct _cl_mem;      // NOLINT(bugprone-reserved-identifier,readability-identifier-naming)

namespace tannin {

class Core;
namespace runtime {
struct NamedDevice;
}

/// A tensor in a GPU's memory. It has no `data`, `copy_to` moves it either way, and its memory never grows.
using RemoteTensor = Tensor;

/// A shared handle to a GPU and one OpenCL context on it. Any thread may use it.
class RemoteContext {
 public:
  RemoteContext() = default;
  /// Throws unless the device is a GPU.
  explicit RemoteContext(const runtime::NamedDevice& device);

  std::string get_device_name() const;
  /// For the ports of models that were compiled for this context. Its contents are undefined.
  RemoteTensor create_tensor(element::Type type, const Shape& shape) const;
  /// An ordinary tensor, in the host memory that the GPU reaches fastest. A request's own tensors are such.
  Tensor create_host_tensor(element::Type type, const Shape& shape) const;

  template <typename Context>
  Context as() const {
    return Context(*this);
  }
  explicit operator bool() const noexcept { return device_ != nullptr; }
  const runtime::NamedDevice& device() const;

 private:
  std::shared_ptr<const runtime::NamedDevice> device_;
};

namespace gpu::ocl {

class ClBufferTensor : public RemoteTensor {
 public:
  /// Throws unless the tensor lies on a GPU.
  explicit ClBufferTensor(const Tensor& tensor);

  /// It lives as long as the tensor.
  _cl_mem* get() const;
};

class ClContext : public RemoteContext {
 public:
  explicit ClContext(const RemoteContext& context) : RemoteContext(context) {}
  /// Retains the program's own context. `device` is a position in the context's list of devices.
  ClContext(const Core& core, _cl_context* context, int device = 0);

  _cl_context* get() const;

  using RemoteContext::create_tensor;
  /// Retains a buffer of this context, which kernels then read or write in place. The program's own commands on it must
  /// be complete when an inference starts. An output is complete when the inference ends.
  ClBufferTensor create_tensor(element::Type type, const Shape& shape, _cl_mem* buffer) const;
};

}  // namespace gpu::ocl
}  // namespace tannin
