// Winograd convolution on tiles of 6 x 6 inputs. A chunk transforms a block of tiles, multiplies them by the
// transformed weights in 36 GEMMs, and transforms the products, all in cache. Taps along the depth join the GEMMs' own
// depth, a dilated convolution is several interleaved plain ones, and the phases of a transposed one share their input
// tiles.
//
// No transformed weight is stored with the model, as that would take four times the memory. They are made in a first
// stage if there are many blocks of tiles, and otherwise piece by piece just before their use.

#include <cmath>

#include "plugins/cpu/kernels/convolution.hpp"
#include "plugins/cpu/knob.hpp"
#include "plugins/cpu/product.hpp"

namespace tannin::cpu {
namespace {

constexpr int side = simd::winograd_side;
constexpr int points = simd::winograd_points;
// Between the arrays of two points, so that their 36 streams do not fall into the same cache sets.
constexpr int64_t skew = 16;

bool fits(const std::vector<Phase>& phases) {
  const int64_t kernel = phases[0].axes[2].taps;
  return (kernel == 2 || kernel == 3 || kernel == 5) && std::ranges::all_of(phases, [&](const Phase& phase) {
           const auto& [depth, height, width] = phase.axes;
           const auto reads_alike = [&](size_t i) {
             return phase.axes[i].taps == phases[0].axes[i].taps &&
                    phase.axes[i].input_first == phases[0].axes[i].input_first;
           };
           return reads_alike(0) && reads_alike(1) && reads_alike(2) && depth.taps > 0 && height.taps == kernel &&
                  height.input_step == 1 && width.input_step == 1;
         });
}

// Tiles along one axis, over the positions of all phases. With a dilation of d, each d tiles interleave.
struct TileAxis {
  TileAxis(const std::vector<Phase>& phases, size_t axis, int64_t outputs)
      : step(axis == 0 ? 1 : phases[0].axes[axis].tap_step), outputs(outputs) {
    Range all = phases[0].axes[axis].positions;
    for (const Phase& phase : phases) {
      all = {std::min(all.first, phase.axes[axis].positions.first),
             std::max(all.last, phase.axes[axis].positions.last)};
    }
    origin = all.first;
    count = all.size() / (step * outputs) * step + std::min(step, all.size() % (step * outputs));
  }

  int64_t position(int64_t tile) const { return origin + tile / step * step * outputs + tile % step; }

  int64_t step;
  int64_t outputs;
  int64_t origin;
  int64_t count;
};

// The sizes of a problem, and how it is best cut up.
struct Plan {
  Plan(const Machine& machine, const ConvolutionProblem& problem)
      : kernel(static_cast<int>(problem.phases[0].axes[2].taps)),
        outputs(side + 1 - kernel),
        axes{TileAxis(problem.phases, 0, 1), TileAxis(problem.phases, 1, outputs),
             TileAxis(problem.phases, 2, outputs)},
        tiles(problem.images() * axes[0].count * axes[1].count * axes[2].count),
        depth(problem.phases[0].axes[0].taps * problem.convolution.inputs),
        panels(problem.convolution.outputs),
        all_panels(panels.count() * std::ssize(problem.phases)),
        grain(simd::tile_rows(panels.widest())) {
    const int64_t groups = problem.convolution.groups;
    const double width = 1.0 * panels.total_width() * std::ssize(problem.phases);
    const double weight_vectors = points * depth * width / simd::lanes;
    const double weight_bytes = groups * points * depth * width * sizeof(float);
    const int64_t grains = ceil_div(tiles, grain);

    // A block's inputs and products should stay in L2, if that leaves enough tiles to pay for reading the weights.
    const int64_t tile_bytes = points * (depth + panels.widest()) * sizeof(float);
    const int64_t fitting = machine.l2_bytes * KNOB(WFIT, 50) / 100 / tile_bytes;
    shares_weights = weight_bytes <= machine.l2_bytes * KNOB(WSHARE, 10) && tiles >= KNOB(WMANY, 96) * machine.threads;
    const int64_t block = std::clamp<int64_t>(fitting, shares_weights ? KNOB(WLEAST, 24) : KNOB(WFLY, 64), 96);
    blocks = ceil_div(grains, ceil_div(block, grain));

    // More chunks are had by cutting the panels, which repeats the input transform, or the tiles, which repeats the
    // weights' transform or their reading.
    const double input_cycles = 130.0 * tiles * vectors_in(problem.convolution.inputs) * problem.phases[0].axes[0].taps;
    const double fixed_cycles = tiles * (weight_vectors / 2 * 1.1 + 130 * width / simd::lanes);
    const double weight_cycles = weight_vectors * (shares_weights ? 0.5 : 2.5);
    const int64_t least_blocks = blocks;
    cycles = INFINITY;
    for (int64_t runs = 1; runs <= std::min<int64_t>(all_panels, machine.threads); ++runs) {
      const int64_t sharers = ceil_div(machine.threads, runs * groups);
      const int64_t cuts = std::min(grains, round_up(least_blocks, sharers));
      const int64_t chunks = cuts * runs * groups;
      const double idle = 1.0 * round_up(chunks, machine.threads) / chunks * round_up(all_panels, runs) / all_panels;
      const double total = groups * (fixed_cycles + runs * input_cycles + cuts * weight_cycles) * idle;
      if (total >= cycles) continue;
      cycles = total;
      blocks = cuts;
      panel_runs = runs;
    }
    block_tiles = ceil_div(grains, blocks) * grain;
    // With few tiles, the GEMMs are so short that a piece of weights must stay in L1.
    const int64_t in_l1 = machine.l1_bytes * KNOB(WL1, 50) / 100 / (side * panels.widest() * sizeof(float));
    const int64_t most_depth = shares_weights ? KNOB(WKS, 256) : block_tiles <= KNOB(WFEW, 12) ? in_l1 : KNOB(WKF, 64);
    piece_depth = round_up(ceil_div(depth, ceil_div(depth, most_depth)), simd::lanes);
  }

  int kernel;
  int outputs;
  std::array<TileAxis, 3> axes;
  int64_t tiles;
  int64_t depth;
  Panels panels;
  /// Of all phases.
  int64_t all_panels;
  int64_t grain;
  bool shares_weights;
  int64_t blocks;
  int64_t block_tiles;
  int64_t panel_runs = 1;
  int64_t piece_depth;
  double cycles;
};

class WinogradJob final : public ConvolutionJob {
 public:
  WinogradJob(const Machine& machine, const ConvolutionProblem& problem)
      : ConvolutionJob(machine, problem, "winograd"),
        p_(machine, problem),
        pieces_(ceil_div(p_.depth, p_.piece_depth)),
        v_stride_(p_.block_tiles * p_.piece_depth + skew),
        m_stride_(p_.block_tiles * p_.panels.widest() + skew),
        u_stride_(p_.piece_depth * p_.panels.widest() + skew),
        zeros_(c.inputs) {
    ScratchLayout layout;
    layout.add(pieces_ * points * v_stride_);
    m_ = layout.add(points * m_stride_);
    u_ = p_.shares_weights ? add_weight_stage() : layout.add(side * u_stride_);
    add_stage(c.groups * p_.blocks * p_.panel_runs, layout.size(), [this](int64_t chunk, float* scratch) {
      const int64_t group = chunk / p_.blocks / p_.panel_runs;
      const Range tiles = part_of(p_.tiles, p_.blocks, chunk % p_.blocks, p_.grain);
      const Range panels = part_of(p_.all_panels, p_.panel_runs, chunk / p_.blocks % p_.panel_runs);
      transform_inputs(group, tiles, scratch);
      for (int64_t panel = panels.first; panel < panels.last; ++panel) {
        multiply_points(panel_at(group * p_.all_panels + panel), tiles.size(), scratch);
        transform_outputs(panel_at(group * p_.all_panels + panel), tiles, scratch + m_);
      }
    });
  }

 private:
  struct Panel {
    int64_t index;
    int64_t group;
    const Phase& phase;
    int64_t in_phase;
  };

  struct Tile {
    int64_t image;
    int64_t z;
    int64_t y;
    int64_t x;
  };

  Panel panel_at(int64_t index) const {
    return {index, index / p_.all_panels, phases[index % phases.size()], index % p_.all_panels / std::ssize(phases)};
  }

  Tile tile_at(int64_t index) const {
    const auto& [depth, height, width] = p_.axes;
    const int64_t line = index / width.count;
    const int64_t slice = line / height.count;
    return {slice / depth.count, depth.position(slice % depth.count), height.position(line % height.count),
            width.position(index % width.count)};
  }

  Range depths_of(int64_t piece) const {
    return {piece * p_.piece_depth, std::min(p_.depth, (piece + 1) * p_.piece_depth)};
  }

  float* shared_weights(const Panel& panel, int64_t piece, int row) const {
    return shared(u_) + ((panel.index * pieces_ + piece) * side + row) * side * u_stride_;
  }

  int64_t add_weight_stage() {
    const int64_t items = c.groups * p_.all_panels * pieces_ * side;
    add_loop(items, side * u_stride_ * 3.0 / simd::lanes, 0, [this](Range range, float*) {
      for (int64_t item = range.first; item < range.last; ++item) {
        const Panel panel = panel_at(item / side / pieces_);
        const int row = static_cast<int>(item % side);
        transform_weights(panel, item / side % pieces_, row, shared_weights(panel, item / side % pieces_, row));
      }
    });
    return reserve_shared(items * side * u_stride_);
  }

  // The weights of the first tap in the plane for one step of the GEMMs' depth.
  const std::byte* weights_at(const Panel& panel, int64_t depth) const {
    const int64_t tap = panel.phase.first_tap + depth / c.inputs * p_.kernel * p_.kernel;
    return weights.at(panel.group, panel.in_phase, tap) +
           depth % c.inputs * p_.panels.width(panel.in_phase) * weights.packing().element_bytes();
  }

  void transform_weights(const Panel& panel, int64_t piece, int row, float* u) const {
    const int64_t width = p_.panels.width(panel.in_phase);
    const Range depths = depths_of(piece);
    for (int64_t k = depths.first, count = 0; k < depths.last; k += count) {
      count = std::min(depths.last - k, c.inputs - k % c.inputs);
      simd::winograd_weights(p_.kernel, row, weights_at(panel, k), weights.packing().is_half(), c.inputs * width,
                             count * width, u + (k - depths.first) * width, u_stride_);
    }
  }

  // v is [piece][point][tile][depth in the piece], in the order that the GEMMs read it.
  void transform_inputs(int64_t group, Range tiles, float* v) const {
    const auto& [depth, height, width] = phases[0].axes;
    const float* data = data_of(input) + group * c.inputs;
    std::array<const float*, points> pixels;
    for (int64_t index = tiles.first; index < tiles.last; ++index) {
      const Tile tile = tile_at(index);
      for (int64_t tap = 0; tap < depth.taps; ++tap) {
        const int64_t z = depth.input(tile.z, tap);
        for (int i = 0; i < side; ++i) {
          const int64_t y = height.input(tile.y, i);
          const bool has_line = depth.has_input(z) && height.has_input(y);
          const int64_t line = ((tile.image * depth.input_size + z) * height.input_size + y) * width.input_size;
          for (int j = 0; j < side; ++j) {
            const int64_t x = width.input(tile.x, j);
            pixels[i * side + j] =
                has_line && width.has_input(x) ? data + (line + x) * input.row_stride : zeros_.data();
          }
        }
        for (int64_t channel = 0, count = 0; channel < c.inputs; channel += count) {
          const int64_t k = tap * c.inputs + channel;
          count = std::min(c.inputs - channel, p_.piece_depth - k % p_.piece_depth);
          float* to = v + k / p_.piece_depth * points * v_stride_ + (index - tiles.first) * p_.piece_depth;
          simd::winograd_input(pixels.data(), channel, count, to + k % p_.piece_depth, v_stride_);
        }
      }
    }
  }

  void multiply_points(const Panel& panel, int64_t tiles, float* scratch) const {
    const int64_t width = p_.panels.width(panel.in_phase);
    simd::Gemm g{.rows = tiles, .columns = width, .a = scratch, .a_stride = p_.piece_depth};
    for (int64_t piece = 0; piece < pieces_; ++piece) {
      g.depth = depths_of(piece).size();
      for (int row = 0; row < side; ++row) {
        float* u = p_.shares_weights ? shared_weights(panel, piece, row) : scratch + u_;
        if (!p_.shares_weights) transform_weights(panel, piece, row, u);
        for (int point = row * side; point < (row + 1) * side; ++point, u += u_stride_, g.a += v_stride_) {
          g.b = u;
          g.c = {scratch + m_ + point * m_stride_, width};
          g.partial = piece > 0 ? g.c.data : nullptr;
          if (p_.shares_weights) {
            g.ahead = u + u_stride_;
            g.ahead_bytes = g.depth * width * sizeof(float);
          } else {
            fetch_next_piece(panel, piece, point, g);
          }
          simd::gemm(g);
        }
      }
    }
  }

  // Each of a piece's GEMMs fetches a part of one tap of the next piece.
  void fetch_next_piece(const Panel& panel, int64_t piece, int point, simd::Gemm& g) const {
    const int taps = p_.kernel * p_.kernel;
    const int parts = points / taps;
    const bool is_last = piece + 1 == pieces_;
    g.ahead_bytes = 0;
    if (point >= taps * parts || (is_last && panel.index + 1 == c.groups * p_.all_panels)) return;
    const Panel next = panel_at(panel.index + (is_last ? 1 : 0));
    const int64_t step_bytes = p_.panels.width(next.in_phase) * weights.packing().element_bytes();
    g.ahead_bytes = p_.piece_depth * step_bytes / parts;
    g.ahead = weights_at(next, is_last ? 0 : depths_of(piece).last) + point / parts * c.inputs * step_bytes +
              point % parts * g.ahead_bytes;
  }

  void transform_outputs(const Panel& panel, Range tiles, const float* m) const {
    const auto& [depth, height, width] = panel.phase.axes;
    const Range own = p_.panels.columns(panel.in_phase);
    const Range columns{panel.group * c.outputs + own.first, panel.group * c.outputs + own.last};
    const simd::Sink sink = epilogue.sink().from(0, columns.first);
    const auto is_inside = [](const PhaseAxis& axis, int64_t p) {
      return p >= axis.positions.first && p < axis.positions.last;
    };
    std::array<int64_t, points> rows;
    for (int64_t index = tiles.first; index < tiles.last; ++index, m += p_.panels.width(panel.in_phase)) {
      const Tile tile = tile_at(index);
      if (!is_inside(depth, tile.z)) continue;
      for (int i = 0; i < p_.outputs; ++i) {
        const int64_t y = tile.y + i * height.tap_step;
        const int64_t line =
            ((tile.image * depth.output_size + depth.output(tile.z)) * height.output_size + height.output(y)) *
            width.output_size;
        for (int j = 0; j < p_.outputs; ++j) {
          const int64_t x = tile.x + j * width.tap_step;
          rows[i * p_.outputs + j] = is_inside(height, y) && is_inside(width, x) ? line + width.output(x) : -1;
        }
      }
      simd::winograd_output(p_.kernel, m, m_stride_, columns.size(), sink, rows.data());
      for (int i = 0; epilogue.has_rest() && i < p_.outputs; ++i) {
        const std::span line(rows.data() + i * p_.outputs, p_.outputs);
        const auto is_written = [](int64_t row) { return row >= 0; };
        if (const int64_t count = std::ranges::count_if(line, is_written); count > 0) {
          epilogue.finish(
              {*std::ranges::find_if(line, is_written), count, columns, width.tap_step * width.output_step});
        }
      }
    }
  }

  Plan p_;
  int64_t pieces_;
  /// From one point to the next in the transformed inputs, the products and the transformed weights.
  int64_t v_stride_;
  int64_t m_stride_;
  int64_t u_stride_;
  int64_t m_;
  int64_t u_;
  std::vector<float> zeros_;
};

double cycles(const Machine& machine, const ConvolutionProblem& problem) {
  return machine.allows_winograd && fits(problem.phases) ? Plan(machine, problem).cycles * KNOB(WCOST, 100) / 100
                                                         : INFINITY;
}

std::unique_ptr<Job> prepare(const Machine& machine, const ConvolutionProblem& problem) {
  return std::make_unique<WinogradJob>(machine, problem);
}

}  // namespace

const ConvolutionAlgorithm winograd_convolution{cycles, prepare};

}  // namespace tannin::cpu
