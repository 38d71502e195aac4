// Resizes a u8 frame in one pass. Each output line blends the input lines that it needs, at the columns that it needs,
// and then resamples that blend along the width.

#include "ir/ops/frame.hpp"

#include <bit>
#include <cstring>

#include "plugins/cpu/epilogue.hpp"
#include "plugins/cpu/family.hpp"

namespace tannin::cpu {
namespace {

// One pixel fills the narrowest vector that every processor has.
constexpr int64_t most_channels = 4;
using Pixel = float __attribute__((vector_size(16)));
using Words = int32_t __attribute__((vector_size(16)));
using Halves = uint16_t __attribute__((vector_size(16)));
using Bytes = uint8_t __attribute__((vector_size(16)));

Pixel widened(int32_t four_bytes) {
  const auto bytes = std::bit_cast<Bytes>(Words{four_bytes});
  const auto halves = std::bit_cast<Halves>(
      __builtin_shufflevector(bytes, Bytes{}, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23));
  const auto words = std::bit_cast<Words>(__builtin_shufflevector(halves, Halves{}, 0, 8, 1, 9, 2, 10, 3, 11));
  return __builtin_convertvector(words, Pixel);
}

/// What each value of Y, U and V adds to a pixel.
struct Palette {
  explicit Palette(bool is_bgr) {
    const ir::Reals tints = ir::yuv::tints(is_bgr);
    for (int level = 0; level < 256; ++level) {
      for (int colour = 0; colour < 3; ++colour) {
        y[level][colour] = static_cast<float>((level - ir::yuv::black) * ir::yuv::luma_gain);
        u[level][colour] = static_cast<float>((level - ir::yuv::grey) * tints[colour]);
        v[level][colour] = static_cast<float>((level - ir::yuv::grey) * tints[3 + colour]);
      }
    }
  }

  std::array<Pixel, 256> y{}, u{}, v{};
};

class FrameJob final : public Job {
 public:
  FrameJob(const Machine& machine, const Operands& operands)
      : Job(machine, "frame"),
        planes_(operands.inputs.begin(), operands.inputs.begin() + operands.call.input_count()),
        channels_(operands.outputs[0]->row_length()),
        epilogue_(*this, operands),
        filters_(frame_filters(operands.call)),
        columns_(filters_[1].indices) {
    const std::string& conversion = operands.call.attributes().text("conversion");
    if (!conversion.empty()) palette_.emplace(conversion.ends_with("BGR"));
    is_interleaved_ = conversion.starts_with("NV12");
    // Adding this and taking it away again rounds to the nearest whole number.
    rounder_ = operands.call.attributes().flag("rounds") ? 0x1p23F : 0;

    std::ranges::sort(columns_);
    columns_.erase(std::unique(columns_.begin(), columns_.end()), columns_.end());
    for (int32_t& index : filters_[1].indices) {
      index = static_cast<int32_t>(std::ranges::lower_bound(columns_, index) - columns_.begin());
    }
    const auto& [height, width] = filters_;
    const double cycles = 4.0 * (height.taps * std::ssize(columns_) + width.taps * width.output);
    add_loop(planes_[0]->sizes[0] * height.output, cycles, most_channels * std::ssize(columns_),
             [this](Range lines, float* scratch) {
               for (int64_t line = lines.first; line < lines.last; ++line) run(line, scratch);
             });
  }

 private:
  const uint8_t* start_of(size_t plane, int64_t image) const {
    return data_of<uint8_t>(*planes_[plane]) + image * (planes_[plane]->count() / planes_[plane]->sizes[0]);
  }

  void add_packed(int64_t image, int64_t row, float weight, Pixel* sums) const {
    const int64_t channels = channels_;
    const int64_t row_bytes = filters_[1].input * channels;
    const uint8_t* pixels = start_of(0, image) + row * row_bytes;
    for (const int64_t column : columns_) {
      const int64_t at = column * channels;
      int32_t bytes = 0;
      if (at + most_channels <= row_bytes) {
        std::memcpy(&bytes, pixels + at, most_channels);
      } else {
        for (int64_t channel = 0; channel < channels; ++channel) bytes |= pixels[at + channel] << (8 * channel);
      }
      *sums++ += widened(bytes) * weight;
    }
  }

  void add_yuv(int64_t image, int64_t row, float weight, Pixel* sums) const {
    const int64_t width = filters_[1].input;
    const int64_t area = width * filters_[0].input;
    const int64_t step = is_interleaved_ ? 2 : 1;
    const int64_t chroma_row = row / 2 * (width / 2) * step;
    const uint8_t* y = start_of(0, image) + row * width;
    const uint8_t* u = (planes_.size() > 1 ? start_of(1, image) : start_of(0, image) + area) + chroma_row;
    const uint8_t* v = planes_.size() > 2 ? start_of(2, image) + chroma_row : u + (is_interleaved_ ? 1 : area / 4);
    const Pixel black{};
    const Pixel white = black + 255;
    const float rounder = rounder_;
    for (const int64_t column : columns_) {
      const int64_t chroma = (column >> 1) * step;
      Pixel pixel = palette_->y[y[column]] + (palette_->u[u[chroma]] + palette_->v[v[chroma]]);
      pixel = pixel > black ? pixel : black;
      pixel = pixel < white ? pixel : white;
      *sums++ += (pixel + rounder - rounder) * weight;
    }
  }

  void run(int64_t line, float* scratch) const {
    const auto& [height, width] = filters_;
    const auto add_row = palette_ ? &FrameJob::add_yuv : &FrameJob::add_packed;
    auto* sums = reinterpret_cast<Pixel*>(scratch);
    std::fill_n(sums, columns_.size(), Pixel{});
    for (int64_t first = line % height.output * height.taps, tap = first; tap < first + height.taps; ++tap) {
      if (height.weights[tap] != 0)
        (this->*add_row)(line / height.output, height.indices[tap], height.weights[tap], sums);
    }
    simd::resample({scratch, most_channels}, width.indices.data(), width.weights.data(), width.taps, width.output,
                   channels_, epilogue_.sink().from(line * width.output, 0));
    epilogue_.finish({line * width.output, width.output, {0, channels_}});
  }

  std::vector<const View*> planes_;
  int64_t channels_;
  Epilogue epilogue_;
  /// The width's indices are positions in `columns_`.
  std::array<ir::AxisFilter, 2> filters_;
  std::vector<int32_t> columns_;
  std::optional<Palette> palette_;
  bool is_interleaved_;
  float rounder_;
};

}  // namespace

const Family frame_family{
    [](const ir::Call& call) { return call.node().is("ResizeFrame") && !call.node().widens_inputs; },
    [](const ir::Call&, WeightStore&) { return Recipe{.prepare = prepare<FrameJob>, .takes_row_strides = false}; },
    always};

}  // namespace tannin::cpu
