#pragma once

#include <memory>
#include <optional>

#include "ir/constant.hpp"
#include "ir/dim.hpp"
#include "tannin/exception.hpp"

namespace tannin::ir {

/// Inference computes the contents of tensors up to this many elements: enough for any shape, pads or axes.
constexpr int64_t small_tensor_elements = 64;

/// Thrown on asking for the dimensions of a tensor whose rank is unknown.
class UnknownRank : public Exception {
 public:
  using Exception::Exception;
};

/// What is known of a tensor before it is computed.
struct Fact {
  Fact() = default;
  Fact(element::Type type, std::optional<Dims> shape) : type(type), shape(std::move(shape)) {}
  explicit Fact(const Constant& contents);

  element::Type type;
  /// Absent while the rank is unknown.
  std::optional<Dims> shape;
  /// The contents, if they are known.
  std::shared_ptr<const Constant> constant;
  /// The elements of a small integer tensor of static shape, if anything is known of them. Always set with `constant`
  /// for such a tensor.
  std::optional<Dims> values;

  /// These three throw if the rank, or for `sizes` any size, is unknown.
  const Dims& dims() const;
  int64_t rank() const { return std::ssize(dims()); }
  Ints sizes() const { return to_ints(dims()); }
  bool is_static() const { return shape && ir::is_static(*shape); }

  /// The contents, if they are known.
  std::optional<Ints> ints() const;
  std::optional<Reals> reals() const;
  /// What is known of each element of a small integer tensor; absent if even their number is unknown.
  std::optional<Dims> partial_ints() const;

  /// As in f32[1,?,8].
  std::string to_string() const;
};

}  // namespace tannin::ir
