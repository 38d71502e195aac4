#pragma once

#include "plugins/gpu/gemm.hpp"

namespace tannin::gpu {

/// A 3x3 convolution with a quarter of the multiplications; see winograd.cl. It reads the weights of the implicit
/// product and transforms them on each run, so they are held once, and stay as narrow as they are stored.
class Winograd {
 public:
  static bool fits(const ir::Convolution& c);
  /// Whether it is clearly faster, for a convolution that fits and an output of these sizes.
  static bool pays(const Hardware& hardware, const ir::Convolution& c, int64_t images, int64_t height, int64_t width);

  /// `source` has the output and the tensors `x` and `w`. `output` is the channels-last shape.
  Winograd(Source source, const ir::Convolution& c, const ir::Dims& output, Workshop& workshop);

  void launch(Task& task, Window window, const runtime::View& x, const Memory& weights, const Arguments& output) const;

 private:
  int64_t inputs_;
  int64_t outputs_;
  std::shared_ptr<const Program> transforms_;
  Product product_;
};

}  // namespace tannin::gpu
