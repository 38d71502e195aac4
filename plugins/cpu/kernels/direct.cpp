// Convolution as an indirect GEMM: each output pixel is a row, and a table says where its input lies for each tap.

#include <bit>
#include <cstring>

#include "plugins/cpu/kernels/convolution.hpp"
#include "plugins/cpu/product.hpp"
#include "plugins/cpu/words.hpp"

namespace tannin::cpu {
namespace {

int64_t most(const std::vector<Phase>& phases, int64_t (Phase::*measure)() const) {
  return (std::ranges::max(phases, {}, measure).*measure)();
}

bool is_pointwise(const std::vector<Phase>& phases) {
  return phases.size() == 1 && std::ranges::all_of(phases[0].axes, [](const PhaseAxis& axis) {
           return axis.taps == 1 && axis.input_step == 1 && axis.output_step == 1 &&
                  axis.input(axis.positions.first, 0) == 0 && axis.input_size == axis.output_size;
         });
}

class DirectJob final : public ConvolutionJob {
 public:
  DirectJob(const Machine& machine, const ConvolutionProblem& problem)
      : ConvolutionJob(machine, problem, is_pointwise(problem.phases) ? "gemm" : "indirect gemm"),
        a_(*this, input, c.groups),
        is_pointwise_(is_pointwise(phases)),
        // Few channels make a segment too short to pay for its pointers, but neighbouring taps lie side by side.
        joins_taps_(a_.depth() < 16 && a_.stride() == a_.depth() && phases[0].axes[2].tap_step == 1),
        multiplier_(*this, weights,
                    {c.groups * std::ssize(phases), images * most(phases, &Phase::positions),
                     most(phases, &Phase::taps) * a_.depth(), !c.transposed, problem.operands.call.node().zero_point}),
        padding_(a_.depth() * (joins_taps_ ? c.kernel[2] : 1),
                 std::bit_cast<float>(problem.operands.call.node().zero_point * 0x0101'0101U)) {
    const int64_t rows = multiplier_.tiling().most_rows();
    const int64_t taps = is_pointwise_ ? 0 : most(phases, &Phase::taps);
    ScratchLayout layout;
    layout.add(multiplier_.scratch());
    table_ = layout.add<float*>(rows * (joins_taps_ ? std::min(taps, c.kernel[0] * c.kernel[1]) : taps));
    output_rows_ = layout.add<int64_t>(rows);
    edges_ = layout.add(joins_taps_ ? rows * taps * a_.depth() : 0);
    add_stage(multiplier_.tiling().chunks(), layout.size(),
              [this](int64_t chunk, float* scratch) { run(multiplier_.tiling().chunk(chunk), scratch); });
  }

 private:
  // Calls body(line, its positions, the first of its rows in the block) for each line that the block has a part of.
  template <typename Body>
  static void for_lines(const Phase& phase, Range rows, const Body& body) {
    const Range across = phase.axes[2].positions;
    for (int64_t row = rows.first; row < rows.last;) {
      const int64_t first = across.first + row % across.size();
      const Range positions{first, std::min(across.last, first + rows.last - row)};
      body(Line(phase, row / across.size()), positions, row - rows.first);
      row += positions.size();
    }
  }

  // A run of taps that is partly in the padding is copied to `edges`, with padding round it.
  void point_at_line(const PhaseAxis& axis, const float* line, Range positions, int64_t tap, const float** table,
                     float*& edges) const {
    const int64_t span = joins_taps_ ? axis.taps : 1;
    const int64_t start = axis.input(positions.first, tap);
    const auto before = [&](int64_t x) {
      return x <= start ? 0 : std::min(positions.size(), ceil_div(x - start, axis.input_step));
    };
    const Range whole = line != nullptr ? Range{before(0), before(axis.input_size - span + 1)} : Range{};
    const int64_t step = axis.input_step * a_.stride();
    for (int64_t i = whole.first, at = start * a_.stride(); i < whole.last; ++i) table[i] = line + (at + i * step);
    for (int64_t i = 0; i < positions.size(); ++i) {
      if (whole.contains(i)) {
        i = whole.last - 1;
        continue;
      }
      const int64_t x = start + i * axis.input_step;
      const Range inside = overlap({x, x + span}, {0, axis.input_size});
      table[i] = padding_.data();
      if (line == nullptr || inside.size() <= 0) continue;
      std::copy_n(padding_.data(), span * a_.depth(), edges);
      std::memcpy(edges + (inside.first - x) * a_.depth(), line + inside.first * a_.depth(),
                  inside.size() * a_.depth() * sizeof(float));
      table[i] = std::exchange(edges, edges + span * a_.depth());
    }
  }

  void fill_table(const Phase& phase, int64_t group, Range rows, float* scratch, simd::Gemm& g) const {
    const auto& [depth, height, width] = phase.axes;
    const int64_t across = joins_taps_ ? std::min<int64_t>(width.taps, 1) : width.taps;
    auto* table = reinterpret_cast<const float**>(scratch + table_);
    auto* output_rows = reinterpret_cast<int64_t*>(scratch + output_rows_);
    float* edges = scratch + edges_;
    g.a_table = table;
    g.segments = phase.axes[0].taps * phase.axes[1].taps * across;
    g.depth = a_.depth() * (joins_taps_ ? width.taps : 1);
    g.c_rows = c.transposed ? output_rows : nullptr;
    for_lines(phase, rows, [&](const Line& line, Range positions, int64_t row) {
      const float** entry = table + row;
      for (int64_t z = 0; z < phase.axes[0].taps; ++z) {
        for (int64_t y = 0; y < phase.axes[1].taps; ++y) {
          const int64_t pixel = line.input_pixel(z, y);
          const float* start = pixel < 0 ? nullptr : a_.data() + pixel * a_.stride() + group * a_.depth();
          for (int64_t x = 0; x < across; ++x, entry += rows.size()) {
            point_at_line(phase.axes[2], start, positions, x, entry, edges);
          }
        }
      }
      const int64_t first = line.output_pixel(positions.first);
      for (int64_t i = 0; c.transposed && i < positions.size(); ++i)
        output_rows[row + i] = first + i * phase.axes[2].output_step;
    });
  }

  void run(const Tiling::Chunk& chunk, float* scratch) const {
    const Phase& phase = phases[chunk.product % phases.size()];
    const int64_t group = chunk.product / std::ssize(phases);
    const Range rows{chunk.rows.first, std::min(chunk.rows.last, images * phase.positions())};
    if (rows.size() <= 0) return;
    simd::Gemm g{.rows = rows.size(), .depth = a_.depth()};
    if (is_pointwise_) {
      g.a = a_.data() + rows.first * a_.stride() + group * a_.depth();
      g.a_stride = a_.stride();
      g.rows_ahead = a_.rows_ahead();
    } else {
      fill_table(phase, group, rows, scratch, g);
    }
    const simd::Sink& sink = epilogue.sink();
    for (int64_t panel = chunk.panels.first; panel < chunk.panels.last; ++panel) {
      const Range own = weights.panels().columns(panel);
      const Range columns{group * c.outputs + own.first, group * c.outputs + own.last};
      g.columns = columns.size();
      g.c = sink.from(g.c_rows != nullptr ? 0 : rows.first, columns.first);
      multiplier_.multiply({group, panel, phase.first_tap}, rows, g, scratch);
      if (g.c_rows == nullptr) {
        epilogue.finish({rows.first, rows.size(), columns});
      } else if (epilogue.has_rest()) {
        for_lines(phase, rows, [&](const Line& line, Range positions, int64_t) {
          epilogue.finish({line.output_pixel(positions.first), positions.size(), columns, phase.axes[2].output_step});
        });
      }
    }
  }

  WordRows a_;
  bool is_pointwise_;
  bool joins_taps_;

  Multiplier multiplier_;
  std::vector<float> padding_;
  int64_t table_;
  int64_t output_rows_;
  int64_t edges_;
};

double cycles(const Machine& /*machine*/, const ConvolutionProblem& problem) {
  const ir::Convolution& c = problem.convolution;
  // With one vector of outputs, each FMA needs a load of its own.
  const double slowdown = c.outputs <= simd::lanes ? 1.3 : 1;
  const int64_t words = ceil_div(c.inputs * static_cast<int64_t>(problem.input_type().size()), sizeof(float));
  double total = 0;
  for (const Phase& phase : problem.phases) {
    total += product_cycles(1.0 * problem.images() * phase.positions(),
                            phase.taps() * (words + (words < 16 ? 1 : 3)) + 8, Panels(c.outputs));
  }
  return total * c.groups * slowdown;
}

std::unique_ptr<Job> prepare(const Machine& machine, const ConvolutionProblem& problem) {
  return std::make_unique<DirectJob>(machine, problem);
}

}  // namespace

const ConvolutionAlgorithm direct_convolution{cycles, prepare};

}  // namespace tannin::cpu
