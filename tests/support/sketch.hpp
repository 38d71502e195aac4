#pragma once

// Builds small networks with seeded weights, and checks that every way of running them agrees.

#include "ir/term.hpp"
#include "tests/support/toy_device.hpp"

namespace tannin::test {

class Sketch {
 public:
  ir::Term input(const PartialShape& shape, element::Type type = element::f32);
  ir::Term weights(const ir::Ints& sizes, double low = -1, double high = 1);
  /// With a bias, and padded so that a stride of 1 keeps the size.
  ir::Term convolution(const ir::Term& x, int64_t channels, int64_t kernel = 3, int64_t stride = 1);
  /// x w^T + b
  ir::Term linear(const ir::Term& x, int64_t width);
  /// The variable's value, and what it is to be in the next run.
  ir::Term read(const std::string& variable, const ir::Term& initial, const PartialShape& shape);
  void assign(const std::string& variable, const ir::Term& value);
  /// The graph so far, with these results.
  ir::Graph giving(const ir::Terms& outputs) const;

 private:
  ir::Graph graph_;
  uint64_t seed_ = 0;
};

/// Runs each set of inputs in turn through one request on every device, and on Toys, some of which decline ops. The
/// results must be those of the references on the graph as it is, to `tolerance` of each tensor's largest magnitude
/// (or of 1).
testing::AssertionResult runs_alike_everywhere(const ir::Graph& graph, const std::vector<std::vector<Tensor>>& runs,
                                               double tolerance = 1e-4);
/// The same without the GPU, whose driver takes long to build programs.
testing::AssertionResult runs_alike_on_the_host(const ir::Graph& graph, const std::vector<std::vector<Tensor>>& runs,
                                                double tolerance = 1e-4);

/// A random f32 tensor of each shape.
std::vector<Tensor> tensors_of(const std::vector<ir::Ints>& shapes);

}  // namespace tannin::test
