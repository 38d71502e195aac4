// Ops that cut regions of interest out of a feature map, and pool each into a fixed grid of bins.

#include <algorithm>
#include <cmath>

#include "ir/graph.hpp"
#include "ir/ops/sampling.hpp"
#include "ir/ops/signature.hpp"
#include "ir/ops/table.hpp"
#include "ir/ops/wide.hpp"
#include "system/error.hpp"

namespace tannin::ir {
namespace {

class FeatureMap {
 public:
  explicit FeatureMap(const Tensor& tensor) : sizes_(sizes_of(tensor)), values_(tensor.get_size()) {
    load<float>(tensor.get_element_type(), tensor.data(), 0, values_);
  }

  int64_t channels() const { return sizes_[1]; }
  int64_t height() const { return sizes_[2]; }
  int64_t width() const { return sizes_[3]; }

  const float* plane(double image, int64_t channel) const {
    require(image >= 0 && image < sizes_[0], "a region lies in image {}, but the batch has {}", image, sizes_[0]);
    return values_.data() + (static_cast<int64_t>(image) * channels() + channel) * height() * width();
  }

  /// A point up to `margin` outside the pixels' centres is moved inside, and one farther out has no taps.
  Taps taps_at(double y, double x, double margin) const {
    Taps taps;
    if (y >= -margin && y <= height() - 1 + margin && x >= -margin && x <= width() - 1 + margin) {
      add_bilinear_taps(taps, std::fmax(std::fmin(y, height() - 1), 0), std::fmax(std::fmin(x, width() - 1), 0),
                        height(), width());
    }
    return taps;
  }

  /// The whole pixels of a rectangle, each with an equal share.
  Taps taps_within(double top, double bottom, double left, double right) const {
    const auto inside = [](double x, int64_t size) { return static_cast<int64_t>(std::fmax(std::fmin(x, size), 0)); };
    Taps taps;
    for (int64_t y = inside(std::floor(top), height()); y < inside(std::ceil(bottom), height()); ++y) {
      for (int64_t x = inside(std::floor(left), width()); x < inside(std::ceil(right), width()); ++x) {
        taps.push_back({y * width() + x, 1});
      }
    }
    for (PixelTap& tap : taps) tap.weight /= std::ssize(taps);
    return taps;
  }

 private:
  Ints sizes_;
  std::vector<float> values_;
};

/// Calls `pool(region, row, column, result)` for each bin; `result(channel)` is where a channel's value goes.
template <typename Pool>
void for_each_bin(const Tensor& output, const Pool& pool) {
  const Ints sizes = sizes_of(output);
  const int64_t bins = sizes[2] * sizes[3];
  Reals values(output.get_size());
  for (int64_t i = 0; i < sizes[0] * bins && !values.empty(); ++i) {
    pool(i / bins, i % bins / sizes[3], i % sizes[3],
         [&](int64_t channel) -> double& { return values[(i / bins * sizes[1] + channel) * bins + i % bins]; });
  }
  assign(output, values);
}

Facts pooled_regions(const Call& call, int64_t columns, std::optional<Dim> channels, std::string_view height,
                     std::string_view width) {
  const Dims map = dims_of_rank(call, 0, 4, "the feature map");
  const Dim count = dims_like(call, 1, {Dim::any_size(), columns}, "the regions")[0];
  return {{shared_real_type(call, {0}),
           Dims{count, channels.value_or(map[1]), bounded_integer(call, height, 1), bounded_integer(call, width, 1)}}};
}

Facts infer_roi_align(const Call& call) {
  Facts facts = pooled_regions(call, call.node().is("ROIAlign") ? 4 : 5, std::nullopt, "pooled_h", "pooled_w");
  require_integers(call, 2, "the batch indices");
  dims_like(call, 2, {facts[0].dims()[0]}, "the batch indices");
  bounded_integer(call, "sampling_ratio", 0);
  return facts;
}

/// A rectangle about its centre, in the feature map's pixels.
struct Frame {
  double x;
  double y;
  double width;
  double height;
  double angle = 0;
};

Frame frame_of(const Call& call, const Reals& regions, int64_t index) {
  const RegionSampling how = region_sampling_of(call);
  if (call.node().is("ROIAlignRotated")) {
    const double* r = &regions[index * 5];
    return {how.start_of(r[0]), how.start_of(r[1]), r[2] * how.scale, r[3] * how.scale,
            call.attributes().flag("clockwise_mode") ? r[4] : -r[4]};
  }
  const double* r = &regions[index * 4];
  const double width = how.length_of(r[0], r[2]), height = how.length_of(r[1], r[3]);
  return {how.start_of(r[0]) + width / 2, how.start_of(r[1]) + height / 2, width, height};
}

// A bin is the mean or the largest of a grid of bilinear samples. ONNX's `max_corner` takes the largest weighted pixel.
void evaluate_roi_align(const Call& call, Inputs inputs, Outputs outputs) {
  enum class Mode { mean, max, max_corner };
  const Attributes& attributes = call.attributes();
  const Mode mode =
      call.node().is("ROIAlign") ? attributes.choice<Mode>("mode", {"avg", "max", "max_corner"}) : Mode::mean;
  const FeatureMap map(inputs[0]);
  const Reals regions = to_reals(inputs[1]);
  const Reals images = to_reals(inputs[2]);
  const auto samples_along = [&](double bin) {
    constexpr double most_samples = RegionSampling::most_samples;
    const double count = region_sampling_of(call).samples_in(bin);
    require(count <= most_samples, "a bin takes {} samples along one side; the limit is {}", count, most_samples);
    return static_cast<int64_t>(count);
  };
  for_each_bin(outputs[0], [&](int64_t region, int64_t row, int64_t column, const auto& result) {
    const Frame f = frame_of(call, regions, region);
    const double bin_height = f.height / attributes.integer("pooled_h");
    const double bin_width = f.width / attributes.integer("pooled_w");
    const int64_t down = samples_along(bin_height), across = samples_along(bin_width);
    const double sine = std::sin(f.angle), cosine = std::cos(f.angle);
    for (int64_t i = 0; i < down * across; ++i) {
      const int64_t sample_row = i / across;
      const double y = (row + (sample_row + 0.5) / down) * bin_height - f.height / 2;
      const double x = (column + (i % across + 0.5) / across) * bin_width - f.width / 2;
      const Taps taps = map.taps_at(f.y + y * cosine + x * sine, f.x + x * cosine - y * sine, 1);
      for (int64_t channel = 0; channel < map.channels(); ++channel) {
        const float* plane = map.plane(images[region], channel);
        double value = mode == Mode::max_corner && taps.size() == 4 ? -HUGE_VAL : 0;
        for (const PixelTap& tap : taps) {
          const double part = plane[tap.position] * tap.weight;
          value = mode == Mode::max_corner ? std::max(value, part) : value + part;
        }
        double& total = result(channel);
        total = mode == Mode::mean ? total + value / (down * across) : i == 0 ? value : std::max(total, value);
      }
    }
  });
}

/// Where bin `index` of `count` is sampled, between two fractions of an axis of `size` pixels.
double spread(double low, double high, int64_t index, int64_t count, int64_t size) {
  return static_cast<float>(std::lerp(low, high, count > 1 ? index / (count - 1.0) : 0.5) * (size - 1));
}

// A region is [image, left, top, right, bottom]: in pixels for `max`, and as fractions for `bilinear`.
void evaluate_roi_pooling(const Call& call, Inputs inputs, Outputs outputs) {
  const Attributes& attributes = call.attributes();
  const bool is_bilinear = attributes.choice<bool>("method", {"max", "bilinear"});
  const int64_t down = attributes.integer("pooled_h"), across = attributes.integer("pooled_w");
  const FeatureMap map(inputs[0]);
  const Reals regions = to_reals(inputs[1]);
  // The edges of bins are found in f32, since a model was trained with the pixels that this rounding gives.
  const auto edge = [&](double low, double high, int64_t index, int64_t count) -> double {
    const double scale = attributes.real("spatial_scale"), first = std::round(low * scale);
    const auto length = static_cast<float>(std::max(std::round(high * scale) - first + 1, 1.0));
    return first + length / static_cast<float>(count) * static_cast<float>(index);
  };
  for_each_bin(outputs[0], [&](int64_t region, int64_t row, int64_t column, const auto& result) {
    const double* r = &regions[region * 5];
    const Taps taps = is_bilinear
                          ? map.taps_at(spread(r[2], r[4], row, down, map.height()),
                                        spread(r[1], r[3], column, across, map.width()), 0)
                          : map.taps_within(edge(r[2], r[4], row, down), edge(r[2], r[4], row + 1, down),
                                            edge(r[1], r[3], column, across), edge(r[1], r[3], column + 1, across));
    for (int64_t channel = 0; channel < map.channels() && !taps.empty(); ++channel) {
      const float* plane = map.plane(r[0], channel);
      const auto pixel = [&](const PixelTap& tap) { return plane[tap.position]; };
      result(channel) = is_bilinear ? sampled(plane, taps) : pixel(std::ranges::max(taps, {}, pixel));
    }
  });
}

bool is_bilinear_psroi(const Call& call) { return call.attributes().choice<bool>("mode", {"average", "bilinear"}); }

Facts infer_psroi_pooling(const Call& call) {
  const Dim channels = bounded_integer(call, "output_dim", 1);
  const int64_t across = bounded_integer(call, is_bilinear_psroi(call) ? "spatial_bins_x" : "group_size", 1);
  const int64_t down = bounded_integer(call, is_bilinear_psroi(call) ? "spatial_bins_y" : "group_size", 1);
  agreed(dims_of_rank(call, 0, 4, "the feature map")[1], channels * down * across, "the channels");
  return pooled_regions(call, 5, channels, "group_size", "group_size");
}

// Position-sensitive: each part of a region is read from channels of its own.
void evaluate_psroi_pooling(const Call& call, Inputs inputs, Outputs outputs) {
  const Attributes& attributes = call.attributes();
  const int64_t size = attributes.integer("group_size"), channels = attributes.integer("output_dim");
  const int64_t down = attributes.integer("spatial_bins_y"), across = attributes.integer("spatial_bins_x");
  const double scale = attributes.real("spatial_scale");
  const FeatureMap map(inputs[0]);
  const Reals regions = to_reals(inputs[1]);
  const auto edge = [&](double low, double high, int64_t index) -> double {
    const auto first = static_cast<float>(std::round(low) * scale);
    const float length = std::max(static_cast<float>((std::round(high) + 1) * scale) - first, 0.1F);
    return first + length / static_cast<float>(size) * static_cast<float>(index);
  };
  const auto point = [&](double low, double high, int64_t part, int64_t parts, int64_t index, int64_t pixels) {
    const double length = (high - low) * scale / parts;
    return spread(low * scale + part * length, low * scale + (part + 1) * length, index, size, pixels);
  };
  for_each_bin(outputs[0], [&](int64_t region, int64_t row, int64_t column, const auto& result) {
    const double* r = &regions[region * 5];
    if (!is_bilinear_psroi(call)) {
      const Taps taps = map.taps_within(edge(r[2], r[4], row), edge(r[2], r[4], row + 1), edge(r[1], r[3], column),
                                        edge(r[1], r[3], column + 1));
      for (int64_t c = 0; c < channels; ++c)
        result(c) = sampled(map.plane(r[0], (c * size + row) * size + column), taps);
      return;
    }
    for (int64_t part = 0; part < down * across; ++part) {
      const Taps taps = map.taps_at(point(r[2], r[4], part / across, down, row, map.height()),
                                    point(r[1], r[3], part % across, across, column, map.width()), 1);
      for (int64_t c = 0; c < channels; ++c)
        result(c) += sampled(map.plane(r[0], part * channels + c), taps) / (down * across);
    }
  });
}

// The third input shifts each part of a region, as [regions, 2 * classes, parts, parts].
Facts infer_deformable_pooling(const Call& call) {
  const Dim channels = bounded_integer(call, "output_dim", 1), size = bounded_integer(call, "group_size", 1);
  agreed(dims_of_rank(call, 0, 4, "the feature map")[1], channels * size * size, "the channels");
  Facts facts = pooled_regions(call, 5, channels, "group_size", "group_size");
  const Dim parts = bounded_integer(call, "part_size", 1);
  if (call.input_count() > 2)
    dims_like(call, 2, {facts[0].dims()[0], Dim::between(2, Dim::infinity), parts, parts}, "the offsets");
  require(std::max(bounded_integer(call, "spatial_bins_x", 1), bounded_integer(call, "spatial_bins_y", 1)) <=
              RegionSampling::most_samples,
          "a bin may take at most {} samples along one side", RegionSampling::most_samples);
  return facts;
}

void evaluate_deformable_pooling(const Call& call, Inputs inputs, Outputs outputs) {
  const Attributes& attributes = call.attributes();
  const int64_t size = attributes.integer("group_size"), channels = attributes.integer("output_dim"),
                parts = attributes.integer("part_size");
  const int64_t down = attributes.integer("spatial_bins_y"), across = attributes.integer("spatial_bins_x");
  const double scale = attributes.real("spatial_scale");
  const FeatureMap map(inputs[0]);
  const Reals regions = to_reals(inputs[1]), offsets = inputs.size() > 2 ? to_reals(inputs[2]) : Reals();
  const int64_t planes = inputs.size() > 2 ? sizes_of(inputs[2])[1] : 0;
  for_each_bin(outputs[0], [&](int64_t region, int64_t row, int64_t column, const auto& result) {
    const double* r = &regions[region * 5];
    for (int64_t c = 0; c < channels; ++c) {
      const auto place = [&](int axis, double bin) {
        const double first = std::round(r[1 + axis]) * scale,
                     length = std::max((std::round(r[3 + axis]) + 1) * scale - first, 0.1);
        const int64_t plane = region * planes + c * (planes / 2) / channels * 2 + axis;
        const double shift =
            planes == 0 ? 0 : offsets[(plane * parts + row * parts / size) * parts + column * parts / size];
        return first - 0.5 + length * (bin / size + shift * attributes.real("trans_std"));
      };
      int64_t count = 0;
      for (int64_t y = 0; y < down; ++y) {
        for (int64_t x = 0; x < across; ++x) {
          const Taps taps = map.taps_at(place(1, row + 1.0 * y / down), place(0, column + 1.0 * x / across), 0.5);
          result(c) += sampled(map.plane(r[0], (c * size + row) * size + column), taps);
          count += taps.empty() ? 0 : 1;
        }
      }
      result(c) /= std::max<int64_t>(count, 1);
    }
  });
}

Attributes bin_attributes(Attributes own) {
  own.set("pooled_h", int64_t{1});
  own.set("pooled_w", int64_t{1});
  own.set("spatial_scale", 1.0);
  return own;
}

const Rows rows{
    {.name = "ROIAlign",
     .inputs = {3},
     .attributes = bin_attributes(
         {{"sampling_ratio", int64_t{0}}, {"mode", std::string("avg")}, {"aligned_mode", std::string("asymmetric")}}),
     .infer = infer_roi_align,
     .evaluate = evaluate_roi_align},
    {.name = "ROIAlignRotated",
     .inputs = {3},
     .attributes = bin_attributes({{"sampling_ratio", int64_t{0}}, {"clockwise_mode", true}}),
     .infer = infer_roi_align,
     .evaluate = evaluate_roi_align},
    {.name = "ROIPooling",
     .inputs = {2},
     .attributes = bin_attributes({{"method", std::string("max")}}),
     .infer = [](const Call& call) { return pooled_regions(call, 5, std::nullopt, "pooled_h", "pooled_w"); },
     .evaluate = evaluate_roi_pooling},
    {.name = "DeformablePSROIPooling",
     .inputs = {2, 3},
     .attributes = {{"output_dim", int64_t{1}},
                    {"group_size", int64_t{1}},
                    {"spatial_scale", 1.0},
                    {"spatial_bins_x", int64_t{1}},
                    {"spatial_bins_y", int64_t{1}},
                    {"trans_std", 1.0},
                    {"part_size", int64_t{1}}},
     .infer = infer_deformable_pooling,
     .evaluate = evaluate_deformable_pooling},
    {.name = "PSROIPooling",
     .inputs = {2},
     .attributes = {{"output_dim", int64_t{1}},
                    {"group_size", int64_t{1}},
                    {"spatial_scale", 1.0},
                    {"mode", std::string("average")},
                    {"spatial_bins_x", int64_t{1}},
                    {"spatial_bins_y", int64_t{1}}},
     .infer = infer_psroi_pooling,
     .evaluate = evaluate_psroi_pooling},
};

}  // namespace

RegionSampling region_sampling_of(const Call& call) {
  const Attributes& attributes = call.attributes();
  const double scale = attributes.real("spatial_scale");
  const int mode = call.node().is("ROIAlign")
                       ? attributes.choice<int>("aligned_mode", {"asymmetric", "half_pixel_for_nn", "half_pixel"})
                       : 1;
  return {scale,
          mode == 0   ? 0
          : mode == 1 ? -0.5
                      : (scale - 1) / 2,
          mode == 0 ? 1 : -HUGE_VAL, attributes.integer("sampling_ratio")};
}

}  // namespace tannin::ir
