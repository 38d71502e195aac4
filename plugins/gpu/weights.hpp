#pragma once

#include "plugins/gpu/family.hpp"

namespace tannin::gpu {

/// Copies a constant to the device piece by piece, as `constant.type()`.
BufferPointer upload(const Context& context, const ir::Constant& constant);

/// Where weights go. They are read as a matrix, whose element (r, c) is placed at rows[r] + columns[c].
struct Packing {
  std::vector<int> rows;
  std::vector<int> columns;
  /// In elements. Kernels never read the gaps.
  int64_t size = 0;
};

/// Input 1 of a node, in the order that its kernel reads. Constant weights are packed once, and stay as narrow as they
/// are stored. Others are packed into the scratch on each run.
class Weights {
 public:
  Weights(const ir::Node& node, Packing packing, Workshop& workshop);

  element::Type type() const { return type_; }
  bool is_constant() const { return packed_ != nullptr; }
  /// The packed weights, for launches that are added to the task after this.
  Memory locate(const runtime::Operands& operands, Task& task) const;

 private:
  element::Type type_;
  std::shared_ptr<const BufferPointer> packed_;
  /// These two are only set for weights that are not constant.
  Packing packing_;
  std::shared_ptr<const Program> packer_;
};

}  // namespace tannin::gpu
