// Rounding errors of different layers are nearly independent, so their squares add. Each layer is tried alone, the
// worst are kept in f32 until the outputs are good enough, and then any that turns out needless is let go.

#include <algorithm>
#include <chrono>
#include <set>

#include "analysis/difference.hpp"
#include "analysis/traced_model.hpp"
#include "passes/precision/roles.hpp"
#include "system/error.hpp"
#include "system/text.hpp"

namespace tannin::analysis {
namespace {

using Layers = std::vector<std::string>;

// The name as a pattern that a list, and the text of a map, can hold.
std::string pattern_of(std::string layer) {
  std::ranges::replace_if(
      layer, [](char c) { return static_cast<unsigned char>(c) <= ' ' || std::string_view(",*{}").contains(c); }, '?');
  return layer;
}

// The layers that may read rounded tensors.
Layers roundable_layers(const ir::Graph& graph) {
  Layers layers;
  std::set<std::string> seen;
  for (const auto& node : graph.nodes()) {
    const bool rounds = node->is("Attention") || node->is("MatMul") || node->op->name.contains("Convolution") ||
                        passes::is_streaming(*node);
    if (rounds && !node->origins.empty() && seen.insert(node->origins.front()).second)
      layers.push_back(pattern_of(node->origins.front()));
  }
  return layers;
}

class Search {
 public:
  Search(const Core& core, const Configuration& configuration, const TensorVector& inputs)
      : core_(core), configuration_(configuration), inputs_(inputs) {}

  CompiledModel compile(const AnyMap& changes) const {
    AnyMap properties = configuration_.properties;
    // ENFORCE_BF16 is another name for the hint.
    if (changes.contains(hint::inference_precision.name())) properties.erase("ENFORCE_BF16");
    for (const auto& [key, value] : changes) properties[key] = value;
    return core_.compile_model(configuration_.model, configuration_.device, properties);
  }

  CompiledModel keeping(std::span<const std::string> layers) const {
    const auto given = configuration_.properties.find(hint::keep_in_f32.name());
    const std::string before = given == configuration_.properties.end() ? "" : given->second.as<std::string>();
    return compile({hint::keep_in_f32(before + " " + join(layers, " "))});
  }

  /// The first model that is measured is the baseline of the others.
  PrecisionChoice::Outcome measure(const CompiledModel& model, int timed_runs = 0) {
    InferRequest request = model.create_infer_request();
    for (size_t i = 0; i < inputs_.size(); ++i) request.set_input_tensor(i, inputs_[i]);
    request.infer();
    PrecisionChoice::Outcome outcome;
    for (size_t i = 0; i < model.outputs().size(); ++i) {
      const Floats values = to_floats(request.get_output_tensor(i));
      if (expected_.size() == i) expected_.push_back(values);
      outcome.error = std::max(outcome.error, difference_of(values, expected_[i]).error);
    }
    for (int run = 0; run < timed_runs; ++run) {
      const auto start = std::chrono::steady_clock::now();
      request.infer();
      const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
      outcome.seconds = run == 0 ? seconds : std::min(outcome.seconds, seconds);
    }
    return outcome;
  }

  double error_keeping(std::span<const std::string> layers) { return measure(keeping(layers)).error; }

 private:
  const Core& core_;
  const Configuration& configuration_;
  const TensorVector& inputs_;
  std::vector<Floats> expected_;
};

Layers without(Layers layers, size_t index) {
  layers.erase(layers.begin() + static_cast<int64_t>(index));
  return layers;
}

Layers worst_first(Search& search, Layers layers, const Progress& report) {
  std::map<std::string, double> errors;
  for (size_t i = 0; i < layers.size(); ++i) {
    errors[layers[i]] = search.error_keeping(without(layers, i));
    report("Trying each layer", i + 1, layers.size());
  }
  std::ranges::stable_sort(layers, std::greater(), [&](const std::string& layer) { return errors[layer]; });
  return layers;
}

// Each list that is accepted has been measured, so the result holds even where errors do not fall steadily.
Layers fewest(Search& search, Layers layers, double max_error, const Progress& report) {
  for (size_t too_few = 0; layers.size() - too_few > 1;) {
    const size_t middle = (too_few + layers.size()) / 2;
    if (search.error_keeping(std::span(layers).first(middle)) <= max_error) {
      layers.resize(middle);
    } else {
      too_few = middle;
    }
  }
  for (size_t count = layers.size(), i = count; i-- > 0;) {
    if (Layers fewer = without(layers, i); search.error_keeping(fewer) <= max_error) layers = std::move(fewer);
    report("Letting layers go", count - i, count);
  }
  return layers;
}

}  // namespace

PrecisionChoice choose_precision(const Core& core, const Configuration& configuration, const TensorVector& inputs,
                                 double max_error, const Progress& progress) {
  constexpr int timed_runs = 10;
  const Progress report = progress ? progress : [](const std::string&, size_t, size_t) {};
  Search search(core, configuration, inputs);
  PrecisionChoice choice;
  choice.wide = search.measure(search.compile({hint::inference_precision(element::f32)}), timed_runs);
  Layers layers;
  {
    const CompiledModel narrow = search.keeping({});
    require(narrow.get_property(hint::inference_precision) != element::f32,
            "The model runs in f32 already. Set INFERENCE_PRECISION_HINT to bf16 or f16.");
    choice.chosen = choice.narrow = search.measure(narrow, timed_runs);
    layers = roundable_layers(program_of(narrow)->graph());
  }
  choice.layer_count = layers.size();
  if (choice.narrow.error <= max_error) return choice;

  const double least = search.error_keeping(layers);
  require(least <= max_error,
          "With all {} layers that can be chosen in f32, the error is still {:.3g}. Run the model in f32.",
          layers.size(), least);
  choice.kept = fewest(search, worst_first(search, layers, report), max_error, report);
  choice.chosen = search.measure(search.keeping(choice.kept), timed_runs);
  return choice;
}

void keep_in_f32(Model& model, const std::vector<std::string>& layers) {
  const char* section = "runtime_options";
  const char* key = hint::keep_in_f32.name();
  const std::string before = model.has_rt_info(section, key) ? model.get_rt_info<std::string>(section, key) : "";
  model.set_rt_info(std::string(trimmed(before + " " + join(layers, " "))), section, key);
}

}  // namespace tannin::analysis
