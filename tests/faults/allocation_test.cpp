#include <dlfcn.h>
#include <execinfo.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>

#include "tests/faults/network.hpp"
#include "tests/support/seeds.hpp"

namespace {

std::atomic<int64_t> allocations = 0;
std::atomic<int64_t> live_blocks = 0;
std::atomic<int64_t> failing_allocation = 0;

// In libstdc++ 12, `path / name` itself crashes if one of its allocations fails.
bool is_joining_paths() {
  std::array<void*, 6> callers{};
  backtrace(callers.data(), callers.size());
  return std::ranges::any_of(callers, [](void* code) {
    Dl_info place{};
    return dladdr(code, &place) != 0 && place.dli_sname != nullptr &&
           std::strstr(place.dli_sname, "4pathdV") != nullptr;
  });
}

}  // namespace

// This replaces the operator in the whole process.
void* operator new(size_t bytes) {
  const bool fails = ++allocations == failing_allocation && !is_joining_paths();
  void* memory = fails ? nullptr : std::malloc(std::max<size_t>(bytes, 1));
  if (memory == nullptr) throw std::bad_alloc();
  ++live_blocks;
  return memory;
}
// A sanitizer's own would not call the one above.
void* operator new(size_t bytes, const std::nothrow_t& /*tag*/) noexcept try {
  return operator new(bytes);
} catch (const std::bad_alloc&) {
  return nullptr;
}
void operator delete(void* memory) noexcept {
  if (memory != nullptr) --live_blocks;
  std::free(memory);
}
void operator delete(void* memory, size_t /*bytes*/) noexcept { operator delete(memory); }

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

TEST(Allocations, AnyMayFailWithoutAWrongAnswerOrALeak) {
  const ScratchFolder folder;
  const std::filesystem::path xml = folder.path() / "model.xml";
  serialize(small_network(), xml);
  const Tensor input = images(2), expected = infer(small_network(), {input});
  Core core;
  // A request that has failed must work afterwards.
  const auto fails_at = [&](int64_t allocation) {
    InferRequest request;
    bool has_failed = false;
    failing_allocation = allocations + allocation;
    try {
      request = core.compile_model(xml, "CPU").create_infer_request();
      request.set_input_tensor(input);
      request.start_async();
      request.wait();
    } catch (const std::exception&) {
      has_failed = true;
    }
    failing_allocation = 0;
    if (request && has_failed) {
      request.set_input_tensor(input);
      request.infer();
    }
    EXPECT_TRUE(!request || is_close(request.get_output_tensor(), expected)) << "allocation " << allocation;
    return has_failed;
  };
  ASSERT_FALSE(fails_at(0));
  const int64_t before = allocations;
  ASSERT_FALSE(fails_at(0));
  const int64_t count = allocations - before, blocks = live_blocks;
  int failures = 0;
  // A large prime steps through all of them, in an order that spreads a quick run evenly.
  for_each_seed(500,
                [&](uint64_t seed) { failures += fails_at(1 + static_cast<int64_t>(seed * 1000003 % count)) ? 1 : 0; });
  EXPECT_GT(failures, 0);
  EXPECT_FALSE(fails_at(0));
  // A request's thread may outlive it for a moment.
  EXPECT_NEAR(live_blocks, blocks, 4) << "of " << count;
}

}  // namespace
}  // namespace tannin::test
