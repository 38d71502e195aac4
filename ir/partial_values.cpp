#include "ir/partial_values.hpp"

#include <cmath>

#include "ir/graph.hpp"

namespace tannin::ir {
namespace {

// Runs the op on positions in a pool of Dims instead of on numbers. Position 0 holds the zero that Gather gives for an
// index out of range.
void move_values(const Call& call, Facts& outputs) {
  const Op& op = *call.node().op;
  Dims pool{0};
  std::vector<Tensor> inputs;
  for (int i = 0; i < call.input_count(); ++i) {
    const Fact& fact = call.input(i);
    if (op.regions != nullptr ? op.host_inputs.contains(i) : i > 0) {
      if (!fact.constant) return;
      inputs.push_back(fact.constant->tensor());
      continue;
    }
    if (!fact.is_static() || product(fact.sizes()) > small_tensor_elements) return;
    Ints positions;
    for (const Dims values = fact.partial_ints().value(); const Dim& value : values) {
      positions.push_back(std::ssize(pool));
      pool.push_back(value);
    }
    inputs.push_back(make_tensor(element::i64, fact.sizes(), positions));
  }
  std::vector<Tensor> moved;
  for (const Fact& output : outputs) moved.push_back(make_tensor(element::i64, output.sizes()));
  if (op.regions != nullptr) {
    copy_regions(op.regions(call, outputs), inputs, moved);
  } else {
    op.evaluate(call, inputs, moved);
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    outputs[i].values.emplace();
    for (const int64_t position : to_ints(moved[i])) outputs[i].values->push_back(pool[position]);
  }
}

// Sizes are taken to fit the type that the model keeps them in. While running they are computed exactly.
Dim result_of(const Instruction& instruction, const Dims& x) {
  if (instruction.formula == Formula::equal && instruction.arguments[0].type.is_integral()) {
    return same(x[0], x[1]) ? 1 : Dim::between(0, merge(x[0], x[1]) ? 1 : 0);
  }
  if (instruction.type != element::i64 && instruction.type != element::i32) return Dim::any_value();
  switch (instruction.formula) {
    case Formula::convert: return x[0];
    case Formula::negative: return 0 - x[0];
    case Formula::add: return x[0] + x[1];
    case Formula::subtract: return x[0] - x[1];
    case Formula::multiply: return x[0] * x[1];
    case Formula::minimum: return minimum(x[0], x[1]);
    case Formula::maximum: return maximum(x[0], x[1]);
    case Formula::divide: return x[0].min() >= 0 && x[1].min() > 0 ? floor_div(x[0], x[1]) : Dim::any_value();
    case Formula::floor_divide: return x[1].min() > 0 ? floor_div(x[0], x[1]) : Dim::any_value();
    case Formula::select: return x[0].is_static() ? x[x[0].is(0) ? 2 : 1] : either(x[1], x[2]);
    default: return Dim::any_value();
  }
}

void compute_values(const Call& call, Fact& output) {
  const Chain chain = call.node().op->chain(call);
  const size_t count = product(output.sizes());
  Dims steps;
  const auto value_of = [&](const Operand& operand, size_t element) -> Dim {
    if (operand.kind == Operand::Kind::step) return steps[operand.index];
    if (!operand.type.is_integral() || operand.type == element::u64) return Dim::any_value();
    if (operand.kind == Operand::Kind::literal) {
      return std::abs(operand.value) <= 0x1p53 ? static_cast<int64_t>(operand.value) : Dim::any_value();
    }
    const std::optional<Dims>& values = call.input(operand.index).values;
    if (!values || (values->size() != 1 && values->size() != count)) return Dim::any_value();
    return (*values)[element % values->size()];
  };
  output.values.emplace();
  for (size_t element = 0; element < count; ++element) {
    steps.clear();
    for (const Instruction& instruction : chain) {
      Dims arguments;
      for (const Operand& operand : instruction.arguments) arguments.push_back(value_of(operand, element));
      steps.push_back(result_of(instruction, arguments));
    }
    output.values->push_back(steps.back());
  }
}

}  // namespace

void propagate_values(const Call& call, Facts& outputs) {
  const Op& op = *call.node().op;
  if (!outputs[0].type.is_integral() || outputs[0].values) return;
  bool is_informed = false;
  for (int i = 0; i < call.input_count(); ++i) is_informed |= !op.host_inputs.contains(i) && call.input(i).values;
  if (!is_informed) return;
  if (op.is_view) {
    outputs[0].values = call.input(0).values;
  } else if (op.chain != nullptr) {
    compute_values(call, outputs[0]);
  } else if (op.regions != nullptr || op.name == "Gather") {
    move_values(call, outputs);
  }
}

}  // namespace tannin::ir
