// What stands between a camera's frame and a network's first layer.

#include <algorithm>
#include <functional>
#include <ranges>

#include "ir/ops/resize.hpp"
#include "passes/axes.hpp"
#include "passes/stages.hpp"

namespace tannin::passes {
namespace {

bool is_bytes(Value value) { return value.fact().type == element::u8; }
bool widens_bytes(Value value) {
  return value.node->is("Convert") && is_bytes(value.node->inputs[0]) && value.fact().type == element::f32;
}

bool slices_only(const Node& node, int64_t axis) {
  return node.is("Slice") && node.inputs.size() == 5 && axes_of(node.inputs[4], rank_of(node.inputs[0])) == Ints{axis};
}

/// The position of the picture among the node's inputs, if it is element-wise and its other inputs are constants that
/// vary only by channel.
std::optional<size_t> operand_by_channel(Node& node, int64_t channels) {
  const auto picture = std::ranges::find_if_not(node.inputs, is_constant);
  if (!is_elementwise(*node.op) || node.is("PRelu") || picture == node.inputs.end() ||
      !same_shape(*picture, node.output())) {
    return std::nullopt;
  }
  for (const Value& other : node.inputs) {
    if (&other == &*picture || is_scalar_constant(other)) continue;
    const int64_t axis = channels - rank_of(*picture) + rank_of(other);
    if (!is_constant(other) || axis < 0 || !dims_of(other)[axis].is(other.fact().constant->count()))
      return std::nullopt;
  }
  return picture - node.inputs.begin();
}

/// The position of the picture, if resizing it first gives the same: a filter's weights sum to 1.
std::optional<size_t> operand_that_commutes(Node& node, int64_t channels) {
  if (order_of(node) || slices_only(node, channels)) return 0;
  const std::optional<size_t> operand = operand_by_channel(node, channels);
  const bool is_affine =
      node.is("Add") || node.is("Subtract") || node.is("Multiply") || (node.is("Divide") && operand == 0U);
  return is_affine && node.outputs[0].fact.type == element::f32 ? operand : std::nullopt;
}

struct Link {
  const Node* node;
  size_t operand;
  /// The axis of its channels, counted from the end.
  int64_t channels = 0;
};

/// The links, which were found last first, applied to another picture.
Value replayed(Graph& graph, const std::vector<Link>& links, Value x) {
  for (const Link& link : std::views::reverse(links)) {
    Values inputs = link.node->inputs;
    inputs[link.operand] = x;
    x = graph.add_like(*link.node, inputs).output();
  }
  return x;
}

// resize(f(f32(frame))) = f(resize_frame(frame))
Replacement resized_frame(Match& m) {
  const ir::Attributes& method = m.root.attributes;
  const auto pads = [&](const char* name) { return std::ranges::any_of(method.ints(name), std::identity()); };
  const Dims& wanted = dims_of(m.output());
  if (wanted.size() != 4 || m.output().fact().type != element::f32 || pads("pads_begin") || pads("pads_end") ||
      method.text("shape_calculation_mode") != "sizes" || !ir::resizes_only_space(ir::Call(m.root)) ||
      !wanted[2].is_static() || !wanted[3].is_static()) {
    return {};
  }
  std::vector<Link> links;
  Value x = m.input(0);
  // Where N, C, H and W are in x.
  for (Ints axes{0, 1, 2, 3};;) {
    if (widens_bytes(x)) {
      x = x.node->inputs[0];
    } else if (const std::optional<size_t> operand = operand_that_commutes(*x.node, axes[1])) {
      if (const std::optional<Ints> order = order_of(*x.node)) axes = picked(*order, axes);
      links.push_back({x.node, *operand});
      x = x.node->inputs[*operand];
    } else if (axes == Ints{0, 3, 1, 2} && dims_of(x)[3].max() <= 4) {
      break;
    } else {
      return {};
    }
  }
  ir::Attributes attributes = method;
  attributes.set("sizes", Ints{wanted[2].value(), wanted[3].value()});
  Values planes{x};
  if (const std::string_view name = x.node->op->name; name.starts_with("NV12to") || name.starts_with("I420to")) {
    attributes.set("conversion", std::string(name));
    attributes.set("rounds", is_bytes(x));
    planes = x.node->inputs;
    for (Value& plane : planes) plane = widens_bytes(plane) ? plane.node->inputs[0] : plane;
    m.absorbed.push_back(x.node);
  }
  if (!std::ranges::all_of(planes, is_bytes)) return {};
  return replayed(m.graph, links, m.make("ResizeFrame", planes, attributes));
}

/// What stands before any transposes and slices, which it adds to the links.
Value unmoved(Value x, std::vector<Link>& links) {
  for (; x.node->is("Transpose") || x.node->is("Slice"); x = x.node->inputs[0]) links.push_back({x.node, 0});
  return x;
}

// f32(u8(round(x))) = clamp(round(x), 0, 255), since a resized frame has no NaN.
Replacement frame_kept_in_floats(Match& m) {
  if (!widens_bytes(m.output())) return {};
  std::vector<Link> links;
  const Node& narrowing = *unmoved(m.input(0), links).node;
  if (!narrowing.is("Convert") || !narrowing.inputs[0].node->is("Round")) return {};
  const Value whole = narrowing.inputs[0];
  if (std::vector<Link> before; !unmoved(whole.node->inputs[0], before).node->is("ResizeFrame")) return {};
  return replayed(m.graph, links, m.make("Clamp", {whole}, {{"min", 0.0}, {"max", 255.0}}));
}

// slice(f32(x)) = f32(slice(x)), so that a crop converts only what it keeps.
Replacement cropped_bytes(Match& m) {
  if (!widens_bytes(m.input(0))) return {};
  Values inputs = m.root.inputs;
  inputs[0] = m.input(0).node->inputs[0];
  return m.graph.add_like(*m.input(0).node, {m.remake(inputs).output()});
}

bool reverses(Value value, int64_t axis) {
  const Node& node = *value.node;
  return slices_only(node, axis) && node.inputs[3].fact().ints() == Ints{-1} && dims_of(value)[axis].is_static() &&
         same(dims_of(value)[axis], dims_of(node.inputs[0])[axis]);
}

// convolution(f(reversed(x)), w) = convolution(f'(x), reversed(w)), where f' has the channels' constants reversed.
Replacement reversed_channels(Match& m) {
  if (!is_constant(m.input(1))) return {};
  std::vector<Link> links;
  Value x = m.input(0);
  for (int64_t channels = 1; !reverses(x, channels);) {
    const std::optional<Ints> order = order_of(*x.node);
    const std::optional<size_t> operand = order ? 0 : operand_by_channel(*x.node, channels);
    if (!operand || !has_one_use(x)) return {};
    links.push_back({x.node, *operand, channels - rank_of(x)});
    if (order) channels = (*order)[channels];
    x = x.node->inputs[*operand];
  }
  const auto reversed = [&](Value value, int64_t axis) {
    return ir::Term(m.graph, value).slice(axis, -1, -Dim::infinity, -1);
  };
  m.absorbed.push_back(x.node);
  x = x.node->inputs[0];
  for (const Link& link : std::views::reverse(links)) {
    Values inputs = link.node->inputs;
    for (Value& input : inputs) {
      const bool varies = is_elementwise(*link.node->op) && is_constant(input) && !is_scalar_constant(input);
      if (varies) input = reversed(input, link.channels);
    }
    inputs[link.operand] = x;
    x = m.graph.add_like(*link.node, inputs).output();
  }
  return m.remake({x, reversed(m.input(1), 1)});
}

}  // namespace

const Rules& frame_rules() {
  static const Rules rules{
      {"cropped bytes", op("Slice", {op("Convert")}), cropped_bytes},
      {"resized frame", op("Interpolate"), resized_frame},
      {"frame kept in floats", op("Convert"), frame_kept_in_floats},
      {"reversed channels", op("Convolution"), reversed_channels},
  };
  return rules;
}

}  // namespace tannin::passes
