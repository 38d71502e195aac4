// Packs a convolution's weights, and for each shape picks the algorithm that expects to be fastest.

#include "plugins/cpu/kernels/convolution.hpp"

#include "plugins/cpu/family.hpp"

namespace tannin::cpu {
namespace {

// A transposed convolution has a phase for each position within its strides.
constexpr double most_phases = 1 << 16;

bool supports(const ir::Call& call) {
  if (!call.node().channels_last) return false;
  const std::optional<ir::Convolution> c = convolution_of(call);
  return c && takes_floats(call, 2) && c->inputs > 0 && c->outputs > 0 &&
         (!c->transposed || 1.0 * c->strides[0] * c->strides[1] * c->strides[2] <= most_phases);
}

WeightShape shape_of_weights(const ir::Convolution& c) {
  if (has_small_groups(c))
    return {.inputs = c.inputs, .outputs = c.groups * c.outputs, .tap_places = tap_places(c), .panel_vectors = 1};
  return {c.groups, c.inputs, c.outputs, c.transposed, tap_places(c)};
}

std::unique_ptr<Job> prepare_fastest(const Machine& machine, const ConvolutionProblem& problem) {
  if (has_small_groups(problem.convolution)) return prepare_depthwise(machine, problem);
  const auto cycles = [&](const ConvolutionAlgorithm* algorithm) { return algorithm->cycles(machine, problem); };
  return std::ranges::min({&direct_convolution, &planar_convolution, &winograd_convolution}, {}, cycles)
      ->prepare(machine, problem);
}

Recipe create(const ir::Call& call, WeightStore& store) {
  const ir::Convolution c = *convolution_of(call);
  const WeightShape shape = shape_of_weights(c);
  const auto& constant = call.input(1).constant;
  const bool may_be_tiled = c.kernel[1] > 1 && c.kernel[1] == c.kernel[2] && c.kernel[2] <= 5 && c.strides[2] == 1;
  const bool may_pair = !c.transposed && !has_small_groups(c) && !may_be_tiled;
  const PackedWeights* packed = constant ? &store.add(constant, shape, !has_few_outputs(c), may_pair) : nullptr;
  const auto prepare = [=](const Machine& machine, const Operands& operands) {
    return prepare_fastest(machine, {operands, c, shape, packed, phases_of(window_of(operands.call), c.transposed)});
  };
  return {.prepare = prepare, .kept_input = constant ? 1 : -1, .takes_row_strides = constant != nullptr};
}

}  // namespace

const Family convolution_family{supports, create, always};

}  // namespace tannin::cpu
