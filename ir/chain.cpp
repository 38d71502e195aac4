#include "ir/chain.hpp"

#include <algorithm>

#include "ir/elements.hpp"
#include "ir/formula.hpp"
#include "system/error.hpp"
#include "system/text.hpp"

namespace tannin::ir {
namespace {

// Three arguments of this many wide values fit the first-level cache.
constexpr int64_t largest_tile = 1024;

/// Reads a tensor as if it were broadcast to the output's shape.
class Source {
 public:
  Source(const Tensor& tensor, const Ints& full) : tensor_(tensor) {
    const Ints own = sizes_of(tensor);
    require(own.size() <= full.size(), "An operand of rank {} cannot broadcast to rank {}.", own.size(), full.size());
    int64_t stride = 1;
    for (size_t back = 1; back <= full.size(); ++back) {
      const int64_t size = full[full.size() - back];
      const int64_t own_size = back <= own.size() ? own[own.size() - back] : 1;
      require(own_size == size || own_size == 1, "An axis of size {} cannot broadcast to {}.", own_size, size);
      if (size == 1) continue;
      if (axes_.empty() || (axes_.back().stride == 0) != (own_size == 1))
        axes_.push_back({1, own_size == 1 ? 0 : stride});
      axes_.back().size *= size;
      stride *= own_size;
    }
    if (axes_.empty()) axes_.push_back({1, 0});
  }

  template <typename Wide>
  void read(int64_t first, std::span<Wide> values) const {
    const Axis row = axes_.front();
    while (!values.empty()) {
      const std::span<Wide> run = values.first(std::min(std::ssize(values), row.size - first % row.size));
      load(tensor_.get_element_type(), tensor_.data(), position_of(first), row.stride == 0 ? run.first(1) : run);
      if (row.stride == 0) std::ranges::fill(run, run.front());
      first += std::ssize(run);
      values = values.subspan(run.size());
    }
  }

 private:
  struct Axis {
    int64_t size;
    int64_t stride;
  };

  int64_t position_of(int64_t index) const {
    int64_t position = 0;
    for (const Axis& axis : axes_) {
      position += index % axis.size * axis.stride;
      index /= axis.size;
    }
    return position;
  }

  Tensor tensor_;
  /// Innermost first, with neighbours merged.
  std::vector<Axis> axes_;
};

/// Runs a chain tile by tile. Each step keeps its tile in its own type, which rounds it as a tensor would.
class Interpreter {
 public:
  Interpreter(const Chain& chain, const Tensor& head, std::span<const Tensor> inputs, const Tensor& output)
      : chain_(chain), output_(output), tile_(std::min<int64_t>(output.get_size(), largest_tile)) {
    const Ints sizes = sizes_of(output);
    for (const Instruction& instruction : chain) {
      std::vector<Source>& sources = sources_.emplace_back();
      for (const Operand& x : instruction.arguments) {
        switch (x.kind) {
          case Operand::Kind::head: sources.emplace_back(head, sizes); break;
          case Operand::Kind::input: sources.emplace_back(inputs[x.index], sizes); break;
          case Operand::Kind::step: sources.emplace_back(steps_[x.index], Ints{tile_}); break;
          case Operand::Kind::literal: sources.emplace_back(make_tensor(x.type, {}, Reals{x.value}), sizes); break;
        }
      }
      steps_.push_back(&instruction == &chain.back() ? output : make_tensor(instruction.type, {tile_}));
    }
  }

  void run() {
    const int64_t total = output_.get_size();
    for (int64_t first = 0; first < total; first += tile_) {
      for (size_t step = 0; step < chain_.size(); ++step) run_step(step, first, std::min(tile_, total - first));
    }
  }

 private:
  void run_step(size_t step, int64_t first, int64_t count) {
    const Instruction& instruction = chain_[step];
    const Definition& definition = definition_of(instruction.formula);
    const element::Type type = instruction.arguments.back().type;
    if (type.is_integral() && instruction.type.is_integral() && definition.on_integers != nullptr) {
      const WideInteger mask = type == element::u64 ? WideInteger{UINT64_MAX} : -1;
      apply(step, first, count, ints_, [&](int64_t x, int64_t y, int64_t z) {
        return static_cast<int64_t>(definition.on_integers(x & mask, y & mask, z & mask));
      });
    } else {
      require(definition.on_reals != nullptr, "{} needs integers, not {}.", definition.name, type);
      apply(step, first, count, reals_, definition.on_reals);
    }
  }

  template <typename Wide, typename Function>
  void apply(size_t step, int64_t first, int64_t count, std::vector<Wide>& room, const Function& function) {
    const Instruction& instruction = chain_[step];
    room.resize(3 * tile_);
    const auto argument = [&](size_t index) { return std::span(room).subspan(index * tile_, count); };
    for (size_t i = 0; i < instruction.arguments.size(); ++i) {
      sources_[step][i].read(instruction.arguments[i].kind == Operand::Kind::step ? 0 : first, argument(i));
    }
    const std::span<Wide> x = argument(0), y = argument(1), z = argument(2);
    for (int64_t i = 0; i < count; ++i) x[i] = function(x[i], y[i], z[i]);
    store<Wide>(instruction.type, steps_[step].data(), step + 1 == chain_.size() ? first : 0, x);
  }

  const Chain& chain_;
  Tensor output_;
  int64_t tile_;
  /// By step, then by argument.
  std::vector<std::vector<Source>> sources_;
  std::vector<Tensor> steps_;
  Reals reals_;
  Ints ints_;
};

}  // namespace

void evaluate(const Chain& chain, const Tensor& head, std::span<const Tensor> inputs, const Tensor& output) {
  if (output.get_size() != 0) Interpreter(chain, head, inputs, output).run();
}

std::string to_string(const Chain& chain) {
  return join(chain, "+", [](const Instruction& instruction) { return name_of(instruction.formula); });
}

}  // namespace tannin::ir
