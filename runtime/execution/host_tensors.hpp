#pragma once

// Small steps between host tensors and concrete facts.

#include <algorithm>
#include <span>

#include "ir/fact.hpp"

namespace tannin::runtime {

inline std::span<std::byte> memory_of(const Tensor& tensor) {
  return {static_cast<std::byte*>(tensor.data()), tensor.get_byte_size()};
}

/// Whether the tensor has the fact's type, and a shape that it allows.
inline bool has_shape(const Tensor& tensor, const ir::Fact& fact) {
  const auto allows = [](const ir::Dim& dim, size_t size) { return dim.may_be(static_cast<int64_t>(size)); };
  return tensor.get_element_type() == fact.type &&
         (!fact.shape || std::ranges::equal(*fact.shape, tensor.get_shape(), allows));
}

inline ir::Fact fact_of(const Tensor& tensor) { return {tensor.get_element_type(), ir::to_dims(ir::sizes_of(tensor))}; }
inline Tensor tensor_for(const ir::Fact& fact) { return ir::make_tensor(fact.type, fact.sizes()); }

inline Tensor copy_of(const Tensor& tensor) {
  Tensor copy(tensor.get_element_type(), tensor.get_shape());
  tensor.copy_to(copy);
  return copy;
}

/// A copy if it is remote.
inline Tensor on_host(const Tensor& tensor) { return tensor.remote_memory() != nullptr ? copy_of(tensor) : tensor; }

}  // namespace tannin::runtime
