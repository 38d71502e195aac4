#include "plugins/cpu/kernels/patches.hpp"

#include <cstring>

namespace tannin::cpu {
namespace {

constexpr int64_t word = sizeof(float);
constexpr int64_t least_pointed_bytes = 64;

// Which of the positions have all these taps inside the line. They count from the first.
Range inner_positions(const PhaseAxis& axis, Range positions, Range taps) {
  const int64_t start = axis.input(positions.first, taps.first);
  const auto before = [&](int64_t x) {
    return x <= start ? 0 : std::min(positions.size(), ceil_div(x - start, axis.input_step));
  };
  const int64_t first = before(0);
  return {first, std::max(first, before(axis.input_size - taps.size() + 1))};
}

}  // namespace

Patches::Patches(Job& job, const ConvolutionProblem& problem, const std::vector<Phase>& phases)
    : input_(*problem.operands.inputs[0]), most_taps_(std::ranges::max(phases, {}, &Phase::taps).taps()) {
  if (!problem.weight_shape.joins_taps) words_.emplace(job, input_, problem.convolution.groups);
  const auto size = static_cast<int64_t>(input_.type.size());
  pixel_bytes_ = words_ ? words_->depth() * word : input_.row_length() * size;
  stride_bytes_ = words_ ? words_->stride() * word : input_.row_stride * size;
  const bool has_runs = stride_bytes_ == pixel_bytes_ && phases[0].axes[2].tap_step == 1 && most_taps_ > 1;
  form_ = are_pixels(phases)                                            ? Form::pixels
          : !words_ || (has_runs && pixel_bytes_ < least_pointed_bytes) ? Form::copies
                                                                        : Form::table;
  padding_.assign(pixel_bytes_ * (form_ == Form::copies ? problem.convolution.kernel[2] : 1),
                  static_cast<std::byte>(problem.operands.call.node().zero_point));
}

bool Patches::are_pixels(const std::vector<Phase>& phases) {
  return phases.size() == 1 && std::ranges::all_of(phases[0].axes, [](const PhaseAxis& axis) {
           return axis.taps == 1 && axis.input_step == 1 && axis.output_step == 1 &&
                  axis.input(axis.positions.first, 0) == 0 && axis.input_size == axis.output_size;
         });
}

int64_t Patches::scratch(int64_t rows) const {
  return rows * (form_ == Form::copies ? depth() : form_ == Form::table ? most_taps_ * sizeof(float*) / word : 0);
}

simd::Gemm Patches::rows_of(const Phase& phase, int64_t group, Range rows, float* scratch) const {
  const std::byte* input =
      words_ ? reinterpret_cast<const std::byte*>(words_->data()) + group * pixel_bytes_ : data_of<std::byte>(input_);
  if (form_ == Form::pixels) {
    return {.rows = rows.size(),
            .depth = depth(),
            .a = reinterpret_cast<const float*>(input + rows.first * stride_bytes_),
            .a_stride = words_->stride(),
            .rows_ahead = words_->rows_ahead()};
  }
  const PhaseAxis& across = phase.axes[2];
  const int64_t row_words = depth_of(phase.taps());
  const int64_t together =
      form_ == Form::copies && stride_bytes_ == pixel_bytes_ && across.tap_step == 1 ? across.taps : 1;
  auto* table = reinterpret_cast<const float**>(scratch);
  // The last word may be only partly filled.
  for (int64_t row = 1; !words_ && row <= rows.size(); ++row) scratch[row * row_words - 1] = 0;
  for_lines(phase, rows, [&](const Line& line, Range positions, int64_t row) {
    for (int64_t z = 0, tap = 0; z < phase.axes[0].taps; ++z) {
      for (int64_t y = 0; y < phase.axes[1].taps; ++y) {
        const int64_t pixel = line.input_pixel(z, y);
        const std::byte* start = pixel < 0 ? nullptr : input + pixel * stride_bytes_;
        for (int64_t x = 0; x < across.taps; x += together, tap += together) {
          if (form_ == Form::table) {
            point_at_tap(across, start, positions, x, table + tap * rows.size() + row);
          } else {
            copy_taps(across, start, positions, {x, x + together},
                      reinterpret_cast<std::byte*>(scratch + row * row_words) + tap * pixel_bytes_, row_words * word);
          }
        }
      }
    }
  });
  if (form_ == Form::copies) return {.rows = rows.size(), .depth = row_words, .a = scratch, .a_stride = row_words};
  return {.rows = rows.size(), .depth = depth_of(1), .segments = phase.taps(), .a_table = table};
}

// The taps' pixels are neighbours.
void Patches::copy_taps(const PhaseAxis& axis, const std::byte* line, Range positions, Range taps, std::byte* copies,
                        int64_t row_bytes) const {
  const int64_t bytes = taps.size() * pixel_bytes_;
  if (line == nullptr) return simd::copy_runs(padding_.data(), copies, {positions.size(), 0, row_bytes}, bytes);
  const auto start_of = [&](int64_t i) { return axis.input(positions.first + i, taps.first); };
  const Range inner = inner_positions(axis, positions, taps);
  if (inner.size() > 0) {
    simd::copy_runs(line + start_of(inner.first) * stride_bytes_, copies + inner.first * row_bytes,
                    {inner.size(), axis.input_step * stride_bytes_, row_bytes}, bytes);
  }
  for (const Range edge : {Range{0, inner.first}, Range{inner.last, positions.size()}}) {
    for (int64_t i = edge.first; i < edge.last; ++i) {
      const Range inside = overlap({start_of(i), start_of(i) + taps.size()}, {0, axis.input_size});
      std::memcpy(copies + i * row_bytes, padding_.data(), bytes);
      if (inside.size() <= 0) continue;
      std::memcpy(copies + i * row_bytes + (inside.first - start_of(i)) * pixel_bytes_,
                  line + inside.first * stride_bytes_, inside.size() * pixel_bytes_);
    }
  }
}

void Patches::point_at_tap(const PhaseAxis& axis, const std::byte* line, Range positions, int64_t tap,
                           const float** table) const {
  const auto* padding = reinterpret_cast<const float*>(padding_.data());
  const Range inner = line != nullptr ? inner_positions(axis, positions, {tap, tap + 1}) : Range{};
  const int64_t start = axis.input(positions.first, tap) * stride_bytes_;
  const int64_t step = axis.input_step * stride_bytes_;
  std::fill(table, table + inner.first, padding);
  for (int64_t i = inner.first; i < inner.last; ++i)
    table[i] = reinterpret_cast<const float*>(line + (start + i * step));
  std::fill(table + inner.last, table + positions.size(), padding);
}

}  // namespace tannin::cpu
