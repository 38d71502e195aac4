#include "tannin/tensor.hpp"

#include <cstring>

#include "ir/elements.hpp"
#include "system/error.hpp"
#include "system/memory.hpp"

namespace tannin {

struct Tensor::Storage {
  element::Type type;
  Shape shape;
  /// Empty if the memory is the caller's.
  system::Memory owned;
  void* data;
  size_t capacity;
};

Tensor::Tensor(element::Type type, const Shape& shape) {
  system::Memory memory(ir::byte_size(type, shape_size(shape)));
  *this = Tensor(type, shape, memory.data());
  storage_->owned = std::move(memory);
}

Tensor::Tensor(element::Type type, const Shape& shape, void* memory)
    : storage_(std::make_shared<Storage>(Storage{type, shape, {}, memory, ir::byte_size(type, shape_size(shape))})) {
  require(type.is_static(), "A tensor needs an element type, such as element::f32.");
  require(memory != nullptr || storage_->capacity == 0, "A tensor of shape {} cannot use a null pointer.", shape);
}

Tensor::Storage& Tensor::storage() const {
  require(storage_ != nullptr, "This Tensor is an empty handle. Construct it with an element type and a shape.");
  return *storage_;
}

const element::Type& Tensor::get_element_type() const { return storage().type; }
const Shape& Tensor::get_shape() const { return storage().shape; }
size_t Tensor::get_size() const { return shape_size(get_shape()); }
size_t Tensor::get_byte_size() const { return ir::byte_size(get_element_type(), get_size()); }

Strides Tensor::get_strides() const {
  const element::Type type = get_element_type();
  require(type.bitwidth() >= 8, "A tensor of {} has no strides in bytes: its elements are packed.", type);
  Strides strides;
  for (const int64_t stride : ir::dense_strides(ir::sizes_of(*this))) strides.push_back(stride * type.size());
  return strides;
}

void Tensor::set_shape(const Shape& shape) {
  Storage& self = storage();
  const size_t bytes = ir::byte_size(self.type, shape_size(shape));
  if (bytes > self.capacity) {
    require(self.owned.data() != nullptr,
            "A tensor on the caller's memory, which has {} bytes, cannot take the shape {}, which needs {}.",
            self.capacity, shape, bytes);
    self.owned = system::Memory(bytes);
    self.data = self.owned.data();
    self.capacity = bytes;
  }
  self.shape = shape;
}

void Tensor::copy_to(Tensor destination) const {
  require(get_element_type() == destination.get_element_type(), "Cannot copy a tensor of {} to one of {}.",
          get_element_type(), destination.get_element_type());
  destination.set_shape(get_shape());
  if (get_size() != 0) std::memmove(destination.data(), data(), get_byte_size());
}

void* Tensor::data(element::Type type) const {
  const Storage& self = storage();
  // Packed and 8-bit float elements have no C++ type, so their bytes may be had as any byte.
  const bool as_bytes = type.bitwidth() == 8 && self.type.bitwidth() <= 8;
  require(type.is_dynamic() || as_bytes ||
              (type.bitwidth() == self.type.bitwidth() && type.is_real() == self.type.is_real()),
          "This tensor holds {}, so its data cannot be used as {}.", self.type, type);
  return self.data;
}

}  // namespace tannin
