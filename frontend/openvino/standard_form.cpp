#include "frontend/openvino/standard_form.hpp"

#include "ir/term.hpp"
#include "system/error.hpp"

namespace tannin::frontend::openvino {
namespace {

using ir::Node;
using ir::Term;

int64_t rank_or(ir::Value value, int64_t otherwise) { return value.fact().shape ? value.fact().rank() : otherwise; }

/// The op table takes any tensor of one element for these inputs.
void make_scalars(ir::Graph& graph, Node& node) {
  constexpr std::pair<std::string_view, ir::InputSet> scalar_inputs[]{
      {"CumSum", {1}}, {"OneHot", {1, 2, 3}}, {"Pad", {3}}, {"Range", {0, 1, 2}}, {"Split", {1}}, {"TopK", {1}}};
  for (const auto& [op, inputs] : scalar_inputs) {
    for (int i = 0; node.is(op) && i < std::ssize(node.inputs); ++i) {
      if (!inputs.contains(i) || rank_or(node.inputs[i], 1) == 0) continue;
      graph.set_input(node, i, Term(graph, node.inputs[i]).viewed({}));
    }
  }
}

/// The op table takes an empty list for steps of 1 and for no pads.
void fill_window(Node& node) {
  if (node.attributes.find("auto_pad") == nullptr || node.attributes.find("pads_begin") == nullptr) return;
  const bool is_pool = node.attributes.find("kernel") != nullptr;
  const int64_t axes = is_pool ? std::ssize(node.attributes.ints("kernel")) : rank_or(node.inputs[0], 2) - 2;
  for (const auto& [name, value] : {std::pair("strides", 1), {"dilations", 1}, {"pads_begin", 0}, {"pads_end", 0}}) {
    if (node.attributes.ints(name).empty()) node.attributes.set(name, ir::Ints(axes, value));
  }
}

/// A PRelu takes a vector for the slopes of the channels, so it gets none.
void leaky_to_prelu(ir::Graph& graph, Node& node) {
  if (rank_or(node.inputs[1], 0) == 1 && rank_or(node.inputs[0], 2) > 1) {
    graph.set_input(node, 1, Term(graph, node.inputs[1]).unsqueezed({0}));
  }
  node.op = &ir::op_named("PRelu");
}

/// Empty if the node has a standard form.
std::string_view obstacle(Node& node) {
  if (node.op->is_internal || node.channels_last || !node.epilogue.empty()) return "this op";
  if (node.is("GridSample") && rank_or(node.inputs[0], 4) != 4) return "sampling of volumes";
  if (node.is("LSTMSequence") && node.inputs.size() > 7) return "peepholes";
  if (node.is("LSTMSequence") && node.attributes.flag("input_forget")) return "coupled gates";
  if (node.is("Col2Im") && node.inputs[1].fact().shape != ir::Dims{2}) return "other than two spatial axes";
  if (node.is("ROIAlign") && node.attributes.text("mode") == "max_corner") return "the largest weighted pixel";
  if (node.is("Interpolate") && (!node.attributes.text("outside").empty() ||
                                 node.attributes.text("coordinate_transformation_mode") == "half_pixel_symmetric")) {
    return "this way of resizing";
  }
  if (node.is("ScatterNDUpdate") && node.attributes.text("reduction") == "mean") return "the reduction 'mean'";
  return {};
}

}  // namespace

void to_standard_form(ir::Graph& graph) {
  for (size_t i = 0, count = graph.nodes().size(); i < count; ++i) {
    Node& node = *graph.nodes()[i];
    if (node.is("LeakyRelu")) leaky_to_prelu(graph, node);
    if ((node.is("ReduceMax") || node.is("ReduceMin")) && node.inputs[0].fact().type == element::boolean) {
      node.op = &ir::op_named(node.is("ReduceMax") ? "ReduceLogicalOr" : "ReduceLogicalAnd");
    }
    require(obstacle(node).empty(), "{} cannot be written: OpenVINO IR has no form for {}.", node, obstacle(node));
    make_scalars(graph, node);
    fill_window(node);
    if (node.is("Einsum")) {
      std::string equation = node.attributes.text("equation");
      std::erase(equation, ' ');
      node.attributes.set("equation", equation);
    }
  }
  graph.sort();
}

}  // namespace tannin::frontend::openvino
