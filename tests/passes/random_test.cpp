#include "tests/support/random_graph.hpp"

namespace tannin::test {
namespace {

// A GPU driver builds programs for each graph, so it gets few. The toy, which is quick, gets many more.
TEST(RandomGraphs, EveryDeviceGivesTheReferencesAnswer) {
  for (uint64_t seed = 0; seed < 12; ++seed) {
    const auto [graph, runs] = random_graph(seed, seed % 2 == 1);
    EXPECT_TRUE(runs_alike_everywhere(graph, runs, 2e-4)) << "seed " << seed;
  }
}

TEST(RandomGraphs, PassesAndAliasesKeepTheAnswer) {
  for (uint64_t seed = 100; seed < 1100; ++seed) {
    const auto [graph, runs] = random_graph(seed, seed % 2 == 1);
    ASSERT_TRUE(runs_alike_on_the_host(graph, runs, 2e-4)) << "seed " << seed;
  }
}

}  // namespace
}  // namespace tannin::test
