#include "plugins/cpu/kernels/winograd_plan.hpp"

#include <cmath>

namespace tannin::cpu {
namespace {

constexpr int side = simd::winograd_side;
constexpr int points = simd::winograd_points;

// Cycles for one vector of channels: a tile's input or output transform, and one point of the weights' transform or of
// reading transformed weights. They count the loads and stores, which miss L1.
constexpr double tile_transform_cycles = 170;
constexpr double weight_transform_cycles = 4;
constexpr double weight_read_cycles = 0.5;
// Starting and ending a GEMM costs as much as this many steps of depth.
constexpr int64_t gemm_overhead = 6;
// The products of so many tiles hide the reading of transformed weights; of so many, most of their transform too.
constexpr int64_t least_block_tiles = 24;
constexpr int64_t most_block_tiles = 96;
// Shared weights should stay in the last level of cache, which is some ten times L2 or more.
constexpr int64_t shared_weights_in_l2s = 10;
constexpr int64_t most_piece_depth = 256;
// Enough that the halo of a block of slices is a small part of it.
constexpr int64_t slices_in_block = 8;

}  // namespace

TileAxis::TileAxis(const std::vector<Phase>& phases, size_t axis, int64_t outputs)
    : step(axis == 0 ? 1 : phases[0].axes[axis].tap_step), outputs(outputs) {
  const Range all = positions_of(phases, axis);
  origin = all.first;
  count = all.size() / (step * outputs) * step + std::min(step, all.size() % (step * outputs));
}

bool WinogradPlan::fits(const std::vector<Phase>& phases) {
  const auto& [depth, height, width] = phases[0].axes;
  const auto reads_like_first = [&](const Phase& phase) {
    return std::ranges::equal(phase.axes, phases[0].axes, [](const PhaseAxis& a, const PhaseAxis& b) {
      return a.taps == b.taps && a.input_first == b.input_first && a.input_step == 1;
    });
  };
  return (width.taps == 2 || width.taps == 3 || width.taps == 5) && height.taps == width.taps && depth.taps > 0 &&
         (depth.taps - 1) * depth.tap_step <= 4 * slices_in_block && std::ranges::all_of(phases, reads_like_first);
}

WinogradPlan::WinogradPlan(const Machine& machine, const ConvolutionProblem& problem)
    : kernel(static_cast<int>(problem.phases[0].axes[2].taps)),
      outputs(side + 1 - kernel),
      axes{TileAxis(problem.phases, 0, 1), TileAxis(problem.phases, 1, outputs), TileAxis(problem.phases, 2, outputs)},
      plane_tiles(problem.images() * axes[1].count * axes[2].count),
      halo((problem.phases[0].axes[0].taps - 1) * problem.phases[0].axes[0].tap_step),
      panels(problem.convolution.outputs),
      all_panels(panels.count() * std::ssize(problem.phases)) {
  const int64_t groups = problem.convolution.groups;
  const int64_t inputs = problem.convolution.inputs;
  const int64_t depth_taps = problem.phases[0].axes[0].taps;
  const double tiles = 1.0 * plane_tiles * axes[0].count;
  const double vectors = 1.0 * vectors_in(panels.total_width()) * std::ssize(problem.phases);
  const double weight_vectors = points * depth_taps * inputs * vectors;
  const bool shares_weights =
      groups * weight_vectors * simd::lanes * sizeof(float) <= machine.l2_bytes * shared_weights_in_l2s &&
      tiles >= most_block_tiles * machine.threads;
  const bool has_few_tiles = kernel == 3 && tiles <= simd::winograd_few_tiles;
  weights = shares_weights ? Weights::shared : has_few_tiles ? Weights::registers : Weights::pieces;

  // A block's inputs and products should stay in L2, if that leaves enough tiles to pay for getting the weights.
  const int64_t fitting = machine.l2_bytes / 2 / (points * (inputs + panels.widest()) * sizeof(float));
  const int64_t block =
      std::clamp<int64_t>(fitting, shares_weights ? least_block_tiles : most_block_tiles, most_block_tiles);
  slice_runs = ceil_div(axes[0].count, slices_in_block);
  grain = axes[0].count > 1 ? 1 : simd::tile_rows(panels.widest());
  const int64_t grains = ceil_div(plane_tiles, grain);
  const int64_t least_runs = ceil_div(grains, ceil_div(block, grain * most_slices()));

  // More chunks are had by cutting the panels, which repeats the input transform, or the tiles, which repeats the work
  // on the weights.
  const double input_cycles =
      tile_transform_cycles * tiles * vectors_in(inputs) * (most_slices() + halo) / most_slices();
  const double own_cycles =
      tiles * vectors * (points * (depth_taps * inputs + gemm_overhead) / 2.0 + tile_transform_cycles);
  const double weight_cycles = weight_vectors * (shares_weights  ? weight_read_cycles
                                                 : has_few_tiles ? 1 + tiles / 4
                                                                 : weight_transform_cycles);
  cycles = INFINITY;
  for (int64_t runs = 1; runs <= std::min<int64_t>(all_panels, machine.threads); ++runs) {
    const int64_t others = runs * groups * slice_runs;
    const int64_t cuts = std::min(grains, round_up(least_runs, ceil_div(machine.threads, others)));
    const double idle =
        1.0 * round_up(cuts * others, machine.threads) / (cuts * others) * round_up(all_panels, runs) / all_panels;
    const double total = groups * (own_cycles + runs * input_cycles + cuts * slice_runs * weight_cycles) * idle;
    if (total >= cycles) continue;
    cycles = total;
    tile_runs = cuts;
    panel_runs = runs;
  }

  // Half the points of a piece of weights that is transformed on the fly take a third of L2.
  const int64_t in_l2 = machine.l2_bytes / 3 / (points / 2 * simd::panel_vectors * simd::lanes * sizeof(float));
  const int64_t most_depth =
      shares_weights ? most_piece_depth : std::clamp<int64_t>(in_l2 / 16 * 16, 16, most_piece_depth);
  piece_channels = round_up(ceil_div(inputs, ceil_div(inputs * depth_taps, most_depth)), simd::lanes);
  if (weights == Weights::registers) piece_channels = simd::winograd_few_depth;
}

}  // namespace tannin::cpu
