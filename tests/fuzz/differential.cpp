#include "tests/fuzz/differential.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>

#include "ir/evaluation.hpp"
#include "runtime/devices.hpp"
#include "system/error.hpp"
#include "system/text.hpp"

namespace tannin::test {
namespace {

using Tensors = std::vector<Tensor>;
using Oracle = std::function<Tensors(const Tensors&)>;

struct Case {
  Case(std::string name, uint64_t seed) : device(std::move(name)) {
    std::mt19937_64 random(~seed);
    genes = {seed, random() % 3 == 0, random() % 3 == 0, random() % 4 == 0};
    precision =
        std::array{element::f32, element::f32, element::f32, element::bf16, element::bf16, element::f16}[random() % 6];
    settings.threads = std::array{1, 2, 3, 16}[random() % 4];
    settings.profiling = true;
    is_checked = random() % 4 != 0;
    settings.accuracy = random() % 4 == 0;
    special = std::array<double, 5>{NAN, INFINITY, -INFINITY, 1e30, 1e-41}[random() % 5];
    // A unit that the device lacks is emulated.
    if (device == "GPU")
      settings.by_key["GPU_MATRIX_UNIT"] = std::array{"AUTO", "AUTO", "MMA", "DPAS_16"}[random() % 4];
  }

  bool is_smooth() const { return precision == element::f32 && !genes.is_quantized; }

  std::shared_ptr<const runtime::Program> compile(const ir::Graph& graph, Toy& toy, bool is_emulated) const {
    const runtime::ProgramOptions options{.checked = is_checked, .precision = {precision, is_emulated}};
    if (device == "TOY" || is_emulated) return toy.compile(graph, options);
    return std::make_shared<const runtime::Program>(graph.clone(), runtime::find_device(device)->open(settings),
                                                    options);
  }

  std::string device;
  Genes genes;
  element::Type precision;
  runtime::Settings settings;
  bool is_checked;
  double special;
};

Tensor with_values(const Tensor& like, const ir::Reals& values) {
  return ir::make_tensor(like.get_element_type(), ir::sizes_of(like), values);
}

/// The largest difference but for so many, in units of the largest expected magnitude or of 1.
double distance(const Tensor& actual, const Tensor& expected, size_t outliers = 0) {
  if (actual.get_shape() != expected.get_shape()) return INFINITY;
  const ir::Reals a = ir::to_reals(actual), e = ir::to_reals(expected);
  ir::Reals differences(outliers + 1);
  double largest = 1;
  for (size_t i = 0; i < a.size(); ++i) {
    if (std::isfinite(a[i]) != std::isfinite(e[i])) return INFINITY;
    if (!std::isfinite(e[i])) continue;
    differences.push_back(std::abs(a[i] - e[i]));
    largest = std::max(largest, std::abs(e[i]));
  }
  std::ranges::nth_element(differences, differences.begin() + static_cast<ptrdiff_t>(outliers), std::greater());
  return differences[outliers] / largest;
}

/// For each output, whichever of the two is nearer.
Tensors nearer_to(const Tensors& actual, Tensors one, const Tensors& other) {
  for (size_t i = 0; i < actual.size(); ++i) {
    if (distance(actual[i], other[i]) < distance(actual[i], one[i])) one[i] = other[i];
  }
  return one;
}

/// How far an output moves when each input moves by up to `noise` of itself.
double sensitivity(const Oracle& oracle, const Tensors& inputs, size_t output, double noise) {
  const Tensor expected = oracle(inputs)[output];
  double largest = 0;
  for (uint64_t seed = 0; seed < 4; ++seed) {
    Tensors moved;
    for (const Tensor& input : inputs) {
      ir::Reals values = ir::to_reals(input);
      const ir::Reals factors = ir::to_reals(random_tensor(element::f32, ir::sizes_of(input), seed));
      for (size_t i = 0; i < values.size(); ++i) values[i] *= 1 + noise * factors[i];
      moved.push_back(with_values(input, values));
    }
    largest = std::max(largest, distance(oracle(moved)[output], expected));
  }
  return largest;
}

struct Tolerance {
  double error;
  /// A larger error is excused if the graph magnifies this much noise in its inputs as far.
  double noise;
  /// A value on the edge between two codes may go either way, so one element in a hundred may be off by this.
  double code = 0;
};

/// Returns how many outputs had to be excused.
int require_close(const Tensors& actual, const Tensors& expected, const Oracle& oracle, const Tensors& inputs,
                  const Tolerance& tolerance, std::string_view what) {
  int excused = 0;
  for (size_t i = 0; i < actual.size(); ++i) {
    const double error = distance(actual[i], expected[i]);
    if (error <= tolerance.error) continue;
    ++excused;
    if (error <= tolerance.code && distance(actual[i], expected[i], 1 + actual[i].get_size() / 100) <= tolerance.error)
      continue;
    if (std::isfinite(error) && error <= 3 * sensitivity(oracle, inputs, i, tolerance.noise)) continue;
    fail("output {} for {} is {} away from {}: {}", i, inputs[0].get_shape(), error, what,
         elements_match(actual[i], expected[i], tolerance.error, tolerance.error).message());
  }
  return excused;
}

/// A NaN in the input must reach what it reaches in the references. No special value may disturb anything else.
/// A hidden key has the weight 0, which a NaN may survive or not, so there it may reach what it would if none were
/// hidden.
void plant_special(double special, uint64_t place, const ir::Graph& graph, Runner& runner, Tensors inputs) {
  const Oracle references = [&](const Tensors& given) { return ir::evaluate(graph, given); };
  const ir::Graph unmasked = graph.clone();
  bool hides_keys = false;
  for (const auto& node : unmasked.nodes()) {
    // A mask of booleans, which cannot be lifted as easily.
    if (node->is("GreaterEqual")) return;
    if (!node->is("ScaledDotProductAttention") || !node->attributes.flag("causal")) continue;
    node->attributes.set("causal", false);
    hides_keys = true;
  }
  ir::Reals values = ir::to_reals(inputs[0]);
  if (values.empty()) return;
  const auto plant = [&](double value) {
    values[place % values.size()] = value;
    inputs[0] = with_values(inputs[0], values);
    return inputs;
  };
  const Tensors reached = ir::evaluate(unmasked, plant(NAN));
  Tensors expected = references(plant(special)), actual = runner.run(inputs);
  for (size_t i = 0; i < actual.size() && (hides_keys || std::abs(special) > 1); ++i) {
    // A huge value may change a size that depends on data, and then all that follows.
    if (reached[i].get_shape() != expected[i].get_shape()) return;
    const ir::Reals marks = ir::to_reals(reached[i]);
    for (Tensor* tensor : {&actual[i], &expected[i]}) {
      ir::Reals rest = ir::to_reals(*tensor);
      for (size_t j = 0; j < std::min(rest.size(), marks.size()); ++j) rest[j] = std::isnan(marks[j]) ? 0 : rest[j];
      *tensor = with_values(*tensor, rest);
    }
  }
  require_close(actual, expected, references, inputs, {1e-4, 1e-5}, fmt::format("the references with {}", special));
}

bool has_same_bits(const Tensor& a, const Tensor& b) {
  return a.get_shape() == b.get_shape() &&
         (a.get_size() == 0 || std::memcmp(a.data(), b.data(), a.get_byte_size()) == 0);
}

/// Empty if all is well.
std::string fault_of(const Case& c, Census& census) {
  const RandomGraph random = random_graph(c.genes);
  if (random.runs.empty()) return "";
  std::string became;
  Toy toy, emulator;
  if (c.genes.seed % 2 == 0) toy.declined = {"Softmax", "MaxPool", "Pad", "Normalize", "ReduceMax", "Split"};
  try {
    Runner runner(c.compile(random.graph, toy, false));
    became = to_string(runner.program().graph());
    const Oracle references = [&](const Tensors& inputs) { return ir::evaluate(random.graph, inputs); };
    std::optional<Runner> emulation;
    if (c.precision != element::f32) emulation.emplace(c.compile(random.graph, emulator, true));
    const Oracle emulated = [&](const Tensors& inputs) { return emulation->run(inputs); };

    Tensors first;
    for (size_t run = 0; run < random.runs.size(); ++run) {
      const Tensors& inputs = random.runs[run];
      const Tensors actual = runner.run(inputs);
      if (run == 0) first = actual;
      for (const runtime::StepProfile& step : runner.executor().profile()) {
        if (!step.executed || run > 0) continue;
        ++census[step.algorithm];
        became += step.algorithm + "; ";
      }
      const double code = c.genes.is_quantized ? Genes::widest_code : 0;
      int excused = 0;
      if (emulation) {
        // A device that fuses more than the emulation rounds less often, and may lie nearer to the references.
        const Tensors nearer = nearer_to(actual, emulated(inputs), random.expected[run]);
        excused += require_close(actual, nearer, emulated, inputs, {1e-2, 1e-2, code}, "the emulation");
      }
      const Tolerance tolerance =
          c.is_smooth() ? Tolerance{5e-5, 1e-5} : Tolerance{emulation ? 5e-2 : 1e-2, 2e-2, code};
      excused += require_close(actual, random.expected[run], references, inputs, tolerance, "the references");
      census["outputs"] += std::ssize(actual);
      census["outputs excused"] += excused;
    }
    // Winograd spreads a special value over its tile; specials_test.cpp bounds that.
    if (c.is_smooth() && !lower_case(became).contains("winograd"))
      plant_special(c.special, c.genes.seed, random.graph, runner, random.runs[0]);
    require(std::ranges::equal(runner.run(random.runs[0]), first, has_same_bits), "a second run gives other bits");
    ++census["graphs"];
  } catch (const Exception& error) {
    return fmt::format("{}\n{}became\n{}", error.what(), to_string(random.graph), became);
  }
  return "";
}

}  // namespace

testing::AssertionResult agrees_on_random_graph(const std::string& device, uint64_t seed, Census& census) {
  Case c(device, seed);
  std::string fault = fault_of(c, census);
  if (fault.empty()) return testing::AssertionSuccess();
  Census ignored;
  for (size_t step = Genes::most_steps; step-- > 0;) {
    c.genes.skipped.set(step);
    const std::string smaller = fault_of(c, ignored);
    c.genes.skipped.set(step, !smaller.empty());
    if (!smaller.empty()) fault = smaller;
  }
  return testing::AssertionFailure() << fmt::format("Seed {} on {} in {} with {} threads: {}", seed, device,
                                                    c.precision, c.settings.threads, fault);
}

}  // namespace tannin::test
