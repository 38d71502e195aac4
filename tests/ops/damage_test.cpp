// Each op's case with extreme attributes, sizes, indices and values, or with damaged bytes, from reading to running.

#include <algorithm>
#include <cmath>
#include <random>

#include "ir/evaluation.hpp"
#include "system/error.hpp"
#include "tests/ops/recorded.hpp"
#include "tests/support/files.hpp"
#include "tests/support/seeds.hpp"
#include "tests/support/sketch.hpp"

namespace tannin::test {
namespace {

class Vandal {
 public:
  explicit Vandal(uint64_t seed) : random_(seed) {}

  OpCase damaged(OpCase c) {
    for (uint64_t count = 1 + below(2); count > 0; --count) {
      if (c.inputs.empty() || below(3) == 0) {
        c.is_onnx ? change_byte(c.text) : change_number(c.text);
        continue;
      }
      OpCase::Input& input = c.inputs[below(c.inputs.size())];
      input.tensor = below(3) == 0 ? resized(input.tensor) : with_extremes(input.tensor);
      if (!c.is_onnx && below(4) == 0) input.is_constant = !input.is_constant;
    }
    return c;
  }

 private:
  uint64_t below(uint64_t count) { return random_() % count; }

  int64_t integer() {
    const ir::Ints extremes{INT32_MAX, INT32_MIN, int64_t{1} << 32, int64_t{1} << 62, INT64_MAX, INT64_MIN, 70, -70};
    return below(2) == 0 ? static_cast<int64_t>(below(9)) - 3 : extremes[below(extremes.size())];
  }

  void change_byte(std::string& hex) {
    hex.replace(2 * below(hex.size() / 2), 2, fmt::format("{:02x}", below(2) == 0 ? below(9) : below(256)));
  }

  void change_number(std::string& text) {
    std::vector<size_t> starts;
    for (size_t i = 1; i < text.size(); ++i) {
      if (std::isdigit(text[i]) != 0 && (text[i - 1] == '"' || text[i - 1] == ',')) starts.push_back(i);
    }
    if (starts.empty()) return;
    const size_t start = starts[below(starts.size())];
    text.replace(start, text.find_first_of("\",", start) - start, below(12) == 0 ? "nan" : std::to_string(integer()));
  }

  Tensor resized(const Tensor& tensor) {
    ir::Ints sizes = ir::sizes_of(tensor);
    if (sizes.empty() || below(6) == 0) {
      sizes.push_back(1);
    } else if (below(6) == 0) {
      sizes.pop_back();
    } else {
      int64_t& size = sizes[below(sizes.size())];
      size = ir::Ints{0, 1, size + 1, 2 * size}[below(4)];
    }
    const ir::Reals old = ir::to_reals(tensor);
    ir::Reals values(ir::product(sizes));
    for (size_t i = 0; i < values.size() && !old.empty(); ++i) values[i] = old[i % old.size()];
    return ir::make_tensor(tensor.get_element_type(), sizes, values);
  }

  Tensor with_extremes(const Tensor& tensor) {
    const auto planted = [&](auto values, auto extreme) {
      if (!values.empty()) values[below(values.size())] = extreme;
      if (below(5) == 0) std::ranges::fill(values, extreme);
      return ir::make_tensor(tensor.get_element_type(), ir::sizes_of(tensor), values);
    };
    if (!tensor.get_element_type().is_real()) return planted(ir::to_ints(tensor), integer());
    return planted(ir::to_reals(tensor), ir::Reals{NAN, INFINITY, -INFINITY, 3e38, -3e38, 3e9, 0, -1, 1e-42}[below(9)]);
  }

  std::mt19937_64 random_;
};

/// What is valid but large would only take time.
bool is_small(const ir::Graph& graph) {
  return std::ranges::all_of(graph.nodes(), [](const auto& node) {
    return !node->is("Loop") && std::ranges::all_of(node->outputs, [](const ir::Output& output) {
      double count = 1;
      for (const ir::Dim& size : output.fact.shape.value_or(ir::Dims())) count *= std::max<double>(1, size.min());
      return count < 1e6;
    });
  });
}

// A kernel that writes outside its outputs is an error of the checked mode, and must not pass for a refusal.
void try_damage(const std::string& device, uint64_t quick_count) {
  int answered = 0, refused = 0;
  for_each_seed(quick_count, [&](uint64_t seed) {
    // A prime step spreads a short run over all kinds of op.
    const OpCase c = Vandal(seed).damaged(op_cases()[seed * 10007 % op_cases().size()]);
    SCOPED_TRACE(fmt::format("seed {}: {}{}", seed, c.op, c.label()));
    try {
      const ir::Graph graph = c.graph(seed / op_cases().size() % 3 == 0);
      if (!is_small(graph)) return;
      Runner(graph, device, {.threads = 1, .memory_limit = 32 << 20}).run(c.arguments());
      ++answered;
    } catch (const Exception& error) {
      EXPECT_EQ(std::string_view(error.what()).find("wrote outside"), std::string_view::npos) << error.what();
      ++refused;
    } catch (const std::exception& error) {
      ADD_FAILURE() << "The error does not name its cause: " << error.what();
    }
  });
  EXPECT_GT(answered, 0);
  EXPECT_GT(refused, 0);
}

TEST(DamagedOps, APoolingWindowFarBeyondItsInputIsRefused) {
  const ir::Attributes how{{"kernel", ir::Ints{INT32_MAX}}, {"auto_pad", std::string("same_upper")}};
  EXPECT_THAT(error_of([&] { Sketch().input({1, 1, 5}).apply("AvgPool", {}, how); }), mentions("4096 more"));
}

TEST(DamagedOps, AResizeWithAHugeTableIsRefused) {
  Sketch net;
  const ir::Term x = net.input({1, 1, 2, 2});
  const ir::Term y = x.apply("Interpolate", {x.ints({1 << 26 | 1}), x.ints({3})}, {{"mode", std::string("cubic")}});
  const ir::Graph graph = net.giving({y});
  EXPECT_THAT(error_of([&] { run(graph, "CPU", random_inputs(graph)); }), mentions("2^28"));
}

TEST(DamagedOps, AHugeRangeIsRefusedWhilePlanning) {
  Sketch net;
  const ir::Term end = net.input({-1, 0}).size(0);
  Runner runner(net.giving({end.iota()}), "CPU", {.memory_limit = 32 << 20});
  EXPECT_THAT(error_of([&] { runner.run({ir::make_tensor(element::f32, {1 << 24, 0})}); }),
              mentions("Range", "MEMORY_LIMIT"));
}

TEST(DamagedOps, AGruKeepsANaN) {
  Sketch net;
  const ir::Term x = net.input({1, 1});
  const ir::Term y = x.apply("GRUCell", {net.weights({1, 1}), net.weights({3, 1}), net.weights({3, 1})},
                             {{"hidden_size", int64_t{1}}});
  const Tensor nan = ir::make_tensor(element::f32, {1, 1}, ir::Reals{NAN});
  for (const std::string& device : device_names())
    EXPECT_TRUE(elements_match(run(net.giving({y}), device, {nan})[0], nan));
}

TEST(DamagedOps, Cpu) { try_damage("CPU", 8000); }

TEST(DamagedOps, Gpu) {
  if (!std::ranges::contains(device_names(), "GPU")) GTEST_SKIP() << "This machine has no OpenCL device.";
  try_damage("GPU", 24);
}

}  // namespace
}  // namespace tannin::test
