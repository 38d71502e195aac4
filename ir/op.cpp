#include "ir/op.hpp"

#include <algorithm>

#include "ir/inference.hpp"
#include "ir/ops/table.hpp"
#include "system/error.hpp"

namespace tannin::ir {
namespace {

// Only written while the library loads.
std::vector<Op>& table() {
  static std::vector<Op> ops;
  return ops;
}

}  // namespace

Rows::Rows(std::initializer_list<Op> ops) {
  for (const Op& op : ops) table().insert(std::ranges::lower_bound(table(), op.name, {}, &Op::name), op);
}

const Op* find_op(std::string_view name) {
  const auto found = std::ranges::lower_bound(table(), name, {}, &Op::name);
  return found != table().end() && found->name == name ? &*found : nullptr;
}

const Op& op_named(std::string_view name) {
  const Op* op = find_op(name);
  require(op != nullptr, "Tannin has no op named {}.", name);
  return *op;
}

std::span<const Op> all_ops() { return table(); }

Call::Call(const Node& node) : Call(node, facts_of_inputs(node)) {}

Call::Call(const Node& node, std::span<const Fact* const> inputs)
    : node_(&node), inputs_(inputs.begin(), inputs.end() - (node.op->chain == nullptr ? node.epilogue_inputs : 0)) {
  if (!node.channels_last) return;
  Dims dims = inputs_.front()->dims();
  require(dims.size() >= 2, "A tensor of rank {} has no channels.", dims.size());
  std::rotate(dims.begin() + 1, dims.end() - 1, dims.end());
  channels_first_.emplace(inputs_.front()->type, std::move(dims));
}

const Attributes& Call::attributes() const { return node_->attributes; }

int Call::output_count() const { return static_cast<int>(node_->outputs.size()); }

const Fact& Call::input(int index) const {
  require(index < input_count(), "Input {} is missing: there are only {}.", index, input_count());
  return index == 0 && channels_first_ ? *channels_first_ : *inputs_[index];
}

Ints Call::ints(int index) const {
  std::optional<Ints> values = input(index).ints();
  require(values.has_value(), "The contents of input {} must be known here.", index);
  return std::move(*values);
}

Reals Call::reals(int index) const {
  std::optional<Reals> values = input(index).reals();
  require(values.has_value(), "The contents of input {} must be known here.", index);
  return std::move(*values);
}

}  // namespace tannin::ir
