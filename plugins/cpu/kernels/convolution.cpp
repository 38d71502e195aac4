// Packs a convolution's weights, and for each shape picks the algorithm that expects to be fastest.

#include "plugins/cpu/kernels/convolution.hpp"

#include "plugins/cpu/family.hpp"
#include "plugins/cpu/words.hpp"

namespace tannin::cpu {
namespace {

// A transposed convolution has a phase for each position within its strides.
constexpr double most_phases = 1 << 16;

// Images, mostly: their pixels are short, and are not whole words.
bool joins_taps(const ir::Convolution& c, element::Type type) {
  const auto bytes = static_cast<int64_t>(c.inputs * type.size());
  return c.groups == 1 && !c.transposed && c.taps() > 1 && bytes < 16 && bytes % sizeof(float) != 0;
}

// With few channels, words would leave most of their lanes idle, where the planar algorithm on floats does not.
bool can_read(const ir::Call& call, const ir::Convolution& c) {
  const element::Type type = call.input(0).type;
  if (type == element::f32) return call.input(1).type == type;
  if (has_small_groups(c)) return takes_widened(call) && (call.input(1).constant || call.input(1).type == element::f32);
  const bool has_few_channels =
      (type == element::bf16 && c.inputs < 8 && !joins_taps(c, type)) || (c.taps() > 1 && 4 * c.outputs <= simd::lanes);
  // Each phase of a transposed convolution would need the sums of its own weights.
  return !has_few_channels && can_multiply(call, c.taps() * c.inputs) && !(c.transposed && call.node().zero_point != 0);
}

bool supports(const ir::Call& call) {
  if (!call.node().channels_last) return false;
  const std::optional<ir::Convolution> c = convolution_of(call);
  return c && call.input(0).shape && c->inputs > 0 && c->outputs > 0 && can_read(call, *c) &&
         (!c->transposed || 1.0 * c->strides[0] * c->strides[1] * c->strides[2] <= most_phases);
}

WeightShape shape_of_weights(const ir::Convolution& c, element::Type type) {
  if (has_small_groups(c))
    return {.inputs = c.inputs, .outputs = c.groups * c.outputs, .tap_places = tap_places(c), .panel_vectors = 1};
  return {c.groups, c.inputs, c.outputs, c.transposed, tap_places(c), simd::panel_vectors, joins_taps(c, type)};
}

std::unique_ptr<Job> prepare_fastest(const Machine& machine, const ConvolutionProblem& problem) {
  if (has_small_groups(problem.convolution)) return prepare_depthwise(machine, problem);
  const auto cycles = [&](const ConvolutionAlgorithm* algorithm) { return algorithm->cycles(machine, problem); };
  return std::ranges::min({&direct_convolution, &planar_convolution, &winograd_convolution}, {}, cycles)
      ->prepare(machine, problem);
}

Recipe create(const ir::Call& call, WeightStore& store) {
  const ir::Convolution c = *convolution_of(call);
  const WeightShape shape = shape_of_weights(c, call.input(0).type);
  const auto& constant = call.input(1).constant;
  const bool may_be_tiled = c.kernel[1] > 1 && c.kernel[1] == c.kernel[2] && c.kernel[2] <= 5 && c.strides[2] == 1;
  const WeightUse use{.in_words = call.input(0).type != element::f32 && !has_small_groups(c),
                      .may_stay_half = !has_few_outputs(c),
                      .may_pair = !c.transposed && !has_small_groups(c) && !may_be_tiled};
  const PackedWeights* packed = constant ? &store.add(constant, shape, use) : nullptr;
  const auto prepare = [=](const Machine& machine, const Operands& operands) {
    return prepare_fastest(machine, {operands, c, shape, packed, phases_of(window_of(operands.call), c.transposed)});
  };
  return {.prepare = prepare, .kept_input = constant ? 1 : -1, .takes_row_strides = constant != nullptr};
}

}  // namespace

const Family convolution_family{supports, create, always};

}  // namespace tannin::cpu
