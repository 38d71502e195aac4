#pragma once

#include <string>
#include <vector>

#include "ir/chain.hpp"

namespace tannin::gpu {

/// Whether every step has types and a formula that kernels compute.
bool can_print(const ir::Chain& chain);

/// A chain as the statements of an OpenCL C function for one element. They read `head`, `input<index>` and
/// `literal<position>`, and return the result.
struct PrintedChain {
  explicit PrintedChain(const ir::Chain& chain);

  std::string statements;
  /// Real literals are arguments, so that chains which differ only in them share a program.
  std::vector<float> literals;
};

}  // namespace tannin::gpu
