#pragma once

#include "plugins/gpu/weights.hpp"

namespace tannin::gpu {

/// A matrix of compressed weights, kept as codes and a table of their scales and zeros; see weights.cl.
class CompressedMatrix {
 public:
  /// Absent unless the constant is compressed in groups that kernels can follow.
  static std::optional<CompressedMatrix> of(const ir::Constant& constant, const Packing& matrix);

  const MatrixForm& form() const { return form_; }
  size_t bytes() const;
  void write(const Context& context, const runtime::Buffer& buffer) const;

 private:
  CompressedMatrix(const ir::Constant& constant, const Packing& matrix, int64_t group);

  size_t code_bytes() const;
  /// What makes the codes unsigned.
  float code_offset() const;
  /// The table, as floats.
  std::vector<float> grades() const;

  ir::Compression compression_;
  Packing matrix_;
  MatrixForm form_;
};

}  // namespace tannin::gpu
