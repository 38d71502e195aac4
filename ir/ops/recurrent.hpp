#pragma once

#include <array>

#include "ir/op.hpp"

namespace tannin::ir {

/// The internal op "Recurrence": the part of an RNN, GRU or LSTM layer that depends on the step before.
/// Inputs: projected [batch, directions, steps, gates * hidden], h and c [batch, directions, hidden], lengths [batch],
/// r [directions, gates * hidden, hidden], and extra [directions, 3 * hidden]: an LSTM's peepholes (input, output,
/// forget), or first a GRU's recurrent bias. Outputs: y [batch, directions, steps, hidden], h and c.
/// Steps beyond a sequence's length give zeros.
struct Recurrence {
  static constexpr int64_t rnn_gates = 1, gru_gates = 3, lstm_gates = 4;

  /// Where an LSTM's gate, which is one of "ifco", stands.
  int64_t place_of(char gate) const { return static_cast<int64_t>(gate_order.find(gate)); }
  /// Throws unless a sequence of so many steps can have this length.
  static void check_length(int64_t length, int64_t steps);

  int64_t gates;
  bool is_reversed;
  /// For the gates, the candidate and an LSTM's output.
  std::array<Formula, 3> activations;
  /// The bound on what goes into the first two. It may be infinite.
  double clip;
  std::string gate_order;
  /// An LSTM's forget gate is 1 minus its input gate.
  bool is_coupled;
  /// A GRU's reset gate acts on the product with h, and not on h.
  bool is_linear_first;
};

/// For one direction of a call of Recurrence.
Recurrence recurrence_of(const Call& call, int64_t direction);

}  // namespace tannin::ir
