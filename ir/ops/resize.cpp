// Interpolate. Coordinates are computed in float, because which neighbour is nearest depends on that rounding.

#include "ir/ops/resize.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "ir/graph.hpp"
#include "ir/ops/reduction.hpp"
#include "ir/ops/signature.hpp"
#include "ir/ops/table.hpp"
#include "system/error.hpp"

namespace tannin::ir {
namespace {

enum class Mode { nearest, linear, linear_onnx, cubic, bilinear_pillow, bicubic_pillow };
enum class Transform { half_pixel, pytorch_half_pixel, asymmetric, tf_half_pixel_for_nn, align_corners, symmetric };
enum class Nearest { round_prefer_floor, round_prefer_ceil, floor, ceil, simple };

struct Method {
  explicit Method(const Attributes& attributes)
      : mode(attributes.choice<Mode>(
            "mode", {"nearest", "linear", "linear_onnx", "cubic", "bilinear_pillow", "bicubic_pillow"})),
        transform(attributes.choice<Transform>(
            "coordinate_transformation_mode", {"half_pixel", "pytorch_half_pixel", "asymmetric", "tf_half_pixel_for_nn",
                                               "align_corners", "half_pixel_symmetric"})),
        nearest(attributes.choice<Nearest>("nearest_mode",
                                           {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil", "simple"})),
        antialias(mode >= Mode::bilinear_pillow ||
                  ((mode == Mode::linear || has_edge_rule(attributes)) && attributes.flag("antialias"))),
        drops_outside(has_edge_rule(attributes) ? attributes.choice<bool>("outside", {"edge", "drop"}) : antialias),
        cube_coeff(attributes.real("cube_coeff")) {}

  /// ONNX says what becomes of taps past the edge; in OpenVINO that follows from the mode.
  static bool has_edge_rule(const Attributes& attributes) { return !attributes.text("outside").empty(); }
  bool is_cubic() const { return mode == Mode::cubic || mode == Mode::bicubic_pillow; }

  Mode mode;
  Transform transform;
  Nearest nearest;
  /// The filter widens as the axis shrinks.
  bool antialias;
  /// Taps past the edge are dropped, not moved to the edge.
  bool drops_outside;
  double cube_coeff;
};

struct ResizedAxis {
  int64_t pad_begin = 0;
  int64_t pad_end = 0;
  /// With the pads.
  Dim input;
  Dim output;
  /// Absent if the output's size is given instead.
  std::optional<float> scale = std::nullopt;

  bool is_left_alone() const { return pad_begin == 0 && pad_end == 0 && (scale == 1.0F || same(input, output)); }
};

Dim scaled(const Dim& size, float scale) {
  require(scale > 0 && scale <= static_cast<float>(largest_attribute),
          "a scale is {}, but must be positive and at most {}", scale, largest_attribute);
  if (scale == std::floor(scale)) return size * static_cast<int64_t>(scale);
  // The addend makes 3 * float(1 / 3) and the like come out whole.
  const auto bound = [&](int64_t length) {
    const float result = static_cast<float>(length) * (scale + 1e-6F);
    return length == Dim::infinity || result >= 0x1p62F ? Dim::infinity : static_cast<int64_t>(result);
  };
  return Dim::between(bound(size.min()), bound(size.max()));
}

int64_t pad_at(const Call& call, std::string_view name, size_t axis) {
  const Ints& pads = call.attributes().ints(name);
  const int64_t pad = axis < pads.size() ? pads[axis] : 0;
  require(pad >= 0 && pad <= largest_attribute, "{} holds {}, but must be from 0 to {}", name, pad, largest_attribute);
  return pad;
}

/// The axes that input 1 is for; nothing while they are unknown.
std::optional<Ints> target_axes(const Call& call) {
  const int64_t rank = call.input(0).rank();
  std::optional<Ints> axes = Ints(rank);
  std::iota(axes->begin(), axes->end(), 0);
  if (call.input_count() == 3) {
    require_integers(call, 2, "the axes");
    axes = call.input(2).ints();
    if (!axes) return std::nullopt;
  }
  for (int64_t& axis : *axes) axis = normalize_axis(axis, rank);
  return axes;
}

std::vector<ResizedAxis> axes_of(const Call& call) {
  const bool by_scales = call.attributes().choice<bool>("shape_calculation_mode", {"sizes", "scales"});
  const std::optional<Ints> targets = target_axes(call);
  std::vector<ResizedAxis> axes;
  for (const Dim& size : call.input(0).dims()) {
    ResizedAxis axis{pad_at(call, "pads_begin", axes.size()), pad_at(call, "pads_end", axes.size()), 0,
                     Dim::any_size()};
    axis.input = size + (axis.pad_begin + axis.pad_end);
    if (targets && !std::ranges::contains(*targets, std::ssize(axes))) {
      axis.output = axis.input;
      axis.scale = 1;
    }
    axes.push_back(axis);
  }
  if (!targets) return axes;

  const Fact& request = call.input(1);
  require(!request.shape || product(request.dims()).max() >= std::ssize(*targets),
          "input 1 is {}, but must hold a size or scale for each of {} axes", request, targets->size());
  if (!by_scales) require_integers(call, 1, "the sizes");
  const std::optional<Reals> scales = by_scales ? request.reals() : std::nullopt;
  const std::optional<Dims> sizes = by_scales ? std::nullopt : request.partial_ints();
  for (size_t i = 0; i < targets->size(); ++i) {
    ResizedAxis& axis = axes[(*targets)[i]];
    if (sizes) axis.output = (*sizes)[i].as_size();
    if (scales) axis.output = scaled(axis.input, axis.scale.emplace((*scales)[i]));
  }
  return axes;
}

Facts infer_interpolate(const Call& call) {
  const Method checked(call.attributes());
  Dims output;
  for (const ResizedAxis& axis : axes_of(call)) {
    require(!call.input(0).dims()[output.size()].is(0) || axis.output.may_be(0),
            "axis {} of {} is empty, so it cannot be resized to {}", output.size(), call.input(0), axis.output);
    output.push_back(axis.output);
  }
  return {{call.input(0).type, std::move(output)}};
}

/// Where output `x` lies in the input.
float source_of(Transform transform, float x, float scale, float input, float output) {
  if (input == output) return x;
  switch (transform) {
    case Transform::asymmetric: return x / scale;
    case Transform::tf_half_pixel_for_nn: return (x + 0.5F) / scale;
    case Transform::align_corners: return output > 1 ? x * (input - 1) / (output - 1) : 0;
    case Transform::pytorch_half_pixel: return output > 1 ? (x + 0.5F) / scale - 0.5F : 0;
    case Transform::symmetric: return input / 2 * (1 - output / (scale * input)) + (x + 0.5F) / scale - 0.5F;
    default: return (x + 0.5F) / scale - 0.5F;
  }
}

double nearest_to(Nearest nearest, double x, float scale) {
  switch (nearest) {
    case Nearest::round_prefer_floor: return std::ceil(x - 0.5);
    case Nearest::round_prefer_ceil: return std::floor(x + 0.5);
    case Nearest::floor: return std::floor(x);
    case Nearest::ceil: return std::ceil(x);
    default: return scale < 1 ? std::ceil(x) : std::floor(x);
  }
}

/// The triangle, or Keys' cubic, at distance `d`.
double weight_at(const Method& method, double d) {
  if (!method.is_cubic()) return std::max(1 - d, 0.0);
  const double a = method.cube_coeff;
  if (d < 1) return ((a + 2) * d - (a + 3)) * d * d + 1;
  return d < 2 ? a * (d - 1) * (d - 2) * (d - 2) : 0;
}

AxisFilter filter_of(const Method& method, const ResizedAxis& axis) {
  const int64_t length = axis.input.value();
  AxisFilter filter;
  filter.input = length - axis.pad_begin - axis.pad_end;
  filter.output = axis.output.value();
  if (filter.output == 0) return filter;
  require(std::max(length, filter.output) <= largest_attribute, "an axis of more than {} elements cannot be resized",
          largest_attribute);
  const float scale = axis.scale.value_or(static_cast<float>(filter.output) / static_cast<float>(length));
  const bool picks = method.mode == Mode::nearest || length == filter.output;
  const double width = method.antialias ? std::max(1.0 / scale, 1.0) : 1;
  const double radius = width * (method.is_cubic() ? 2 : 1);
  const double taps = picks ? 1 : std::ceil(2 * radius);
  require(taps * static_cast<double>(filter.output) <= 0x1p28,
          "resizing an axis to {} elements takes {} taps for each; the limit is 2^28 in all", filter.output, taps);
  filter.taps = static_cast<int64_t>(taps);
  filter.indices.reserve(filter.output * filter.taps);
  filter.weights.reserve(filter.output * filter.taps);

  Reals weights(filter.taps);
  for (int64_t o = 0; o < filter.output; ++o) {
    double centre = source_of(method.transform, o, scale, length, filter.output);
    if (!method.antialias && !method.is_cubic()) centre = std::clamp<double>(centre, 0, length - 1);
    const auto first =
        static_cast<int64_t>(picks ? nearest_to(method.nearest, centre, scale) : std::floor(centre - radius) + 1);
    for (int64_t t = 0; t < filter.taps; ++t) {
      const bool is_dropped = method.drops_outside && (first + t < 0 || first + t >= length);
      weights[t] = picks ? 1 : is_dropped ? 0 : weight_at(method, std::abs(first + t - centre) / width);
    }
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    for (int64_t t = 0; t < filter.taps; ++t) {
      const int64_t index = std::clamp<int64_t>(first + t, 0, length - 1) - axis.pad_begin;
      const bool reads = index >= 0 && index < filter.input && total != 0;
      filter.indices.push_back(static_cast<int32_t>(std::clamp<int64_t>(index, 0, filter.input - 1)));
      filter.weights.push_back(reads ? static_cast<float>(weights[t] / total) : 0);
    }
  }
  return filter;
}

Reals filtered(const Reals& x, const Extents& extents, const AxisFilter& filter) {
  Reals y(extents.outer * filter.output * extents.inner);
  for (int64_t outer = 0; outer < extents.outer; ++outer) {
    for (int64_t tap = 0; tap < filter.output * filter.taps; ++tap) {
      if (filter.weights[tap] == 0) continue;
      const double* source = &x[(outer * filter.input + filter.indices[tap]) * extents.inner];
      double* destination = &y[(outer * filter.output + tap / filter.taps) * extents.inner];
      for (int64_t i = 0; i < extents.inner; ++i) destination[i] += filter.weights[tap] * source[i];
    }
  }
  return y;
}

void evaluate_interpolate(const Call& call, std::span<const Tensor> inputs, std::span<Tensor> outputs) {
  if (outputs[0].get_size() == 0) return;
  const std::vector<std::optional<AxisFilter>> filters = filters_of(call);
  Ints sizes = sizes_of(inputs[0]);
  Reals x = to_reals(inputs[0]);
  // Axes that shrink go first, so that nothing in between is larger than both the input and the output.
  for (const bool grows : {false, true}) {
    for (int64_t axis = 0; axis < std::ssize(sizes); ++axis) {
      const std::optional<AxisFilter>& filter = filters[axis];
      if (!filter || (filter->output > filter->input) != grows) continue;
      x = filtered(x, extents_of(sizes, {axis, axis + 1}), *filter);
      sizes[axis] = filter->output;
    }
  }
  if (call.input(0).type.is_integral()) {
    for (double& value : x) value = std::nearbyint(value);
  }
  assign(outputs[0], x);
}

const Rows rows{
    {.name = "Interpolate",
     .inputs = {2, 3},
     .attributes = interpolate_attributes(),
     .host_inputs = {1, 2},
     .infer = infer_interpolate,
     .evaluate = evaluate_interpolate},
};

}  // namespace

Attributes interpolate_attributes() {
  return {{"mode", std::string("nearest")},
          {"shape_calculation_mode", std::string("sizes")},
          {"coordinate_transformation_mode", std::string("half_pixel")},
          {"nearest_mode", std::string("round_prefer_floor")},
          {"antialias", false},
          {"pads_begin", Ints{}},
          {"pads_end", Ints{}},
          {"cube_coeff", -0.75},
          {"outside", std::string()}};
}

AxisFilter identity_filter(int64_t size) {
  AxisFilter filter{size, size, 1, std::vector<int32_t>(size), std::vector<float>(size, 1)};
  std::ranges::iota(filter.indices, 0);
  return filter;
}

std::vector<std::optional<AxisFilter>> filters_of(const Call& call) {
  const Method method(call.attributes());
  std::vector<std::optional<AxisFilter>> filters;
  for (const ResizedAxis& axis : axes_of(call)) {
    filters.push_back(axis.is_left_alone() ? std::nullopt : std::optional(filter_of(method, axis)));
  }
  return filters;
}

bool resizes_only_space(const Call& call) {
  if (!call.node().is("Interpolate") || !call.input(0).shape) return false;
  const std::vector<ResizedAxis> axes = axes_of(call);
  return axes.size() >= 3 && axes.size() <= 5 && axes[0].is_left_alone() && axes[1].is_left_alone();
}

}  // namespace tannin::ir
