#pragma once

// Holds a device to the references on random graphs.

#include <map>

#include "tests/support/random_graph.hpp"

namespace tannin::test {

/// How often each algorithm ran.
using Census = std::map<std::string, int>;

/// One seed decides the graph, the precision, the thread count and the special values. The device may be "TOY", which
/// declines some ops. A failure is shrunk, and shows the graph and what it became.
testing::AssertionResult agrees_on_random_graph(const std::string& device, uint64_t seed, Census& census);

}  // namespace tannin::test
