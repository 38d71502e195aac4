#include "tannin/comparison.hpp"

#include "tests/api/models.hpp"
#include "tests/gpu/spy.hpp"
#include "tests/support/trial.hpp"

namespace tannin::test {
namespace {

using namespace analysis;

class GpuComparison : public Gpu {};

TEST_F(GpuComparison, NamesTheLayerOfAFaultyKernelAndNoOther) {
  Sketch net;
  const ir::Term weights = net.linear(net.input({6, 16}), 16).apply("Softmax", {}, {{"axis", int64_t{1}}});
  const auto model = named_model(net.giving({net.linear(weights, 16)}));
  const auto compared = [&] { return compare(Core(), {model, "CPU"}, {model, "GPU"}, tensors_of({{6, 16}})); };
  EXPECT_TRUE(compared().holds(1e-5));

  spy.idle_kernel = "softmax";
  const Comparison found = compared();
  spy.idle_kernel = nullptr;
  ASSERT_EQ(found.layers.size(), 3);
  ASSERT_EQ(found.first_divergent(1e-3), &found.layers[1]);
  EXPECT_EQ(found.layers[1].name, "Softmax1");
  EXPECT_GT(found.layers[2].error, 1e-3);
  EXPECT_LT(found.layers[2].own_error, 1e-5);
}

}  // namespace
}  // namespace tannin::test
