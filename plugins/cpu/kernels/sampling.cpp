// GridSample and ROIAlign in channels-last. Each output pixel is a weighted sum of a few input pixels, whole rows of
// channels at a time.

#include "ir/ops/sampling.hpp"

#include <limits>

#include "plugins/cpu/epilogue.hpp"
#include "plugins/cpu/family.hpp"
#include "system/error.hpp"

namespace tannin::cpu {
namespace {

class GridJob final : public Job {
 public:
  GridJob(const Machine& machine, const Operands& operands)
      : Job(machine, "grid sample"),
        how_(grid_sampling_of(operands.call)),
        image_(*operands.inputs[0]),
        grid_(*operands.inputs[1]),
        output_(*operands.outputs[0]),
        epilogue_(*this, operands),
        space_(image_.sizes.begin() + 1, image_.sizes.end() - 1),
        pixels_(ir::product(space_)),
        points_(output_.count() / output_.row_length() / output_.sizes[0]) {
    require(pixels_ <= std::numeric_limits<int32_t>::max(), "An image of {} pixels is too large to sample.", pixels_);
    for (size_t axis = 0; axis < space_.size(); ++axis) taps_ *= how_.taps_per_axis();
    add_loop(output_.sizes[0] * points_, 40 + taps_ * vectors_in(output_.row_length()), 2 * block * taps_,
             [this](Range items, float* scratch) { run(items, scratch); });
  }

 private:
  /// Points whose taps are listed at a time.
  static constexpr int64_t block = 64;

  // A float must hold each position exactly.
  bool is_plain_linear() const {
    return how_.mode == ir::GridSampling::Mode::linear && how_.padding != ir::GridSampling::Padding::reflection &&
           space_.size() <= 3 && pixels_ > 0 && pixels_ <= 1 << 24;
  }

  void run(Range items, float* weights) const {
    auto* indices = reinterpret_cast<int32_t*>(weights + block * taps_);
    for (int64_t first = items.first; first < items.last;) {
      const int64_t image = first / points_;
      const int64_t count = std::min({block, items.last - first, (image + 1) * points_ - first});
      const float* points = data_of(grid_) + first * grid_.row_stride;
      if (is_plain_linear()) {
        const simd::LinearGrid grid{space_, how_.align_corners, how_.padding == ir::GridSampling::Padding::border};
        simd::list_linear_taps(grid, {points, grid_.row_stride}, count, indices, weights);
      } else {
        std::fill_n(weights, count * taps_, 0.0F);
        for (int64_t i = 0; i < count; ++i)
          list_taps(points + i * grid_.row_stride, indices + i * taps_, weights + i * taps_);
      }
      simd::resample({data_of(image_) + image * pixels_ * image_.row_stride, image_.row_stride}, indices, weights,
                     taps_, count, output_.row_length(), epilogue_.sink().from(first, 0));
      epilogue_.finish({first, count, {0, output_.row_length()}});
      first += count;
    }
  }

  // Each axis multiplies the taps so far, from the last backwards so that none is overwritten before it is read.
  void list_taps(const float* point, int32_t* indices, float* weights) const {
    int count = 1;
    indices[0] = 0;
    weights[0] = 1;
    for (size_t axis = 0; axis < space_.size(); ++axis) {
      const ir::AxisTaps own = how_.taps_along(point[space_.size() - 1 - axis], space_[axis]);
      if (own.count == 0) return static_cast<void>(std::fill_n(weights, count, 0.0F));
      for (int old = count; old-- > 0;) {
        const int64_t start = indices[old] * space_[axis];
        const double weight = weights[old];
        for (int i = 0; i < own.count; ++i) {
          indices[old * own.count + i] = static_cast<int32_t>(start + own.taps[i].position);
          weights[old * own.count + i] = static_cast<float>(weight * own.taps[i].weight);
        }
      }
      count *= own.count;
    }
  }

  ir::GridSampling how_;
  const View& image_;
  const View& grid_;
  const View& output_;
  Epilogue epilogue_;
  ir::Ints space_;
  int64_t pixels_;
  int64_t points_;
  int64_t taps_ = 1;
};

// The samples of a bin form a grid, so a pixel's share in their mean is the product of its shares along the two axes.
class RegionJob final : public Job {
 public:
  RegionJob(const Machine& machine, const Operands& operands)
      : Job(machine, "roi align"),
        how_(region_sampling_of(operands.call)),
        map_(*operands.inputs[0]),
        regions_(*operands.inputs[1]),
        images_(*operands.inputs[2]),
        output_(*operands.outputs[0]),
        height_(map_.sizes[1]),
        width_(map_.sizes[2]) {
    const int64_t most =
        how_.ratio == 0 ? height_ * width_ : std::min(height_, 2 * how_.ratio) * std::min(width_, 2 * how_.ratio);
    ScratchLayout layout;
    down_ = layout.add<ir::PixelTap>(height_);
    across_ = layout.add<ir::PixelTap>(width_);
    rows_ = layout.add<const float*>(most);
    weights_ = layout.add(most);
    add_loop(output_.sizes[0] * output_.sizes[1], output_.sizes[2] * (60 + 9.0 * vectors_in(output_.row_length())),
             layout.size(), [this](Range lines, float* scratch) {
               for (int64_t line = lines.first; line < lines.last; ++line) pool_line(line, scratch);
             });
  }

 private:
  // The pixels that bin `index` of `bins` reads along one axis, each once. `taps` has room for all.
  std::span<const ir::PixelTap> taps_along(double low, double high, int64_t index, int64_t bins,
                                           std::span<ir::PixelTap> taps) {
    const int64_t size = std::ssize(taps);
    const double length = how_.length_of(low, high) / bins;
    const double samples = how_.samples_in(length);
    require(!(samples > ir::RegionSampling::most_samples), "a region is so large that its bins take too many samples");
    size_t count = 0;
    const auto add = [&](int64_t pixel, double weight) {
      // The samples move one way, so a pixel that is listed already is among the last.
      for (size_t back = count; back-- > count - std::min<size_t>(count, 3);) {
        if (taps[back].position == pixel) return static_cast<void>(taps[back].weight += weight / samples);
      }
      if (weight != 0 && count < taps.size()) taps[count++] = {pixel, weight / samples};
    };
    for (int i = 0; i < samples && size > 0; ++i) {
      const double x = how_.start_of(low) + (index + (i + 0.5) / samples) * length;
      if (!(x >= -1 && x <= size)) continue;
      const double inside = std::clamp<double>(x, 0, size - 1);
      const auto pixel = static_cast<int64_t>(inside);
      add(pixel, 1 - (inside - pixel));
      add(pixel + 1, inside - pixel);
    }
    return taps.first(count);
  }

  void pool_line(int64_t line, float* scratch) {
    const int64_t region = line / output_.sizes[1];
    int64_t image = 0;
    ir::load<int64_t>(images_.type, data_of<void>(images_), region, {&image, 1});
    require(image >= 0 && image < map_.sizes[0], "a region lies in an image that the batch does not have");
    const float* corners = data_of(regions_) + region * regions_.row_stride;
    const auto room = [&](int64_t offset, size_t size) {
      return std::span(reinterpret_cast<ir::PixelTap*>(scratch + offset), size);
    };
    const auto down =
        taps_along(corners[1], corners[3], line % output_.sizes[1], output_.sizes[1], room(down_, height_));
    auto* rows = reinterpret_cast<const float**>(scratch + rows_);
    for (int64_t column = 0; column < output_.sizes[2]; ++column) {
      int64_t count = 0;
      for (const ir::PixelTap& x :
           taps_along(corners[0], corners[2], column, output_.sizes[2], room(across_, width_))) {
        for (const ir::PixelTap& y : down) {
          rows[count] = data_of(map_) + ((image * height_ + y.position) * width_ + x.position) * map_.row_stride;
          scratch[weights_ + count++] = static_cast<float>(y.weight * x.weight);
        }
      }
      simd::blend_rows(rows, scratch + weights_, count, output_.row_length(),
                       data_of(output_) + (line * output_.sizes[2] + column) * output_.row_stride);
    }
  }

  ir::RegionSampling how_;
  const View& map_;
  const View& regions_;
  const View& images_;
  const View& output_;
  int64_t height_;
  int64_t width_;
  /// Offsets in the scratch.
  int64_t down_;
  int64_t across_;
  int64_t rows_;
  int64_t weights_;
};

bool supports(const ir::Call& call) {
  const ir::Node& node = call.node();
  const bool is_known = node.is("GridSample") || (node.is("ROIAlign") && node.attributes.text("mode") == "avg");
  return is_known && node.channels_last && takes_floats(call, 2);
}

}  // namespace

const Family sampling_family{
    supports,
    [](const ir::Call& call, WeightStore&) {
      return Recipe{.prepare = call.node().is("ROIAlign") ? prepare<RegionJob> : prepare<GridJob>};
    },
    [](const ir::Call& call) { return call.node().is("GridSample"); }};

}  // namespace tannin::cpu
