#include <algorithm>

#include "ir/ops/control.hpp"
#include "ir/term.hpp"
#include "passes/stages.hpp"

namespace tannin::passes {
namespace {

// The item, if `next` is concat(list, item) along the first axis and nothing else reads the list, old or new.
Value appended_item(Value list, Value next, const Values& results) {
  const Node& concat = *next.node;
  if (!concat.is("Concat") || concat.inputs.size() != 2 || concat.inputs[0] != list || !has_one_use(list)) return {};
  if (!next.output().uses.empty() || std::ranges::count(results, next) != 1 || std::ranges::contains(results, list))
    return {};
  const bool fits = ir::normalize_axis(concat.attributes.integer("axis"), rank_of(next)) == 0 &&
                    dims_of(concat.inputs[1])[0].is_static();
  return fits ? concat.inputs[1] : Value{};
}

// A list that each round appends to is copied whole in each round. Scanning its items copies each once.
Replacement scanned_list(Match& m) {
  Graph body;
  Values parameters;
  for (const ir::Fact& fact : loop_parameters(ir::Call(m.root))) {
    parameters.push_back(body.add_parameter("", fact.type, ir::to_partial_shape(fact.shape)));
  }
  Values results = inline_body(body_of(m.root.attributes, "body"), body, parameters);
  const int carried = static_cast<int>(m.root.attributes.integer("carried"));
  for (int index = 0; index < carried; ++index) {
    const Value item = appended_item(parameters[1 + index], results[1 + index], results);
    if (!item) continue;
    const int64_t item_rows = dims_of(item)[0].value();
    std::erase(body.parameters, parameters[1 + index].node);
    results.erase(results.begin() + 1 + index);
    results.push_back(item);
    for (const Value result : results) body.add_result(result);
    body.sort();

    Values inputs = m.root.inputs;
    const ir::Term start(m.graph, inputs[2 + index]);
    inputs.erase(inputs.begin() + 2 + index);
    const ir::Attributes attributes{{"body", std::make_shared<const Graph>(std::move(body))},
                                    {"carried", int64_t{carried - 1}}};
    Values outputs =
        Replacement(m.graph.add_node("Loop", inputs, attributes, static_cast<int>(results.size()) - 1)).values;
    const ir::Term stack(m.graph, outputs.back());
    outputs.pop_back();
    outputs.insert(outputs.begin() + index,
                   ir::concat({start, stack.reshaped({stack.size(0) * item_rows, start.sizes(1)})}));
    return outputs;
  }
  return {};
}

}  // namespace

const Rules& loop_rules() {
  static const Rules rules{{"scanned list", op("Loop"), scanned_list}};
  return rules;
}

}  // namespace tannin::passes
