// Winograd convolution on tiles of 6 x 6 inputs. A chunk transforms a block of tiles, multiplies them by the
// transformed weights in 36 GEMMs, and transforms the products, all in cache. Taps along the depth are segments of
// those GEMMs, a dilated convolution is several interleaved plain ones, and the phases of a transposed one share their
// input tiles. No transformed weight is stored with the model, as that would take four times the memory.

#include <bit>
#include <cmath>

#include "plugins/cpu/kernels/winograd_tiles.hpp"

namespace tannin::cpu {
namespace {

constexpr int side = simd::winograd_side;
constexpr int points = simd::winograd_points;
constexpr int half_points = points / 2;
// Between the arrays of two points, so that their 36 streams do not fall into the same cache sets.
constexpr int64_t skew = 16;

class WinogradJob final : public ConvolutionJob {
 public:
  WinogradJob(const Machine& machine, const ConvolutionProblem& problem)
      : ConvolutionJob(machine, problem, "winograd"),
        p_(machine, problem),
        depth_taps_(phases[0].axes[0].taps),
        pieces_(ceil_div(c.inputs, p_.piece_channels)),
        v_stride_((p_.most_slices() + p_.halo) * p_.most_tiles() * p_.piece_channels + skew),
        m_stride_(p_.most_slices() * p_.most_tiles() * p_.panels.widest() + skew),
        u_stride_(depth_taps_ * p_.piece_channels * p_.panels.widest() + skew) {
    ScratchLayout layout;
    layout.add(pieces_ * points * v_stride_);
    m_ = layout.add(points * m_stride_);
    u_ = shares_weights() ? add_weight_stage() : layout.add(half_points * u_stride_);
    strips_ = layout.add<simd::Wishes::Strip>(2 * (p_.most_slices() + p_.halo) * p_.most_tiles() * side);
    add_stage(c.groups * p_.panel_runs * p_.blocks(), layout.size(), [this](int64_t chunk, float* scratch) {
      const int64_t block = chunk % p_.blocks();
      const int64_t group = chunk / p_.blocks() / p_.panel_runs;
      const Range panels = part_of(p_.all_panels, p_.panel_runs, chunk / p_.blocks() % p_.panel_runs);
      transform_inputs(group, block, scratch);
      for (int64_t index = panels.first; index < panels.last; ++index) {
        const Panel panel = panel_at(group * p_.all_panels + index);
        if (p_.weights == WinogradPlan::Weights::registers) {
          multiply_few_tiles(panel, block, scratch);
        } else {
          multiply_points(panel, block, wishes_of(panel, block, index + 1 == panels.last, scratch), scratch);
        }
        transform_outputs(panel, block, scratch + m_);
      }
    });
  }

 private:
  struct Panel {
    int64_t index;
    int64_t group;
    const Phase& phase;
    int64_t in_phase;
    Range columns;
    int64_t width;
  };

  bool shares_weights() const { return p_.weights == WinogradPlan::Weights::shared; }

  Panel panel_at(int64_t index) const {
    const int64_t group = index / p_.all_panels;
    const int64_t in_phase = index % p_.all_panels / std::ssize(phases);
    const Range own = p_.panels.columns(in_phase);
    return {index,
            group,
            phases[index % phases.size()],
            in_phase,
            {group * c.outputs + own.first, group * c.outputs + own.last},
            p_.panels.width(in_phase)};
  }

  const std::byte* input_at(int64_t group, int64_t channel) const {
    return data_of<std::byte>(input) + (group * c.inputs + channel) * input_bytes_;
  }

  Range channels_of(int64_t piece) const {
    return {piece * p_.piece_channels, std::min(c.inputs, (piece + 1) * p_.piece_channels)};
  }

  // The transforms would wait for memory, so the GEMMs fetch this panel's outputs and, at the last, the next block's
  // inputs.
  simd::Wishes wishes_of(const Panel& panel, int64_t block, bool is_last, float* scratch) const {
    auto* strips = reinterpret_cast<simd::Wishes::Strip*>(scratch + strips_);
    simd::Wishes wishes{strips, strips};
    double lines = 0;
    const auto wish = [&](const void* data, int64_t size, int64_t stride, int64_t channels, const simd::Patch& patch,
                          int64_t step, int64_t pixels) {
      const int64_t runs = stride * step == channels ? 1 : pixels;
      for (uint32_t ys = patch.ys; ys != 0; ys &= ys - 1) {
        const int64_t first = (patch.first + std::countr_zero(ys) * patch.y_step) * stride;
        *wishes.end++ = {static_cast<const std::byte*>(data) + first * size, runs, pixels / runs * channels * size,
                         step * stride * size};
        lines += runs * ceil_div(pixels / runs * channels * size, 64);
      }
    };
    if (is_last && block + 1 < p_.blocks()) {
      for_input_tiles(p_, phases[0], block + 1, true, [&](const simd::Patch& patch, int64_t, Range xs) {
        wish(input_at(panel.group, 0), input_bytes_, input.row_stride, c.inputs, patch, 1, xs.size());
      });
    }
    const simd::Sink sink = epilogue.sink().from(0, panel.columns.first);
    for_output_tiles(p_, panel.phase, block, true, [&](const simd::Patch& patch, int64_t, Range xs) {
      wish(sink.data, sink.data_bytes, sink.stride, panel.columns.size(), patch, panel.phase.axes[2].output_step,
           xs.size());
    });
    wishes.pace = lines / (1.0 * pieces_ * points * p_.slices_of(block).size() * p_.tiles_of(block).size());
    return wishes;
  }

  float* shared_weights(const Panel& panel, int64_t piece, int half) const {
    return shared(u_) + ((panel.index * pieces_ + piece) * 2 + half) * half_points * u_stride_;
  }

  int64_t add_weight_stage() {
    const int64_t items = c.groups * p_.all_panels * pieces_ * 2;
    add_loop(items, half_points * u_stride_ * 3.0 / simd::lanes, 0, [this](Range range, float*) {
      for (int64_t item = range.first; item < range.last; ++item) {
        const Panel panel = panel_at(item / 2 / pieces_);
        const int half = static_cast<int>(item % 2);
        transform_weights(panel, item / 2 % pieces_, half, shared_weights(panel, item / 2 % pieces_, half));
      }
    });
    return reserve_shared(items * half_points * u_stride_);
  }

  simd::WinogradWeights weights_at(const Panel& panel, int64_t piece, int64_t tap) const {
    const std::byte* data = weights.at(panel.group, panel.in_phase, panel.phase.first_tap + tap) +
                            channels_of(piece).first * panel.width * weight_bytes_;
    return {p_.kernel,
            data,
            weights.packing().format(),
            weights.packing().shape().inputs * panel.width,
            channels_of(piece).size(),
            panel.width};
  }

  // The piece after the last is the next panel's first.
  simd::WinogradWeights weights_after(const Panel& panel, int64_t piece, int64_t tap) const {
    if (piece + 1 < pieces_) return weights_at(panel, piece + 1, tap);
    return weights_at(panel_at((panel.index + 1) % (c.groups * p_.all_panels)), 0, tap);
  }

  void transform_weights(const Panel& panel, int64_t piece, int half, float* u) const {
    for (int64_t z = 0; z < depth_taps_; ++z) {
      const simd::WinogradWeights plane = weights_at(panel, piece, z * p_.kernel * p_.kernel);
      simd::winograd_weights(plane, half, u + z * plane.depth * plane.columns, u_stride_);
    }
  }

  // v is [piece][point][slice][tile][channel in the piece], in the order that the GEMMs read it.
  void transform_inputs(int64_t group, int64_t block, float* v) const {
    const int64_t stride = input.row_stride;
    for_input_tiles(p_, phases[0], block, false, [&](const simd::Patch& pixels, int64_t row, Range) {
      const simd::Patch patch{pixels.first * stride, pixels.y_step * stride, pixels.x_step * stride, pixels.ys,
                              pixels.xs};
      for (int64_t piece = 0; piece < pieces_; ++piece) {
        simd::winograd_input(input.type, input_at(group, channels_of(piece).first), patch, channels_of(piece).size(),
                             v + piece * points * v_stride_ + row * p_.piece_channels, v_stride_);
      }
    });
  }

  void multiply_points(const Panel& panel, int64_t block, simd::Wishes wishes, float* scratch) const {
    const int64_t tiles = p_.tiles_of(block).size();
    simd::Gemm g{.rows = p_.slices_of(block).size() * tiles,
                 .columns = panel.width,
                 .segments = depth_taps_,
                 .a = scratch,
                 .a_stride = p_.piece_channels,
                 .a_segment_stride = phases[0].axes[0].tap_step * tiles * p_.piece_channels,
                 .wishes = &wishes};
    for (int64_t piece = 0; piece < pieces_; ++piece) {
      g.depth = channels_of(piece).size();
      for (int half = 0; half < 2; ++half) {
        float* u = shares_weights() ? shared_weights(panel, piece, half) : scratch + u_;
        if (!shares_weights()) transform_weights(panel, piece, half, u);
        for (int point = half * half_points; point < (half + 1) * half_points;
             ++point, u += u_stride_, g.a += v_stride_) {
          g.b = u;
          g.c = {scratch + m_ + point * m_stride_, panel.width};
          g.partial = piece > 0 ? g.c.data : nullptr;
          if (shares_weights()) {
            g.ahead = u + u_stride_;
            g.ahead_bytes = u_stride_ * sizeof(float);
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
    const int64_t parts = std::max<int64_t>(1, points / panel.phase.taps());
    g.ahead_bytes = 0;
    if (point >= panel.phase.taps() * parts) return;
    const simd::WinogradWeights next = weights_after(panel, piece, point / parts);
    g.ahead_bytes = next.depth * next.columns * weight_bytes_ / parts;
    g.ahead = static_cast<const std::byte*>(next.data) + point % parts * g.ahead_bytes;
  }

  void multiply_few_tiles(const Panel& panel, int64_t block, float* scratch) const {
    const int64_t tiles = p_.tiles_of(block).size();
    const int64_t plane = p_.kernel * p_.kernel;
    for (int64_t piece = 0; piece < pieces_; ++piece) {
      for (int64_t z = 0; z < depth_taps_; ++z) {
        const int64_t first = z * phases[0].axes[0].tap_step * tiles;
        simd::winograd_products({.weights = weights_at(panel, piece, z * plane),
                                 .ahead = weights_after(panel, piece, z * plane).data,
                                 .tiles = p_.slices_of(block).size() * tiles,
                                 .v = scratch + piece * points * v_stride_ + first * p_.piece_channels,
                                 .v_stride = v_stride_,
                                 .m = scratch + m_,
                                 .m_stride = m_stride_,
                                 .adds = piece > 0 || z > 0});
      }
    }
  }

  void transform_outputs(const Panel& panel, int64_t block, const float* m) const {
    simd::Sink sink = epilogue.sink().from(0, panel.columns.first);
    // The GEMMs have fetched it.
    sink.data_ahead = 0;
    for_output_tiles(p_, panel.phase, block, false, [&](const simd::Patch& patch, int64_t row, Range) {
      simd::winograd_output(p_.kernel, m + row * panel.width, m_stride_, panel.columns.size(), sink, patch);
    });
    if (!epilogue.has_rest()) return;
    // Without dilation, a line of tiles has no gaps.
    const PhaseAxis& width = panel.phase.axes[2];
    for_output_tiles(p_, panel.phase, block, width.tap_step == 1, [&](const simd::Patch& patch, int64_t, Range xs) {
      const int64_t skipped =
          width.tap_step == 1 ? std::max<int64_t>(0, width.positions.first - xs.first) : std::countr_zero(patch.xs);
      const int64_t count = width.tap_step == 1 ? overlap(xs, width.positions).size() : std::popcount(patch.xs);
      for (uint32_t ys = count > 0 ? patch.ys : 0; ys != 0; ys &= ys - 1) {
        epilogue.finish({patch.first + std::countr_zero(ys) * patch.y_step + skipped * patch.x_step, count,
                         panel.columns, patch.x_step});
      }
    });
  }

  WinogradPlan p_;
  int64_t input_bytes_ = static_cast<int64_t>(input.type.size());
  int64_t weight_bytes_ = weights.packing().format() == simd::Format::f32 ? 4 : 2;
  int64_t depth_taps_;
  int64_t pieces_;
  /// From one point to the next in the transformed inputs, the products and the transformed weights.
  int64_t v_stride_;
  int64_t m_stride_;
  int64_t u_stride_;
  int64_t m_;
  int64_t u_;
  int64_t strips_;
};

double cycles(const Machine& machine, const ConvolutionProblem& problem) {
  const bool may_run = machine.allows_winograd && problem.input_type() != element::u8 &&
                       !problem.weight_shape.joins_taps && WinogradPlan::fits(problem.phases);
  return may_run ? WinogradPlan(machine, problem).cycles : INFINITY;
}

std::unique_ptr<Job> prepare(const Machine& machine, const ConvolutionProblem& problem) {
  return std::make_unique<WinogradJob>(machine, problem);
}

}  // namespace

const ConvolutionAlgorithm winograd_convolution{cycles, prepare};

}  // namespace tannin::cpu
