#include <cstdlib>

#include "tests/api/models.hpp"

namespace {

std::atomic<int64_t> allocations = 0;

}  // namespace

// This replaces the operator in the whole process.
void* operator new(size_t bytes) {
  ++allocations;
  if (void* memory = std::malloc(std::max<size_t>(bytes, 1))) return memory;
  throw std::bad_alloc();
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*bytes*/) noexcept { std::free(memory); }

namespace tannin::test {
namespace {

TEST(Request, AllocatesNothingOnceItHasRun) {
  InferRequest request = Core().compile_model(doubling({8}), "CPU").create_infer_request();
  const Tensor input(element::f32, {8});
  const auto allocations_of_a_round = [&] {
    const int64_t before = allocations;
    request.set_input_tensor(input);
    request.infer();
    request.start_async();
    request.wait();
    return allocations - before;
  };
  EXPECT_GT(allocations_of_a_round(), 0);
  EXPECT_EQ(allocations_of_a_round(), 0);
}

}  // namespace
}  // namespace tannin::test
