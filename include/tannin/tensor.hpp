#pragma once

#include <memory>
#include <type_traits>
#include <vector>

#include "tannin/element_type.hpp"
#include "tannin/shape.hpp"

namespace tannin {

namespace ir {
class DeviceMemory;
}

/// A shared handle to a dense, row-major array in host memory: copies of a Tensor see the same elements and shape.
class Tensor {
 public:
  /// An empty handle. Only `operator bool` may be called on it.
  Tensor() = default;
  /// Allocates uninitialised memory, aligned for any vector instruction.
  Tensor(element::Type type, const Shape& shape);
  /// Uses the caller's memory without a copy. The memory must outlive every copy of this handle.
  Tensor(element::Type type, const Shape& shape, void* memory);
  Tensor(element::Type type, const Shape& shape, const void* memory) : Tensor(type, shape, const_cast<void*>(memory)) {}
  /// For RemoteContext, and for a request's own tensors.
  static Tensor in_device_memory(element::Type type, const Shape& shape, std::shared_ptr<ir::DeviceMemory> memory);

  const element::Type& get_element_type() const;
  const Shape& get_shape() const;
  /// The number of elements.
  size_t get_size() const;
  size_t get_byte_size() const;
  Strides get_strides() const;

  /// Keeps the address and contents if the new shape fits the memory. Otherwise it reallocates, or throws if the
  /// memory is the caller's.
  void set_shape(const Shape& shape);
  /// Gives `destination`, which must have the same element type, this tensor's shape and elements.
  void copy_to(Tensor destination) const;

  /// Throws if `type` is given and differs from the elements in width or in being a float; the sign is not checked.
  void* data(element::Type type = element::dynamic) const;
  template <typename T>
  T* data() const {
    return static_cast<T*>(data(element::from<T>()));
  }

  /// Null unless the tensor lies on a GPU; see RemoteTensor.
  const ir::DeviceMemory* remote_memory() const;
  template <typename Derived>
  Derived as() const {
    return Derived(*this);
  }

  explicit operator bool() const noexcept { return storage_ != nullptr; }

 private:
  struct Storage;
  Storage& storage() const;

  std::shared_ptr<Storage> storage_;
};

using TensorVector = std::vector<Tensor>;

}  // namespace tannin
