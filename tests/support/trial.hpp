#pragma once

// A graph that is built, compiled once for a device, and run at several shapes against the reference.

#include <optional>
#include <set>

#include "ir/term.hpp"
#include "tests/support/devices.hpp"

namespace tannin::test {

/// A size that is only known while running.
constexpr int64_t any = -1;

class Trial {
 public:
  explicit Trial(std::string device = "GPU") : device_(std::move(device)) {}

  ir::Term input(const ir::Ints& sizes, element::Type type = element::f32);
  /// Random, and f32 in the graph however it is stored.
  ir::Term weights(const ir::Ints& sizes, element::Type stored = element::f32);
  void output(ir::Value value) { graph.add_result(value); }

  /// One for each input, of these sizes. Floats are exact in `precision`.
  std::vector<Tensor> random(const std::vector<ir::Ints>& sizes);
  /// Runs random inputs of these sizes. It also fails if any node ran on the host.
  testing::AssertionResult matches(const std::vector<ir::Ints>& sizes, double tolerance = 1e-5);
  testing::AssertionResult matches_on(const std::vector<Tensor>& inputs, double tolerance = 1e-5);
  /// Whether a run so far used an algorithm whose name has these words.
  testing::AssertionResult used(std::string_view words) const;
  /// How many nodes had work to do in the last run.
  int steps() const { return steps_; }

  ir::Graph graph;
  runtime::Settings settings;
  /// The device's; the reference computes in f32.
  element::Type precision = element::f32;
  /// The device's own emulation of narrow kernels stands in for the reference.
  bool is_held_to_emulation = false;

 private:
  std::string device_;
  std::optional<Runner> runner_;
  std::optional<Runner> reference_;
  std::set<std::string> algorithms_;
  int steps_ = 0;
  uint64_t seed_ = 0;
};

/// Needs a GPU or a stand-in.
class Gpu : public testing::Test {
 protected:
  void SetUp() override;
};

}  // namespace tannin::test
