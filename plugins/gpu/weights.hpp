#pragma once

#include "plugins/gpu/family.hpp"
#include "plugins/gpu/packing.hpp"

namespace tannin::gpu {

/// Copies a constant to the device piece by piece, as `constant.type()`.
BufferPointer upload(const Context& context, const ir::Constant& constant);

/// How the second factor of a product lies; see weights.cl.
struct MatrixForm {
  /// Of the elements, or of what codes stand for.
  element::Type type = element::f32;
  bool is_transposed = false;
  /// The output has no axis for n.
  bool is_vector = false;
  bool is_packed = false;
  /// 0 unless it is compressed.
  int code_bits = 0;
  int64_t group = 0;
  element::Type grade_type = element::f32;

  /// Declares the tensor `b`.
  void add_to(Source& source) const;
};

/// Input 1 of a node, in the order that its kernel reads. Constant weights are packed once, and stay as narrow as they
/// are stored. Others are packed into the scratch on each run.
class Weights {
 public:
  /// Only a kernel that reads them through weights.cl, as one matrix, `takes_codes` of compressed weights.
  Weights(const ir::Node& node, Packing packing, Workshop& workshop, bool takes_codes = false);

  element::Type type() const { return form_.type; }
  const MatrixForm& form() const { return form_; }
  int64_t stride() const { return packing_.stride(); }
  bool is_constant() const { return packed_ != nullptr; }
  /// The packed weights, for launches that are added to the task after this.
  Memory locate(const runtime::Operands& operands, Task& task) const;

 private:
  MatrixForm form_;
  Packing packing_;
  /// The first is set if they are constant, and else the second.
  std::shared_ptr<const BufferPointer> packed_;
  std::shared_ptr<const Program> packer_;
};

}  // namespace tannin::gpu
