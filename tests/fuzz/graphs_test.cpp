#include <algorithm>

#include "tests/fuzz/differential.hpp"
#include "tests/support/seeds.hpp"

namespace tannin::test {
namespace {

void try_graphs(const std::string& device, uint64_t quick_count) {
  Census census;
  for_each_seed(quick_count, [&](uint64_t seed) { EXPECT_TRUE(agrees_on_random_graph(device, seed, census)); });
  for (const auto& [name, times] : census) {
    if (is_fuzzing()) std::cout << name << ": " << times << '\n';
  }
  EXPECT_GT(census["graphs"], 0);
}

TEST(RandomGraphs, Cpu) { try_graphs("CPU", 1000); }

TEST(RandomGraphs, Toy) { try_graphs("TOY", 600); }

// A driver builds programs for each graph, so it gets few.
TEST(RandomGraphs, Gpu) {
  if (!std::ranges::contains(device_names(), "GPU")) GTEST_SKIP() << "This machine has no OpenCL device.";
  try_graphs("GPU", 12);
}

}  // namespace
}  // namespace tannin::test
