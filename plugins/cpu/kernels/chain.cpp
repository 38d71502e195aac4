// A fused chain of element-wise ops.

#include "plugins/cpu/family.hpp"
#include "plugins/cpu/interpreter.hpp"

namespace tannin::cpu {
namespace {

class ChainJob final : public Job {
 public:
  ChainJob(const Machine& machine, const Operands& operands)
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

}  // namespace

const Family chain_family{
    .supports =
        [](const ir::Call& call) { return call.node().is("Chain") && Interpreter::can_run(call.node().epilogue); },
    .create = [](const ir::Call& call, WeightStore&) -> Recipe {
      return {.prepare = prepare<ChainJob>, .overwritable_inputs = static_cast<int>(call.node().inputs.size())};
    }};

}  // namespace tannin::cpu
