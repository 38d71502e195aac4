#include "tannin/tensor.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "ir/device_memory.hpp"
#include "ir/elements.hpp"
#include "system/error.hpp"
#include "system/memory.hpp"

namespace tannin {
namespace {

bool has_gaps(element::Type type, const Shape& shape, const Strides& strides) {
  size_t dense = type.size();
  for (size_t axis = strides.size(); axis-- > 0; dense *= shape[axis]) {
    if (shape[axis] != 1 && strides[axis] != dense) return shape_size(shape) != 0;
  }
  return false;
}

struct Cursor {
  std::byte* at;
  const size_t* strides;
};

/// Copies a block of `bytes` for each position within `sizes`.
void copy_blocks(std::span<const size_t> sizes, size_t bytes, Cursor from, Cursor to) {
  if (sizes.empty()) std::memmove(to.at, from.at, bytes);
  for (size_t i = 0; !sizes.empty() && i < sizes[0]; ++i) {
    copy_blocks(sizes.subspan(1), bytes, {from.at + i * *from.strides, from.strides + 1},
                {to.at + i * *to.strides, to.strides + 1});
  }
}

}  // namespace

struct Tensor::Storage {
  element::Type type;
  Shape shape;
  /// Empty for the dense ones.
  Strides strides;
  std::shared_ptr<void> data;
  size_t capacity;
  bool may_reallocate = false;
  /// In place of `data`.
  std::shared_ptr<const ir::DeviceMemory> remote;
};

Tensor::Tensor(element::Type type, const Shape& shape)
    : Tensor(type, shape, system::shared_memory(ir::byte_size(type, shape_size(shape)))) {
  storage_->may_reallocate = true;
}

Tensor::Tensor(element::Type type, const Shape& shape, void* memory, const Strides& strides)
    : Tensor(type, shape, std::shared_ptr<void>(std::shared_ptr<void>(), memory), strides) {}

Tensor::Tensor(element::Type type, const Shape& shape, std::shared_ptr<void> memory, const Strides& strides)
    : storage_(std::make_shared<Storage>(
          Storage{type, shape, strides, std::move(memory), ir::byte_size(type, shape_size(shape))})) {
  require(type.is_static(), "A tensor needs an element type, such as element::f32.");
  require(storage_->data != nullptr || storage_->capacity == 0, "A tensor of shape {} cannot use a null pointer.",
          shape);
  if (strides.empty()) return;
  require(type.bitwidth() >= 8, "A tensor of {} has no strides in bytes: its elements are packed.", type);
  require(strides.size() == shape.size() &&
              std::ranges::all_of(strides, [&](size_t stride) { return stride % type.size() == 0; }),
          "The strides {} do not fit {}{}. Give one for each axis, in bytes, each a multiple of {}.", Shape(strides),
          type, shape, type.size());
}

Tensor::Tensor(const Tensor& whole, const Coordinate& begin, const Coordinate& end) {
  const Shape& sizes = whole.get_shape();
  require(std::ranges::equal(begin, end, std::less_equal()) && std::ranges::equal(end, sizes, std::less_equal()),
          "The region from {} to {} does not lie within the shape {}.", Shape(begin), Shape(end), sizes);
  const Strides strides = whole.get_strides();
  Shape shape(sizes.size());
  std::ranges::transform(end, begin, shape.begin(), std::minus());
  void* first = static_cast<std::byte*>(whole.data()) +
                std::inner_product(begin.begin(), begin.end(), strides.begin(), size_t{0});
  *this = Tensor(whole.get_element_type(), shape, std::shared_ptr<void>(whole.share_data(), first), strides);
}

Tensor Tensor::in_device_memory(element::Type type, const Shape& shape, std::shared_ptr<ir::DeviceMemory> memory) {
  const size_t bytes = ir::byte_size(type, shape_size(shape));
  require(bytes <= memory->size(), "The buffer has {} bytes, but a tensor of {}{} needs {}.", memory->size(), type,
          shape, bytes);
  Tensor tensor(type, {0}, std::shared_ptr<void>(memory, memory->host()));
  Storage& self = tensor.storage();
  self.shape = shape;
  self.capacity = memory->size();
  self.may_reallocate = memory->host() != nullptr;
  if (!self.may_reallocate) self.remote = std::move(memory);
  return tensor;
}

const ir::DeviceMemory* Tensor::remote_memory() const { return storage().remote.get(); }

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
  if (!storage().strides.empty()) return storage().strides;
  Strides strides;
  for (const int64_t stride : ir::dense_strides(ir::sizes_of(*this))) strides.push_back(stride * type.size());
  return strides;
}

bool Tensor::is_continuous() const { return !has_gaps(get_element_type(), get_shape(), storage().strides); }

void Tensor::set_shape(const Shape& shape) {
  Storage& self = storage();
  if (shape == self.shape) return;
  require(is_continuous(), "A tensor with gaps between its elements cannot change its shape from {} to {}.", self.shape,
          shape);
  const size_t bytes = ir::byte_size(self.type, shape_size(shape));
  if (bytes > self.capacity) {
    require(self.may_reallocate,
            "A tensor on the caller's memory, which has {} bytes, cannot take the shape {}, which needs {}.",
            self.capacity, shape, bytes);
    self.data = system::shared_memory(bytes);
    self.capacity = bytes;
  }
  self.shape = shape;
  self.strides.clear();
}

void Tensor::copy_to(Tensor destination) const {
  require(get_element_type() == destination.get_element_type(), "Cannot copy a tensor of {} to one of {}.",
          get_element_type(), destination.get_element_type());
  destination.set_shape(get_shape());
  if (get_size() == 0) return;
  const ir::DeviceMemory* source = remote_memory();
  const ir::DeviceMemory* target = destination.remote_memory();
  const auto bytes_of = [](const Tensor& tensor) {
    return std::span(static_cast<std::byte*>(tensor.data()), tensor.get_byte_size());
  };
  if (is_continuous() && destination.is_continuous() && (source == nullptr || target == nullptr)) {
    if (source != nullptr) return source->read(bytes_of(destination));
    if (target != nullptr) return target->write(bytes_of(*this));
    std::memmove(destination.data(), data(), get_byte_size());
    return;
  }
  if (source != nullptr || target != nullptr) {
    const Tensor between(get_element_type(), get_shape());
    copy_to(between);
    return between.copy_to(destination);
  }
  const Strides from = get_strides();
  const Strides to = destination.get_strides();
  const Shape& shape = get_shape();
  size_t axes = shape.size();
  size_t bytes = get_element_type().size();
  while (axes > 0 && from[axes - 1] == bytes && to[axes - 1] == bytes) bytes *= shape[--axes];
  copy_blocks({shape.data(), axes}, bytes, {static_cast<std::byte*>(data()), from.data()},
              {static_cast<std::byte*>(destination.data()), to.data()});
}

std::shared_ptr<void> Tensor::share_data() const { return storage().data; }

void* Tensor::data(element::Type type) const {
  const Storage& self = storage();
  require(!self.remote,
          "This tensor lies on a GPU, where only models compiled for its context reach it. Use copy_to to bring it to "
          "the host.");
  // Packed and 8-bit float elements have no C++ type, so their bytes may be had as any byte.
  const bool as_bytes = type.bitwidth() == 8 && self.type.bitwidth() <= 8;
  require(type.is_dynamic() || as_bytes ||
              (type.bitwidth() == self.type.bitwidth() && type.is_real() == self.type.is_real()),
          "This tensor holds {}, so its data cannot be used as {}.", self.type, type);
  return self.data.get();
}

}  // namespace tannin
