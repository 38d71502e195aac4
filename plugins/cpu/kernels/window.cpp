// Depthwise convolution and pooling, line by line.

#include "plugins/cpu/family.hpp"
#include "plugins/cpu/kernels/convolution.hpp"
#include "plugins/cpu/words.hpp"

namespace tannin::cpu {
namespace {

using Kind = simd::WindowRow::Kind;

// Adds the stage of one phase. complete(line, channels, row) supplies what depends on the kind of window.
template <typename Complete>
void add_lines(Job& job, const Phase& phase, const Operands& operands, int64_t channels, const Epilogue& epilogue,
               const Complete& complete) {
  const auto& [depth, height, width] = phase.axes;
  const View& input = *operands.inputs[0];
  const auto element_bytes = static_cast<int64_t>(input.type.size());
  const auto zero_point = static_cast<float>(operands.call.node().zero_point);
  const int64_t lines = input.sizes[0] * phase.lines();
  const int64_t threads = job.machine.threads;
  const bool by_channels = job.machine.splits_columns(lines * width.positions.size(), channels) || lines < threads;
  const int64_t parts = by_channels ? std::min(threads, vectors_in(channels)) : 1;
  const double cycles = width.positions.size() * (phase.taps() + 4.0) * vectors_in(channels) / parts;
  const int64_t ahead = rows_ahead(input, 8 * width.input_step + width.taps);
  ScratchLayout layout;
  const int64_t most_inputs = std::min(depth.taps, depth.input_size) * std::min(height.taps, height.input_size);
  layout.add<float*>(most_inputs);
  const int64_t taps_offset = layout.add<int64_t>(most_inputs);

  job.add_loop(parts * lines, cycles, layout.size(), [=, &input, &epilogue](Range items, float* scratch) {
    const PhaseAxis& across = phase.axes[2];
    auto* inputs = reinterpret_cast<const void**>(scratch);
    auto* first_taps = reinterpret_cast<int64_t*>(scratch + taps_offset);
    const simd::Sink& sink = epilogue.sink();
    simd::WindowRow row{.type = input.type,
                        .zero_point = zero_point,
                        .inputs = inputs,
                        .first_taps = first_taps,
                        .pixels_ahead = ahead > 0 ? ahead : across.input_size * phase.axes[1].input_step,
                        .width = across.input_size,
                        .pixel_stride = input.row_stride,
                        .first = across.input(across.positions.first, 0),
                        .stride = across.input_step,
                        .taps = across.taps,
                        .dilation = across.tap_step,
                        .pixels = across.positions.size(),
                        .sink_step = across.output_step};
    for (int64_t item = items.first; item < items.last; ++item) {
      const Line line(phase, item % lines);
      const Range own = part_of(channels, parts, item / lines, simd::lanes);
      const int64_t first_read = own.first * input.row_length() / channels;
      row.input_count = 0;
      for (int64_t z = 0, tap = phase.first_tap; z < phase.axes[0].taps; ++z) {
        for (int64_t y = 0; y < phase.axes[1].taps; ++y, tap += across.taps) {
          const int64_t pixel = line.input_pixel(z, y);
          if (pixel < 0) continue;
          inputs[row.input_count] = data_of<std::byte>(input) + (pixel * input.row_stride + first_read) * element_bytes;
          first_taps[row.input_count++] = tap;
        }
      }
      const int64_t first = line.output_pixel(across.positions.first);
      row.channels = own.size();
      row.sink = sink.from(first, own.first);
      // A small tensor is in cache, but maybe in another core's, so each line fetches the next.
      const bool has_next = item % lines + 1 < lines;
      row.new_inputs = ahead > 0 || has_next ? phase.axes[1].input_step : 0;
      if (sink.data_ahead == 0 && has_next) row.sink.data_ahead = across.output_size * sink.stride;
      complete(line, own, row);
      simd::slide(row);
      epilogue.finish({first, row.pixels, own, row.sink_step});
    }
  });
}

class DepthwiseJob final : public ConvolutionJob {
 public:
  DepthwiseJob(const Machine& machine, const ConvolutionProblem& problem)
      : ConvolutionJob(machine, problem, "depthwise") {
    for (const Phase& phase : phases) {
      add_lines(*this, phase, problem.operands, c.groups * c.outputs, epilogue,
                [this](const Line&, Range channels, simd::WindowRow& row) {
                  row.kind = c.is_depthwise() ? Kind::weighted : Kind::grouped;
                  row.group_inputs = c.inputs;
                  row.group_outputs = c.outputs;
                  row.weights = reinterpret_cast<const float*>(weights.at(0, channels.first / simd::lanes));
                  row.weight_stride = c.taps() * c.inputs * simd::lanes;
                });
    }
  }
};

// For each output, the taps that an average counts. An empty window has a sum of zero, so any divisor will do.
std::vector<float> divisors_of(const ir::WindowAxis& axis, bool counts_pads) {
  const int64_t low = counts_pads ? -axis.pad_begin : 0;
  const int64_t high = axis.input + (counts_pads ? axis.pad_end : 0);
  std::vector<float> divisors(axis.output);
  for (int64_t output = 0; output < axis.output; ++output) {
    const int64_t start = output * axis.stride - axis.pad_begin;
    const auto taps_before = [&](int64_t end) {
      return std::min(axis.kernel, ceil_div(std::max<int64_t>(end - start, 0), axis.dilation));
    };
    divisors[output] = std::max<int64_t>(1, taps_before(high) - taps_before(low));
  }
  return divisors;
}

class PoolingJob final : public Job {
 public:
  PoolingJob(const Machine& machine, const Operands& operands) : Job(machine, "pooling"), epilogue_(*this, operands) {
    const ir::Pooling pooling = *pooling_of(operands.call);
    const ir::Window window = window_of(operands.call);
    for (size_t i = 0; i < window.size(); ++i)
      divisors_[i] = divisors_of(window[i], pooling == ir::Pooling::average_with_pads);
    add_lines(*this, phases_of(window, false)[0], operands, operands.inputs[0]->row_length(), epilogue_,
              [=, this](const Line& line, Range, simd::WindowRow& row) {
                row.kind = pooling == ir::Pooling::max ? Kind::max : Kind::sum;
                row.divisor = divisors_[0][line.z] * divisors_[1][line.y];
                row.divisors = divisors_[2].data();
              });
  }

 private:
  Epilogue epilogue_;
  std::array<std::vector<float>, 3> divisors_;
};

// An average of bytes that stays bytes is an op on integers.
bool can_read(const ir::Call& call) {
  const element::Type type = call.input(0).type;
  return type == element::f32 || takes_widened(call) || (is_readable(type) && pooling_of(call) == ir::Pooling::max);
}

}  // namespace

std::unique_ptr<Job> prepare_depthwise(const Machine& machine, const ConvolutionProblem& problem) {
  return std::make_unique<DepthwiseJob>(machine, problem);
}

const Family pooling_family{[](const ir::Call& call) {
                              return call.node().channels_last && pooling_of(call) && call.input(0).shape &&
                                     can_read(call);
                            },
                            [](const ir::Call&, WeightStore&) { return Recipe{prepare<PoolingJob>}; }, always};

}  // namespace tannin::cpu
