#include "plugins/cpu/steps.hpp"

#include <cmath>

namespace tannin::cpu {
namespace {

using ir::Formula;
using ir::Operand;
using Kind = simd::Program::Step::Kind;

bool is_number(const Operand& x) { return x.kind == Operand::Kind::literal && !std::isnan(x.value); }

class Reader {
 public:
  Reader(const ir::Chain& chain, const EpilogueShapes& shapes) : chain_(chain), shapes_(shapes) {}

  SinkSteps read() {
    SinkSteps found;
    while (std::optional<SinkStep> step = next()) {
      step->end = place_;
      found.steps.push_back(*step);
    }
    // A store rounds, where a conversion to an integer would truncate.
    const bool is_rounded = !found.steps.empty() && found.steps.back().step.kind == Kind::round_u8;
    if (place_ + 1 == chain_.size() && follows(place_, value_) && chain_[place_].formula == Formula::convert) {
      found.are_complete = chain_[place_].type == element::bf16 || (chain_[place_].type == element::u8 && is_rounded);
    } else {
      found.are_complete = place_ == chain_.size();
    }
    return found;
  }

 private:
  static constexpr int head = -1;

  static bool is(const Operand& x, int value) {
    return value == head ? x.kind == Operand::Kind::head : x.kind == Operand::Kind::step && x.index == value;
  }

  // Whether this argument of the step is the only reader of the value.
  bool follows(size_t step, int value, size_t argument = 0) const {
    int64_t uses = 0;
    for (const ir::Instruction& each : chain_)
      uses += std::ranges::count_if(each.arguments, [=](const Operand& x) { return is(x, value); });
    return uses == 1 && step < chain_.size() && argument < chain_[step].arguments.size() &&
           is(chain_[step].arguments[argument], value);
  }

  std::optional<SinkStep> next() {
    size_t place = place_;
    std::optional<SinkStep> step = follows(place, value_) ? plain_step(chain_[place]) : narrow_residual(place);
    if (!step || (step->residual != nullptr && std::exchange(has_residual_, true))) return std::nullopt;
    value_ = static_cast<int>(place);
    place_ = place + 1;
    return step;
  }

  bool is_rounded_next() const {
    const size_t next = place_ + 1;
    return follows(next, static_cast<int>(place_)) &&
           (chain_[next].formula == Formula::round_bf16 || chain_[next].type == element::bf16);
  }

  std::optional<SinkStep> plain_step(const ir::Instruction& instruction) const {
    const std::vector<Operand>& x = instruction.arguments;
    const auto by_column = [&](Kind kind) {
      return shapes_.is_per_column(x[1]) ? std::optional(SinkStep{{kind}, &x[1]}) : std::nullopt;
    };
    switch (instruction.formula) {
      case Formula::multiply: return by_column(Kind::multiply);
      case Formula::leaky_relu: return by_column(Kind::leaky);
      case Formula::add:
        // With one row, a residual is also a bias, and counts as that unless there has just been one.
        if (!shapes_.is_whole(x[1]) ||
            (shapes_.is_per_column(x[1]) && (value_ == head || chain_[value_].formula != Formula::add)))
          return by_column(Kind::add);
        return SinkStep{.step = {Kind::residual}, .residual = &x[1]};
      case Formula::relu: return SinkStep{{.kind = Kind::clamp, .low = 0, .high = INFINITY}};
      case Formula::clamp:
        if (!is_number(x[1]) || !is_number(x[2])) return std::nullopt;
        return SinkStep{
            {.kind = Kind::clamp, .low = static_cast<float>(x[1].value), .high = static_cast<float>(x[2].value)}};
      case Formula::hswish: return SinkStep{{Kind::hswish}};
      case Formula::round_u8: return SinkStep{{Kind::round_u8}};
      case Formula::round_bf16: return SinkStep{{Kind::round_bf16}};
      case Formula::round_f16: return SinkStep{{Kind::round_f16}};
      case Formula::convert: return std::nullopt;
      default:
        if (x.size() > 1 || instruction.type != element::f32) return std::nullopt;
        return SinkStep{{.kind = Kind::function,
                         .function = (is_rounded_next() ? simd::rough_loop_of : simd::loop_of)(instruction.formula)}};
    }
  }

  // value + (convert(residual) * operand + shift), where the last two are optional. Leaves `place` at the sum.
  std::optional<SinkStep> narrow_residual(size_t& place) const {
    if (place >= chain_.size() || chain_[place].formula != Formula::convert || chain_[place].type != element::f32)
      return std::nullopt;
    const Operand& residual = chain_[place++].arguments[0];
    if (!shapes_.is_whole(residual) || (residual.type != element::u8 && residual.type != element::bf16))
      return std::nullopt;
    const auto take = [&](Formula formula) -> const Operand* {
      const bool fits = follows(place, static_cast<int>(place) - 1) && chain_[place].formula == formula &&
                        shapes_.is_per_column(chain_[place].arguments[1]);
      return fits ? &chain_[place++].arguments[1] : nullptr;
    };
    const SinkStep step{{Kind::residual}, take(Formula::multiply), take(Formula::add), &residual};
    const bool is_added = follows(place, value_) && follows(place, static_cast<int>(place) - 1, 1) &&
                          chain_[place].formula == Formula::add;
    return is_added ? std::optional(step) : std::nullopt;
  }

  const ir::Chain& chain_;
  const EpilogueShapes& shapes_;
  size_t place_ = 0;
  int value_ = head;
  bool has_residual_ = false;
};

}  // namespace

bool EpilogueShapes::is_per_column(const Operand& x) const {
  if (x.kind != Operand::Kind::input) return x.kind == Operand::Kind::literal;
  const ir::Dims dims = of_input(x.index);
  return !dims.empty() && !output.empty() && same(dims.back(), output.back()) &&
         std::all_of(dims.begin(), dims.end() - 1, [](const ir::Dim& dim) { return dim.is(1); });
}

bool EpilogueShapes::is_whole(const Operand& x) const {
  return x.kind == Operand::Kind::input && same(of_input(x.index), output);
}

SinkSteps sink_steps_of(const ir::Chain& chain, const EpilogueShapes& shapes) { return Reader(chain, shapes).read(); }

}  // namespace tannin::cpu
