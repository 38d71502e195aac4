#pragma once

#include "plugins/gpu/weights.hpp"

namespace tannin::gpu {

/// The matrix product that matmul, convolution and Winograd share, with a program for each tile that it may need.
class Product {
 public:
  /// `source` has the output, the tensor `x`, B's form and the operands' file; see gemm_results.cl.
  /// Both factors hold only values of the type `factors`.
  Product(Source source, const GemmBounds& bounds, element::Type factors, Workshop& workshop);
  /// The workshop may call it back until it is loaded.
  Product(const Product&) = delete;
  Product& operator=(const Product&) = delete;

  /// `operands` is what OPERAND_PARAMETERS and OUTPUT_PARAMETERS stand for. Returns the algorithm's name.
  std::string launch(Task& task, const GemmSizes& sizes, const Arguments& operands) const;

 private:
  void order(const Source& source, const GemmBounds& bounds, const MatrixUnit& unit, Workshop& workshop);

  const Hardware& hardware_;
  MatrixUnit unit_;
  /// Set where it was measured or forced, and not left to the cost model.
  std::optional<Tiling> fixed_;
  std::vector<Tile> tiles_;
  std::vector<std::shared_ptr<const Program>> programs_;
};

/// The type of inputs 0 and 1 if they have the same one, and else f32.
element::Type factor_type(const ir::Node& node);

/// Completes a source that has the output and `x`, for a Product of plain matrices that are `depth` deep.
Source with_matrices(Source source, const ir::Dim& depth, const MatrixForm& b, bool transposes_a = false);

}  // namespace tannin::gpu
