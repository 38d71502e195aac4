#include "frontend/compression.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "ir/ops/window.hpp"
#include "ir/pieces.hpp"
#include "ir/term.hpp"

namespace tannin::frontend {
namespace {

using ir::Constant;
using ir::Ints;
using ir::Term;

// Smaller constants gain nothing worth their rounding.
constexpr int64_t fewest_weights = 1024;

/// The weights' sizes as they are stored, and those of their scales: 1 along each axis that shares one.
struct Arrangement {
  Ints sizes;
  Ints scales;
  bool is_matrix = false;

  bool operator==(const Arrangement&) const = default;
};

// With a scale for each channel of the result, or for each row of a table.
std::optional<Arrangement> by_channel(const ir::Use& use) {
  const ir::Node& user = *use.node;
  const Ints sizes = user.inputs[use.index].fact().sizes();
  Arrangement found{sizes, Ints(sizes.size(), 1), sizes.size() == 2};
  const auto keep = [&](size_t axis) { found.scales[axis] = sizes[axis]; };
  if (found.is_matrix && use.index == 0 && user.is("Gather") && user.inputs[2].fact().ints() == Ints{0}) {
    keep(0);
  } else if (found.is_matrix && use.index == 1 && user.is("MatMul")) {
    keep(user.attributes.flag("transpose_b") ? 0 : 1);
  } else if (const auto c =
                 use.index == 1 && user.inputs[0].fact().shape ? convolution_of(ir::Call(user)) : std::nullopt) {
    const size_t group_axes = sizes.size() - user.inputs[0].fact().rank();
    if (group_axes > 0) keep(0);
    keep(group_axes + (c->transposed ? 1 : 0));
  } else {
    return std::nullopt;
  }
  // A product over a few elements is a table of angles or coordinates more often than a layer.
  return ir::product(sizes) / std::max<int64_t>(ir::product(found.scales), 1) > 4 ? std::optional(found) : std::nullopt;
}

std::optional<Arrangement> in_groups(Arrangement matrix, int64_t group_size) {
  const size_t axis = matrix.scales[1] == 1 ? 1 : 0;
  if (!matrix.is_matrix || (group_size > 0 && matrix.sizes[axis] % group_size != 0)) return std::nullopt;
  if (group_size == 0) return matrix;
  const int64_t groups = matrix.sizes[axis] / group_size;
  matrix.sizes[axis] = group_size;
  matrix.sizes.insert(matrix.sizes.begin() + axis, groups);
  matrix.scales.insert(matrix.scales.begin() + axis, groups);
  return matrix;
}

// Calls visit(value, the number of its scale) for the weights from `first` on.
template <typename Visit>
void for_weights(const Arrangement& arrangement, int64_t first, std::span<float> values, const Visit& visit) {
  const Ints& sizes = arrangement.sizes;
  Ints strides = ir::dense_strides(arrangement.scales), index(sizes.size());
  for (size_t axis = sizes.size(); axis-- > 0; first /= sizes[axis]) {
    index[axis] = first % sizes[axis];
    if (arrangement.scales[axis] == 1) strides[axis] = 0;
  }
  for (float& value : values) {
    visit(value, std::inner_product(index.begin(), index.end(), strides.begin(), int64_t{0}));
    ir::advance(index, sizes);
  }
}

struct Quantizer {
  Constant weights;
  Arrangement arrangement;
  ir::Reals scales;
  ir::Reals zeros;
  element::Type scale_type = element::f16;
};

// An i8 is symmetric. A u4 spans the range of its group and zero. Nothing if a weight is not finite.
std::optional<Quantizer> fitted(const Constant& weights, const Arrangement& arrangement, element::Type type) {
  ir::Reals lows(ir::product(arrangement.scales)), highs(lows.size());
  bool is_finite = true;
  ir::for_each_piece(weights, [&](int64_t first, std::span<float> values) {
    for_weights(arrangement, first, values, [&](double value, int64_t scale) {
      is_finite = is_finite && std::isfinite(value);
      lows[scale] = std::min(lows[scale], value);
      highs[scale] = std::max(highs[scale], value);
    });
  });
  if (!is_finite) return std::nullopt;
  Quantizer quantizer{weights, arrangement};
  for (size_t i = 0; i < lows.size(); ++i) {
    const double scale = type == element::i8 ? std::max(-lows[i], highs[i]) / 127 : (highs[i] - lows[i]) / 15;
    quantizer.scales.push_back(scale > 0x1p-126 ? scale : 1);
    if (quantizer.scales.back() < 0x1p-14 || scale > 65504) quantizer.scale_type = element::f32;
  }
  quantizer.scales = ir::to_reals(ir::make_tensor(quantizer.scale_type, arrangement.scales, quantizer.scales));
  for (size_t i = 0; i < lows.size(); ++i)
    quantizer.zeros.push_back(type == element::i8 ? 0 : std::min(std::rint(-lows[i] / quantizer.scales[i]), 15.0));
  return quantizer;
}

Term decompressed(ir::Graph& graph, const Quantizer& q, element::Type type, const std::string& name) {
  const auto quantize = [q](int64_t first, std::span<float> values) {
    q.weights.read(first, values);
    for_weights(q.arrangement, first, values, [&](float& value, int64_t scale) {
      value = static_cast<float>(std::rint(value / q.scales[scale]) + q.zeros[scale]);
    });
  };
  const auto add = [&](const Constant& contents, std::string_view part) {
    const Term term(graph, graph.add_constant(contents.widened(element::f32)));
    term.node->name = name + std::string(part);
    return term;
  };
  const auto table = [&](element::Type stored, const ir::Reals& values) {
    return Constant(ir::make_tensor(stored, q.arrangement.scales, values));
  };
  Term y = add(Constant(type, q.arrangement.sizes, quantize), "/codes");
  if (type != element::i8) y = y - add(table(type, q.zeros), "/zero_point");
  y = y * add(table(q.scale_type, q.scales), "/scale");
  if (q.arrangement.sizes != q.weights.sizes()) y = y.viewed(q.weights.sizes());
  y.node->name = name;
  return y;
}

// The contents of an f32 constant, which a file may store as f16 behind a Convert.
const Constant* weights_of(const ir::Node& node) {
  const ir::Node& source = node.is("Convert") ? *node.inputs[0].node : node;
  if (!source.is("Constant") || node.outputs[0].fact.type != element::f32 || node.outputs[0].uses.empty())
    return nullptr;
  const Constant& contents = *source.outputs[0].fact.constant;
  return contents.stored_type().is_real() && contents.count() >= fewest_weights ? &contents : nullptr;
}

}  // namespace

void compress_weights(ir::Graph& graph, element::Type type, int64_t group_size) {
  for (size_t id = 0, count = graph.nodes().size(); id < count; ++id) {
    ir::Node& node = *graph.nodes()[id];
    const Constant* weights = weights_of(node);
    if (weights == nullptr) continue;
    const std::vector<ir::Use>& uses = node.outputs[0].uses;
    const std::optional<Arrangement> channels = by_channel(uses.front());
    if (!channels || !std::ranges::all_of(uses, [&](const ir::Use& use) { return by_channel(use) == channels; }))
      continue;
    const std::optional<Arrangement> groups = in_groups(*channels, group_size);
    const element::Type own_type = groups ? type : element::i8;
    if (const std::optional<Quantizer> quantizer = fitted(*weights, groups.value_or(*channels), own_type))
      graph.replace(node.output(), decompressed(graph, *quantizer, own_type, node.name));
  }
  graph.sort();
}

}  // namespace tannin::frontend
