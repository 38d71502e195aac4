// Convolution as a GEMM in which each output pixel is a row.

#include "plugins/cpu/kernels/patches.hpp"
#include "plugins/cpu/product.hpp"

namespace tannin::cpu {
namespace {

class DirectJob final : public ConvolutionJob {
 public:
  DirectJob(const Machine& machine, const ConvolutionProblem& problem)
      : ConvolutionJob(machine, problem, Patches::are_pixels(problem.phases) ? "gemm" : "indirect gemm"),
        patches_(*this, problem, phases),
        multiplier_(
            *this, weights,
            {c.groups * std::ssize(phases), images * std::ranges::max(phases, {}, &Phase::positions).positions(),
             patches_.depth(), !c.transposed, problem.operands.call.node().zero_point}) {
    const int64_t rows = multiplier_.tiling().most_rows();
    ScratchLayout layout;
    layout.add(multiplier_.scratch());
    patch_rows_ = layout.add(patches_.scratch(rows));
    output_rows_ = layout.add<int64_t>(rows);
    add_stage(multiplier_.tiling().chunks(), layout.size(),
              [this](int64_t chunk, float* scratch) { run(multiplier_.tiling().chunk(chunk), scratch); });
  }

 private:
  static const int64_t* list_output_rows(const Phase& phase, Range rows, int64_t* list) {
    for_lines(phase, rows, [&](const Line& line, Range positions, int64_t row) {
      const int64_t first = line.output_pixel(positions.first);
      for (int64_t i = 0; i < positions.size(); ++i) list[row + i] = first + i * phase.axes[2].output_step;
    });
    return list;
  }

  void run(const Tiling::Chunk& chunk, float* scratch) const {
    const Phase& phase = phases[chunk.product % phases.size()];
    const int64_t group = chunk.product / std::ssize(phases);
    const Range rows{chunk.rows.first, std::min(chunk.rows.last, images * phase.positions())};
    if (rows.size() <= 0) return;
    simd::Gemm g = patches_.rows_of(phase, group, rows, scratch + patch_rows_);
    if (c.transposed && !Patches::are_pixels(phases))
      g.c_rows = list_output_rows(phase, rows, reinterpret_cast<int64_t*>(scratch + output_rows_));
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

  Patches patches_;
  Multiplier multiplier_;
  int64_t patch_rows_;
  int64_t output_rows_;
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
