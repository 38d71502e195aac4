// Ops that lay out the patches under a sliding window, or put them back.

#include "ir/ops/signature.hpp"
#include "ir/ops/sliding.hpp"
#include "ir/ops/table.hpp"
#include "ir/term.hpp"
#include "system/error.hpp"

namespace tannin::ir {
namespace {

/// For each tap of the kernel and each window, a position in the flattened `image`, as [taps, windows].
Term patch_positions(const Term& image, const Term& kernel, const Ints& strides, const Ints& dilations) {
  const Term windows = (image - (kernel - 1) * image.ints(dilations) - 1) / image.ints(strides) + 1;
  const int64_t axes = std::ssize(strides);
  Term positions = image.integer(0);
  for (int64_t axis = 0; axis < axes; ++axis) {
    const Term taps = (kernel.at(0, axis).iota() * dilations[axis]).unsqueezed(ints_between(1, 2 * axes - axis));
    const Term starts = (windows.at(0, axis).iota() * strides[axis]).unsqueezed(ints_between(1, axes - axis));
    positions = positions * image.at(0, axis) + taps + starts;
  }
  return positions.reshaped({kernel.reduce("ReduceProd", {0}, true), windows.reduce("ReduceProd", {0}, true)});
}

// (columns [batch..., channels * taps, windows], image size, kernel size): overlapping patches add up.
Values decompose_col2im(const Call& call, Graph& graph, const Values& inputs) {
  const std::optional<Dims> listed = call.input(1).partial_ints();
  if (!listed) return {};
  const Terms in = terms_of(graph, inputs);
  const Term& x = in[0];
  const auto attribute = [&](std::string_view name, int64_t least) {
    return spatial_attribute(call, name, listed->size(), least, least);
  };
  const Term before = x.ints(attribute("pads_begin", 0)), after = x.ints(attribute("pads_end", 0));
  const Term image = in[1].to(element::i64) + before + after;
  const Term positions =
      patch_positions(image, in[2].to(element::i64), attribute("strides", 1), attribute("dilations", 1));
  const Term planes = concat({x.sizes(0, -2), x.size(-2) / positions.size(0)});
  const Term values = x.reshaped({planes, positions.size(0) * positions.size(1)});
  const Term sums =
      x.like(0)
          .expanded(concat({planes, image.reduce("ReduceProd", {0}, true)}))
          .apply("ScatterElementsUpdate", {positions.viewed({-1}).expanded(values.shape()), values, x.integer(-1)},
                 {{"reduction", std::string("sum")}});
  const Term none = x.ints(Ints(x.rank() - 1));
  return {sums.reshaped({planes, image}).padded(concat({none, -before}), concat({none, -after}))};
}

// The output's channels are [taps, channels].
Values decompose_image_patches(const Call& call, Graph& graph, const Values& inputs) {
  dims_of_rank(call, 0, 4, "the input");
  Term x(graph, inputs[0]);
  const Ints kernel = spatial_attribute(call, "sizes", 2, 1, 1), strides = spatial_attribute(call, "strides", 2, 1, 1),
             rates = spatial_attribute(call, "rates", 2, 1, 1);
  const Term reach = (x.ints(kernel) - 1) * x.ints(rates) + 1, step = x.ints(strides);
  const int padding = call.attributes().choice<int>("auto_pad", {"valid", "same_upper", "same_lower"});
  if (padding != 0) {
    const Term total = ((x.sizes(2) - 1) / step * step + reach - x.sizes(2)).apply("Maximum", {x.integer(0)});
    const Term before = padding == 1 ? total / 2 : total - total / 2;
    x = x.padded(concat({x.ints({0, 0}), before}), concat({x.ints({0, 0}), total - before}));
  }
  const Term positions = patch_positions(x.sizes(2), x.ints(kernel), strides, rates);
  const Term patches = x.viewed({0, 0, -1}).gather(positions, 2).moved(2, 1);
  return {patches.reshaped({x.size(0), x.size(1) * positions.size(0), (x.sizes(2) - reach) / step + 1})};
}

// (data, offsets [batch, groups * taps * 2, height, width], weights, mask): GridSample reads each tap at its shifted
// place, and a convolution of size 1 sums them.
Values decompose_deformable(const Call& call, Graph& graph, const Values& inputs) {
  const Dims image = dims_of_rank(call, 0, 4, "the input"), kernel = dims_of_rank(call, 2, 4, "the weights");
  const Terms in = terms_of(graph, inputs);
  const Term &x = in[0], &w = in[2];
  const bool is_same = call.attributes().text("auto_pad").starts_with("same");
  if (!is_static(kernel) || (is_same && !is_static(std::span(image).subspan(2)))) return {};
  // Explicit pads do not depend on the image's size.
  const Dims space = is_same ? Dims{image[2], image[3]} : Dims(2, largest_attribute);
  const Window window = Sliding(call, 2).window(space, std::span(kernel).subspan(2));
  const int64_t taps = window[1].kernel * window[2].kernel, groups = bounded_integer(call, "group", 1);
  const Term parts = x.size(0) * bounded_integer(call, "deformable_group", 1), output = in[1].sizes(2);
  const Term offsets = in[1].reshaped({parts, x.ints({taps, 2}), output});
  const Term tap = x.integer(taps).iota().unsqueezed({1, 2});
  Terms coordinates;
  Term weight = in.size() > 3 ? in[3].reshaped({parts, x.ints({taps}), output}) : x.like(1);
  for (const int64_t axis : {1, 0}) {
    const WindowAxis& along = window[axis + 1];
    const Term index = axis == 0 ? tap / window[2].kernel : tap.apply("Mod", {x.integer(window[2].kernel)});
    const Term start =
        (output.at(0, axis).iota() * along.stride - along.pad_begin).unsqueezed(ints_between(1, 2 - axis));
    const Term size = x.size(axis + 2).to(x.type());
    Term place = (index * along.dilation + start).to(x.type()) + offsets.at(2, axis);
    if (!call.attributes().flag("bilinear_interpolation_pad")) {
      weight =
          weight * place.apply("GreaterEqual", {x.like(0)}).to(x.type()) * place.apply("Less", {size}).to(x.type());
      place = place.apply("Minimum", {size - 1});
    }
    coordinates.push_back(((place * 2 + 1) / size - 1).viewed({0, 0, -1, 1}));
  }
  const Term planes = x.reshaped({parts, x.ints({-1}), x.sizes(2)});
  const Term samples = planes.apply("GridSample", {concat(coordinates, 3)}) *
                       weight.expanded(offsets.at(2, 0).shape()).viewed({0, 0, -1}).unsqueezed({1});
  const Term filters = w.viewed({groups, kernel[0].value() / groups, -1, 1, 1});
  return {samples.reshaped({x.size(0), x.size(1) * taps, output}).apply("GroupConvolution", {filters})};
}

// Bits stand for -1 and 1, in the input, the weights and the pad value.
Values decompose_binary_convolution(const Call& call, Graph& graph, const Values& inputs) {
  const Terms in = terms_of(graph, inputs);
  const auto signs = [&](const Term& bits) {
    return bits.to(in[0].type()).apply("Greater", {in[0].like(0)}).select(in[0].like(1), in[0].like(-1));
  };
  Attributes window = sliding_attributes();
  for (const Attribute& attribute : sliding_attributes())
    window.set(attribute.name, *call.attributes().find(attribute.name));
  // Convolution pads with zeros, so the pad value is taken off first and added back through the weights' sums.
  const double pad = call.attributes().real("pad_value");
  const Term weights = signs(in[1]);
  return {(signs(in[0]) - pad).apply("Convolution", {weights}, window) +
          (weights.reduce("ReduceSum", {1, 2, 3}) * pad).unsqueezed({1, 2})};
}

const Rows rows{
    {.name = "Col2Im",
     .inputs = {3},
     .attributes = {{"strides", Ints{}}, {"dilations", Ints{}}, {"pads_begin", Ints{}}, {"pads_end", Ints{}}},
     .host_inputs = {1, 2},
     .decompose = decompose_col2im},
    {.name = "ExtractImagePatches",
     .attributes = {{"sizes", Ints{}}, {"strides", Ints{}}, {"rates", Ints{}}, {"auto_pad", std::string("valid")}},
     .decompose = decompose_image_patches},
    {.name = "DeformableConvolution",
     .inputs = {3, 4},
     .attributes = sliding_attributes(
         {{"group", int64_t{1}}, {"deformable_group", int64_t{1}}, {"bilinear_interpolation_pad", false}}),
     .decompose = decompose_deformable},
    {.name = "BinaryConvolution",
     .inputs = {2},
     .attributes = sliding_attributes({{"pad_value", 0.0}}),
     .decompose = decompose_binary_convolution},
};

}  // namespace
}  // namespace tannin::ir
