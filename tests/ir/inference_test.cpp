// What inference knows before sizes do, and what it refuses. tests/ops checks the values.

#include "ir/evaluation.hpp"
#include "ir/term.hpp"
#include "tests/support/files.hpp"

namespace tannin::ir {
namespace {

using test::error_of;
using test::mentions;
using testing::ElementsAre;

class Inference : public testing::Test {
 protected:
  Term input(const std::string& shape, element::Type type = element::f32) {
    return {graph_, graph_.add_parameter("", type, PartialShape(shape))};
  }
  Term constant(element::Type type, const Ints& values) {
    return {graph_, graph_.add_constant(make_tensor(type, {std::ssize(values)}, values))};
  }
  static std::string shape_of(const Term& x) { return to_string(x.dims()); }

  Graph graph_;
};

TEST_F(Inference, ReshapeCancelsUnknownSizes) {
  const Term x = input("?,?,768");
  const Term heads = x.reshaped({x.sizes(0, 2), x.ints({-1, 64})});
  EXPECT_EQ(shape_of(heads), "[?,?,12,64]");
  EXPECT_TRUE(same(heads.viewed({0, 0, -1}).dims(), x.dims()));
  EXPECT_EQ(shape_of(x.reshaped({x.size(0) * x.size(1), x.ints({-1})})), "[?,768]");
  EXPECT_TRUE(same(x.reshaped({x.size(0), x.ints({-1, 768})}).dims(), x.dims()));
}

TEST_F(Inference, SliceKeepsWhatIsKnownOfASize) {
  const Term x = input("?,1..9");
  EXPECT_TRUE(same(x.slice(0, 0, INT32_MAX).dims(), x.dims()));
  EXPECT_TRUE(same(x.slice(0, -1, INT64_MIN, -1).dims(), x.dims()));
  EXPECT_EQ(shape_of(x.slice(1, -1, INT64_MAX)), "[?,1]");
  EXPECT_EQ(shape_of(x.slice(1, 0, INT64_MAX, 2)), "[?,1..5]");
}

TEST_F(Inference, RangeOverASizeHasThatSize) {
  const Term x = input("?,3");
  EXPECT_TRUE(same(x.size(0).iota().dims()[0], x.dims()[0]));
}

TEST_F(Inference, IntegersAreExactAndNeverTrap) {
  const auto result = [](const Term& x) { return *x.fact().ints(); };
  const Term low = constant(element::i64, {INT64_MIN, 7, -7});
  EXPECT_THAT(result(low / constant(element::i64, {-1, 0, 2})), ElementsAre(INT64_MIN, 0, -4));
  EXPECT_THAT(result(low.apply("BitwiseRightShift", {low.integer(70)})), ElementsAre(-1, 0, -1));
  const Term large = constant(element::u64, {-1});
  EXPECT_THAT(result(large.apply("Greater", {large.like(1)})), ElementsAre(1));
  EXPECT_THAT(result(large / 2), ElementsAre(INT64_MAX));
}

TEST_F(Inference, BroadcastsAcrossTiles) {
  const Term rows = input("50,1,3", element::i32), columns = input("1,70,1", element::i32);
  graph_.add_result(rows * 100 + columns);
  const std::vector<Tensor> inputs{make_tensor(element::i32, {50, 1, 3}, ints_between(0, 150)),
                                   make_tensor(element::i32, {1, 70, 1}, ints_between(0, 70))};
  const Ints sums = to_ints(evaluate(graph_, inputs)[0]);
  for (int64_t i = 0; i < 50 * 70 * 3; ++i) ASSERT_EQ(sums[i], (i / 210 * 3 + i % 3) * 100 + i / 3 % 70);
}

TEST_F(Inference, NeverRunsALoop) {
  Graph body;
  const Term round(body, body.add_parameter("", element::i64, Shape{}));
  const Value carried = body.add_parameter("", element::i64, Shape{1});
  body.add_result(round.integer(1).to(element::boolean));
  body.add_result(carried);
  const Term endless = constant(element::i64, {-1});
  const Attributes attributes{{"body", std::make_shared<const Graph>(std::move(body))}, {"carried", int64_t{1}}};
  EXPECT_EQ(shape_of(endless.apply("Loop", {constant(element::boolean, {1}), endless}, attributes)), "[1]");
}

TEST_F(Inference, RefusesInputsThatDoNotFit) {
  const Term x = input("2,3");
  EXPECT_THAT(error_of([&] { x.viewed({4, -1}); }), mentions("Reshape", "f32[2,3]", "[4,-1]"));
  EXPECT_THAT(error_of([&] { x.viewed({-1, -1}); }), mentions("cannot be reshaped"));
  EXPECT_THAT(error_of([&] { x + input("2"); }), mentions("[2,3]", "[2]"));
  EXPECT_THAT(error_of([&] { x + input("3", element::i32); }), mentions("i32", "f32"));
  EXPECT_THAT(error_of([&] { x.transposed({1, 1}); }), mentions("twice"));
  EXPECT_THAT(error_of([&] { concat({x, input("2,4")}); }), mentions("[?,3]", "f32[2,4]"));
  EXPECT_THAT(error_of([&] { x.split(1, 2); }), mentions("size 3", "2 equal parts"));
  EXPECT_THAT(error_of([&] { x.slice(0, 0, 1, 0); }), mentions("step"));
  EXPECT_THAT(error_of([&] { x.padded(x.ints({0, -4}), x.ints({0, 0})); }), mentions("negative size"));
  const Values pads{x.ints({0, 3}), x.ints({0, 0}), x.like(0)};
  EXPECT_THAT(error_of([&] { x.apply("Pad", pads, {{"pad_mode", std::string("reflect")}}); }), mentions("too small"));
  const Values empty_kernel{input("1,1,0"), x.ints({4})};
  EXPECT_THAT(error_of([&] { input("1,1,2").apply("ConvolutionBackpropData", empty_kernel); }),
              mentions("empty kernel"));
  const Term row = constant(element::i32, {1, 2});
  EXPECT_THAT(error_of([&] { row.apply("ScatterUpdate", {x.ints({2, 0}), row, x.integer(0)}); }),
              mentions("out of range"));
}

}  // namespace
}  // namespace tannin::ir
