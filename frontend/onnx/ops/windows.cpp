// Ops on images: convolution, pooling, resizing, sampling and detection.

#include "frontend/onnx/ops/windows.hpp"

#include <algorithm>
#include <cmath>

#include "system/error.hpp"

namespace tannin::frontend::onnx {
namespace {

using ir::concat;
using ir::ints_between;
using S = const Step&;

ir::Attributes window_of(S s, ir::Attributes all = {}) {
  const Ints pads = s.ints("pads");
  const auto middle = pads.begin() + std::ssize(pads) / 2;
  all.set("strides", s.ints("strides"));
  all.set("dilations", s.ints("dilations"));
  all.set("pads_begin", Ints(pads.begin(), middle));
  all.set("pads_end", Ints(middle, pads.end()));
  if (const std::string rule = s.text("auto_pad", ""); !rule.empty() && rule != "notset") all.set("auto_pad", rule);
  return all;
}

Term grouped(const Term& weights, int64_t groups) {
  return weights.reshaped({weights.ints({groups}), weights.size(0) / groups, weights.sizes(1)});
}

Term with_bias(const Term& y, const Term& bias) {
  return bias ? y + bias.unsqueezed(ints_between(1, y.rank() - 1)) : y;
}

// ONNX and OpenVINO put the odd pad of a requested output at opposite ends.
Term transposed_convolution(S s) {
  const Term x = s[0];
  const int64_t groups = s.count("group", 1), axes = s[1].rank() - 2;
  ir::Attributes attributes = window_of(s, {{"output_padding", s.ints("output_padding")}});
  ir::Values inputs{groups == 1 ? s[1] : grouped(s[1], groups)};
  const std::string rule = s.text("auto_pad", "");
  if (s.attribute("output_shape") != nullptr) {
    inputs.push_back(s.vector(s.ints("output_shape")).slice(0, -axes, ir::Dim::infinity));
  } else if (rule.starts_with("same")) {
    inputs.push_back(x.sizes(2) * s.vector(s.ints("strides", {1})));
  }
  if (inputs.size() > 1) attributes.set("auto_pad", std::string(rule == "same_upper" ? "same_lower" : "same_upper"));
  return with_bias(
      x.apply(groups == 1 ? "ConvolutionBackpropData" : "GroupConvolutionBackpropData", inputs, attributes),
      s.optional(2));
}

// (x, weights, offsets, bias, mask)
Term deformable_convolution(S s) {
  ir::Values inputs{s[2], s[1]};
  if (s.has(4)) inputs.push_back(s[4]);
  const ir::Attributes own{{"group", s.count("group", 1)},
                           {"deformable_group", s.count("offset_group", 1)},
                           {"bilinear_interpolation_pad", true}};
  return with_bias(s[0].apply("DeformableConvolution", inputs, window_of(s, own)), s.optional(3));
}

// (x, weights, bias, the samples before x)
Terms causal_convolution(S s) {
  const Term x = s[0], weights = s[1];
  const int64_t dilation = s.count("dilation", 1);
  const Term history = (weights.size(2) - 1) * dilation;
  const Term all = concat({s.has(3) ? s[3] : x.like(0).expanded(concat({x.sizes(0, 2), history})), x}, 2);
  // One more sample gives even an empty input a window.
  const Term longer = all.padded(s.vector({0, 0, 0}), s.vector({0, 0, 1}));
  const Term sums = longer.apply("GroupConvolution", {weights.unsqueezed({1})}, {{"dilations", Ints{dilation}}});
  const Term y = with_bias(sums.slice(2, 0, -1), s.optional(2));
  return {s.text("activation", "none") == "none" ? y : y.apply("Swish"), all.slice(2, x.size(2), all.size(2))};
}

ir::Attributes pooling_of(S s, const ir::Attributes& own) {
  ir::Attributes all = window_of(s, own);
  all.set("kernel", s.ints("kernel_shape"));
  if (s.flag("ceil_mode") && all.find("auto_pad") == nullptr) all.set("rounding_type", std::string("ceil_torch"));
  return all;
}

// Where a window hangs over the pads, the divisor is that of PyTorch, whose exports these are. PyTorch has no dilated
// pool, and for that the standard's own case and ONNX Runtime disagree.
Term average_pool(S s) {
  const Ints dilations = s.ints("dilations");
  require(
      !s.flag("ceil_mode") || !s.flag("count_include_pad") || std::ranges::count(dilations, 1) == std::ssize(dilations),
      "Runtimes disagree on its divisor with dilations, ceil_mode and count_include_pad. Pad its input instead.");
  return s[0].apply("AvgPool", {}, pooling_of(s, {{"exclude-pad", !s.flag("count_include_pad")}}));
}

Terms max_pool(S s) {
  const Term x = s[0];
  Terms outputs = x.apply_all("MaxPool", {}, pooling_of(s, {}), s.wants(1) ? 2 : 1);
  if (s.wants(1) && s.flag("storage_order")) {
    // The indices count through the spatial axes from the first, not from the last.
    Ints order{0, 1};
    for (int64_t axis = x.rank(); axis-- > 2;) order.push_back(axis);
    const Term places = x.shape().reduce("ReduceProd", {0}).iota().reshaped({x.shape().gather(s.vector(order))});
    outputs[1] = places.transposed(order).viewed({-1}).gather(outputs[1]);
  }
  return outputs;
}

// A sum is a mean times the taps, if a window that rounding lets hang over the edge is first filled with zeros.
Term lp_pool(S s) {
  const double p = s.count("p", 2);
  const Term x = s[0], powers = x.apply("Abs").apply("Power", {x.like(p)});
  const Ints kernel = s.ints("kernel_shape");
  ir::Attributes attributes = pooling_of(s, {{"exclude-pad", false}});
  Term means = powers.apply("AvgPool", {}, attributes);
  if (attributes.find("rounding_type") != nullptr) {
    const Term sizes = means.sizes(2);
    const Term room = concat({s.vector({0, 0}), s.vector(s.ints("strides", Ints(kernel.size(), 1)))});
    means = powers.padded(room * 0, room)
                .apply("AvgPool", {}, attributes)
                .apply("Slice", {sizes * 0, sizes, sizes * 0 + 1, s.vector(ints_between(2, 2 + std::ssize(kernel)))});
  }
  return (means * ir::product(kernel)).apply("Power", {x.like(1 / p)});
}

// The indices count through the whole output.
Term max_unpool(S s) {
  const Term x = s[0], kernel = s.vector(s.ints("kernel_shape"));
  Term space = (x.sizes(2) - 1) * s.vector(s.ints("strides", {1})) + kernel;
  if (s.attribute("pads") != nullptr) space = space - s.vector(s.ints("pads")).viewed({2, -1}).reduce("ReduceSum", {0});
  const Term shape = s.has(2) ? s[2] : concat({x.sizes(0, 2), space});
  const Term zeros = x.like(0).expanded(shape.reduce("ReduceProd", {0}, true));
  return zeros.apply("ScatterUpdate", {s[1].viewed({-1}), x.viewed({-1}), x.integer(0)}).reshaped({shape});
}

Term col2im(S s) { return s[0].apply("Col2Im", {s[1], s[2]}, window_of(s)); }

bool is_given(S s, int input) { return s.has(input) && s[input].fact().shape != ir::Dims{0}; }

// One scale for all the axes, at which none is larger than its size, or none smaller.
Term fitted_sizes(S s, const Term& axes, bool is_upper_bound) {
  const Term old = s[0].shape().gather(axes).to(element::f32);
  const Term scale = (s[3].to(element::f32) / old).reduce(is_upper_bound ? "ReduceMin" : "ReduceMax", {0});
  return (old * scale + 0.5).apply("Floor").to(element::i64);
}

// Samples evenly between the region's two fractions of each axis. What lies outside the input takes a fixed value.
Term crop_and_resize(S s) {
  const std::string mode = s.text("mode", "nearest");
  require(is_given(s, 3) && mode != "cubic", "tf_crop_and_resize is supported with sizes, as nearest or linear.");
  Term x = s[0];
  const Ints axes = s.ints("axes", ints_between(0, x.rank()));
  const Term region = s[1].to(element::f32), zero = region.like(0);
  Term is_inside = s.scalar(element::boolean, 1);
  for (int64_t i = 0; i < std::ssize(axes); ++i) {
    const int64_t axis = ir::normalize_axis(axes[i], x.rank());
    const Term count = s[3].at(0, i), last = (x.size(axis) - 1).to(element::f32), start = region.at(0, i);
    const Term steps = count.apply("Greater", {count.like(1)})
                           .select(count.iota().to(element::f32) / (count - 1).to(element::f32), zero.like(0.5));
    const Term place = (start + steps * (region.at(0, i + std::ssize(axes)) - start)) * last;
    const Ints later = ints_between(1, x.rank() - axis);
    const Term fits = place.apply("GreaterEqual", {zero}).apply("LogicalAnd", {place.apply("LessEqual", {last})});
    is_inside = is_inside.apply("LogicalAnd", {fits.unsqueezed(later)});
    const auto at = [&](const Term& whole) { return x.gather(whole.to(element::i64), axis); };
    const Term below = place.apply("Floor"), share = (place - below).to(x.type()).unsqueezed(later);
    x = mode == "nearest" ? at((place - 0.5).apply("Ceiling"))
                          : at(below) * (1 - share) + at(place.apply("Ceiling")) * share;
  }
  return is_inside.select(x, x.like(s.real("extrapolation_value", 0)));
}

// Before opset 11 the inputs are (x, scales); from it on they are (x, region, scales, sizes).
Term resize(S s) {
  if (s.text("coordinate_transformation_mode", "") == "tf_crop_and_resize") return crop_and_resize(s);
  const Term x = s[0];
  const bool is_old = s.opset() < 11, by_sizes = is_given(s, 3);
  const std::string mode = s.text("mode", "nearest"), policy = s.text("keep_aspect_ratio_policy", "stretch");
  const bool is_smoothed = s.flag("antialias") && mode != "nearest";
  const ir::Attributes attributes{{"mode", mode.ends_with("linear") ? "linear_onnx" : mode},
                                  {"shape_calculation_mode", std::string(by_sizes ? "sizes" : "scales")},
                                  {"coordinate_transformation_mode",
                                   s.text("coordinate_transformation_mode", is_old ? "asymmetric" : "half_pixel")},
                                  {"nearest_mode", s.text("nearest_mode", is_old ? "simple" : "round_prefer_floor")},
                                  {"antialias", is_smoothed},
                                  {"cube_coeff", s.real("cubic_coeff_a", -0.75)},
                                  {"outside", std::string(s.flag("exclude_outside") ? "drop"
                                                          : is_smoothed             ? "edge"
                                                                                    : "")}};
  const Term axes = s.attribute("axes") != nullptr ? s.vector(s.ints("axes")) : x.shape().shape().iota();
  Term target;
  if (const AttributeMessage* scales = s.attribute("scales")) {
    target = s.constant(element::f32, {std::ssize(scales->reals)}, scales->reals);
  } else if (by_sizes && policy != "stretch") {
    target = fitted_sizes(s, axes, policy == "not_larger");
  } else {
    target = s[by_sizes ? 3 : is_old ? 1 : 2];
  }
  return x.apply("Interpolate", {target, axes}, attributes);
}

Term grid_sample(S s) {
  const std::string mode = s.text("mode", "linear");
  return s[0].apply("GridSample", {s[1]},
                    {{"mode", mode == "linear" || mode == "cubic" ? "bi" + mode : mode},
                     {"padding_mode", s.text("padding_mode", "zeros")},
                     {"align_corners", s.flag("align_corners")}});
}

// Each point (x, y, ..., 1) of an even grid over [-1, 1], times theta.
Term affine_grid(S s) {
  const Term theta = s[0], space = s[1].slice(0, 2, ir::Dim::infinity);
  const int64_t axes = theta.rank() == 3 ? theta.dims()[2].value() - 1 : 0;
  require(axes == 2 || axes == 3, "theta is {}, but must be for two or three axes.", theta.fact());
  Terms coordinates;
  for (int64_t axis = axes; axis-- > 0;) {
    const Term size = space.at(0, axis).to(theta.type()), twice = space.at(0, axis).iota().to(theta.type()) * 2;
    const Term line =
        (s.flag("align_corners") ? twice / (size - 1).apply("Maximum", {size.like(1)}) : (twice + 1) / size) - 1;
    coordinates.push_back(line.unsqueezed(ints_between(1, axes - axis)).expanded(space).viewed({-1, 1}));
  }
  coordinates.push_back(theta.like(1).expanded(coordinates[0].shape()));
  return concat(coordinates, 1).matmul(theta, true).reshaped({theta.size(0), space, s.vector({axes})});
}

Term roi_align(S s) {
  const bool is_shifted = s.text("coordinate_transformation_mode", s.opset() < 16 ? "" : "half_pixel") == "half_pixel";
  return s[0].apply("ROIAlign", {s[1], s[2]},
                    {{"pooled_h", s.integer("output_height", 1)},
                     {"pooled_w", s.integer("output_width", 1)},
                     {"sampling_ratio", s.integer("sampling_ratio", 0)},
                     {"spatial_scale", s.real("spatial_scale", 1)},
                     {"mode", std::string(s.text("mode", "avg") == "max" ? "max_corner" : "avg")},
                     {"aligned_mode", std::string(is_shifted ? "half_pixel_for_nn" : "asymmetric")}});
}

Term max_roi_pool(S s) {
  const Ints bins = s.ints("pooled_shape");
  require(bins.size() == 2, "pooled_shape must hold a height and a width.");
  return s[0].apply("ROIPooling", {s[1]},
                    {{"pooled_h", bins[0]}, {"pooled_w", bins[1]}, {"spatial_scale", s.real("spatial_scale", 1)}});
}

Term non_max_suppression(S s) {
  const auto threshold = [&](int input, double otherwise) {
    return s.has(input) ? s[input] : s.scalar(element::f32, otherwise);
  };
  return s[0].apply("NonMaxSuppression",
                    {s[1], s.has(2) ? s[2] : s[0].integer(0), threshold(3, 0), threshold(4, -HUGE_VAL)},
                    {{"box_encoding", std::string(s.flag("center_point_box") ? "center" : "corner")},
                     {"sort_result_descending", false}});
}

const Translators rows{
    {"AffineGrid", affine_grid},
    {"AveragePool", average_pool},
    {"CausalConvWithState", causal_convolution},
    {"Col2Im", col2im},
    {"Conv", [](S s) { return convolution(s, s[0], s[1], s.optional(2)); }},
    {"ConvTranspose", transposed_convolution},
    {"DeformConv", deformable_convolution},
    {"GridSample", grid_sample},
    {"LpPool", lp_pool},
    {"MaxPool", max_pool},
    {"MaxRoiPool", max_roi_pool},
    {"MaxUnpool", max_unpool},
    {"NonMaxSuppression", non_max_suppression},
    {"Resize", resize},
    {"RoiAlign", roi_align},
    {"Upsample", resize},
};

}  // namespace

Term convolution(const Step& step, const Term& x, const Term& weights, const Term& bias) {
  const int64_t groups = step.count("group", 1);
  return with_bias(groups == 1 ? x.apply("Convolution", {weights}, window_of(step))
                               : x.apply("GroupConvolution", {grouped(weights, groups)}, window_of(step)),
                   bias);
}

}  // namespace tannin::frontend::onnx
