#include "ir/elements.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include "ir/constant.hpp"
#include "tannin/exception.hpp"

namespace tannin::ir {
namespace {

Reals through(element::Type type, const Reals& values) {
  return to_reals(make_tensor(type, {std::ssize(values)}, values));
}

TEST(Elements, EveryHalfSurvivesARoundTrip) {
  for (uint32_t bits = 0; bits <= 0xFFFF; ++bits) {
    const float half = float16::from_bits(bits);
    const float brain = bfloat16::from_bits(bits);
    ASSERT_TRUE(std::isnan(half) ? std::isnan(float16(half)) : float16(half).to_bits() == bits);
    ASSERT_TRUE(std::isnan(brain) ? std::isnan(bfloat16(brain)) : bfloat16(brain).to_bits() == bits);
  }
}

TEST(Elements, RealsRoundToNearestEven) {
  EXPECT_EQ(through(element::f16, {2049, 2051, 65519, 65520, 0x1p-25, 0x1.8p-24}),
            (Reals{2048, 2052, 65504, INFINITY, 0, 0x1p-23}));
  EXPECT_EQ(through(element::bf16, {257, 259}), (Reals{256, 260}));
  EXPECT_EQ(through(element::f8e4m3, {17, 19, -448, 0x1p-9}), (Reals{16, 20, -448, 0x1p-9}));
  EXPECT_EQ(through(element::f8e5m2, {57344, 1e6}), (Reals{57344, INFINITY}));
  EXPECT_EQ(through(element::f4e2m1, {0.5, 2.5, 5, -100}), (Reals{0.5, 2, 4, -6}));
}

TEST(Elements, IntegersTruncateAndSaturate) {
  EXPECT_EQ(through(element::u8, {-3, 2.9, 300, NAN}), (Reals{0, 2, 255, 0}));
  EXPECT_EQ(through(element::i4, {-9, -1, 7, 8, 3}), (Reals{-8, -1, 7, 7, 3}));
  EXPECT_EQ(through(element::boolean, {0, 0.1, -2}), (Reals{0, 1, 1}));
  const Ints large{Dim::infinity, (int64_t{1} << 53) + 1};
  EXPECT_EQ(to_ints(make_tensor(element::i64, {2}, large)), large);
}

TEST(Constant, StackedAndWidenedPartsReadAsOne) {
  const std::vector parts{Constant(make_tensor(element::f16, {1, 2}, Reals{1, 2})).widened(element::f32),
                          Constant(make_tensor(element::f16, {2, 2}, Reals{3, 4, 5, 6})).widened(element::f32)};
  const Constant whole = Constant::stack(parts);
  EXPECT_EQ(whole.stored_bytes(), 12);
  EXPECT_EQ(whole.tensor().get_element_type(), element::f32);
  EXPECT_EQ(to_reals(whole.tensor()), (Reals{1, 2, 3, 4, 5, 6}));
  std::vector<float> middle(3);
  whole.read(1, middle);
  EXPECT_EQ(middle, (std::vector<float>{2, 3, 4}));
  EXPECT_THROW(whole.read(4, middle), Exception);
}

TEST(Tensor, GrowsOnlyItsOwnMemory) {
  Tensor owned(element::f32, {4});
  const void* address = owned.data();
  owned.set_shape({1, 2});
  EXPECT_EQ(owned.data(), address);
  owned.set_shape({100});
  EXPECT_EQ(owned.get_byte_size(), 400);

  std::vector<int32_t> memory(4);
  Tensor borrowed(element::i32, {4}, memory.data());
  EXPECT_THROW(borrowed.set_shape({5}), Exception);
  EXPECT_THROW(borrowed.data<float>(), Exception);
  EXPECT_EQ(borrowed.data<const uint32_t>(), static_cast<void*>(memory.data()));
}

}  // namespace
}  // namespace tannin::ir
