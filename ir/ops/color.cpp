// YUV 4:2:0 frames to and from RGB or BGR. Planes are [N,H,W,C]; one plane holds the luma rows, then half as many of
// chroma.

#include <algorithm>

#include "ir/ops/frame.hpp"
#include "ir/ops/signature.hpp"
#include "ir/ops/table.hpp"
#include "ir/term.hpp"
#include "system/error.hpp"

namespace tannin::ir {
namespace {

/// NV12 interleaves U and V, and I420 has all of U before V.
enum class Chroma { interleaved, planar };
enum class Order { rgb, bgr };

template <Chroma Kind>
Facts infer_yuv(const Call& call) {
  const element::Type type = shared_type(call, {0, 1, 2});
  require(type == element::u8 || type.is_real(), "A frame must be u8 or floating-point, not {}.", type);
  const int planes = call.input_count();
  require(Kind == Chroma::interleaved || planes != 2, "An I420 frame has one plane or three, not two.");
  Dims luma = dims_like(call, 0, {Dim::any_size(), Dim::any_size(), Dim::any_size(), 1}, "first plane");
  const auto is_multiple = [](const Dim& size, int64_t of) { return !size.is_static() || size.value() % of == 0; };
  require(is_multiple(luma[1], planes == 1 ? 3 : 2) && is_multiple(luma[2], 2),
          "The first plane {} is not that of a frame whose height and width are even.", to_string(luma));
  if (planes == 1) luma[1] = floor_div(luma[1], 3) * 2;
  for (int i = 1; i < planes; ++i) {
    dims_like(call, i, {luma[0], floor_div(luma[1], 2), floor_div(luma[2], 2), planes == 2 ? 2 : 1}, "chroma plane");
  }
  luma[3] = 3;
  return {{type, luma}};
}

/// The luma [N,H,W,1] and the chroma [N,H/2,W/2,2].
std::pair<Term, Term> split_frame(const Terms& planes, Chroma kind) {
  const Term& first = planes[0];
  if (planes.size() > 1) return {first, planes.size() == 2 ? planes[1] : concat({planes[1], planes[2]}, 3)};
  const Term half_height = first.size(1) / 3;
  const Term half_width = first.size(2) / 2;
  const Term height = half_height * 2;
  const Term rest = first.slice(1, height, first.size(1));
  const Term two = first.ints({2});
  return {first.slice(1, first.ints({0}), height),
          kind == Chroma::interleaved ? rest.reshaped({first.size(0), half_height, half_width, two})
                                      : rest.reshaped({first.size(0), two, half_height, half_width}).moved(1, 3)};
}

template <Chroma Kind, Order Colours>
Values decompose_yuv(const Call& /*call*/, Graph& graph, const Values& inputs) {
  const auto [luma, chroma] = split_frame(terms_of(graph, inputs), Kind);
  const Reals weights = yuv::tints(Colours == Order::bgr);
  const Term tint =
      (chroma.to(element::f32) - yuv::grey).matmul(graph.add_constant(make_tensor(element::f32, {2, 3}, weights)));
  // Each chroma sample serves a block of 2 x 2 pixels.
  const Term two = luma.ints({2});
  const Term blocks = luma.reshaped({chroma.sizes(0, 2), two, chroma.size(2), two, luma.ints({1})});
  Term colours = (blocks.to(element::f32) - yuv::black) * yuv::luma_gain + tint.unsqueezed({2, 4});
  colours = colours.apply("Clamp", {}, {{"min", 0.0}, {"max", 255.0}});
  if (!luma.type().is_real()) colours = colours.apply("Round");
  return {colours.to(luma.type()).reshaped({luma.sizes(0, 3), luma.ints({3})})};
}

template <Chroma Kind, Order Colours>
Op yuv_op(std::string_view name) {
  return {.name = name,
          .inputs = {1, Kind == Chroma::interleaved ? 2 : 3},
          .infer = infer_yuv<Kind>,
          .decompose = decompose_yuv<Kind, Colours>};
}

// Y = 0.257 R + 0.504 G + 0.098 B + 16, and likewise U and V, of which each block of 2 x 2 pixels keeps the mean.
template <Order Colours>
Values decompose_to_nv12(const Call& call, Graph& graph, const Values& inputs) {
  const Dims dims = dims_like(call, 0, {Dim::any_size(), Dim::any_size(), Dim::any_size(), 3}, "image");
  const auto is_even = [](const Dim& size) { return !size.is_static() || size.value() % 2 == 0; };
  require(is_even(dims[1]) && is_even(dims[2]), "The image {} must have an even height and width.", to_string(dims));
  const Term image(graph, inputs[0]);
  require(image.type() == element::u8 || image.type().is_real(), "An image must be u8 or floating-point, not {}.",
          image.type());
  const auto levelled = [&](const Term& x) {
    return image.type().is_real() ? x : x.apply("Round", {}, {{"mode", std::string("half_away_from_zero")}});
  };
  Reals weights{0.257, -0.148, 0.439, 0.504, -0.291, -0.368, 0.098, 0.439, -0.071};
  if (Colours == Order::bgr) std::swap_ranges(weights.begin(), weights.begin() + 3, weights.end() - 3);
  const Term offsets(graph, graph.add_constant(make_tensor(element::f32, {3}, Reals{16, 128, 128})));
  const Term sums =
      image.to(element::f32).matmul(graph.add_constant(make_tensor(element::f32, {3, 3}, weights))) + offsets;
  const Term yuv = levelled(sums.apply("Clamp", {}, {{"min", 0.0}, {"max", 255.0}}));

  const Term two = image.ints({2});
  const Term lines = concat({image.size(0), image.size(1) / 2});
  const Term blocks = yuv.slice(3, 1, 3).reshaped({lines, two, image.size(2) / 2, two, two});
  const Term luma = yuv.slice(3, 0, 1).to(image.type());
  const Term chroma = levelled(blocks.reduce("ReduceMean", {2, 4})).to(image.type());
  if (!call.attributes().flag("single_plane")) return {luma, chroma};
  return {concat({luma, chroma.reshaped({lines, image.size(2), image.ints({1})})}, 1)};
}

const Rows rows{
    {.name = "RGBtoNV12", .attributes = {{"single_plane", true}}, .decompose = decompose_to_nv12<Order::rgb>},
    {.name = "BGRtoNV12", .attributes = {{"single_plane", true}}, .decompose = decompose_to_nv12<Order::bgr>},
    yuv_op<Chroma::interleaved, Order::rgb>("NV12toRGB"),
    yuv_op<Chroma::interleaved, Order::bgr>("NV12toBGR"),
    yuv_op<Chroma::planar, Order::rgb>("I420toRGB"),
    yuv_op<Chroma::planar, Order::bgr>("I420toBGR"),
};

}  // namespace
}  // namespace tannin::ir
