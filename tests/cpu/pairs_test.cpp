// Paired products must round about as plain sums do, whatever the sizes of the rows and the weights.

#include <algorithm>
#include <cmath>

#include "ir/elements.hpp"
#include "tests/cpu/draw.hpp"

namespace tannin::test {
namespace {

using ir::Reals;

Reals random_reals(int64_t count, uint64_t seed) { return ir::to_reals(random_tensor(element::f32, {count}, seed)); }

struct Product {
  Product(int64_t rows, int64_t depth, int64_t columns)
      : rows(rows),
        depth(depth),
        columns(columns),
        a(random_reals(rows * depth, 1)),
        b(random_reals(depth * columns, 2)) {}

  void scale_row(int64_t row, double factor) {
    for (int64_t k = 0; k < depth; ++k) a[row * depth + k] *= factor;
  }
  void scale_column(int64_t column, double factor) {
    for (int64_t k = 0; k < depth; ++k) b[k * columns + column] *= factor;
  }
  void scale_input(int64_t k, double in_rows, double in_weights) {
    for (int64_t row = 0; row < rows; ++row) a[row * depth + k] *= in_rows;
    for (int64_t column = 0; column < columns; ++column) b[k * columns + column] *= in_weights;
  }

  // Each result must be right to some ulp of the sum of its own terms' magnitudes.
  void expect_right(runtime::Settings settings = {}) {
    ir::Graph graph;
    const ir::Term x{graph, graph.add_parameter("x", element::f32, ir::to_partial_shape(ir::Dims{rows, depth}))};
    graph.add_result(
        x.apply("MatMul", {graph.add_constant(ir::Constant(ir::make_tensor(element::f32, {depth, columns}, b)))}));
    settings.profiling = true;
    settings.threads = 2;
    Runner runner(graph, "CPU", settings);
    const Reals results = ir::to_reals(runner.run({ir::make_tensor(element::f32, {rows, depth}, a)})[0]);
    was_paired = std::ranges::any_of(runner.executor().profile(),
                                     [](const auto& step) { return step.algorithm == "paired gemm"; });
    for (int64_t i = 0; i < rows * columns; ++i) {
      double sum = 0;
      double size = 0;
      for (int64_t k = 0; k < depth; ++k) {
        const double term = a[i / columns * depth + k] * b[k * columns + i % columns];
        sum += term;
        size += std::abs(term);
      }
      const bool is_right = std::isfinite(sum) ? std::abs(results[i] - sum) <= tolerance * size
                                               : results[i] == sum || (std::isnan(sum) && std::isnan(results[i]));
      ASSERT_TRUE(is_right) << results[i] << " for " << sum << " in row " << i / columns << ", column " << i % columns;
    }
  }

  int64_t rows, depth, columns;
  Reals a, b;
  double tolerance = 1e-6;
  bool was_paired = false;
};

class Pairs : public testing::Test {
 protected:
  void SetUp() override {
    plain_.expect_right();
    if (!plain_.was_paired) GTEST_SKIP() << "Pairs do not pay on this processor.";
  }

  Product plain_{37, 200, 330};
};

TEST_F(Pairs, AreRightAtTheEdgesOfBlocksAndTiles) {
  for (const int64_t depth : {95, 96, 97, 98, 193, 700}) {
    Product product(16 + depth % 13, depth, 600 + depth % 64);
    product.expect_right();
    EXPECT_TRUE(product.was_paired) << depth;
  }
}

TEST_F(Pairs, KeepSmallRowsInputsAndOutputsAccurateBesideLargeOnes) {
  Product product = plain_;
  product.scale_row(1, 0x1p40);
  product.scale_row(2, 0x1p-40);
  product.scale_row(3, 0);
  product.scale_column(5, 0x1p-30);
  product.scale_column(70, 0x1p10);
  product.scale_column(71, 0);
  product.scale_input(7, 0x1p20, 0x1p-20);
  product.scale_input(9, 0x1p20, 0);
  product.expect_right();
  EXPECT_TRUE(product.was_paired);
}

TEST_F(Pairs, AreRightOnRowsOfOneSign) {
  Product product(40, 3000, 400);
  for (double& x : product.a) x = std::abs(x);
  product.expect_right();
  EXPECT_TRUE(product.was_paired);
}

// Trained transformers have such rows. Scaled by the outlier alone, the other inputs would drown in the weights.
TEST_F(Pairs, AreRightOnRowsWithAnOutlier) {
  Product product(20, 3000, 400);
  product.tolerance = 4e-6;
  for (int64_t row = 0; row < product.rows; ++row) product.a[row * product.depth + 11] = 300;
  product.expect_right();
  EXPECT_TRUE(product.was_paired);
}

TEST_F(Pairs, LeaveExtremeRowsToPlainSums) {
  for (const double value : {HUGE_VAL, std::nan(""), 0x1p120}) {
    Product product = plain_;
    product.a[3 * product.depth + 2] = value;
    product.expect_right();
  }
  plain_.scale_row(4, 0x1p-100);
  plain_.expect_right();
}

TEST_F(Pairs, LeaveBandedAndInfiniteWeightsToPlainSums) {
  Product banded = plain_;
  for (int64_t i = 0; i < std::ssize(banded.b); ++i)
    banded.b[i] *= std::abs(i / banded.columns - i % banded.columns / 2) < 50 ? 1 : 0;
  banded.scale_input(0, 0x1p30, 1);
  banded.expect_right();
  EXPECT_FALSE(banded.was_paired);
  plain_.b[9] = HUGE_VAL;
  plain_.expect_right();
}

TEST_F(Pairs, AreNotUsedInAccuracyMode) {
  plain_.expect_right({.accuracy = true});
  EXPECT_FALSE(plain_.was_paired);
}

TEST_F(Pairs, ServeStridedConvolutionsAndHalfWeights) {
  for (int seed = 0; seed < 6; ++seed) {
    Draw draw(seed);
    draw.trial.settings.threads = 1 + seed % 2;
    const int64_t inputs = draw.of({37, 40});
    const ir::Term weights =
        draw.trial.weights({draw.of({270, 300}), inputs, 3, 3}, draw.of({element::f32, element::f16}));
    const ir::Term y =
        draw.input({2, inputs, 9, 8})
            .apply("Convolution", {weights}, {{"strides", ir::Ints{2, 2}}, {"pads_begin", ir::Ints{1, 1}}});
    EXPECT_TRUE(draw.matches(draw.epilogue(y, 1))) << seed;
    EXPECT_TRUE(draw.trial.used("paired"));
  }
}

}  // namespace
}  // namespace tannin::test
