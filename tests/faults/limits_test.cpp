// Small files that stand for huge models, or for endless work, are refused or read at once.

#include <sys/resource.h>
#include <unistd.h>

#include <fstream>
#include <sstream>

#include "tests/api/models.hpp"
#include "tests/support/onnx_file.hpp"
#include "tests/support/sanitizers.hpp"

namespace tannin::test::onnx {
namespace {

/// With 5 seconds of processor time, and 1 GiB more than the process has mapped.
[[noreturn]] void print_within_caps(const std::function<std::string()>& outcome) {
  rlim_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  constexpr rlim_t seconds = is_thread_sanitized ? 60 : 5;
  const rlimit time{seconds, seconds}, memory{pages * getpagesize() + (1 << 30), RLIM_INFINITY};
  setrlimit(RLIMIT_CPU, &time);
  setrlimit(RLIMIT_AS, &memory);
  std::cerr << outcome();
  std::_Exit(0);
}

void expect_quickly(const std::function<std::string()>& outcome, const char* pattern) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(print_within_caps(outcome), testing::ExitedWithCode(0), pattern);
}

void expect_quick_refusal(const std::string& bytes, const char* cause) {
  expect_quickly([&] { return error_of([&] { infer(Core().read_model(bytes, Tensor()), {}); }); }, cause);
}

/// Ifs inside each other, with the node in the innermost.
std::string nested(int depth, const std::string& innermost) {
  if (depth == 0) return innermost;
  const auto branch = [](const char* name, const std::string& one) {
    return attribute(name, field(6, field(1, one) + field(12, field(1, "y"))));
  };
  return node("If", {"x"}, {"y"},
              branch("then_branch", nested(depth - 1, innermost)) + branch("else_branch", node("Abs", {"x"}, {"y"})));
}

TEST(Limit, OnRank) { expect_quick_refusal(model({node("Abs", {"x"}, {"y"})}, "", "", 20, ir::Ints(65, 1)), "is 64"); }

TEST(Limit, OnElements) {
  expect_quick_refusal(model({node("Abs", {"x"}, {"y"})}, "", "", 20, {1 << 24, 1 << 25}), "2\\^48");
  const std::string tensor = field(5, number(1, INT64_MAX) + number(1, INT64_MAX) + number(2, 1) + field(8, "y"));
  expect_quick_refusal(model({}, tensor), "2\\^48");
}

TEST(Limit, OnMemoryHoldsForAConstantThatIsNotFolded) {
  const std::string sizes = node("Constant", {}, {"n"}, attribute("value_ints", number(8, int64_t{1} << 40)));
  expect_quick_refusal(model({sizes, node("ConstantOfShape", {"n"}, {"c"}), node("Exp", {"c"}, {"y"})}), "TiB");
}

TEST(Limit, OnMemoryHoldsForTheTablesOfAKernel) {
  const std::string sizes = node("Constant", {}, {"n"}, attribute("value_ints", number(8, 1) + number(8, 1 << 26)));
  const std::string resize = node("Resize", {"x", "", "", "n"}, {"y"}, attribute("mode", field(4, "cubic")));
  const auto compile = [&] {
    Core().compile_model(Core().read_model(model({sizes, resize}, "", "", 20, {1, 3}), Tensor()), "CPU",
                         memory_limit(16 << 20));
  };
  expect_quickly([&] { return error_of(compile); }, "MEMORY_LIMIT");
}

TEST(Limit, OnNestingInOnnx) { expect_quick_refusal(model({nested(40, node("Abs", {"x"}, {"y"}))}), "32 deep"); }

TEST(Limit, OnNestingInAnIr) {
  std::string xml = R"(<net version="11">)";
  constexpr int depth = 100000;
  for (int i = 0; i < depth; ++i) xml += R"(<layers><layer id="0" type="Loop" version="opset5"><body>)";
  for (int i = 0; i < depth; ++i) xml += "</body></layer></layers>";
  expect_quick_refusal(xml + "</net>", "32 deep");
}

TEST(Limit, OnNodesCountsEachCallOfAFunction) {
  const auto call = [](int level, const char* from, const char* to) {
    return level == 0 ? node("Abs", {from}, {to}) : node(std::to_string(level), {from}, {to}, field(7, "mine"));
  };
  std::string functions;
  for (int level = 1; level <= 30; ++level)
    functions += function(std::to_string(level), {call(level - 1, "a", "t"), call(level - 1, "t", "b")});
  expect_quick_refusal(model({call(30, "x", "y")}, "", functions), "2\\^22 nodes");
}

TEST(Limit, OnSecondTriesAtBranches) {
  expect_quick_refusal(model({nested(30, node("MatMul", {"x"}, {"y"}))}), "needs at least 2");
}

ir::Term repeated(const ir::Term& x, int64_t rounds, const std::function<ir::Term(const ir::Term&)>& step) {
  Sketch body;
  const ir::Term always = body.input({}, element::i64).integer(1).to(element::boolean);
  const ir::Term next = step(body.input({-1}));
  const ir::Attributes how{{"body", std::make_shared<const ir::Graph>(body.giving({always, next}))},
                           {"carried", int64_t{1}}};
  return x.integer(rounds).apply("Loop", {x.integer(1).to(element::boolean), x}, how);
}

/// Each loop starts from one element and appends to it, so each needs a second look at its body.
ir::Term growing(const ir::Term& x, int depth) {
  if (depth == 0) return x;
  return repeated(x.like(1).viewed({1}), 1, [&](const ir::Term& y) { return ir::concat({y, growing(y, depth - 1)}); });
}

TEST(Limit, OnNestingLeavesLoopsQuickToInfer) {
  const auto outcome = [] {
    Sketch net;
    std::stringstream stream;
    Core().compile_model(model_of(net.giving({growing(net.input({1}), 24)})), "CPU").export_model(stream);
    InferRequest request = Core().import_model(stream, "CPU").create_infer_request();
    request.infer();
    return request.get_output_tensor().get_shape().to_string();
  };
  expect_quickly(outcome, "25");
}

TEST(Limit, NoEndlessLoopIsRunToInferABranch) {
  const auto outcome = [] {
    Sketch branch, net;
    const ir::Term endless = repeated(branch.input({1}), -1, std::identity());
    const auto body = std::make_shared<const ir::Graph>(branch.giving({endless}));
    const ir::Term one = net.weights({1});
    return one.to(element::boolean).apply("If", {one}, {{"then_body", body}, {"else_body", body}}).fact().to_string();
  };
  expect_quickly(outcome, "f32\\[1\\]");
}

}  // namespace
}  // namespace tannin::test::onnx
