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

/// The elements of the baseline's tensor with this name.
using Baseline = std::function<std::optional<Floats>(const std::string& name)>;

std::optional<Floats> first_known(const Baseline& baseline, const auto& names) {
  for (const std::string& name : names) {
    if (std::optional<Floats> values = baseline(name)) return values;
  }
  return std::nullopt;
}

/// A part of a kernel's result, and what it should be.
struct Pairing {
  const ir::Trace* trace;
  Difference difference;
  bool has_same_size;
  Floats expected;
};

// Counts the kernels of a run for `progress`.
runtime::Observer counted(const TracedModel& model, const Progress& progress, const std::string& stage,
                          const runtime::Observer& observer) {
  return [=, total = model.steps(), done = size_t{0}](ir::Value value, const Tensor& contents) mutable {
    if (progress && value.index == 0) progress(stage, ++done, total);
    return observer(value, contents);
  };
}

// The slices that a trace takes of its bearer.
ir::Ints cuts_of(const ir::Trace& trace) {
  ir::Ints cuts;
  for (const ir::Trace::Move& move : trace.moves) {
    if (const auto* slice = std::get_if<ir::Trace::Slice>(&move)) cuts.insert(cuts.end(), {slice->begin, slice->end});
  }
  return cuts;
}

// One for each part of the result, under the earliest name that the baseline knows. A part of a part adds nothing.
std::vector<Pairing> pairings_of(const TracedModel& model, const Baseline& baseline, ir::Value value,
                                 const Floats& values, const ir::Ints& sizes) {
  auto traces = value.output().traces;
  std::ranges::sort(traces, {}, [](const auto& trace) { return std::pair(trace->is_quantized, trace->tensor); });
  std::vector<Pairing> pairings;
  for (const auto& trace : traces) {
    const ir::Ints cuts = cuts_of(*trace);
    const auto covers = [&](const Pairing& other) {
      const ir::Ints outer = cuts_of(*other.trace);
      return std::ranges::mismatch(outer, cuts).in1 == outer.end();
    };
    if (std::ranges::any_of(pairings, covers)) continue;
    std::optional<Floats> expected = first_known(baseline, model.tensor_of(*trace).names);
    const std::optional<Floats> actual = expected ? trace->read(values, sizes) : std::nullopt;
    if (actual)
      pairings.push_back(
          {trace.get(), difference_of(*actual, *expected), actual->size() == expected->size(), std::move(*expected)});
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

void overwrite(ir::Value value, const Tensor& contents, Floats& values, std::vector<Pairing>& pairings) {
  const ir::Ints sizes = ir::sizes_of(contents);
  for (Pairing& pairing : pairings) {
    if (pairing.has_same_size) pairing.trace->write(std::move(pairing.expected), values, sizes);
  }
  const element::Type grid = grid_of(value);
  if (grid.is_integral()) std::ranges::transform(values, values.begin(), [](float x) { return std::rint(x); });
  ir::store<float>(grid, contents.data(), 0, values);
  if (grid == contents.get_element_type()) return;
  ir::load<float>(grid, contents.data(), 0, values);
  ir::store<float>(element::f32, contents.data(), 0, values);
}

LayerDifference layer_of(const TracedModel& model, const ir::Node& node, const Pairing& pairing) {
  LayerDifference layer{pairing.difference};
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
    for (const Pairing& pairing : pairings_of(model, baseline, value, to_floats(contents), ir::sizes_of(contents))) {
      places[pairing.trace] = layers.size();
      layers.push_back(layer_of(model, *value.node, pairing));
    }
    return false;
  };
  const auto isolate = [&](ir::Value value, const Tensor& contents) {
    Floats values = to_floats(contents);
    std::vector<Pairing> pairings = pairings_of(model, baseline, value, values, ir::sizes_of(contents));
    for (const Pairing& pairing : pairings) {
      if (places.contains(pairing.trace)) layers[places[pairing.trace]].own_error = pairing.difference.error;
    }
    // Sizes and indices stay those of this run, since its tensors may be of other sizes than the baseline's.
    const element::Type type = contents.get_element_type();
    const bool replaces = !pairings.empty() && type.bitwidth() <= (type.is_real() ? 32 : 8);
    if (replaces) overwrite(value, contents, values, pairings);
    return replaces;
  };
  const TensorVector outputs = model.run(inputs, counted(model, progress, "Comparing", accumulate));
  model.run(inputs, counted(model, progress, "Isolating each layer", isolate));
  return outputs;
}

OutputDifference output_of(const Model& model, size_t index, const Tensor& actual, const Floats& expected) {
  const auto port = model.output(index);
  return {difference_of(to_floats(actual), expected),
          port.get_names().empty() ? fmt::format("output {}", index) : port.get_any_name()};
}

// The position among `others` of the port with one of the same names, or else the same position.
size_t counterpart(const auto& ports, size_t index, const auto& others) {
  for (size_t i = 0; i < others.size(); ++i) {
    const auto is_shared = [&](const std::string& name) { return others[i].get_names().contains(name); };
    if (std::ranges::any_of(ports[index].get_names(), is_shared)) return i;
  }
  return index;
}

// The candidate's inputs in the order of the baseline's.
TensorVector inputs_for(const Model& baseline, const Model& candidate, const TensorVector& inputs) {
  const auto ports = baseline.inputs(), others = candidate.inputs();
  require(ports.size() == others.size(), "The baseline has {} inputs, but the other model has {}.", ports.size(),
          others.size());
  require(inputs.size() == ports.size(), "The model has {} inputs, but was given {}.", ports.size(), inputs.size());
  TensorVector ordered;
  for (size_t i = 0; i < ports.size(); ++i) ordered.push_back(inputs[counterpart(ports, i, others)]);
  return ordered;
}

}  // namespace

Comparison compare(const Core& core, const Configuration& baseline, const Configuration& candidate,
                   const TensorVector& inputs, const Progress& progress) {
  require(baseline.model && candidate.model, "A configuration has no model.");
  const size_t count = candidate.model->get_output_size();
  require(baseline.model->get_output_size() == count, "The baseline has {} outputs, but the other model has {}.",
          baseline.model->get_output_size(), count);
  const TensorVector baseline_inputs = inputs_for(*baseline.model, *candidate.model, inputs);
  Recording recording;
  const TensorVector expected = with_context(
      [] { return std::string("The baseline"); },
      [&] {
        if (progress) progress("Compiling the baseline", 0, 1);
        const TracedModel model(core, baseline);
        return model.run(baseline_inputs,
                         counted(model, progress, "Running the baseline", [&](ir::Value value, const Tensor& contents) {
                           recording.add(model, value, contents);
                           return false;
                         }));
      });
  Comparison comparison;
  const TensorVector actual = compare_layers(core, std::bind_front(&Recording::find, &recording), candidate, inputs,
                                             progress, comparison.layers);
  for (size_t i = 0; i < count; ++i) {
    const Tensor& other = expected[counterpart(candidate.model->outputs(), i, baseline.model->outputs())];
    comparison.outputs.push_back(output_of(*candidate.model, i, actual[i], to_floats(other)));
  }
  return comparison;
}

Comparison compare(const Core& core, const NamedTensors& baseline, const Configuration& candidate,
                   const TensorVector& inputs, const Progress& progress) {
  const auto values_of = [&](const std::string& name) {
    const Tensor tensor = baseline(name);
    return tensor ? std::optional(to_floats(tensor)) : std::nullopt;
  };
  Comparison comparison;
  const TensorVector actual = compare_layers(core, values_of, candidate, inputs, progress, comparison.layers);
  for (size_t i = 0; i < actual.size(); ++i) {
    const std::optional<Floats> expected = first_known(values_of, candidate.model->output(i).get_names());
    if (expected) comparison.outputs.push_back(output_of(*candidate.model, i, actual[i], *expected));
  }
  require(!comparison.layers.empty() || !comparison.outputs.empty(),
          "No tensor of the baseline has the name of an output, or of a layer or tensor that the model stores.");
  return comparison;
}

}  // namespace tannin::analysis
