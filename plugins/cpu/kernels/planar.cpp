// Convolution to few channels, which would leave most lanes of a vector idle. A chunk turns a block of the input into
// planes, convolves with vectors along the pixels, and turns the results back. Each plane holds one channel of the
// pixels whose position leaves one remainder by the stride, so every tap is a fixed offset from the output's position.

#include <cmath>

#include "plugins/cpu/kernels/convolution.hpp"

namespace tannin::cpu {
namespace {

// Of turning one square of vectors.
constexpr double transpose_cycles = 70;

// One axis, over all phases. Position p reads the inputs p * step + first + offset, for offsets below `reach`.
struct PlanarAxis {
  PlanarAxis(const std::vector<Phase>& phases, size_t axis)
      : positions(positions_of(phases, axis)),
        step(phases[0].axes[axis].input_step),
        size(phases[0].axes[axis].input_size) {
    for (const Phase& phase : phases) first = std::min(first, phase.axes[axis].input_first);
    for (const Phase& phase : phases)
      reach = std::max(reach, phase.axes[axis].input(0, phase.axes[axis].taps - 1) - first + 1);
  }

  int64_t remainders() const { return std::min(step, reach); }
  int64_t halo() const { return (reach - 1) / step; }

  Range positions;
  int64_t step;
  int64_t size;
  int64_t first = std::numeric_limits<int64_t>::max();
  int64_t reach = 1;
};

struct Plan {
  Plan(const Machine& machine, const ConvolutionProblem& problem)
      : axes{PlanarAxis(problem.phases, 0), PlanarAxis(problem.phases, 1), PlanarAxis(problem.phases, 2)},
        planes(axes[0].reach * axes[1].remainders() * axes[2].remainders() * problem.convolution.inputs) {
    const auto& [depth, height, width] = axes;
    const ir::Convolution& c = problem.convolution;
    const int64_t pixels = std::max<int64_t>(64, machine.l2_bytes / 4 / sizeof(float) / (planes + 2 * c.outputs));
    const int64_t columns = pixels / std::min(height.positions.size(), 4 * height.halo() + 1);
    column_runs = ceil_div(width.positions.size(), std::max(columns, 4 * width.halo() + 64));
    pitch = ceil_div(width.positions.size(), column_runs) + width.halo();
    const int64_t others = problem.images() * c.groups * depth.positions.size() * column_runs;
    line_runs = ceil_div(height.positions.size(), std::max<int64_t>(pixels / pitch, 2 * height.halo() + 1));
    line_runs = std::min(height.positions.size(), round_up(line_runs, ceil_div(machine.threads, others)));
    lines = ceil_div(height.positions.size(), line_runs);
    blocks = others * line_runs;

    // With few outputs the loop is bound by its loads, which mostly straddle two cache lines.
    const int64_t turns = (lines + height.halo()) * planes / c.inputs * vectors_in(c.inputs) +
                          lines * std::ssize(problem.phases) * vectors_in(c.outputs);
    const double products = c.taps() * c.inputs * std::max(1.2, c.outputs * 0.55) * (vectors_in(lines * pitch) + 3);
    cycles = blocks * (1.0 * turns * (vectors_in(pitch) + 1) * transpose_cycles * simd::lanes / 16 + products);
  }

  std::array<PlanarAxis, 3> axes;
  int64_t planes;
  int64_t column_runs;
  int64_t line_runs;
  int64_t blocks;
  /// The most that a block has, and the distance between them in a plane.
  int64_t lines;
  int64_t pitch;
  double cycles;
};

class PlanarJob final : public ConvolutionJob {
 public:
  PlanarJob(const Machine& machine, const ConvolutionProblem& problem)
      : ConvolutionJob(machine, problem, "planar", false),
        p_(machine, problem),
        plane_size_((round_up((p_.lines + p_.axes[1].halo()) * p_.pitch + p_.axes[2].halo() +
                                  simd::planar_run_vectors * simd::lanes,
                              32)) +
                    16) {
    for (const Phase& phase : phases) list_taps(phase, taps_.emplace_back());
    add_loop(p_.blocks, p_.cycles / p_.blocks, (p_.planes + c.outputs) * plane_size_,
             [this](Range blocks, float* scratch) {
               for (int64_t index = blocks.first; index < blocks.last; ++index) {
                 const Piece piece = piece_at(index);
                 turn_input(piece, scratch);
                 for (size_t phase = 0; phase < phases.size(); ++phase) convolve(piece, phase, scratch);
                 if (epilogue.has_rest()) finish(piece);
               }
             });
  }

 private:
  struct Piece {
    int64_t image;
    int64_t group;
    int64_t z;
    Range lines;
    Range columns;
  };

  Piece piece_at(int64_t index) const {
    const auto& [depth, height, width] = p_.axes;
    const auto next = [&](int64_t count) { return std::exchange(index, index / count) % count; };
    const auto part = [&](Range all, int64_t runs) {
      const Range own = part_of(all.size(), runs, next(runs));
      return Range{all.first + own.first, all.first + own.last};
    };
    const int64_t group = next(c.groups);
    const Range columns = part(width.positions, p_.column_runs);
    const Range lines = part(height.positions, p_.line_runs);
    const int64_t z = depth.positions.first + next(depth.positions.size());
    return {index, group, z, lines, columns};
  }

  int64_t plane_at(int64_t z, int64_t y_remainder, int64_t x_remainder) const {
    return ((z * p_.axes[1].remainders() + y_remainder) * p_.axes[2].remainders() + x_remainder) * c.inputs *
           plane_size_;
  }

  // The taps of one channel stand together, as they read much the same cache lines.
  void list_taps(const Phase& phase, std::vector<simd::PlanarConvolution::Tap>& taps) const {
    const auto& [depth, height, width] = phase.axes;
    for (int64_t channel = 0; channel < c.inputs; ++channel) {
      for (int64_t tap = 0; tap < phase.taps(); ++tap) {
        const int64_t z = depth.input(0, tap / width.taps / height.taps) - p_.axes[0].first;
        const int64_t y = height.input(0, tap / width.taps % height.taps) - p_.axes[1].first;
        const int64_t x = width.input(0, tap % width.taps) - p_.axes[2].first;
        taps.push_back({plane_at(z, y % height.input_step, x % width.input_step) + channel * plane_size_ +
                            y / height.input_step * p_.pitch + x / width.input_step,
                        ((phase.first_tap + tap) * c.inputs + channel) * weights.panels().widest()});
      }
    }
  }

  static void zero(float* first, int64_t planes, int64_t plane_size, int64_t count) {
    static constexpr float value = 0;
    if (count > 0) simd::copy(sizeof(float), &value, first, {planes, 0, plane_size}, {count, 0, 1});
  }

  void turn_input(const Piece& piece, float* planes) const {
    const auto& [depth, height, width] = p_.axes;
    const int64_t lines = piece.lines.size() + height.halo();
    // What the last vectors read beyond the block must not be denormal.
    zero(planes + lines * p_.pitch, p_.planes, plane_size_, width.halo() + simd::planar_run_vectors * simd::lanes);
    for (int64_t slice = 0; slice < depth.reach; ++slice) {
      const int64_t z = piece.z * depth.step + depth.first + slice;
      for (int64_t line = 0; line < lines; ++line) {
        for (int64_t remainder = 0; remainder < height.remainders(); ++remainder) {
          const int64_t y = (piece.lines.first + line) * height.step + height.first + remainder;
          const bool exists = z >= 0 && z < depth.size && y >= 0 && y < height.size;
          const int64_t pixel = ((piece.image * depth.size + z) * height.size + y) * width.size;
          turn_line(exists ? data_of(input) + pixel * input.row_stride + piece.group * c.inputs : nullptr,
                    piece.columns.first, planes + plane_at(slice, remainder, 0) + line * p_.pitch);
        }
      }
    }
  }

  void turn_line(const float* line, int64_t position, float* to) const {
    const PlanarAxis& width = p_.axes[2];
    for (int64_t remainder = 0; remainder < width.remainders(); ++remainder, to += c.inputs * plane_size_) {
      const int64_t x = position * width.step + width.first + remainder;
      const auto columns_before = [&](int64_t end) {
        return std::min(p_.pitch, ceil_div(std::max<int64_t>(end - x, 0), width.step));
      };
      const Range inside = line != nullptr ? Range{columns_before(0), columns_before(width.size)} : Range{};
      zero(to, c.inputs, plane_size_, inside.first);
      zero(to + inside.last, c.inputs, plane_size_, p_.pitch - inside.last);
      if (inside.size() == 0) continue;
      simd::transpose(sizeof(float), line + (x + inside.first * width.step) * input.row_stride,
                      width.step * input.row_stride, inside.size(), c.inputs, to + inside.first, plane_size_);
    }
  }

  void convolve(const Piece& piece, size_t index, float* scratch) const {
    const Phase& phase = phases[index];
    const Range lines = overlap(piece.lines, phase.axes[1].positions);
    const Range columns = overlap(piece.columns, phase.axes[2].positions);
    if (!phase.axes[0].positions.contains(piece.z) || lines.size() <= 0 || columns.size() <= 0) return;
    const int64_t step = phase.axes[2].output_step;

    const simd::Sink sink = epilogue.sink().from(0, piece.group * c.outputs);
    float* results = scratch + p_.planes * plane_size_;
    const auto for_lines = [&](const auto& body) {
      for (int64_t y = lines.first; y < lines.last; ++y) {
        body(Line(phase, piece.image, piece.z, y).output_pixel(columns.first),
             results + (y - piece.lines.first) * p_.pitch + columns.first - piece.columns.first);
      }
    };

    simd::Sink planes = sink;
    planes.data = results;
    planes.stride = planes.residual_stride = plane_size_;
    if (sink.residual != nullptr) {
      planes.residual = results;
      for_lines([&](int64_t pixel, float* line) {
        simd::transpose(sizeof(float), sink.residual + pixel * sink.residual_stride, step * sink.residual_stride,
                        columns.size(), c.outputs, line, plane_size_);
      });
    }
    simd::convolve_planes({scratch, taps_[index], reinterpret_cast<const float*>(weights.at(piece.group, 0)), c.outputs,
                           piece.lines.size() * p_.pitch, planes});
    for_lines([&](int64_t pixel, const float* line) {
      simd::transpose(sizeof(float), line, plane_size_, c.outputs, columns.size(), sink.data + pixel * sink.stride,
                      step * sink.stride);
    });
  }

  // Together, the phases leave no gaps in a piece's lines.
  void finish(const Piece& piece) const {
    const auto outputs_of = [&](size_t axis, Range positions) {
      const auto first_output = [&](const Phase& phase) { return phase.axes[axis].output_first; };
      const PhaseAxis& first = std::ranges::min_element(phases, {}, first_output)->axes[axis];
      return overlap({first.output(positions.first), first.output(positions.last)}, {0, first.output_size});
    };
    const Range slices = outputs_of(0, {piece.z, piece.z + 1});
    const Range lines = outputs_of(1, piece.lines);
    const Range columns = outputs_of(2, piece.columns);
    const auto& [depth, height, width] = phases[0].axes;
    for (int64_t z = slices.first; z < slices.last; ++z) {
      for (int64_t y = lines.first; y < lines.last; ++y) {
        const int64_t line = (piece.image * depth.output_size + z) * height.output_size + y;
        epilogue.finish({line * width.output_size + columns.first,
                         columns.size(),
                         {piece.group * c.outputs, (piece.group + 1) * c.outputs}});
      }
    }
  }

  Plan p_;
  /// An odd number of cache lines, so that the planes fall into different cache sets.
  int64_t plane_size_;
  std::vector<std::vector<simd::PlanarConvolution::Tap>> taps_;
};

double cycles(const Machine& machine, const ConvolutionProblem& problem) {
  const ir::Convolution& c = problem.convolution;
  // With one tap there are too few products to pay for turning the input, unless most lanes would lie idle.
  const bool may_pay = c.taps() > 1 || 4 * c.outputs < simd::lanes;
  return has_few_outputs(c) && may_pay && problem.input_type() == element::f32 ? Plan(machine, problem).cycles
                                                                               : INFINITY;
}

std::unique_ptr<Job> prepare(const Machine& machine, const ConvolutionProblem& problem) {
  return std::make_unique<PlanarJob>(machine, problem);
}

}  // namespace

const ConvolutionAlgorithm planar_convolution{cycles, prepare};

}  // namespace tannin::cpu
