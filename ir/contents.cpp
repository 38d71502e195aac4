#include "ir/contents.hpp"

#include "ir/evaluation.hpp"
#include "system/error.hpp"

namespace tannin::ir {

Fact known_fact(std::shared_ptr<const Constant> contents) {
  Fact fact(contents->type(), to_dims(contents->sizes()));
  if (fact.type.is_integral() && contents->count() <= small_tensor_elements) {
    fact.values = to_dims(to_ints(contents->tensor()));
  }
  fact.constant = std::move(contents);
  return fact;
}

Facts compute_contents(const Node& node, std::span<const Fact* const> inputs, const Facts& inferred) {
  std::vector<Tensor> arguments;
  arguments.reserve(inputs.size());
  for (const Fact* input : inputs) arguments.push_back(input->constant->tensor());
  std::vector<Tensor> results(node.outputs.size());
  if (node.channels_last || node.widens_inputs || (!node.epilogue.empty() && node.op->chain == nullptr)) {
    evaluate(node, arguments, results);
  } else {
    with_context([&] { return node.to_string(); }, [&] { evaluate(Call(node, inputs), inferred, arguments, results); });
  }
  Facts facts;
  facts.reserve(results.size());
  for (const Tensor& result : results) facts.push_back(known_fact(std::make_shared<const Constant>(result)));
  return facts;
}

}  // namespace tannin::ir
