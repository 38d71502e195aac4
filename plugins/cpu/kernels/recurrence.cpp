// RNN, GRU and LSTM steps. Each step is a stage whose chunks are a direction and some hidden units, so a thread meets
// the same weights at every step and keeps them in its cache.

#include <cmath>

#include "ir/ops/recurrent.hpp"
#include "plugins/cpu/family.hpp"
#include "plugins/cpu/product.hpp"
#include "plugins/cpu/weights.hpp"

namespace tannin::cpu {
namespace {

using ir::Formula;
using ir::Recurrence;
using simd::Matrix;

enum Input { projected, first_h, first_c, lengths, recurrent_weights, extra };

WeightShape shape_of_weights(const ir::Call& call) {
  const ir::Ints sizes = call.input(recurrent_weights).sizes();
  return {.groups = sizes[0] * call.attributes().integer("gates"), .inputs = sizes[2], .outputs = sizes[2]};
}

class RecurrenceJob final : public Job {
 public:
  RecurrenceJob(const Machine& machine, const Operands& operands, const PackedWeights* constant)
      : Job(machine, "recurrence"),
        inputs_(operands.inputs.begin(), operands.inputs.end()),
        outputs_(operands.outputs.begin(), operands.outputs.end()),
        batch_(inputs_[projected]->sizes[0]),
        steps_(inputs_[projected]->sizes[2]),
        hidden_(inputs_[first_h]->sizes[2]),
        weights_(constant, shape_of_weights(operands.call), inputs_[recurrent_weights], *this) {
    for (int64_t i = 0; i < inputs_[projected]->sizes[1]; ++i) cells_.push_back(recurrence_of(operands.call, i));
    const int64_t state = inputs_[first_h]->count();
    lengths_ = reserve_shared(2 * batch_);
    for (int64_t& offset : states_) offset = reserve_shared(state);
    damped_ = reserve_shared(state);
    add_stage(1, 0, [this](int64_t, float*) { start(); });

    const Panels& panels = weights_.panels();
    const double cycles = cells_[0].gates * product_cycles(batch_ + 2, hidden_ + 32, panels) / panels.count();
    const int64_t items = std::ssize(cells_) * panels.count();
    const int64_t chunks = machine.chunks_for(cycles * items, std::min<int64_t>(items, machine.threads));
    const auto add = [&](int64_t step, void (RecurrenceJob::*run)(const Piece&) const) {
      add_stage(chunks, tiles * batch_ * panels.widest(), [=, this, &panels](int64_t chunk, float* scratch) {
        const Range own = part_of(items, chunks, chunk);
        // To and fro, so that a step starts with the weights that the last one left in cache.
        for (int64_t i = 0; i < own.size(); ++i) {
          const int64_t item = step % 2 == 0 ? own.first + i : own.last - 1 - i;
          (this->*run)(Piece(*this, step, item / panels.count(), item % panels.count(), scratch));
        }
      });
    };
    for (int64_t step = 0; step < steps_; ++step) {
      const int64_t gates = cells_[0].gates;
      if (gates == Recurrence::gru_gates && !cells_[0].is_linear_first) add(step, &RecurrenceJob::damp);
      add(step, gates == Recurrence::lstm_gates  ? &RecurrenceJob::lstm
                : gates == Recurrence::gru_gates ? &RecurrenceJob::gru
                                                 : &RecurrenceJob::rnn);
    }
    add_stage(1, 0,
              [=, this](int64_t, float*) { std::copy_n(shared(states_[steps_ % 2]), state, data_of(*outputs_[1])); });
  }

 private:
  // Tiles of [batch][a panel's units] in scratch.
  static constexpr int tiles = 5;

  // One step of one direction for one panel of hidden units.
  class Piece {
   public:
    Piece(const RecurrenceJob& job, int64_t step, int64_t direction, int64_t panel, float* scratch)
        : cell(job.cells_[direction]),
          job_(job),
          step_(step),
          time_(cell.is_reversed ? job.steps_ - 1 - step : step),
          direction_(direction),
          panel_(panel),
          units_(job.weights_.panels().columns(panel)),
          scratch_(scratch) {}

    Matrix tile(int index) const {
      return {scratch_ + index * job_.batch_ * job_.weights_.panels().widest(), units_.size()};
    }
    Matrix state(const float* all) const {
      return {all + direction_ * job_.hidden_ + units_.first, std::ssize(job_.cells_) * job_.hidden_};
    }
    const float* old_h() const { return job_.shared(job_.states_[step_ % 2]); }
    Matrix extra_of(int index) const {
      return {data_of(*job_.inputs_[extra]) + (direction_ * 3 + index) * job_.hidden_ + units_.first, 0};
    }

    Matrix input_of(int64_t gate) const {
      const int64_t width = cell.gates * job_.hidden_;
      return {data_of(*job_.inputs_[projected]) + (direction_ * job_.steps_ + time_) * width + gate * job_.hidden_ +
                  units_.first,
              std::ssize(job_.cells_) * job_.steps_ * width};
    }

    /// h r^T + addend, in a tile.
    Matrix product(int index, int64_t gate, const float* h, Matrix addend) const {
      const Matrix result = tile(index);
      // The weights are in cache from the step before, so none are fetched ahead.
      simd::gemm({.rows = job_.batch_,
                  .columns = units_.size(),
                  .depth = job_.hidden_,
                  .a = h + direction_ * job_.hidden_,
                  .a_stride = state(h).stride,
                  .b = job_.weights_.at(direction_ * cell.gates + gate, panel_),
                  .format = job_.weights_.packing().format(),
                  .c = {.data = const_cast<float*>(result.data),
                        .stride = result.stride,
                        .residual = addend.data,
                        .residual_stride = addend.stride}});
      return result;
    }
    Matrix gate(int index, int64_t gate) const { return product(index, gate, old_h(), input_of(gate)); }

    Matrix set(Matrix result, Formula formula, Matrix a, Matrix b = {}, Matrix c = {}) const {
      const Matrix arguments[] = {a, b, c};
      simd::loop_of(formula)(arguments, job_.batch_, units_.size(), const_cast<float*>(result.data), result.stride);
      return result;
    }
    /// x = formula(x, b)
    Matrix update(Matrix x, Formula formula, Matrix b = {}) const { return set(x, formula, x, b); }

    Matrix activate(Matrix x, int which) const {
      const float bounds[] = {static_cast<float>(-cell.clip), static_cast<float>(cell.clip)};
      if (std::isfinite(cell.clip)) set(x, Formula::clamp, x, {bounds, 0, true}, {bounds + 1, 0, true});
      return update(x, cell.activations[which]);
    }

    /// A sequence that has no such step keeps its state.
    void keep(Matrix h, Matrix c = {}) const {
      const auto row_of = [](Matrix x, int64_t row) { return const_cast<float*>(x.data) + row * x.stride; };
      const Matrix y{data_of(*job_.outputs_[0]) + (direction_ * job_.steps_ + time_) * job_.hidden_ + units_.first,
                     std::ssize(job_.cells_) * job_.steps_ * job_.hidden_};
      for (int64_t row = 0; row < job_.batch_; ++row) {
        const bool exists = time_ < job_.sequence_lengths()[row];
        const auto copy = [&](Matrix from, Matrix to) {
          std::copy_n(row_of(from, row), units_.size(), row_of(to, row));
        };
        copy(exists ? h : state(old_h()), state(job_.shared(job_.states_[1 - step_ % 2])));
        if (!exists) {
          std::fill_n(row_of(y, row), units_.size(), 0.0F);
          continue;
        }
        copy(h, y);
        if (c.data != nullptr) copy(c, state(data_of(*job_.outputs_[2])));
      }
    }

    const Recurrence& cell;

   private:
    const RecurrenceJob& job_;
    int64_t step_;
    int64_t time_;
    int64_t direction_;
    int64_t panel_;
    Range units_;
    float* scratch_;
  };

  std::span<int64_t> sequence_lengths() const {
    return {reinterpret_cast<int64_t*>(shared(lengths_)), static_cast<size_t>(batch_)};
  }

  void start() const {
    ir::load(inputs_[lengths]->type, data_of<void>(*inputs_[lengths]), 0, sequence_lengths());
    for (const int64_t length : sequence_lengths()) Recurrence::check_length(length, steps_);
    std::copy_n(data_of(*inputs_[first_h]), inputs_[first_h]->count(), shared(states_[0]));
    std::copy_n(data_of(*inputs_[first_c]), inputs_[first_c]->count(), data_of(*outputs_[2]));
  }

  void rnn(const Piece& p) const { p.keep(p.activate(p.gate(1, 0), 0)); }

  // c = f * c + i * g(candidate), h = o * h(c)
  void lstm(const Piece& p) const {
    static constexpr float one = 1;
    const Matrix old = p.state(data_of(*outputs_[2]));
    const auto opened = [&](int tile, char name, int peephole, Matrix c) {
      return p.activate(p.update(p.gate(tile, p.cell.place_of(name)), Formula::add,
                                 p.set(p.tile(0), Formula::multiply, p.extra_of(peephole), c)),
                        0);
    };
    const Matrix input = opened(1, 'i', 0, old);
    const Matrix c =
        p.cell.is_coupled ? p.set(p.tile(2), Formula::subtract, {&one, 0, true}, input) : opened(2, 'f', 2, old);
    const Matrix candidate = p.activate(p.gate(3, p.cell.place_of('c')), 1);
    p.update(p.update(c, Formula::multiply, old), Formula::add, p.update(candidate, Formula::multiply, input));
    const Matrix output = opened(4, 'o', 1, c);
    p.keep(p.update(output, Formula::multiply, p.set(p.tile(0), p.cell.activations[2], c)), c);
  }

  void damp(const Piece& p) const {
    p.set(p.state(shared(damped_)), Formula::multiply, p.activate(p.gate(1, 1), 0), p.state(p.old_h()));
  }

  // h = candidate + z * (h - candidate)
  void gru(const Piece& p) const {
    const Matrix candidate = p.cell.is_linear_first ? p.product(2, 2, p.old_h(), p.extra_of(0))
                                                    : p.product(2, 2, shared(damped_), p.input_of(2));
    if (p.cell.is_linear_first)
      p.update(p.update(candidate, Formula::multiply, p.activate(p.gate(1, 1), 0)), Formula::add, p.input_of(2));
    const Matrix change = p.set(p.tile(3), Formula::subtract, p.state(p.old_h()), p.activate(candidate, 1));
    p.keep(p.update(candidate, Formula::add, p.update(change, Formula::multiply, p.activate(p.gate(1, 0), 0))));
  }

  std::vector<const View*> inputs_;
  std::vector<const View*> outputs_;
  int64_t batch_;
  int64_t steps_;
  int64_t hidden_;
  Weights weights_;
  std::vector<Recurrence> cells_;
  int64_t lengths_;
  /// h before and after a step, by turns.
  std::array<int64_t, 2> states_;
  /// A GRU's h times its reset gate.
  int64_t damped_;
};

Recipe create(const ir::Call& call, WeightStore& store) {
  const auto& constant = call.input(recurrent_weights).constant;
  const PackedWeights* r = constant ? &store.add(constant, shape_of_weights(call), {.may_stay_half = true}) : nullptr;
  return {.prepare = [r](const Machine& m,
                         const Operands& operands) { return std::make_unique<RecurrenceJob>(m, operands, r); },
          .kept_input = constant ? recurrent_weights : -1,
          .takes_row_strides = false};
}

}  // namespace

const Family recurrence_family{
    [](const ir::Call& call) { return call.node().is("Recurrence") && takes_floats(call, 3); }, create};

}  // namespace tannin::cpu
