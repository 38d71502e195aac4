#include "runtime/execution/planner.hpp"

#include <gtest/gtest.h>

#include <random>

namespace tannin::runtime {
namespace {

constexpr size_t unit = ArenaLayout::alignment;

TEST(Planner, AChainNeedsOnlyItsLargestPairOfNeighbours) {
  const std::vector<Lifetime> blocks{
      {8 * unit, 0, 1}, {4 * unit, 1, 2}, {8 * unit, 2, 3}, {unit, 3, 4}, {2 * unit, 4, 5}};
  EXPECT_EQ(plan_memory(blocks, 100 * unit).buffer_bytes, std::vector<size_t>{12 * unit});
}

TEST(Planner, SmallBlocksFillTheGapThatALargeOneLeaves) {
  const std::vector<Lifetime> blocks{{unit, 1, 2}, {unit, 1, 3}, {4 * unit, 0, 0}, {2 * unit, 0, 3}, {2 * unit, 2, 2}};
  EXPECT_EQ(plan_memory(blocks, 100 * unit).buffer_bytes, std::vector<size_t>{6 * unit});
}

TEST(Planner, TheArenaIsSplitAtTheLargestBuffer) {
  const std::vector<Lifetime> blocks{{3 * unit, 0, 1}, {3 * unit, 1, 2}, {unit, 1, 1}};
  EXPECT_EQ(plan_memory(blocks, 4 * unit).buffer_bytes, (std::vector<size_t>{4 * unit, 3 * unit}));
}

TEST(Planner, ItTriesAgainWhereLargestFirstLeavesAHole) {
  constexpr size_t large = 1 << 20;
  const std::vector<Lifetime> blocks{{4 * large, 0, 0}, {4 * large, 2, 2}, {3 * large, 0, 1}, {3 * large, 1, 2}};
  EXPECT_EQ(peak_of(blocks).bytes, 7 * large);
  EXPECT_EQ(plan_memory(blocks, 100 * large).total(), 7 * large);
}

TEST(Planner, BlocksInUseTogetherNeverMeet) {
  for (int trial = 0; trial < 200; ++trial) {
    std::mt19937 random(trial);
    std::vector<Lifetime> blocks(1 + random() % (trial % 2 == 0 ? 40 : 200));
    const unsigned scale = trial % 2 == 0 ? 1 : 30;
    for (Lifetime& block : blocks) {
      const int first = static_cast<int>(random() % (30 * scale));
      block = {random() % 5000, first, first + static_cast<int>(random() % (8 * scale))};
    }
    const size_t limit = 5000 + random() % (20000 * scale);
    const ArenaLayout layout = plan_memory(blocks, limit);
    for (size_t i = 0; i < blocks.size(); ++i) {
      const auto [buffer, offset] = layout.spots[i];
      ASSERT_EQ(offset % unit, 0);
      ASSERT_LE(offset + blocks[i].bytes, layout.buffer_bytes.at(buffer));
      ASSERT_LE(layout.buffer_bytes[buffer], limit);
      for (size_t j = 0; j < i; ++j) {
        const bool share_time = std::max(blocks[i].first, blocks[j].first) <= std::min(blocks[i].last, blocks[j].last);
        const size_t other = layout.spots[j].offset;
        const bool share_bytes = buffer == layout.spots[j].buffer &&
                                 std::max(offset, other) < std::min(offset + blocks[i].bytes, other + blocks[j].bytes);
        ASSERT_FALSE(share_time && share_bytes) << "trial " << trial;
      }
    }
  }
}

}  // namespace
}  // namespace tannin::runtime
