#include "ir/dim.hpp"

#include <gtest/gtest.h>

#include <random>

#include "tannin/exception.hpp"

namespace tannin::ir {
namespace {

TEST(Dim, IntervalArithmeticHoldsEveryOutcome) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  const auto draw = [&](int64_t low, int64_t high) {
    return std::uniform_int_distribution<int64_t>(low, high)(random);
  };
  const auto around = [&](int64_t value) {
    return Dim::between(draw(0, 3) == 0 ? -Dim::infinity : value - draw(0, 3),
                        draw(0, 3) == 0 ? Dim::infinity : value + draw(0, 3));
  };
  for (int trial = 0; trial < 5000; ++trial) {
    const int64_t x = draw(-9, 9);
    const int64_t y = draw(-9, 9);
    const Dim a = around(x);
    const Dim b = around(y);
    ASSERT_TRUE((a + b).may_be(x + y) && (a - b).may_be(x - y) && (a * b).may_be(x * y));
    ASSERT_TRUE(minimum(a, b).may_be(std::min(x, y)) && maximum(a, b).may_be(std::max(x, y)));
    ASSERT_TRUE(y == 0 || floor_div(a, b).may_be(floor_div(x, y).value()));
  }
}

TEST(Dim, EqualComputationsAreTheSame) {
  const Dim height = Dim::any_size().with_symbol();
  const Dim width = Dim::any_size().with_symbol();
  EXPECT_TRUE(same(floor_div(height + 0, 1), height));
  EXPECT_TRUE(same(floor_div(height + 1, 2), floor_div(1 + height, 2)));
  EXPECT_TRUE(same(product(Dims{height, 12, 64}), product(Dims{768, height})));
  EXPECT_FALSE(same(height, width));
  EXPECT_FALSE(same(height - width, width - height));
  EXPECT_FALSE(same(Dim::any_size(), Dim::any_size()));
}

TEST(Dim, BroadcastKeepsASymbolOnlyWhereItCannotGrow) {
  const Dim a = Dim::any_size().with_symbol();
  const Dim b = Dim::any_size().with_symbol();
  EXPECT_TRUE(same(broadcast(Dims{a, 1}, Dims{a, 8}), Dims{a, 8}));
  EXPECT_FALSE(same(broadcast(Dims{a}, Dims{b})[0], a));
  EXPECT_TRUE(broadcast(Dims{a}, Dims{5})[0].is(5));
  EXPECT_THROW(broadcast(Dims{3}, Dims{5}), Exception);
}

TEST(Dim, OverflowThrows) { EXPECT_THROW(product(Ints{int64_t{1} << 40, int64_t{1} << 40}), Exception); }

TEST(PartialShape, PrintsWhatItParses) {
  for (const std::string text : {"[1,3]", "[?,1..8,2..,..4]", "[...]", "[]"}) {
    EXPECT_EQ(PartialShape(text).to_string(), text);
  }
  EXPECT_EQ(PartialShape(" 1, -1 ,3").to_string(), "[1,?,3]");
  for (const std::string text : {"[1,,3]", "[a]", "[8..1]", "[-2]", "[99999999999999999999]"}) {
    EXPECT_THROW(PartialShape{text}, Exception) << text;
  }
}

}  // namespace
}  // namespace tannin::ir
