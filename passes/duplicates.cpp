#include "passes/duplicates.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include "passes/queries.hpp"

namespace tannin::passes {
namespace {

// Constants are hashed by their first bytes, so weights are only read whole if they are very likely the same.
constexpr size_t hashed_bytes = 512;
constexpr size_t compared_bytes = 1 << 16;
// A duplicate is a user of the same input. Looking through so many of them costs less than a hash table does.
constexpr size_t few_users = 8;

std::string bytes_of(const ir::Constant& constant, size_t first, size_t most) {
  std::string bytes(std::min(most, constant.stored_bytes() - first), '\0');
  constant.read_stored(first, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

bool same_value(Value a, Value b) {
  if (a == b) return true;
  if (!is_constant(a) || !is_constant(b)) return false;
  const ir::Constant& x = *a.fact().constant;
  const ir::Constant& y = *b.fact().constant;
  if (x.type() != y.type() || x.stored_type() != y.stored_type() || x.sizes() != y.sizes()) return false;
  for (size_t first = 0, count = hashed_bytes; &x != &y && first < x.stored_bytes();
       first += std::exchange(count, compared_bytes)) {
    if (bytes_of(x, first, count) != bytes_of(y, first, count)) return false;
  }
  return true;
}

bool same_body(const Graph& a, const Graph& b);

bool same_attribute(const ir::Attribute& a, const ir::Attribute& b) {
  using Body = std::shared_ptr<const Graph>;
  const Body* body = std::get_if<Body>(&a.value);
  return body != nullptr ? same_body(**body, *std::get<Body>(b.value)) : a.value == b.value;
}

bool same_function(const Node& a, const Node& b) {
  return a.op == b.op && !a.op->is_impure && a.channels_last == b.channels_last && a.zero_point == b.zero_point &&
         a.outputs.size() == b.outputs.size() && std::ranges::equal(a.attributes, b.attributes, same_attribute);
}

// Node for node, in order.
bool same_body(const Graph& a, const Graph& b) {
  const auto same_place = [](Value x, Value y) { return x.node->id == y.node->id && x.index == y.index; };
  const auto same_node = [&](const std::unique_ptr<Node>& x, const std::unique_ptr<Node>& y) {
    if (x->is("Constant") && y->is("Constant")) return same_value(x->output(), y->output());
    return same_function(*x, *y) && std::ranges::equal(x->inputs, y->inputs, same_place);
  };
  return std::ranges::equal(a.nodes(), b.nodes(), same_node) &&
         std::ranges::equal(a.parameters, b.parameters, {}, &Node::id, &Node::id) &&
         std::ranges::equal(a.results, b.results, {}, &Node::id, &Node::id);
}

bool same_work(const Node& a, const Node& b) {
  return a.op == b.op && std::ranges::equal(a.inputs, b.inputs, same_value) && same_function(a, b);
}

size_t hash_of(const Node& node) {
  size_t hash = std::hash<const ir::Op*>()(node.op);
  for (const Value input : node.inputs) {
    const size_t part = is_constant(input) ? std::hash<std::string>()(bytes_of(*input.fact().constant, 0, hashed_bytes))
                                           : std::hash<const ir::Output*>()(&input.output());
    hash = hash * 1000003 + part;
  }
  return hash;
}

}  // namespace

Node* Duplicates::find_or_add(Node& node) {
  if (node.inputs.empty() || node.op->is_impure || !node.epilogue.empty()) return nullptr;
  const auto input = std::ranges::find_if_not(node.inputs, is_constant);
  const std::span<const ir::Use> uses = input != node.inputs.end() ? input->output().uses : std::span<const ir::Use>();
  is_remembered_.resize(std::max(is_remembered_.size(), node.id + 1));
  // A use only ever moves forward in its list, so one that was among the first few still is.
  for (const auto& [user, index] : uses.first(std::min(uses.size(), few_users))) {
    if (user->id < is_remembered_.size() && is_remembered_[user->id] && same_work(*user, node)) return user;
  }
  Node* twin = uses.empty() || uses.size() > few_users ? find_or_add_by_hash(node) : nullptr;
  is_remembered_[node.id] = twin == nullptr;
  return twin;
}

Node* Duplicates::find_or_add_by_hash(Node& node) {
  const size_t hash = hash_of(node);
  for (auto [entry, end] = by_hash_.equal_range(hash); entry != end; ++entry) {
    if (same_work(*entry->second, node)) return entry->second;
  }
  by_hash_.emplace(hash, &node);
  return nullptr;
}

}  // namespace tannin::passes
