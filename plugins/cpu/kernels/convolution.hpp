#pragma once

// The algorithms for a channels-last convolution. All read the same packed weights.

#include "plugins/cpu/epilogue.hpp"
#include "plugins/cpu/phases.hpp"
#include "plugins/cpu/weights.hpp"

namespace tannin::cpu {

struct ConvolutionProblem {
  const Operands& operands;
  const ir::Convolution& convolution;
  const WeightShape& weight_shape;
  /// Null if the weights are computed by the model.
  const PackedWeights* constant;
  std::vector<Phase> phases;

  element::Type input_type() const { return operands.inputs[0]->type; }
  int64_t images() const { return operands.inputs[0]->sizes[0]; }
};

/// An algorithm's estimate of its cycles on one core, which is infinite if it cannot run the problem, and its job.
struct ConvolutionAlgorithm {
  double (*cycles)(const Machine& machine, const ConvolutionProblem& problem);
  std::unique_ptr<Job> (*prepare)(const Machine& machine, const ConvolutionProblem& problem);
};

extern const ConvolutionAlgorithm direct_convolution, planar_convolution, winograd_convolution;

/// Only then may the planar algorithm run, for which the weights are one panel of f32.
inline bool has_few_outputs(const ir::Convolution& c) { return c.outputs < 2 * simd::lanes; }

/// Whether a vector holds whole groups. Then the depthwise algorithm runs, and the weights are packed as one group.
inline bool has_small_groups(const ir::Convolution& c) {
  return c.is_depthwise() || (!c.transposed && c.inputs <= c.outputs && c.outputs < simd::lanes &&
                              simd::lanes % c.outputs == 0 && c.groups * c.outputs >= simd::lanes);
}

std::unique_ptr<Job> prepare_depthwise(const Machine& machine, const ConvolutionProblem& problem);

/// What the jobs of all algorithms hold.
class ConvolutionJob : public Job {
 protected:
  ConvolutionJob(const Machine& machine, const ConvolutionProblem& problem, std::string algorithm,
                 bool allows_program = true)
      : Job(machine, std::move(algorithm)),
        c(problem.convolution),
        phases(problem.phases),
        images(problem.images()),
        input(*problem.operands.inputs[0]),
        weights(problem.constant, problem.weight_shape, problem.operands.inputs[1], *this),
        epilogue(*this, problem.operands, allows_program) {}

  const ir::Convolution c;
  const std::vector<Phase> phases;
  const int64_t images;
  const View& input;
  const Weights weights;
  const Epilogue epilogue;
};

}  // namespace tannin::cpu
