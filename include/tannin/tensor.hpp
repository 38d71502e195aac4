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

class Node;
template <typename NodeType>
class Output;

/// A shared handle to a row-major array in host memory: copies of a Tensor see the same elements and shape.
class Tensor {
 public:
  /// An empty handle. Only `operator bool` may be called on it.
  Tensor() = default;
  /// Allocates uninitialised memory, aligned for any vector instruction.
  Tensor(element::Type type, const Shape& shape);
  /// Uses the caller's memory without a copy. The memory must outlive every copy of this handle.
  /// `strides` are for memory with gaps, such as a frame with padded rows.
  Tensor(element::Type type, const Shape& shape, void* memory, const Strides& strides = {});
  Tensor(element::Type type, const Shape& shape, const void* memory, const Strides& strides = {})
      : Tensor(type, shape, const_cast<void*>(memory), strides) {}
  /// The same, but it keeps the memory alive.
  Tensor(element::Type type, const Shape& shape, std::shared_ptr<void> memory, const Strides& strides = {});
  /// With the port's type and shape, and size 0 on its dynamic axes.
  explicit Tensor(const Output<const Node>& port);
  Tensor(const Output<const Node>& port, void* memory, const Strides& strides = {});
  /// A region of interest: [begin, end) of each axis of `whole`, whose memory it shares and keeps alive.
  Tensor(const Tensor& whole, const Coordinate& begin, const Coordinate& end);
  /// For RemoteContext, and for a request's own tensors.
  static Tensor in_device_memory(element::Type type, const Shape& shape, std::shared_ptr<ir::DeviceMemory> memory);

  const element::Type& get_element_type() const;
  const Shape& get_shape() const;
  /// The number of elements.
  size_t get_size() const;
  /// Of the elements, without any gaps between them.
  size_t get_byte_size() const;
  Strides get_strides() const;
  /// Whether the elements follow each other without gaps.
  bool is_continuous() const;

  /// Keeps the address and contents if the new shape fits the memory. Otherwise it reallocates, or throws if the
  /// memory is the caller's. A tensor with gaps cannot change its shape.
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

  /// `data()`, kept alive even if this tensor goes or reallocates. Memory that was given by a plain pointer is not.
  std::shared_ptr<void> share_data() const;

  explicit operator bool() const noexcept { return storage_ != nullptr; }

 private:
  struct Storage;
  Storage& storage() const;

  std::shared_ptr<Storage> storage_;
};

using TensorVector = std::vector<Tensor>;

}  // namespace tannin
