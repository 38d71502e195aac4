#include "ir/work.hpp"

#include <algorithm>

#include "ir/inference.hpp"
#include "ir/ops/matmul.hpp"
#include "ir/ops/window.hpp"

namespace tannin::ir {
namespace {

int64_t flops_of(const Call& call, int64_t results) {
  const Node& node = call.node();
  const int64_t elements = product(call.input(0).sizes());
  if (const auto convolution = convolution_of(call)) {
    return 2 * convolution->taps() *
           (convolution->transposed ? elements * convolution->outputs : results * convolution->inputs);
  }
  if (node.is("MatMul")) return 2 * results * matmul_of(call).k;
  if (node.is("Attention")) {
    const Attention a = attention_of(call);
    return 2 * product(a.batch) * a.heads * a.queries * a.keys * (a.depth + a.value_depth);
  }
  // Each of a recurrent layer's weights meets each step of each sequence once.
  if (node.op->name.ends_with("Sequence") && call.input(0).rank() == 3) {
    int64_t weights = 0;
    for (int i = call.input_count() - 3; i > 1 && i < call.input_count(); ++i)
      weights += product(call.input(i).sizes());
    return 2 * weights * call.input(0).sizes()[0] * call.input(0).sizes()[1];
  }
  const bool moves = node.op->is_view || node.op->regions != nullptr || node.op->name.starts_with("Gather");
  return moves || node.is("Result") || node.is("ShapeOf") || node.is("Identity") ? 0 : std::max(elements, results);
}

}  // namespace

Work work_of(const Node& node, std::span<const Fact* const> inputs, std::span<const Fact* const> outputs) {
  Work work;
  for (const auto facts : {inputs, outputs}) {
    for (const Fact* fact : facts) {
      if (fact == nullptr || !fact->is_static()) return {};
      work.bytes += byte_size(fact->constant ? fact->constant->stored_type() : fact->type, product(fact->sizes()));
    }
  }
  if (outputs.empty()) return work;
  const int64_t results = product(outputs[0]->sizes());
  const Call call(node, inputs);
  work.flops = call.input_count() > 0 ? flops_of(call, results) : (node.is("Chain") ? results : 0);
  return work;
}

Work work_of(const Node& node) {
  std::vector<const Fact*> facts = facts_of_inputs(node);
  for (const Output& output : node.outputs) facts.push_back(&output.fact);
  return work_of(node, std::span(facts).first(node.inputs.size()), std::span(facts).subspan(node.inputs.size()));
}

}  // namespace tannin::ir
