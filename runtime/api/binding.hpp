#pragma once

#include "tannin/tensor.hpp"

namespace tannin::runtime {

/// What is bound to one port of a request. Kernels need a dense tensor, so one stands in for any other.
class Binding {
 public:
  void set(const Tensor& tensor);
  /// Items of one shape, to be joined along axis 0.
  void set_batch(const TensorVector& items);

  /// An empty handle if nothing is bound, or a batch.
  const Tensor& tensor() const { return tensor_; }
  bool is_batch() const { return !items_.empty(); }

  /// What an inference reads.
  const Tensor& input();
  /// What an inference is to write; an empty handle if it is to allocate that.
  const Tensor& output();
  /// Takes what it wrote.
  void deliver(const Tensor& written);

 private:
  Tensor& stand_in(element::Type type, const Shape& shape);

  Tensor tensor_;
  TensorVector items_;
  Tensor stand_in_;
};

/// The tensor itself, or a copy if it has gaps.
Tensor dense(const Tensor& tensor);

}  // namespace tannin::runtime
