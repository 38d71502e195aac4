#pragma once

#include "runtime/surplus.hpp"
#include "tannin/tensor.hpp"

namespace tannin::runtime {

/// What is bound to one port of a request. Kernels need a dense tensor, so one stands in for any other.
class Binding {
 public:
  void set(const Tensor& tensor);
  /// For one that the request has allocated.
  void adopt(const Tensor& tensor);
  /// Items of one shape, to be joined along axis 0.
  void set_batch(const TensorVector& items);

  /// An empty handle if nothing is bound, or a batch.
  const Tensor& tensor() const { return tensor_; }
  bool is_batch() const { return !items_.empty(); }

  /// What an inference reads.
  const Tensor& input();
  /// What an inference is to write; an empty handle if it is to allocate that.
  const Tensor& output();
  /// Takes what it wrote. If that is the request's own, its surplus goes back to the system in time; it does not move.
  void deliver(const Tensor& written);
  /// For an output: gives back the surplus now.
  void trim();
  /// Frees the dense copy, until it is needed again.
  void drop_stand_in() { stand_in_ = {}; }

 private:
  Tensor& stand_in(element::Type type, const Shape& shape);

  Tensor tensor_;
  TensorVector items_;
  Tensor stand_in_;
  bool is_own_ = false;
  /// How much of an own output's memory has been written and not given back.
  size_t touched_bytes_ = 0;
  Surplus surplus_;
};

/// The tensor itself, or a copy if it has gaps.
Tensor dense(const Tensor& tensor);

}  // namespace tannin::runtime
