#include "plugins/cpu/epilogue.hpp"

#include "plugins/cpu/words.hpp"

namespace tannin::cpu {
namespace {

using ir::Operand;
using Kind = simd::Program::Step::Kind;

// The steps that read activation(x * scale + bias + residual), with a residual of this type.
std::span<const SinkStep> formula_in(std::span<const SinkStep> steps, element::Type type = element::f32) {
  size_t count = 0;
  const auto take = [&](std::initializer_list<Kind> kinds) {
    if (count == steps.size()) return;
    const SinkStep& next = steps[count];
    if (next.residual == nullptr || (next.residual->type == type && next.operand == nullptr && next.shift == nullptr))
      count += std::ranges::count(kinds, next.step.kind);
  };
  take({Kind::multiply});
  take({Kind::add});
  take({Kind::residual});
  take({Kind::leaky, Kind::clamp, Kind::hswish});
  return steps.first(count);
}

// On floats alone, the interpreter's longer loops are faster.
bool wants_program(const SinkSteps& found, element::Type type) {
  const auto is_narrow = [](const SinkStep& each) {
    const Kind kind = each.step.kind;
    return kind == Kind::round_u8 || kind == Kind::round_bf16 || kind == Kind::round_f16 ||
           (each.residual != nullptr && each.residual->type != element::f32);
  };
  const auto has_loads = [](const SinkStep& each) {
    return each.residual == nullptr || is_readable(each.residual->type);
  };
  return found.are_complete && is_readable(type) && std::ranges::all_of(found.steps, has_loads) &&
         (type != element::f32 || std::ranges::any_of(found.steps, is_narrow));
}

SinkSteps steps_in(const ir::Chain& chain, const Operands& operands) {
  return sink_steps_of(
      chain, {ir::to_dims(operands.outputs[0]->sizes), [&](int i) { return ir::to_dims(operands.inputs[i]->sizes); }});
}

size_t end_of(std::span<const SinkStep> steps) { return steps.empty() ? 0 : steps.back().end; }

}  // namespace

bool Epilogue::can_apply(const ir::Chain& chain) {
  return (chain.back().type == element::f32 || ir::is_narrow(chain.back().type)) && Interpreter::can_run(chain);
}

std::optional<int> Epilogue::overwritable_input(const ir::Node& node) {
  const auto has_rank = [](ir::Value input) { return input.fact().shape.has_value(); };
  if (node.epilogue_inputs == 0 || !node.outputs[0].fact.shape || !std::ranges::all_of(node.inputs, has_rank))
    return {};
  const SinkSteps found =
      sink_steps_of(node.epilogue, {node.outputs[0].fact.dims(), [&](int i) { return node.inputs[i].fact().dims(); }});
  const auto residual = std::ranges::find_if(found.steps, &SinkStep::residual);
  // Floats are written before the interpreter reads its operands.
  const bool is_read_first =
      node.outputs[0].fact.type != element::f32 || end_of(formula_in(found.steps)) == node.epilogue.size();
  return residual != found.steps.end() && is_read_first ? std::optional(residual->residual->index) : std::nullopt;
}

bool Epilogue::is_one_pass(const ir::Chain& chain, const Operands& operands) {
  const SinkSteps found = steps_in(chain, operands);
  return wants_program(found, operands.outputs[0]->type) || end_of(formula_in(found.steps)) == chain.size();
}

Epilogue::Epilogue(Job& job, const Operands& operands, const ir::Chain& chain, bool allows_program)
    : target_(operands.outputs[0]) {
  const SinkSteps found = steps_in(chain, operands);
  if (allows_program && wants_program(found, target_->type)) {
    use_program(found.steps, operands);
  } else {
    const std::span<const SinkStep> formula = formula_in(found.steps);
    use_formula(formula, operands);
    if (target_->type != element::f32) {
      floats_ = {element::f32, target_->sizes, target_->row_length()};
      target_ = &floats_;
      job.place_in_shared(floats_);
    }
    if (end_of(formula) < chain.size()) rest_.emplace(chain, end_of(formula), operands, target_);
  }
  // Two tiles of a GEMM.
  const int64_t rows = rows_ahead(*target_, 12);
  sink_.stride = target_->row_stride;
  sink_.data_bytes = target_->type.size();
  sink_.data_ahead = rows * sink_.stride;
  if (residual_ != nullptr) {
    sink_.residual_stride = residual_->row_stride;
    sink_.residual_bytes = residual_->type.size();
    sink_.residual_ahead = rows * sink_.residual_stride;
  }
  job.when_bound([this] { bind(); });
}

void Epilogue::use_formula(std::span<const SinkStep> steps, const Operands& operands) {
  using Activation = simd::Sink::Activation;
  for (const SinkStep& each : steps) {
    const Kind kind = each.step.kind;
    if (each.operand != nullptr)
      read_columns(kind == Kind::multiply ? sink_.scale
                   : kind == Kind::add    ? sink_.bias
                                          : sink_.slope,
                   *each.operand, operands);
    if (each.residual != nullptr) residual_ = operands.inputs[each.residual->index];
    sink_.activation = kind == Kind::leaky    ? Activation::leaky
                       : kind == Kind::clamp  ? Activation::clamp
                       : kind == Kind::hswish ? Activation::hswish
                                              : Activation::none;
    sink_.low = each.step.low;
    sink_.high = each.step.high;
  }
}

void Epilogue::use_program(std::span<const SinkStep> steps, const Operands& operands) {
  // The store rounds.
  if (target_->type == element::u8 && !steps.empty()) steps = steps.first(steps.size() - 1);
  program_.type = target_->type;
  program_.steps.reserve(steps.size());
  for (const SinkStep& each : steps) {
    if (each.step.kind == Kind::add && !program_.steps.empty() && program_.steps.back().kind == Kind::multiply) {
      program_.steps.back().kind = Kind::multiply_add;
      read_columns(program_.steps.back().shift, *each.operand, operands);
      continue;
    }
    simd::Program::Step& step = program_.steps.emplace_back(each.step);
    if (each.operand != nullptr) read_columns(step.operand, *each.operand, operands);
    if (each.residual == nullptr) continue;
    if (each.operand == nullptr) read_columns(step.operand, Operand::literal(element::f32, 1), operands);
    read_columns(step.shift, each.shift != nullptr ? *each.shift : Operand::literal(element::f32, -0.0), operands);
    residual_ = operands.inputs[each.residual->index];
    program_.residual_type = residual_->type;
  }
  sink_.program = &program_;
  sink_.equals_program = formula_in(steps, target_->type).size() == steps.size();
  if (sink_.equals_program) use_formula(steps, operands);
}

void Epilogue::read_columns(const float*& columns, const Operand& operand, const Operands& operands) {
  if (operand.kind == Operand::Kind::input) {
    column_inputs_.emplace_back(&columns, operands.inputs[operand.index]);
  } else {
    columns = literals_.emplace_back(target_->row_length(), static_cast<float>(operand.value)).data();
  }
}

void Epilogue::bind() {
  sink_.data = data_of(*target_);
  if (residual_ != nullptr) sink_.residual = data_of(*residual_);
  for (const auto& [columns, view] : column_inputs_) *columns = data_of(*view);
}

}  // namespace tannin::cpu
