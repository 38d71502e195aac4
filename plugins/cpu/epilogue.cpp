#include "plugins/cpu/epilogue.hpp"

#include <cmath>

namespace tannin::cpu {
namespace {

using ir::Formula;
using ir::Operand;
using Activation = simd::Sink::Activation;

// The first `steps` of a chain, as the parts of a Sink.
struct Prefix {
  size_t steps = 0;
  const Operand* scale = nullptr;
  const Operand* bias = nullptr;
  const Operand* residual = nullptr;
  const Operand* slope = nullptr;
  simd::Sink activation;
};

class Matcher {
 public:
  Matcher(const ir::Chain& chain, ir::Dims output, std::function<ir::Dims(int)> dims_of_input)
      : chain_(chain), output_(std::move(output)), dims_of_input_(std::move(dims_of_input)) {}

  Prefix match() {
    prefix_.scale = take(Formula::multiply, &Matcher::is_per_column);
    prefix_.bias = take(Formula::add, &Matcher::is_per_column);
    prefix_.residual = take(Formula::add, &Matcher::is_whole);
    prefix_.slope = take(Formula::leaky_relu, &Matcher::is_per_column);
    if (prefix_.slope != nullptr) {
      prefix_.activation.activation = Activation::leaky;
    } else if (is_next(Formula::hswish)) {
      take_activation({.activation = Activation::hswish});
    } else if (is_next(Formula::relu)) {
      take_activation({.activation = Activation::clamp, .low = 0, .high = INFINITY});
    } else if (is_next(Formula::clamp) && is_number(argument(1)) && is_number(argument(2))) {
      take_activation({.activation = Activation::clamp,
                       .low = static_cast<float>(argument(1).value),
                       .high = static_cast<float>(argument(2).value)});
    }
    return prefix_;
  }

 private:
  const Operand& argument(int index) const { return chain_[prefix_.steps].arguments[index]; }

  // Whether the next step is `formula` of the value so far, which nothing else reads.
  bool is_next(Formula formula) const {
    if (prefix_.steps == chain_.size() || chain_[prefix_.steps].formula != formula) return false;
    const auto is_so_far = [&](const Operand& x) {
      return prefix_.steps == 0 ? x.kind == Operand::Kind::head
                                : x.kind == Operand::Kind::step && x.index + 1 == prefix_.steps;
    };
    int64_t uses = 0;
    for (const ir::Instruction& step : chain_) uses += std::ranges::count_if(step.arguments, is_so_far);
    return uses == 1 && is_so_far(argument(0));
  }

  const Operand* take(Formula formula, bool (Matcher::*fits)(const Operand&) const) {
    return is_next(formula) && (this->*fits)(argument(1)) ? &chain_[prefix_.steps++].arguments[1] : nullptr;
  }

  void take_activation(const simd::Sink& activation) {
    prefix_.activation = activation;
    ++prefix_.steps;
  }

  static bool is_number(const Operand& x) { return x.kind == Operand::Kind::literal && !std::isnan(x.value); }

  bool is_per_column(const Operand& x) const {
    if (x.kind != Operand::Kind::input) return x.kind == Operand::Kind::literal;
    const ir::Dims dims = dims_of_input_(x.index);
    return !dims.empty() && !output_.empty() && same(dims.back(), output_.back()) &&
           std::all_of(dims.begin(), dims.end() - 1, [](const ir::Dim& dim) { return dim.is(1); });
  }

  bool is_whole(const Operand& x) const {
    return x.kind == Operand::Kind::input && same(dims_of_input_(x.index), output_);
  }

  const ir::Chain& chain_;
  ir::Dims output_;
  std::function<ir::Dims(int)> dims_of_input_;
  Prefix prefix_;
};

}  // namespace

bool Epilogue::can_apply(const ir::Chain& chain) {
  return chain.back().type == element::f32 && Interpreter::can_run(chain);
}

std::optional<int> Epilogue::overwritable_input(const ir::Node& node) {
  const auto has_rank = [](ir::Value input) { return input.fact().shape.has_value(); };
  if (node.epilogue_inputs == 0 || !node.outputs[0].fact.shape || !std::ranges::all_of(node.inputs, has_rank))
    return {};
  const Prefix prefix =
      Matcher(node.epilogue, node.outputs[0].fact.dims(), [&](int i) { return node.inputs[i].fact().dims(); }).match();
  // With a bias before it, or alone, the residual is in the sink at any size: as the bias if there is only one row.
  if (prefix.residual == nullptr || prefix.steps < node.epilogue.size()) return {};
  return prefix.residual->index;
}

Epilogue::Epilogue(const Operands& operands) : output_(*operands.outputs[0]) {
  const ir::Chain& chain = operands.call.node().epilogue;
  const Prefix prefix =
      Matcher(chain, ir::to_dims(output_.sizes), [&](int i) { return ir::to_dims(operands.inputs[i]->sizes); }).match();
  const auto columns_of = [&](const Operand* x) -> Columns {
    if (x == nullptr) return {};
    if (x->kind == Operand::Kind::input) return {operands.inputs[x->index]};
    return {nullptr, std::vector<float>(output_.row_length(), static_cast<float>(x->value))};
  };
  activation_ = prefix.activation;

  scale_ = columns_of(prefix.scale);
  bias_ = columns_of(prefix.bias);
  slope_ = columns_of(prefix.slope);
  if (prefix.residual != nullptr) residual_ = operands.inputs[prefix.residual->index];
  // Two tiles of a GEMM.
  const int64_t rows = rows_ahead(output_, 12);
  activation_.data_ahead = rows * output_.row_stride;
  if (residual_ != nullptr) activation_.residual_ahead = rows * residual_->row_stride;
  if (prefix.steps < chain.size()) rest_.emplace(chain, prefix.steps, operands, false);
}

simd::Sink Epilogue::sink() const {
  simd::Sink sink = activation_;
  sink.data = data_of(output_);
  sink.stride = output_.row_stride;
  sink.scale = scale_.data();
  sink.bias = bias_.data();
  sink.slope = slope_.data();
  if (residual_ != nullptr) {
    sink.residual = data_of(*residual_);
    sink.residual_stride = residual_->row_stride;
  }
  return sink;
}

}  // namespace tannin::cpu
