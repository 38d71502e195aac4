// Ops that make, reshape, cut or index tensors.

#include <algorithm>

#include "frontend/onnx/step.hpp"
#include "system/error.hpp"

namespace tannin::frontend::onnx {
namespace {

using ir::concat;
using S = const Step&;

constexpr int64_t to_end = ir::Dim::infinity;

Term constant(S s) {
  for (const bool is_list : {false, true}) {
    if (const AttributeMessage* reals = s.attribute(is_list ? "value_floats" : "value_float")) {
      return s.constant(element::f32, is_list ? Ints{std::ssize(reals->reals)} : Ints{}, reals->reals);
    }
  }
  if (s.attribute("value_int") != nullptr) return s.vector({s.integer("value_int")}).viewed({});
  return s.attribute("value_ints") != nullptr ? s.vector(s.ints("value_ints")) : s.tensor("value");
}

Term filled(S s) {
  const Term value = s.attribute("value") != nullptr ? s.tensor("value").viewed({}) : s.scalar(element::f32, 0);
  return value.apply("Broadcast", {s[0]});
}

Term count_of(const Term& sizes) { return sizes.reduce("ReduceProd", {0}, true); }

Term flatten(S s) {
  const int64_t axis = s.integer("axis", 1);
  if (axis == 1) return s[0].viewed({0, -1});
  return s[0].reshaped({count_of(s[0].sizes(0, axis)), count_of(s[0].sizes(axis))});
}

Term slice(S s) {
  const Term starts = s.list(1, "starts"), ends = s.list(2, "ends"), axes = s.list(3, "axes");
  require(starts && ends, "It needs starts and ends.");
  ir::Values bounds{starts, ends, s.has(4) ? s[4] : starts.integer(1).expanded(starts.shape())};
  if (axes) bounds.push_back(axes);
  return s[0].apply("Slice", bounds);
}

// Without lengths the parts are equal, but for a shorter last one.
Terms split(S s) {
  const int64_t axis = s.integer("axis", 0);
  const int parts = s.output_count();
  Term lengths = s.list(1, "split");
  if (!lengths && s.opset() < 18) return s[0].split(axis, parts);
  if (!lengths) {
    lengths = concat({((s[0].size(axis) + (parts - 1)) / parts).expanded(s.vector({parts - 1})), s.vector({-1})});
  }
  return s[0].apply_all("VariadicSplit", {s[0].integer(axis), lengths}, {}, parts);
}

/// A value for each axis of x: `values` on the listed axes, and 0 elsewhere.
Term on_all_axes(const Term& x, const Term& axes, const Term& values) {
  return (x.shape() * 0)
      .apply("ScatterUpdate", {axes.to(element::i64).apply("FloorMod", {x.shape().shape()}), values, x.integer(0)});
}

bool is_known_not_negative(const Term& x) {
  return x.fact().values &&
         std::ranges::all_of(*x.fact().values, [](const ir::Dim& value) { return value.min() >= 0; });
}

Term pad(S s) {
  Term x = s[0];
  const Term pads = s.list(1, "pads");
  require(bool{pads}, "It needs pads.");
  Terms sides = pads.split(0, 2);
  for (Term& side : sides) side = s.has(3) ? on_all_axes(x, s[3], side) : side;
  const std::string mode = s.text("mode", "constant");
  if (mode != "constant" && !is_known_not_negative(pads)) {
    // ONNX crops first, and OpenVINO last.
    const Term zero = pads.like(0);
    x = x.padded(sides[0].apply("Minimum", {zero}), sides[1].apply("Minimum", {zero}));
    for (Term& side : sides) side = side.apply("Relu");
  }
  if (mode != "wrap") {
    return x.apply("Pad", {sides[0], sides[1], s.has(2) ? s[2].viewed({}) : x.like(s.real("value", 0))},
                   {{"pad_mode", mode}});
  }
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const Term before = sides[0].at(0, axis), size = x.size(axis);
    x = x.gather(((size + before + sides[1].at(0, axis)).iota() - before).apply("FloorMod", {size}), axis);
  }
  return x;
}

// Of an odd difference, the larger half is at the end.
Term center_crop_pad(S s) {
  const Term x = s[0], axes = s.vector(s.ints("axes", ir::ints_between(0, x.rank())));
  const Term change = on_all_axes(x, axes, s[1].to(element::i64) - x.shape().gather(axes));
  const Term before = change.apply("Divide", {x.integer(2)}, {{"m_pythondiv", false}});
  return x.padded(before, change - before);
}

Translator blocks(std::string_view op) {
  return [op](S s) {
    const std::string mode = s.text("mode", "dcr") == "crd" ? "depth_first" : "blocks_first";
    return s[0].apply(op, {}, {{"block_size", s.integer("blocksize")}, {"mode", mode}});
  };
}

Term trilu(S s) {
  const Term x = s[0];
  const Term diagonal = x.size(-2).iota().unsqueezed({1}) + (s.has(1) ? s[1] : x.integer(0));
  return x.size(-1).iota().apply(s.flag("upper", true) ? "GreaterEqual" : "LessEqual", {diagonal}).select(x, x.like(0));
}

ir::Attributes reduction_of(S s) {
  const std::string name = s.text("reduction", "none");
  return {{"reduction", name == "add" ? "sum" : name == "mul" ? "prod" : name}};
}

Term scatter_elements(S s) {
  return s[0].apply("ScatterElementsUpdate", {s[1], s[2], s[0].integer(s.integer("axis", 0))}, reduction_of(s));
}

// Each row of the batch writes its update into the cache from its own index on.
Term tensor_scatter(S s) {
  const Term cache = s[0], update = s[1];
  const int64_t axis = ir::normalize_axis(s.integer("axis", -2), cache.rank());
  Term places = update.size(axis).iota().unsqueezed(ir::ints_between(1, cache.rank() - axis));
  if (s.has(2)) places = places + s[2].unsqueezed(ir::ints_between(1, cache.rank()));
  if (s.text("mode", "linear") == "circular") places = places.apply("FloorMod", {cache.size(axis)});
  return cache.apply("ScatterElementsUpdate", {places.expanded(update.shape()), update, cache.integer(axis)});
}

Term compress(S s) {
  const Term kept = s[1].apply("NonZero").squeezed({0});
  return s.attribute("axis") != nullptr ? s[0].gather(kept, s.integer("axis")) : s[0].viewed({-1}).gather(kept);
}

Term one_hot(S s) {
  return s[0]
      .to(element::i64)
      .apply("OneHot", {s[1].to(element::i64), s[2].at(0, 1), s[2].at(0, 0)},
             {{"axis", s.integer("axis", -1)}, {"negative_indices_mode", std::string("normalize")}});
}

Terms unique(S s) {
  const ir::Values axis = s.attribute("axis") != nullptr ? ir::Values{s[0].integer(s.integer("axis"))} : ir::Values{};
  return s[0].apply_all("Unique", axis, {{"sorted", s.flag("sorted", true)}});
}

const Translators rows{
    {"CenterCropPad", center_crop_pad},
    {"Compress", compress},
    {"Concat", [](S s) { return s[0].apply("Concat", values_of(s.inputs(1)), {{"axis", s.integer("axis")}}); }},
    {"Constant", constant},
    {"ConstantOfShape", filled},
    {"DepthToSpace", blocks("DepthToSpace")},
    {"Expand", [](S s) { return s[0].expanded(s[1]); }},
    {"EyeLike",
     [](S s) {
       return s[0].size(0).apply("Eye", {s[0].size(1), s[0].integer(s.integer("k", 0))},
                                 {{"output_type", s.type("dtype", s[0].type())}});
     }},
    {"Flatten", flatten},
    {"Gather", [](S s) { return s[0].gather(s[1], s.integer("axis", 0)); }},
    {"GatherElements", [](S s) { return s[0].apply("GatherElements", {s[1]}, {{"axis", s.integer("axis", 0)}}); }},
    {"GatherND", [](S s) { return s[0].apply("GatherND", {s[1]}, {{"batch_dims", s.integer("batch_dims", 0)}}); }},
    {"Identity", [](S s) { return s.given(0); }},
    {"NonZero", as("NonZero")},
    {"OneHot", one_hot},
    {"Pad", pad},
    {"Range", [](S s) { return s[0].apply("Range", {s[1], s[2]}, {{"output_type", s[0].type()}}); }},
    {"Reshape", [](S s) { return s[0].apply("Reshape", {s[1]}, {{"special_zero", !s.flag("allowzero")}}); }},
    {"ReverseSequence",
     [](S s) {
       return s[0].apply("ReverseSequence", {s[1]},
                         {{"batch_axis", s.integer("batch_axis", 1)}, {"seq_axis", s.integer("time_axis", 0)}});
     }},
    {"Scatter", scatter_elements},
    {"ScatterElements", scatter_elements},
    {"ScatterND", [](S s) { return s[0].apply("ScatterNDUpdate", {s[1], s[2]}, reduction_of(s)); }},
    {"Shape", [](S s) { return s[0].sizes(s.integer("start", 0), s.integer("end", to_end)); }},
    {"Size", [](S s) { return s[0].shape().reduce("ReduceProd", {0}); }},
    {"Slice", slice},
    {"SpaceToDepth", blocks("SpaceToDepth")},
    {"Split", split},
    {"Squeeze", [](S s) { return s[0].apply("Squeeze", {s.list(1, "axes", {})}); }},
    {"TensorScatter", tensor_scatter},
    {"Tile", as("Tile")},
    {"Transpose", [](S s) { return s[0].apply("Transpose", {s.vector(s.ints("perm"))}); }},
    {"Trilu", trilu},
    {"Unique", unique},
    {"Unsqueeze", [](S s) { return s[0].apply("Unsqueeze", {s.list(1, "axes", {})}); }},
    {"ai.onnx.ml.ArrayFeatureExtractor", [](S s) { return s[0].gather(s[1].viewed({-1}), -1); }},
};

}  // namespace
}  // namespace tannin::frontend::onnx
