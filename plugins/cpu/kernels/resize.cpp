#include "ir/ops/resize.hpp"

#include <array>

#include "ir/ops/reduction.hpp"
#include "plugins/cpu/epilogue.hpp"
#include "plugins/cpu/family.hpp"

namespace tannin::cpu {
namespace {

// In channels-last, each output line blends some input lines, and then resamples the blend along the width.
class ResizeJob final : public Job {
 public:
  ResizeJob(const Machine& machine, const Operands& operands)
      : Job(machine, "resize"), input_(*operands.inputs[0]), epilogue_(*this, operands) {
    std::vector<std::optional<ir::AxisFilter>> filters = filters_of(operands.call);
    for (int64_t i = 0; i < 3; ++i) {
      const int64_t axis = std::ssize(filters) - 3 + i;
      axes_[i] = axis < 2        ? ir::identity_filter(1)
                 : filters[axis] ? std::move(*filters[axis])
                                 : ir::identity_filter(input_.sizes[axis - 1]);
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

// In any other layout, one axis after another. Those that shrink most go first.
class AxisByAxisJob final : public Job {
 public:
  AxisByAxisJob(const Machine& machine, const Operands& operands)
      : Job(machine, "resize by axes"), filters_(filters_of(operands.call)) {
    const View& input = *operands.inputs[0];
    const View& output = *operands.outputs[0];
    ir::Ints axes;
    for (int64_t axis = 0; axis < std::ssize(filters_); ++axis) {
      if (filters_[axis]) axes.push_back(axis);
    }
    std::ranges::stable_sort(axes, {},
                             [&](int64_t axis) { return 1.0 * filters_[axis]->output / filters_[axis]->input; });
    std::function<float*()> from = [&input] { return data_of(input); };
    if (axes.empty())
      add_stage(1, 0, [&](int64_t, float*) { std::copy_n(data_of(input), input.count(), data_of(output)); });
    ir::Ints sizes = input.sizes;
    for (const int64_t axis : axes) {
      const ir::Extents extents = ir::extents_of(sizes, {axis, axis + 1});
      sizes[axis] = output.sizes[axis];
      std::function<float*()> to = [&output] { return data_of(output); };
      if (axis != axes.back()) to = [this, offset = reserve_shared(ir::product(sizes))] { return shared(offset); };
      add_pass(*filters_[axis], extents, std::exchange(from, to), to);
    }
  }

 private:
  void add_pass(const ir::AxisFilter& filter, ir::Extents e, const std::function<float*()>& from,
                const std::function<float*()>& to) {
    add_loop(e.outer * filter.output, 2.0 * filter.taps * vectors_in(e.inner), 0, [=, &filter](Range rows, float*) {
      for (int64_t row = rows.first, count = 0; row < rows.last; row += count) {
        const int64_t first = row % filter.output;
        count = std::min(rows.last - row, filter.output - first);
        simd::resample({from() + row / filter.output * e.middle * e.inner, e.inner},
                       &filter.indices[first * filter.taps], &filter.weights[first * filter.taps], filter.taps, count,
                       e.inner, {to() + row * e.inner, e.inner});
      }
    });
  }

  std::vector<std::optional<ir::AxisFilter>> filters_;
};

bool is_channels_last(const ir::Call& call) { return call.node().channels_last; }

Recipe create(const ir::Call& call, WeightStore& /*weights*/) {
  if (is_channels_last(call)) return {prepare<ResizeJob>};
  return {.prepare = prepare<AxisByAxisJob>, .takes_row_strides = false};
}

}  // namespace

const Family resize_family{[](const ir::Call& call) { return call.node().is("Interpolate") && takes_floats(call); },
                           create, is_channels_last};

}  // namespace tannin::cpu
