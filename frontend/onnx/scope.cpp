#include "frontend/onnx/scope.hpp"

#include <algorithm>

#include "frontend/assembly.hpp"
#include "system/error.hpp"

namespace tannin::frontend::onnx {

std::string full_name(const NodeMessage& node) {
  return node.domain.empty() ? std::string(node.op) : fmt::format("{}.{}", node.domain, node.op);
}

std::string_view name_of(const NodeMessage& node) {
  return node.name.empty() && !node.outputs.empty() ? node.outputs[0] : node.name;
}

const FunctionMessage* find_function(const ModelMessage& model, const NodeMessage& node) {
  const auto found = model.functions.find({node.domain, node.op, node.overload});
  return found == model.functions.end() ? nullptr : &found->second;
}

void check_node_count(int64_t count) {
  require(count <= 1 << 22, "With its functions written out, the model has more than 2^22 nodes, which is the limit.");
}

Scope::Scope(const Scope& outer, ir::Graph& graph)
    : context_(outer.context_),
      graph_(graph),
      opsets_(outer.opsets_),
      depth_(outer.depth_ + 1),
      call_(outer.call_),
      function_(outer.function_),
      prefix_(outer.prefix_) {
  check_nesting(depth_);
}

const Results& Scope::find(std::string_view name) const {
  const auto found = names_.find(name);
  require(found != names_.end(),
          "Nothing before it gives the tensor '{}'. The model is damaged, or its nodes are not sorted as ONNX demands.",
          name);
  return found->second;
}

int64_t Scope::opset(std::string_view domain) const { return opsets_->contains(domain) ? opsets_->at(domain) : 1; }

Term Scope::constant(const TensorMessage& tensor) {
  return {graph_, graph_.add_constant(context_.tensors.constant(tensor))};
}

const AttributeMessage* Scope::function_attribute(std::string_view name) const {
  if (call_ == nullptr) return nullptr;
  if (const AttributeMessage* given = call_->attribute(name)) return given;
  const auto found = std::ranges::find(function_->defaults, name, &AttributeMessage::name);
  return found == function_->defaults.end() ? nullptr : &*found;
}

std::vector<Results> Scope::add(const GraphMessage& message) {
  names_.reserve(names_.size() + message.initializers.size() + message.nodes.size());
  for (const TensorMessage& tensor : message.initializers) {
    const Term value = constant(tensor);
    credit_layer(graph_, value.node->id, std::string(tensor.name), value);
    define(tensor.name, value);
  }
  for (const NodeMessage& node : message.nodes) {
    const std::string layer = prefix_ + std::string(name_of(node));
    with_context([&] { return fmt::format("layer '{}' ({})", layer, node.op); }, [&] { add(node, layer); });
  }
  std::vector<Results> outputs;
  outputs.reserve(message.outputs.size());
  for (const PortMessage& port : message.outputs) {
    outputs.push_back(with_context([] { return "An output"; }, [&] { return find(port.name); }));
  }
  return outputs;
}

void Scope::add(const NodeMessage& node, const std::string& layer) {
  check_node_count(++context_.nodes);
  const size_t first = graph_.nodes().size();
  const Step step(*this, node);
  std::vector<Results> outputs;
  const FunctionMessage* function = find_function(context_.model, node);
  if (function != nullptr) {
    outputs = call(*function, step, layer);
  } else if (Results results = (*find_translator(full_name(node)))(step); results.is_sequence) {
    outputs = {results};
  } else {
    for (Term& term : results.terms) {
      // Each tensor of the file keeps a value, and so a name, of its own.
      if (term && term.node->id < first) term = term.apply("Identity");
      outputs.push_back(term ? Results(term) : Results());
    }
  }
  if (function == nullptr) {
    credit_layer(graph_, first, layer, outputs.empty() || outputs[0].terms.empty() ? Term() : outputs[0].terms[0]);
  }
  for (int i = 0; i < step.output_count(); ++i) {
    if (!step.wants(i)) continue;
    require(i < std::ssize(outputs) && (outputs[i].is_sequence || !outputs[i].terms.empty()),
            "Its output {} is not supported.", i);
    if (depth_ == 0 && !outputs[i].is_sequence && outputs[i].terms[0].node->id >= first) {
      add_name(outputs[i].terms[0], std::string(node.outputs[i]));
    }
    define(node.outputs[i], outputs[i]);
  }
}

std::vector<Results> Scope::call(const FunctionMessage& function, const Step& step, const std::string& layer) {
  Scope inner(*this, graph_);
  if (!function.opsets.empty()) inner.opsets_ = &function.opsets;
  inner.call_ = &step;
  inner.function_ = &function;
  inner.prefix_ = layer + '/';
  for (int i = 0; i < std::ssize(function.graph.inputs); ++i) {
    inner.define(function.graph.inputs[i].name, step.has(i) ? step.given(i) : Results());
  }
  return inner.add(function.graph);
}

void add_outer_names(const GraphMessage& body, std::set<std::string_view>& names) {
  std::set<std::string_view> read;
  for (const PortMessage& port : body.outputs) read.insert(port.name);
  for (const NodeMessage& node : body.nodes) {
    read.insert(node.inputs.begin(), node.inputs.end());
    for (const AttributeMessage& attribute : node.attributes) {
      if (attribute.graph) add_outer_names(*attribute.graph, read);
    }
  }
  read.erase("");
  for (const PortMessage& port : body.inputs) read.erase(port.name);
  for (const TensorMessage& tensor : body.initializers) read.erase(tensor.name);
  for (const NodeMessage& node : body.nodes) {
    for (const std::string_view name : node.outputs) read.erase(name);
  }
  names.merge(read);
}

}  // namespace tannin::frontend::onnx
