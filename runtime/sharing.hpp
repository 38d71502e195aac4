#pragma once

#include "runtime/plugin.hpp"

namespace tannin::runtime {

/// What a device shares with the user's program. The handles are OpenCL's.
class Sharing {
 public:
  virtual ~Sharing() = default;

  virtual void* context() = 0;
  /// This device in the user's context, or null if another one stands at that position in the context's list.
  virtual std::shared_ptr<Device> in_context(void* context, int position) = 0;
  /// A tensor on the device, in `buffer` or, if that is null, in new memory.
  virtual Tensor device_tensor(element::Type type, const Shape& shape, void* buffer) = 0;
  /// As `Backend::host_tensor`.
  virtual Tensor host_tensor(element::Type type, const Shape& shape) = 0;
};

}  // namespace tannin::runtime
