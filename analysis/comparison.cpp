// The candidate runs twice, with all its fusion and aliasing. The first run gives the accumulated errors. In the
// second, each result is replaced by the baseline's once it has been measured, so the next kernel shows only its own.

#include <algorithm>
#include <cmath>

#include "analysis/difference.hpp"
#include "analysis/recording.hpp"
#include "system/error.hpp"

namespace tannin::analysis {
namespace {

using ir::Formula;
using ir::Reals;

/// The elements of the baseline's tensor with this name.
using Baseline = std::function<std::optional<Reals>(const std::string& name)>;

/// A part of a kernel's result, and what it should be.
struct Pairing {
  const ir::Trace* trace;
  ir::Ints positions;
  Reals expected;
};

// Counts the kernels of a run for `progress`.
runtime::Observer counted(const TracedModel& model, const Progress& progress, std::string stage,
                          runtime::Observer observer) {
  return [=, total = model.steps(), done = size_t{0}](ir::Value value, const Tensor& contents) mutable {
    if (progress && value.index == 0) progress(stage, ++done, total);
    return observer(value, contents);
  };
}

// One for each part of the result, under the earliest name that the baseline knows.
std::vector<Pairing> pairings_of(const TracedModel& model, const Baseline& baseline, ir::Value value,
                                 const Tensor& contents) {
  auto traces = value.output().traces;
  std::ranges::sort(traces, {}, [](const auto& trace) { return std::pair(trace->is_quantized, trace->tensor); });
  std::vector<Pairing> pairings;
  std::vector<bool> is_paired(contents.get_size());
  size_t left = is_paired.size();
  for (const auto& trace : traces) {
    std::optional<Reals> expected;
    for (const std::string& name : model.tensor_of(*trace).names) {
      if (!expected && left > 0) expected = baseline(name);
    }
    std::optional<ir::Ints> positions = expected ? trace->positions(ir::sizes_of(contents)) : std::nullopt;
    if (!positions || std::ranges::any_of(*positions, [&](int64_t position) -> bool { return is_paired[position]; }))
      continue;
    for (const int64_t position : *positions) is_paired[position] = true;
    left -= positions->size();
    pairings.push_back({trace.get(), std::move(*positions), std::move(*expected)});
  }
  return pairings;
}

// The type whose values a node's result is limited to, however it is stored.
element::Type grid_of(ir::Value value) {
  const ir::Chain& chain = value.node->epilogue;
  if (chain.empty() || value.fact().type != element::f32) return value.fact().type;
  const Formula last = chain.back().formula;
  return last == Formula::round_bf16  ? element::bf16
         : last == Formula::round_f16 ? element::f16
         : last == Formula::round_u8  ? element::u8
                                      : element::f32;
}

void overwrite(ir::Value value, const Tensor& contents, Reals values, const std::vector<Pairing>& pairings) {
  const element::Type grid = grid_of(value);
  for (const auto& [trace, positions, expected] : pairings) {
    for (size_t i = 0; i < positions.size() && positions.size() == expected.size(); ++i) {
      const double element = (expected[i] - trace->offset) / trace->scale;
      values[positions[i]] = grid.is_integral() ? std::nearbyint(element) : element;
    }
  }
  ir::assign(contents, ir::to_reals(ir::make_tensor(grid, ir::sizes_of(contents), values)));
}

LayerDifference layer_of(const TracedModel& model, const ir::Node& node, const Pairing& pairing, const Reals& values) {
  LayerDifference layer{difference_of(traced_values(*pairing.trace, pairing.positions, values), pairing.expected)};
  layer.tensor = model.tensor_of(*pairing.trace).layer;
  layer.fused = node.origins;
  layer.name = !pairing.trace->layer.empty()       ? pairing.trace->layer
               : !model.type_of(node.name).empty() ? node.name
               : node.origins.empty()              ? layer.tensor
                                                   : node.origins.front();
  std::erase(layer.fused, layer.name);
  layer.type = model.type_of(layer.name);
  return layer;
}

// Returns the candidate's outputs.
TensorVector compare_layers(const Core& core, const Baseline& baseline, const Configuration& candidate,
                            const TensorVector& inputs, const Progress& progress,
                            std::vector<LayerDifference>& layers) {
  if (progress) progress("Compiling", 0, 1);
  const TracedModel model(core, candidate);
  std::map<const ir::Trace*, size_t> places;
  const auto accumulate = [&](ir::Value value, const Tensor& contents) {
    const Reals values = ir::to_reals(contents);
    for (const Pairing& pairing : pairings_of(model, baseline, value, contents)) {
      places[pairing.trace] = layers.size();
      layers.push_back(layer_of(model, *value.node, pairing, values));
    }
    return false;
  };
  const auto isolate = [&](ir::Value value, const Tensor& contents) {
    const Reals values = ir::to_reals(contents);
    const std::vector<Pairing> pairings = pairings_of(model, baseline, value, contents);
    for (const auto& [trace, positions, expected] : pairings) {
      if (places.contains(trace))
        layers[places[trace]].own_error = difference_of(traced_values(*trace, positions, values), expected).error;
    }
    // Sizes and indices stay those of this run, since its tensors may be of other sizes than the baseline's.
    const bool replaces =
        !pairings.empty() && contents.get_element_type().bitwidth() <= (value.fact().type.is_real() ? 64 : 8);
    if (replaces) overwrite(value, contents, values, pairings);
    return replaces;
  };
  const TensorVector outputs = model.run(inputs, counted(model, progress, "Comparing", accumulate));
  model.run(inputs, counted(model, progress, "Isolating each layer", isolate));
  return outputs;
}

OutputDifference output_of(const Model& model, size_t index, const Tensor& actual, const Reals& expected) {
  const auto port = model.output(index);
  return {difference_of(ir::to_reals(actual), expected),
          port.get_names().empty() ? fmt::format("output {}", index) : port.get_any_name()};
}

// The output of `other` with one of the same names, or else at the same place.
size_t counterpart(const Model& model, size_t index, const Model& other) {
  for (size_t i = 0; i < other.get_output_size(); ++i) {
    const auto is_shared = [&](const std::string& name) { return other.output(i).get_names().contains(name); };
    if (std::ranges::any_of(model.output(index).get_names(), is_shared)) return i;
  }
  return index;
}

}  // namespace

Comparison compare(const Core& core, const Configuration& baseline, const Configuration& candidate,
                   const TensorVector& inputs, const Progress& progress) {
  require(baseline.model && candidate.model, "A configuration has no model.");
  const size_t count = candidate.model->get_output_size();
  require(baseline.model->get_output_size() == count, "The baseline has {} outputs, but the other model has {}.",
          baseline.model->get_output_size(), count);
  Recording recording;
  const TensorVector expected = with_context(
      [] { return std::string("The baseline"); },
      [&] {
        if (progress) progress("Compiling the baseline", 0, 1);
        const TracedModel model(core, baseline);
        return model.run(inputs,
                         counted(model, progress, "Running the baseline", [&](ir::Value value, const Tensor& contents) {
                           recording.add(model, value, contents);
                           return false;
                         }));
      });
  Comparison comparison;
  const TensorVector actual = compare_layers(core, std::bind_front(&Recording::find, &recording), candidate, inputs,
                                             progress, comparison.layers);
  for (size_t i = 0; i < count; ++i) {
    const Tensor& other = expected[counterpart(*candidate.model, i, *baseline.model)];
    comparison.outputs.push_back(output_of(*candidate.model, i, actual[i], ir::to_reals(other)));
  }
  return comparison;
}

Comparison compare(const Core& core, const NamedTensors& baseline, const Configuration& candidate,
                   const TensorVector& inputs, const Progress& progress) {
  const auto values_of = [&](const std::string& name) {
    const Tensor tensor = baseline(name);
    return tensor ? std::optional(ir::to_reals(tensor)) : std::nullopt;
  };
  Comparison comparison;
  const TensorVector actual = compare_layers(core, values_of, candidate, inputs, progress, comparison.layers);
  for (size_t i = 0; i < actual.size(); ++i) {
    std::optional<Reals> expected;
    for (const std::string& name : candidate.model->output(i).get_names())
      expected = expected ? expected : values_of(name);
    if (expected) comparison.outputs.push_back(output_of(*candidate.model, i, actual[i], *expected));
  }
  require(!comparison.layers.empty() || !comparison.outputs.empty(),
          "No tensor of the baseline has the name of an output, or of a layer or tensor that the model stores.");
  return comparison;
}

}  // namespace tannin::analysis
