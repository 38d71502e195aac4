#pragma once

#include "plugins/gpu/family.hpp"
#include "plugins/gpu/tiling.hpp"

namespace tannin::gpu {

/// The matrix product that matmul, convolution and Winograd share, with a program for each tile that it may need.
class Product {
 public:
  /// `source` has the output, the tensors `x` and `b`, and the operands' file; see gemm_results.cl.
  Product(const Source& source, const GemmBounds& bounds, Workshop& workshop);

  /// `operands` is what OPERAND_PARAMETERS and OUTPUT_PARAMETERS stand for. Returns the algorithm's name.
  std::string launch(Task& task, const GemmSizes& sizes, const Arguments& operands) const;

 private:
  const Hardware& hardware_;
  std::vector<Tile> tiles_;
  std::vector<std::shared_ptr<const Program>> programs_;
};

/// How the operands of matmul.cl are stored.
struct MatrixForms {
  element::Type b_type;
  bool a_transposed = false;
  bool b_transposed = false;
  /// The output has no axis for n.
  bool b_is_vector = false;
};

/// Completes a source that has the output and `x`, for a Product of plain matrices.
Source with_matrices(Source source, const MatrixForms& forms);

}  // namespace tannin::gpu
