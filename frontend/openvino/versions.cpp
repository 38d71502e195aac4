#include "frontend/openvino/versions.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "frontend/openvino/attributes.hpp"
#include "system/error.hpp"
#include "system/text.hpp"

namespace tannin::frontend::openvino {
namespace {

using ir::Ints;
using ir::Value;
using ir::Values;

/// A node that is about to be added.
struct Draft {
  ir::Graph& graph;
  const Layer& layer;
  Values inputs;
  ir::Attributes attributes;
  /// Zero stands for the op's own number.
  int output_count = 0;
  int used_outputs = 0;

  Value input(size_t index) const {
    require(index < inputs.size(), "It has {} inputs, but needs at least {}.", inputs.size(), index + 1);
    return inputs[index];
  }
  /// Attributes that only the old version has.
  ir::Attributes old(ir::Attributes defaults) const { return read_attributes(layer.data(), std::move(defaults)); }
  Value shape_of(Value value) const { return graph.add("ShapeOf", {value}); }
  Value slice(Value value, int64_t begin, Value end) const {
    return graph.add("Slice", {value, graph.add_ints({begin}), end, graph.add_ints({1})});
  }

  Values add() {
    ir::Node like{.op = layer.op, .name = layer.name, .attributes = std::move(attributes)};
    like.outputs.resize(output_count);
    ir::Node& node = graph.add_like(like, std::move(inputs));
    Values outputs;
    for (int i = 0; i < std::ssize(node.outputs); ++i) outputs.push_back(node.output(i));
    return outputs;
  }
};

Values with_all_ports(Draft& draft) {
  draft.output_count = draft.layer.outputs.size();
  return draft.add();
}

// Indices that nobody reads would keep the fast kernels from running.
Values max_pool(Draft& draft) {
  draft.output_count = std::clamp(draft.used_outputs, 1, 2);
  return draft.add();
}

Values pad(Draft& draft) {
  if (draft.inputs.size() == 3) draft.inputs.push_back(draft.graph.add_scalar(draft.input(0).fact().type, 0));
  return draft.add();
}

// Old files give an axes mapping even in the modes that have no use for one.
Values broadcast(Draft& draft) {
  if (draft.attributes.text("mode") == "none") draft.attributes.set("mode", std::string("explicit"));
  if (draft.attributes.text("mode") != "explicit" && draft.inputs.size() == 3) draft.inputs.pop_back();
  return draft.add();
}

Values batch_norm_1(Draft& draft) {
  draft.inputs = {draft.input(2), draft.input(0), draft.input(1), draft.input(3), draft.input(4)};
  return draft.add();
}

Values range_1(Draft& draft) {
  draft.attributes.set("output_type", draft.input(0).fact().type);
  return draft.add();
}

Values mvn_2(Draft& draft) {
  ir::Graph& graph = draft.graph;
  const ir::Attributes old = draft.old({{"across_channels", false}, {"reduction_axes", Ints{}}});
  Value axes;
  if (old.ints("reduction_axes").empty()) {
    const Value rank = graph.add("Squeeze", {draft.shape_of(draft.shape_of(draft.input(0)))});
    const Value first = graph.add_scalar(element::i64, old.flag("across_channels") ? 1 : 2);
    axes = graph.add("Range", {first, rank, graph.add_scalar(element::i64, 1)}, {{"output_type", element::i64}});
  } else {
    axes = graph.add_ints(old.ints("reduction_axes"));
  }
  draft.inputs = {draft.input(0), axes};
  draft.attributes.set("eps_mode", std::string("inside_sqrt"));
  return draft.add();
}

Values interpolate_1(Draft& draft) {
  const ir::Attributes old = draft.old({{"axes", Ints{}}, {"align_corners", true}});
  draft.inputs = {draft.input(0), draft.input(1), draft.graph.add_ints(old.ints("axes"))};
  ir::Attributes& attributes = draft.attributes;
  if (attributes.text("mode") == "linear") attributes.set("mode", std::string("linear_onnx"));
  attributes.set("shape_calculation_mode", std::string("sizes"));
  attributes.set("coordinate_transformation_mode",
                 std::string(old.flag("align_corners") ? "align_corners" : "asymmetric"));
  attributes.set("nearest_mode", std::string("simple"));
  return draft.add();
}

// (data, sizes, scales, axes) keeps the one of sizes and scales that counts.
Values interpolate_4(Draft& draft) {
  const Value scales = draft.input(2);
  if (draft.attributes.text("shape_calculation_mode") == "scales") draft.inputs[1] = scales;
  draft.inputs.erase(draft.inputs.begin() + 2);
  return draft.add();
}

// The batch axes come out as one.
Values gather_nd_5(Draft& draft) {
  ir::Graph& graph = draft.graph;
  const int64_t batch_dims = draft.attributes.integer("batch_dims");
  const Value gathered = draft.add()[0];
  if (batch_dims < 2) return {gathered};
  const Value rest = draft.slice(draft.shape_of(gathered), batch_dims, graph.add_ints({ir::Dim::infinity}));
  const Value shape = graph.add("Concat", {graph.add_ints({-1}), rest}, {{"axis", int64_t{0}}});
  return {graph.add("Reshape", {gathered, shape}, {{"special_zero", false}})};
}

// The one output has a fixed number of rows, and those that no box fills are -1. That number is
//   min(boxes, limit * classes) before version 4, and min(boxes, limit) * classes * batch in it.
Values non_max_suppression_1(Draft& draft) {
  ir::Graph& graph = draft.graph;
  const Value scores_shape = draft.shape_of(draft.input(1));
  const auto size = [&](int64_t axis) { return draft.slice(scores_shape, axis, graph.add_ints({axis + 1})); };
  Value limit = draft.inputs.size() > 2 ? draft.input(2) : graph.add_ints({0});
  limit = graph.add("Minimum", {size(2), graph.add("Convert", {limit}, {{"destination_type", element::i64}})});
  const Value per_image = graph.add("Multiply", {limit, size(1)});
  const Value rows =
      draft.layer.opset < 4 ? graph.add("Minimum", {size(2), per_image}) : graph.add("Multiply", {size(0), per_image});
  const Value selected = draft.slice(draft.add()[0], 0, rows);
  const Value shape = graph.add("Concat", {rows, graph.add_ints({3})}, {{"axis", int64_t{0}}});
  const Value missing = graph.add("Subtract", {shape, draft.shape_of(selected)});
  const Value padded =
      graph.add("Pad", {selected, graph.add_ints({0, 0}), missing, graph.add_scalar(selected.fact().type, -1)},
                {{"pad_mode", std::string("constant")}});
  return {graph.add("Reshape", {padded, shape}, {{"special_zero", false}})};
}

Values non_max_suppression_5(Draft& draft) {
  draft.attributes.set("limits_soft_overlap", true);
  return draft.add();
}

// The op is one formula without a beta, and three with one.
Values swish(Draft& draft) {
  if (draft.inputs.size() == 2 && draft.input(1).fact().reals() == ir::Reals{1}) draft.inputs.pop_back();
  return draft.add();
}

// Without an initial value, a variable starts as zeros of its least shape. Without a shape, it has its initial value's.
Values read_value(Draft& draft) {
  if (draft.inputs.empty()) {
    const std::optional<ir::Dims> dims = ir::to_dims(draft.attributes.get<PartialShape>("variable_shape"));
    const element::Type type = draft.attributes.type("variable_type");
    require(dims && type.is_static(), "It needs an initial value, or the variable's type and rank.");
    Ints sizes;
    for (const ir::Dim& dim : *dims) sizes.push_back(dim.min());
    draft.inputs = {draft.graph.add("Broadcast", {draft.graph.add_scalar(type, 0), draft.graph.add_ints(sizes)})};
  } else if (draft.layer.data().attribute("variable_shape").empty()) {
    draft.attributes.set("variable_shape", ir::to_partial_shape(draft.input(0).fact().shape));
  }
  return draft.add();
}

Values assign(Draft& draft) {
  Values outputs = draft.add();
  draft.graph.sinks.push_back(outputs[0].node);
  return outputs;
}

/// How the versions of an op before opset `before` differ from the op table's form.
struct Difference {
  std::string_view op;
  int before;
  /// Attributes that came later. A stray one of such a name is ignored.
  std::vector<std::string_view> lacks = {};
  Values (*add)(Draft&) = nullptr;
};

constexpr int all = newest_opset + 1;

/// An op's oldest versions come first. Versions that only accept less than the newest need no row.
const std::vector<Difference> differences{
    {"Assign", all, {}, assign},
    {"AvgPool", 16, {"dilations"}},
    {"BGRtoNV12", all, {}, with_all_ports},
    {"BatchNormInference", 5, {}, batch_norm_1},
    {"Broadcast", all, {}, broadcast},
    {"DeformableConvolution", 8, {"bilinear_interpolation_pad"}},
    {"Gather", 7, {"batch_dims"}},
    {"GatherND", 8, {}, gather_nd_5},
    {"Gelu", 7, {"approximation_mode"}},
    {"Interpolate", 4, {"cube_coeff"}, interpolate_1},
    {"Interpolate", 11, {}, interpolate_4},
    {"LSTMCell", 4},
    {"LSTMCell", all, {"weights_format", "input_forget"}},
    {"MaxPool", 8, {"dilations", "axis", "index_element_type"}, max_pool},
    {"MaxPool", all, {}, max_pool},
    {"MVN", 6, {}, mvn_2},
    {"NonMaxSuppression", 3, {"output_type"}, non_max_suppression_1},
    {"NonMaxSuppression", 5, {}, non_max_suppression_1},
    {"NonMaxSuppression", 9, {}, non_max_suppression_5},
    {"OneHot", 16, {"negative_indices_mode"}},
    {"Pad", all, {}, pad},
    {"PriorBox", 8, {"min_max_aspect_ratios_order"}},
    {"RGBtoNV12", all, {}, with_all_ports},
    {"Range", 4, {}, range_1},
    {"ReadValue", all, {}, read_value},
    {"ROIAlign", 9, {"aligned_mode"}},
    {"ScatterElementsUpdate", 12, {"reduction", "use_init_val"}},
    {"ScatterNDUpdate", 15, {"reduction"}},
    {"ShapeOf", 3, {"output_type"}},
    {"Split", all, {}, with_all_ports},
    {"Squeeze", 15, {"allow_axis_skip"}},
    {"Swish", all, {}, swish},
    {"TopK", 11, {"stable"}},
    {"VariadicSplit", all, {}, with_all_ports},
};

const Difference& difference_of(const Layer& layer) {
  static const Difference none{};
  const auto found = std::ranges::find_if(
      differences, [&](const Difference& row) { return layer.opset < row.before && row.op == layer.op->name; });
  return found == differences.end() ? none : *found;
}

/// PaddlePaddle's broadcasting lays an operand's first axis at `axis` of the other, where NumPy's aligns their ends.
void align_as_pdpd(Draft& draft) {
  const int64_t axis =
      draft.old({{"auto_broadcast.auto_broadcast_axis", int64_t{-1}}}).integer("auto_broadcast.auto_broadcast_axis");
  if (axis < 0) return;
  int64_t rank = 0;
  for (const Value input : draft.inputs) rank = std::max(rank, input.fact().rank());
  require(axis <= rank, "Its broadcast axis is {}, but its inputs have at most {} axes.", axis, rank);
  for (Value& input : draft.inputs) {
    const int64_t missing = rank - axis - input.fact().rank();
    if (missing == 0 || input.fact().rank() == rank) continue;
    Ints axes(std::abs(missing));
    std::ranges::iota(axes, -std::ssize(axes));
    input = draft.graph.add(missing > 0 ? "Unsqueeze" : "Squeeze", {input, draft.graph.add_ints(axes)});
  }
}

const ir::Op* find_op_in_any_case(std::string_view type) {
  static const auto ops = [] {
    std::unordered_map<std::string, const ir::Op*> table{{"const", ir::find_op("Constant")},
                                                         {"tensoriterator", ir::find_op("Loop")},
                                                         {"xor", ir::find_op("LogicalXor")}};
    for (const ir::Op& op : ir::all_ops()) {
      if (!op.is_internal) table[lower_case(op.name)] = &op;
    }
    return table;
  }();
  const auto found = ops.find(lower_case(type));
  return found == ops.end() ? nullptr : found->second;
}

}  // namespace

Version find_version(std::string_view type, std::string_view version) {
  const ir::Op* op = find_op_in_any_case(trimmed(type));
  if (op == nullptr) return {};
  version = trimmed(version);
  if (version == "experimental" || version == "extension") {
    // These were in files before they were in an opset.
    const std::string_view name = op->name;
    const bool is_early =
        name == "GRUCell" || name == "RNNCell" || name == "Proposal" || name.starts_with("ExperimentalDetectron");
    return is_early ? Version{op, 6} : Version{};
  }
  for (int opset = 1; version.starts_with("opset") && opset <= newest_opset; ++opset) {
    if (version.substr(5) != std::to_string(opset)) continue;
    return {op, lower_case(trimmed(type)) == "tensoriterator" ? iterator_opset : opset};
  }
  return {};
}

ir::Attributes attributes_of(const Layer& layer) {
  return read_attributes(layer.data(), layer.op->attributes, difference_of(layer).lacks);
}

Values add_layer(ir::Graph& graph, const Layer& layer, Values inputs, ir::Attributes attributes, int used_outputs) {
  Draft draft{graph, layer, std::move(inputs), std::move(attributes), 0, used_outputs};
  if (lower_case(layer.data().attribute("auto_broadcast").value()) == "pdpd") align_as_pdpd(draft);
  const Difference& difference = difference_of(layer);
  return difference.add != nullptr ? difference.add(draft) : draft.add();
}

}  // namespace tannin::frontend::openvino
