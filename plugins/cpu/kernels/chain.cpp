// A fused chain of element-wise ops.

#include "plugins/cpu/epilogue.hpp"
#include "plugins/cpu/family.hpp"
#include "plugins/cpu/words.hpp"

namespace tannin::cpu {
namespace {

class InterpretedJob final : public Job {
 public:
  InterpretedJob(const Machine& machine, const Operands& operands)
      : Job(machine, "chain"), interpreter_(operands.call.node().epilogue, 0, operands, nullptr) {
    constexpr int64_t piece = 1024;
    const int64_t columns = interpreter_.columns();
    const int64_t pieces = ceil_div(columns, piece);
    const double cycles = vectors_in(std::min(columns, piece)) * (interpreter_.steps() + 2) * 2.0;
    add_loop(interpreter_.rows() * pieces, cycles, 0, [=, this](Range items, float*) {
      while (items.size() > 0) {
        const int64_t first = items.first % pieces;
        const int64_t taken = std::min(pieces - first, items.size());
        const int64_t rows = taken == pieces ? items.size() / pieces : 1;
        interpreter_.run({items.first / pieces, rows, {first * piece, std::min(columns, (first + taken) * piece)}});
        items.first += rows * taken;
      }
    });
  }

 private:
  Interpreter interpreter_;
};

// The chain as the epilogue of a copy of the input that it starts from.
struct Tail {
  int input;
  ir::Chain steps;
};

// One step is one pass in the interpreter too.
std::optional<Tail> tail_of(const ir::Chain& chain) {
  const ir::Operand start = chain[0].arguments[0];
  const bool is_widened = start.type != element::f32;
  if (chain.size() == 1 || start.kind != ir::Operand::Kind::input || !is_readable(start.type)) return std::nullopt;
  if (is_widened && (chain[0].formula != ir::Formula::convert || chain[0].type != element::f32)) return std::nullopt;
  const ir::Operand head = ir::Operand::head(element::f32);
  ir::Chain steps(chain.begin() + (is_widened ? 1 : 0), chain.end());
  if (!is_widened) steps[0].arguments[0] = head;
  for (ir::Instruction& step : steps) {
    for (ir::Operand& argument : step.arguments) {
      if (is_widened && argument.kind == ir::Operand::Kind::step && argument.index-- == 0) argument = head;
    }
    const bool commutes = step.formula == ir::Formula::add || step.formula == ir::Formula::multiply;
    if (commutes && step.arguments[0].kind == ir::Operand::Kind::input) std::swap(step.arguments[0], step.arguments[1]);
  }
  return Tail{start.index, steps};
}

class OnePassJob final : public Job {
 public:
  // Shorter rows would leave lanes idle, and longer ones threads.
  static bool fits(const Tail& tail, const Operands& operands) {
    const View& output = *operands.outputs[0];
    return output.row_length() >= simd::lanes && output.row_length() <= 4096 &&
           operands.inputs[tail.input]->sizes == output.sizes && Epilogue::is_one_pass(tail.steps, operands);
  }

  OnePassJob(const Machine& machine, const Operands& operands, const Tail& tail)
      : Job(machine, "chain"), epilogue_(*this, operands, tail.steps, true) {
    const View& input = *operands.inputs[tail.input];
    const int64_t columns = input.row_length();
    add_loop(input.count() / columns, 4.0 * vectors_in(columns), 0, [=, this, &input](Range rows, float*) {
      static constexpr float zero = 0, one = 1;
      simd::standardize(rows_of(input, rows.first), rows.size(), columns, {&zero, 0, true}, {&one, 0, true},
                        epilogue_.sink().from(rows.first, 0));
    });
  }

 private:
  Epilogue epilogue_;
};

Recipe create(const ir::Call& call, WeightStore& /*store*/) {
  const auto prepare = [tail = tail_of(call.node().epilogue)](const Machine& machine,
                                                              const Operands& operands) -> std::unique_ptr<Job> {
    if (tail && OnePassJob::fits(*tail, operands)) return std::make_unique<OnePassJob>(machine, operands, *tail);
    return std::make_unique<InterpretedJob>(machine, operands);
  };
  return {.prepare = prepare, .overwritable_inputs = static_cast<int>(call.node().inputs.size())};
}

}  // namespace

const Family chain_family{
    .supports =
        [](const ir::Call& call) { return call.node().is("Chain") && Interpreter::can_run(call.node().epilogue); },
    .create = create};

}  // namespace tannin::cpu
