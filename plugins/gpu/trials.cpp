#include "plugins/gpu/trials.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "ir/term.hpp"
#include "plugins/gpu/backend.hpp"
#include "plugins/gpu/driver/cache.hpp"
#include "runtime/executor.hpp"
#include "system/error.hpp"
#include "tannin/properties.hpp"

namespace tannin::gpu {
namespace {

// Of the largest result. Rounding to bf16 moves one by 0.4%, and a misplaced factor by far more.
constexpr double tolerance = 0.02;
// A product with more elements fills any device, where the cost model is seldom wrong.
constexpr int64_t largest_tuned_elements = 32 << 20;
// The cost model is not off by more than this factor.
constexpr double widest_cost_ratio = 2;
constexpr int timed_runs = 4;

/// A graph and its inputs.
class Sample {
 public:
  explicit Sample(element::Type type) : type_(type) {}

  /// Random, but repeating, so that a large one is quick to make.
  ir::Term input(const ir::Ints& sizes) {
    const Tensor& tensor = inputs_.emplace_back(ir::make_tensor(type_, sizes));
    std::vector<float> values(4099);
    std::minstd_rand generator(inputs_.size());
    for (float& value : values) value = std::uniform_real_distribution<float>(-2, 2)(generator);
    for (size_t first = 0; first < tensor.get_size(); first += values.size()) {
      const size_t count = std::min(values.size(), tensor.get_size() - first);
      ir::store<float>(type_, tensor.data(), static_cast<int64_t>(first), std::span(values).first(count));
    }
    return {graph_, graph_.add_parameter(std::to_string(inputs_.size()), type_, tensor.get_shape())};
  }
  void output(ir::Value value) { graph_.add_result(value); }

  struct Outcome {
    std::vector<Tensor> outputs;
    /// Of the first step, in the fastest run.
    std::chrono::nanoseconds time = std::chrono::nanoseconds::max();
  };

  Outcome run(const Workshop& workshop, const Experiment& experiment, int runs = 1) const {
    const runtime::Settings settings{.profiling = true, .cache_folder = workshop.settings().cache_folder};
    runtime::Executor executor(std::make_shared<const runtime::Program>(
        graph_.clone(), make_backend(workshop.context(), settings, experiment)));
    Outcome outcome{std::vector<Tensor>(graph_.results.size())};
    for (int i = 0; i < runs; ++i) {
      executor.run(inputs_, outcome.outputs);
      outcome.time = std::min(outcome.time, executor.profile().front().time);
    }
    return outcome;
  }

 private:
  element::Type type_;
  ir::Graph graph_;
  std::vector<Tensor> inputs_;
};

bool agree(const Tensor& actual, const Tensor& expected) {
  const ir::Reals wanted = ir::to_reals(expected);
  const double limit = tolerance * std::ranges::max(wanted);
  return std::ranges::equal(ir::to_reals(actual), wanted, [&](double a, double b) { return std::abs(a - b) <= limit; });
}

/// Empty if there is none. The sizes end within tiles, and the depth goes round the largest tile's ring of slabs.
std::string fault_of(const Workshop& workshop, const MatrixUnit& unit) {
  Sample sample(unit.type);
  sample.output(sample.input({123, 136}).matmul(sample.input({136, 120})));
  const ir::Term queries = sample.input({1, 59, 56});
  sample.output(queries.apply("Attention", {sample.input({1, 70, 56}), sample.input({1, 70, 56})}));
  const Tile largest = all_tiles(workshop.context().hardware(), unit).front();
  try {
    const std::vector<Tensor> fast = sample.run(workshop, {unit, Tiling{largest, 1}}).outputs;
    return std::ranges::equal(fast, sample.run(workshop, {}).outputs, agree) ? "" : "Its answers are wrong.";
  } catch (const Exception& error) {
    return error.what();
  }
}

std::vector<Tiling> likely_tilings(const Hardware& hardware, const MatrixUnit& unit, const GemmSizes& sizes) {
  const std::vector<Tile> tiles = all_tiles(hardware, unit);
  const double limit = widest_cost_ratio * cost_of(hardware, choose_tiling(hardware, tiles, sizes), sizes);
  std::vector<Tiling> tilings;
  for (const Tile& tile : tiles) {
    for (int64_t slices = 1; slices == 1 || slices * tile.depth <= sizes.k; slices *= 2) {
      if (cost_of(hardware, {tile, slices}, sizes) <= limit) tilings.push_back({tile, slices});
    }
  }
  return tilings;
}

std::string name_of(const Tiling& tiling) {
  return fmt::format("{}x{}/{}", tiling.tile.m, tiling.tile.n, tiling.slices);
}

}  // namespace

MatrixUnit checked_unit(Workshop& workshop, element::Type type) {
  if (workshop.experiment()) return workshop.experiment()->unit;
  const Hardware& hardware = workshop.context().hardware();
  const std::vector<MatrixUnit> units = matrix_units(hardware, type, setting(workshop.settings(), matrix_unit, "AUTO"));
  const auto fault = [&](const MatrixUnit& unit) {
    // A simulator would take minutes, and is there to check the tests' own launches.
    if (hardware.is_simulated()) return std::string();
    return workshop.context().findings().find(fmt::format("{} {} {}", unit.name(), type, unit.local_bytes),
                                              [&] { return fault_of(workshop, unit); });
  };
  const auto sound = std::ranges::find(units, "", fault);
  const MatrixUnit unit = sound == units.end() ? MatrixUnit() : *sound;
  if (!units.empty() && unit.kind != units.front().kind) {
    workshop.notify(
        fmt::format("The matrix unit {} of {} failed its check, so {} products run more slowly without it. {}",
                    units.front().name(), hardware.name, type, fault(units.front())));
  }
  return unit;
}

std::optional<Tiling> tuned_tiling(Workshop& workshop, const MatrixUnit& unit, element::Type type,
                                   const GemmSizes& sizes) {
  if (workshop.experiment()) return workshop.experiment()->tiling;
  const auto [problems, m, n, k] = sizes;
  if (!setting(workshop.settings(), tuning, false) || std::min({problems, m, n, k}) == 0 ||
      1.0 * problems * (1.0 * m * k + 1.0 * k * n + 1.0 * m * n) > largest_tuned_elements) {
    return std::nullopt;
  }
  const Hardware& hardware = workshop.context().hardware();
  const std::vector<Tiling> tilings = likely_tilings(hardware, unit, sizes);
  if (tilings.size() < 2) return std::nullopt;

  const std::string key = fmt::format("tiling\n{}\n{}\n{} {} {} {} {} {}\n", hardware.name, hardware.driver_version,
                                      unit.label(), type, sizes.problems, sizes.m, sizes.n, sizes.k);
  const std::string& folder = workshop.settings().cache_folder;
  const CacheEntry entry(folder, key);
  const std::string stored = folder.empty() ? "" : entry.load();
  const auto measure = [&] {
    Sample sample(type);
    const ir::Term a = sample.input({sizes.problems, sizes.m, sizes.k});
    sample.output(a.matmul(sample.input({sizes.problems, sizes.k, ir::round_up(sizes.n, packed_run)})));
    std::vector<std::chrono::nanoseconds> times;
    times.reserve(tilings.size());
    for (const Tiling& tiling : tilings) times.push_back(sample.run(workshop, {unit, tiling}, timed_runs).time);
    return name_of(tilings[std::ranges::min_element(times) - times.begin()]);
  };
  const std::string best = stored.empty() ? workshop.context().findings().find(key, measure) : stored;
  if (stored.empty() && !folder.empty()) entry.store(best);
  const auto found = std::ranges::find(tilings, best, name_of);
  return found == tilings.end() ? std::nullopt : std::optional(*found);
}

}  // namespace tannin::gpu
