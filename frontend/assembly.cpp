#include "frontend/assembly.hpp"

#include <algorithm>
#include <cstring>

#include "system/error.hpp"

namespace tannin::frontend {

void check_nesting(int depth) {
  require(depth <= max_nesting, "Bodies or functions lie more than {} deep inside each other, which is the limit.",
          max_nesting);
}

void check_limits(std::span<const ir::Dim> dims) {
  int64_t room = max_elements;
  for (const ir::Dim& dim : dims) room /= std::max<int64_t>(dim.min(), 1);
  if (room == 0) fail("The shape {} is too large: the limit is 2^48 elements.", ir::to_string(dims));
}

size_t checked_bytes(element::Type type, const ir::Ints& sizes) {
  require(type.is_static(), "The constant has no element type.");
  if (std::ranges::any_of(sizes, [](int64_t size) { return size < 0; })) {
    fail("A constant cannot have the shape {}.", ir::to_string(sizes));
  }
  check_limits(ir::to_dims(sizes));
  return ir::byte_size(type, ir::product(sizes));
}

ir::Constant copy_constant(element::Type type, const ir::Ints& sizes, const void* bytes) {
  const Tensor tensor = ir::make_tensor(type, sizes);
  if (tensor.get_byte_size() != 0) std::memcpy(tensor.data(), bytes, tensor.get_byte_size());
  return ir::Constant(tensor);
}

void credit_layer(const ir::Graph& graph, size_t first, const std::string& layer, ir::Value main) {
  int helpers = 0;
  for (const auto& node : graph.nodes().subspan(first)) {
    node->name = node.get() == main.node ? layer : fmt::format("{}/{}_{}", layer, node->op->name, helpers++);
    node->origins = {layer};
    for (const ir::Output& output : node->outputs) {
      if (output.fact.shape) check_limits(*output.fact.shape);
    }
  }
}

void add_name(ir::Value value, const std::string& name) {
  std::vector<std::string>& names = value.output().names;
  const auto position = std::ranges::lower_bound(names, name);
  if (position == names.end() || *position != name) names.insert(position, name);
}

ir::Node& add_output(ir::Graph& graph, ir::Value value, std::vector<std::string> names) {
  ir::Node& result = graph.add_result(value);
  result.outputs[0].names = names.empty() ? value.output().names : std::move(names);
  return result;
}

ir::Value add_parameter_like(ir::Graph& body, const ir::Fact& fact) {
  return body.add_parameter("", fact.type, ir::to_partial_shape(fact.shape));
}

std::shared_ptr<const ir::Graph> finished_body(ir::Graph body, const ir::Values& results) {
  for (const ir::Value result : results) body.add_result(result);
  body.sort();
  return std::make_shared<const ir::Graph>(std::move(body));
}

void UnsupportedOps::add(const std::string& op, std::string_view layer) {
  Uses& uses = ops_[op];
  if (uses.count++ == 0) uses.first_layer = layer;
}

void UnsupportedOps::throw_if_any() const {
  if (ops_.empty()) return;
  std::string list;
  for (const auto& [op, uses] : ops_) {
    list += fmt::format("\n  {}, in '{}'", op, uses.first_layer);
    if (uses.count > 1) list += fmt::format(" and {} more", uses.count - 1);
  }
  fail(
      "The model uses operations that Tannin does not support:{}\nExport it again with standard operations in their "
      "place.",
      list);
}

}  // namespace tannin::frontend
