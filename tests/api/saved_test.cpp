// What any release has saved must open in every later one, so the files in saved/ are never written again.
// Each holds y = relu(x w), where x is [?,40] and element i of w is (i % 7 - 3) / 4.

#include <algorithm>
#include <fstream>

#include "tests/api/models.hpp"

namespace tannin::test {
namespace {

void expect_the_layer(const CompiledModel& model) {
  constexpr size_t size = 40;
  std::vector<float> identity(size * size);
  for (size_t i = 0; i < size; ++i) identity[i * size + i] = 1;
  InferRequest request = model.create_infer_request();
  request.set_tensor("x", Tensor(element::f32, {size, size}, identity.data()));
  request.infer();
  const Tensor y = request.get_tensor("y");
  ASSERT_EQ(y.get_size(), size * size);
  for (int i = 0; i < y.get_size(); ++i) ASSERT_EQ(y.data<float>()[i], std::max(i % 7 - 3, 0) / 4.0F) << i;
}

TEST(SavedEarlier, AnIrOfEachFormatOpens) {
  for (const std::string format : {"1", "2"})
    expect_the_layer(Core().compile_model(PROJECT_FOLDER "/tests/api/saved/format_" + format + ".xml", "CPU"));
}

TEST(SavedEarlier, AnExportOfEachFormatOpensWithItsSettings) {
  for (const std::string format : {"1", "2", "3"}) {
    std::ifstream stream(PROJECT_FOLDER "/tests/api/saved/format_" + format + ".blob", std::ios::binary);
    const CompiledModel model = Core().import_model(stream, "CPU");
    EXPECT_TRUE(model.get_property(enable_profiling));
    expect_the_layer(model);
  }
}

}  // namespace
}  // namespace tannin::test
