// Parts of detectors that are written with other ops.

#include <cmath>

#include "ir/ops/signature.hpp"
#include "ir/ops/table.hpp"
#include "ir/term.hpp"
#include "system/error.hpp"

namespace tannin::ir {
namespace {

// Each region's channels are its centre, its size, its objectness and its classes. Only the size stays as it is.
Values decompose_region_yolo(const Call& call, Graph& graph, const Values& inputs) {
  const Attributes& attributes = call.attributes();
  const Term x(graph, inputs[0]);
  const int64_t coords = bounded_integer(call, "coords", 2), classes = bounded_integer(call, "classes", 0);
  const bool takes_softmax = attributes.flag("do_softmax");
  const Term regions =
      x.reshaped({x.size(0), x.size(1) / (coords + 1 + classes), x.ints({coords + 1 + classes}), x.sizes(2)});
  const Terms parts = regions.apply_all("VariadicSplit", {x.integer(2), x.ints({2, coords - 2, 1, classes})}, {}, 4);
  const Term scores = takes_softmax ? parts[3].apply("Softmax", {}, {{"axis", int64_t{2}}}) : parts[3].apply("Sigmoid");
  const Term y = concat({parts[0].apply("Sigmoid"), parts[1], parts[2].apply("Sigmoid"), scores}, 2);
  if (!takes_softmax) return {y.reshaped({x.shape()})};
  const int64_t first = normalize_axis(attributes.integer("axis"), x.rank());
  const int64_t last = normalize_axis(attributes.integer("end_axis"), x.rank()) + 1;
  return {y.reshaped({x.sizes(0, first), x.sizes(first, last).reduce("ReduceProd", {0}, true), x.sizes(last)})};
}

/// With rows of zeros added up to `count`.
Term filled_to(const Term& rows, const Term& count) {
  return rows.padded(rows.ints({0, 0}), concat({count - rows.size(0), rows.ints({0})}));
}

// (priors, feature map, image): each prior, moved to the centre of each cell.
Values decompose_prior_grid(const Call& call, Graph& graph, const Values& inputs) {
  const Terms in = terms_of(graph, inputs);
  const element::Type type = in[0].type();
  const auto centres = [&](int64_t axis, std::string_view count, std::string_view stride) {
    const int64_t given = bounded_integer(call, count, 0);
    const Term cells = given > 0 ? in[0].ints({given}) : in[1].size(axis);
    const double step = call.attributes().real(stride);
    return (cells.iota().to(type) + 0.5) * (step != 0 ? in[0].like(step) : in[2].size(axis).to(type) / cells.to(type));
  };
  const Term x = centres(3, "w", "stride_x").unsqueezed({1, 2}) * in[0].ints({1, 0, 1, 0}).to(type);
  const Term y = centres(2, "h", "stride_y").unsqueezed({1, 2, 3}) * in[0].ints({0, 1, 0, 1}).to(type);
  const Term all = filled_to((in[0] + x + y).viewed({-1, 4}), in[1].size(2) * in[1].size(3) * in[0].size(0));
  return {call.attributes().flag("flatten") ? all : all.reshaped({in[1].sizes(2), in[0].shape()})};
}

Values decompose_top_regions(const Call& call, Graph& graph, const Values& inputs) {
  const Terms in = terms_of(graph, inputs);
  const int64_t count = bounded_integer(call, "max_rois", 0);
  return {filled_to(in[0].gather(in[1].apply_all("TopK", {in[1].integer(count)})[1]), in[0].ints({count}))};
}

// (regions, one map for each level of a pyramid). A region of 224 pixels is read from level 2, and one twice as large
// from the next.
Values decompose_pyramid_features(const Call& call, Graph& graph, const Values& inputs) {
  const Attributes& attributes = call.attributes();
  const Terms in = terms_of(graph, inputs);
  const Term& regions = in[0];
  const int64_t levels = std::ssize(in) - 1, size = attributes.integer("output_size");
  const Ints& scales = attributes.ints("pyramid_scales");
  require(std::ssize(scales) >= levels, "there are {} maps, but {} scales", levels, scales.size());
  const Term area = (regions.slice(1, 2, 4) - regions.slice(1, 0, 2) + 1).reduce("ReduceProd", {1});
  const Term level = ((area.apply("Sqrt") / 224 + 1e-6).apply("Log") / std::log(2.0) + 2)
                         .apply("Floor")
                         .apply("Clamp", {}, {{"min", 0.0}, {"max", levels - 1.0}});
  Term features = regions.like(0).expanded(concat({regions.size(0), in[1].size(1), regions.ints({size, size})}));
  for (int64_t i = 0; i < levels; ++i) {
    const Term is_here =
        level.apply("Equal", {level.like(i)}).apply("LogicalAnd", {area.apply("Greater", {area.like(0)})});
    const Term rows = is_here.apply("NonZero").squeezed({0});
    const Term pooled = in[i + 1].apply(
        "ROIAlign", {regions.gather(rows), rows * 0},
        {{"pooled_h", size},
         {"pooled_w", size},
         {"spatial_scale", 1.0 / scales[i]},
         {"sampling_ratio", attributes.integer("sampling_ratio")},
         {"aligned_mode", std::string(attributes.flag("aligned") ? "half_pixel_for_nn" : "asymmetric")}});
    features = features.apply("ScatterUpdate", {rows, pooled, rows.integer(0)});
  }
  return {features, regions};
}

const Rows rows{
    {.name = "RegionYolo",
     .attributes = {{"coords", int64_t{4}},
                    {"classes", int64_t{0}},
                    {"num", int64_t{0}},
                    {"mask", Ints{}},
                    {"do_softmax", true},
                    {"axis", int64_t{1}},
                    {"end_axis", int64_t{3}}},
     .decompose = decompose_region_yolo},
    {.name = "ExperimentalDetectronPriorGridGenerator",
     .inputs = {3},
     .attributes = {{"flatten", true}, {"h", int64_t{0}}, {"w", int64_t{0}}, {"stride_x", 0.0}, {"stride_y", 0.0}},
     .decompose = decompose_prior_grid},
    {.name = "ExperimentalDetectronTopKROIs",
     .inputs = {2},
     .attributes = {{"max_rois", int64_t{0}}},
     .decompose = decompose_top_regions},
    {.name = "ExperimentalDetectronROIFeatureExtractor",
     .inputs = {2, 64},
     .outputs = 2,
     .attributes =
         {{"output_size", int64_t{1}}, {"sampling_ratio", int64_t{0}}, {"pyramid_scales", Ints{}}, {"aligned", false}},
     .decompose = decompose_pyramid_features},
};

}  // namespace
}  // namespace tannin::ir
