// A channels-last Interpolate. Each output line blends some input lines, and then resamples the blend along the width.

#include "ir/ops/resize.hpp"

#include <array>
#include <numeric>

#include "plugins/cpu/epilogue.hpp"
#include "plugins/cpu/family.hpp"

namespace tannin::cpu {
namespace {

ir::AxisFilter identity(int64_t size) {
  ir::AxisFilter filter{size, size, 1, std::vector<int32_t>(size), std::vector<float>(size, 1)};
  std::iota(filter.indices.begin(), filter.indices.end(), 0);
  return filter;
}

class ResizeJob final : public Job {
 public:
  ResizeJob(const Machine& machine, const Operands& operands)
      : Job(machine, "resize"), input_(*operands.inputs[0]), epilogue_(operands) {
    std::vector<std::optional<ir::AxisFilter>> filters = filters_of(operands.call);
    for (int64_t i = 0; i < 3; ++i) {
      const int64_t axis = std::ssize(filters) - 3 + i;
      axes_[i] = axis < 2 ? identity(1) : filters[axis] ? std::move(*filters[axis]) : identity(input_.sizes[axis - 1]);
    }
    const auto& [depth, height, width] = axes_;
    ScratchLayout layout;
    layout.add(width.input * input_.row_length());
    lines_ = layout.add<float*>(depth.taps * height.taps);
    weights_ = layout.add(depth.taps * height.taps);
    const double cycles = 2.0 * vectors_in(input_.row_length()) *
                          (depth.taps * height.taps * width.input + (width.taps + 2) * width.output);
    add_loop(input_.sizes[0] * depth.output * height.output, cycles, layout.size(),
             [this](Range lines, float* scratch) {
               for (int64_t line = lines.first; line < lines.last; ++line) run(line, scratch);
             });
  }

 private:
  simd::Matrix blend(int64_t line, float* scratch) const {
    const auto& [depth, height, width] = axes_;
    auto* lines = reinterpret_cast<const float**>(scratch + lines_);
    float* weights = scratch + weights_;
    const int64_t image = line / height.output / depth.output;
    const int64_t first_z = line / height.output % depth.output * depth.taps;
    const int64_t first_y = line % height.output * height.taps;
    int64_t count = 0;
    for (int64_t z = first_z; z < first_z + depth.taps; ++z) {
      for (int64_t y = first_y; y < first_y + height.taps; ++y) {
        const int64_t source = (image * depth.input + depth.indices[z]) * height.input + height.indices[y];
        lines[count] = data_of(input_) + source * width.input * input_.row_stride;
        weights[count] = depth.weights[z] * height.weights[y];
        if (weights[count] != 0) ++count;
      }
    }
    if (count == 1 && weights[0] == 1) return {lines[0], input_.row_stride};
    const int64_t channels = input_.row_length();
    const int64_t runs = input_.is_dense() ? 1 : width.input;
    for (int64_t run = 0; run < runs; ++run) {
      simd::blend_rows(lines, weights, count, width.input / runs * channels, scratch + run * channels);
      for (const float*& source : std::span(lines, count)) source += input_.row_stride;
    }
    return {scratch, channels};
  }

  void run(int64_t line, float* scratch) const {
    const ir::AxisFilter& width = axes_[2];
    simd::resample(blend(line, scratch), width.indices.data(), width.weights.data(), width.taps, width.output,
                   input_.row_length(), epilogue_.sink().from(line * width.output, 0));
    epilogue_.finish({line * width.output, width.output, {0, input_.row_length()}});
  }

  const View& input_;
  Epilogue epilogue_;
  std::array<ir::AxisFilter, 3> axes_;
  int64_t lines_;
  int64_t weights_;
};

}  // namespace

const Family resize_family{[](const ir::Call& call) {
                             return call.node().channels_last && call.node().is("Interpolate") && takes_floats(call);
                           },
                           [](const ir::Call&, WeightStore&) { return Recipe{prepare<ResizeJob>}; }, always};

}  // namespace tannin::cpu
