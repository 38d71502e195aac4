#include "runtime/api/binding.hpp"

#include <utility>

#include "system/error.hpp"
#include "system/memory.hpp"

namespace tannin::runtime {

void Binding::set(const Tensor& tensor) {
  tensor_ = tensor;
  items_.clear();
  is_own_ = false;
}

void Binding::adopt(const Tensor& tensor) {
  set(tensor);
  is_own_ = true;
}

void Binding::set_batch(const TensorVector& items) {
  tensor_ = {};
  items_ = items;
}

Tensor& Binding::stand_in(element::Type type, const Shape& shape) {
  if (!stand_in_) stand_in_ = Tensor(type, shape);
  stand_in_.set_shape(shape);
  return stand_in_;
}

const Tensor& Binding::input() {
  if (!is_batch()) {
    if (tensor_.is_continuous()) return tensor_;
    tensor_.copy_to(stand_in(tensor_.get_element_type(), tensor_.get_shape()));
    return stand_in_;
  }
  const Tensor& first = items_.front();
  Shape shape = first.get_shape();
  shape.at(0) = items_.size();
  auto* place = static_cast<std::byte*>(stand_in(first.get_element_type(), shape).data());
  shape[0] = 1;
  for (const Tensor& item : items_) {
    require(item.get_shape() == shape, "An item of a batch has the shape {}, but must have {}.", item.get_shape(),
            shape);
    item.copy_to(Tensor(item.get_element_type(), shape, place));
    place += item.get_byte_size();
  }
  return stand_in_;
}

const Tensor& Binding::output() {
  return !tensor_ || tensor_.is_continuous() ? tensor_ : stand_in(tensor_.get_element_type(), tensor_.get_shape());
}

void Binding::deliver(const Tensor& written) {
  if (!tensor_) adopt(written);
  if (!tensor_.is_continuous()) written.copy_to(tensor_);
  if (!is_own_) return;
  const size_t kept = surplus_.bytes_to_hold(touched_bytes_, tensor_.get_byte_size());
  if (kept < std::exchange(touched_bytes_, kept)) system::discard_tail(tensor_.share_data(), kept);
}

void Binding::trim() {
  if (!is_own_) return;
  touched_bytes_ = tensor_.get_byte_size();
  system::discard_tail(tensor_.share_data(), touched_bytes_);
}

Tensor dense(const Tensor& tensor) {
  if (!tensor) return tensor;
  Binding binding;
  binding.set(tensor);
  return binding.input();
}

}  // namespace tannin::runtime
