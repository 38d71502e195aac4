#pragma once

// Runs graphs on devices, with memory checks on, and compares the results.

#include <gtest/gtest.h>

#include <memory>
#include <string>
#include <vector>

#include "ir/graph.hpp"
#include "runtime/executor.hpp"

namespace tannin::test {

/// "REFERENCE", and each of "CPU" and "GPU" that this machine has.
const std::vector<std::string>& device_names();

/// Compiles a copy of the graph with `ProgramOptions::checked`.
std::shared_ptr<const runtime::Program> compile(const ir::Graph& graph, const std::string& device,
                                                const runtime::Settings& settings = {},
                                                const passes::Precision& precision = {});

/// One request, for a test that runs a graph more than once.
class Runner {
 public:
  explicit Runner(const std::shared_ptr<const runtime::Program>& program) : program_(program), executor_(program) {}
  Runner(const ir::Graph& graph, const std::string& device, const runtime::Settings& settings = {})
      : Runner(compile(graph, device, settings)) {}

  /// Returns new tensors each time.
  std::vector<Tensor> run(const std::vector<Tensor>& inputs);
  const runtime::Program& program() const { return *program_; }
  runtime::Executor& executor() { return executor_; }

 private:
  std::shared_ptr<const runtime::Program> program_;
  runtime::Executor executor_;
};

std::vector<Tensor> run(const ir::Graph& graph, const std::string& device, const std::vector<Tensor>& inputs);

/// Uniform in [low, high]; whole numbers for an integer type, and 0 or 1 for booleans. One seed gives one tensor.
Tensor random_tensor(element::Type type, const ir::Ints& sizes, uint64_t seed, double low = -1, double high = 1);
/// A random tensor for each parameter, whose shapes must be static.
std::vector<Tensor> random_inputs(const ir::Graph& graph, uint64_t seed = 1);

/// |actual - expected| / |expected| in the L2 norm; infinite unless the two have the same NaNs and infinities.
double relative_error(const Tensor& actual, const Tensor& expected);

/// Same type and shape, and a relative L2 error of at most `tolerance`. Integers must be equal.
testing::AssertionResult is_close(const Tensor& actual, const Tensor& expected, double tolerance = 1e-5);
testing::AssertionResult is_close(const std::vector<Tensor>& actual, const std::vector<Tensor>& expected,
                                  double tolerance = 1e-5);
/// Same type and shape, and |a - e| <= absolute + relative * |e| for each element. Integers must be equal, and NaN
/// matches NaN.
testing::AssertionResult elements_match(const Tensor& actual, const Tensor& expected, double relative = 0,
                                        double absolute = 0);

}  // namespace tannin::test
