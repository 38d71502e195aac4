// LSTM, GRU and plain RNN layers. The product with the input is one MatMul for all steps; only what depends on the step
// before is left to the internal op "Recurrence". A cell is a sequence of one step.

#include "ir/ops/recurrent.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "ir/ops/signature.hpp"
#include "ir/ops/table.hpp"
#include "ir/ops/wide.hpp"
#include "ir/term.hpp"
#include "system/error.hpp"
#include "system/text.hpp"

namespace tannin::ir {
namespace {

constexpr int64_t rnn_gates = Recurrence::rnn_gates, gru_gates = Recurrence::gru_gates,
                  lstm_gates = Recurrence::lstm_gates;

enum class Direction { forward, reverse, both };

Direction direction_of(const Attributes& attributes) {
  return attributes.choice<Direction>("direction", {"forward", "reverse", "bidirectional"});
}

Facts infer_recurrence(const Call& call) {
  const Dims projected = dims_of_rank(call, 0, 4, "the input");
  const Dim directions = direction_of(call.attributes()) == Direction::both ? 2 : 1;
  const Dim hidden = dims_of_rank(call, 4, 3, "the recurrence weights")[2];
  const Dim width = hidden * call.attributes().integer("gates");
  dims_like(call, 0, {projected[0], directions, projected[2], width}, "the projected input");
  const Dims state =
      dims_like(call, 2, dims_like(call, 1, {projected[0], directions, hidden}, "the state"), "the state");
  dims_like(call, 3, {projected[0]}, "the lengths");
  dims_like(call, 4, {directions, width, hidden}, "the recurrence weights");
  dims_like(call, 5, {directions, hidden * 3}, "the peepholes");
  const element::Type type = shared_real_type(call, {0, 1, 2, 4, 5});
  return {{type, Dims{state[0], directions, projected[2], hidden}}, {type, state}, {type, state}};
}

/// One step in one direction.
class Cell {
 public:
  Cell(Recurrence layer, int64_t hidden, const double* r, const double* extra)
      : layer_(std::move(layer)), hidden_(hidden), r_(r), extra_(extra) {}

  bool is_reversed() const { return layer_.is_reversed; }

  void step(const double* x, double* h, double* c) const {
    const Reals old(h, h + hidden_);
    if (layer_.gates == lstm_gates) return lstm(x, old, h, c);
    if (layer_.gates == gru_gates) return gru(x, old, h);
    for (int64_t j = 0; j < hidden_; ++j) h[j] = activated(0, x[j] + dot(j, old));
  }

 private:
  double activated(int which, double x) const {
    return applied(layer_.activations[which], std::clamp(x, -layer_.clip, layer_.clip), 0.0);
  }
  double dot(int64_t row, const Reals& h) const {
    return std::transform_reduce(h.begin(), h.end(), r_ + row * hidden_, 0.0);
  }

  // c = f * c + i * g(candidate), h = o * h(c)
  void lstm(const double* x, const Reals& old, double* h, double* c) const {
    for (int64_t j = 0; j < hidden_; ++j) {
      const auto gate = [&](char name) {
        const int64_t row = layer_.place_of(name) * hidden_ + j;
        return x[row] + dot(row, old);
      };
      const double input = activated(0, gate('i') + extra_[j] * c[j]);
      const double forget = layer_.is_coupled ? 1 - input : activated(0, gate('f') + extra_[2 * hidden_ + j] * c[j]);
      c[j] = forget * c[j] + input * activated(1, gate('c'));
      h[j] = activated(0, gate('o') + extra_[hidden_ + j] * c[j]) * applied(layer_.activations[2], c[j], 0.0);
    }
  }

  // h = (1 - z) * candidate + z * h. The reset gate acts on h, or with `linear_before_reset` on its product.
  void gru(const double* x, const Reals& old, double* h) const {
    Reals reset(hidden_), damped(hidden_);
    for (int64_t j = 0; j < hidden_; ++j) {
      reset[j] = activated(0, x[hidden_ + j] + dot(hidden_ + j, old));
      damped[j] = reset[j] * old[j];
    }
    for (int64_t j = 0; j < hidden_; ++j) {
      const int64_t row = 2 * hidden_ + j;
      const double recurrent = layer_.is_linear_first ? reset[j] * (dot(row, old) + extra_[j]) : dot(row, damped);
      const double update = activated(0, x[j] + dot(j, old));
      h[j] = (1 - update) * activated(1, x[row] + recurrent) + update * old[j];
    }
  }

  Recurrence layer_;
  int64_t hidden_;
  const double* r_;
  const double* extra_;
};

void evaluate_recurrence(const Call& call, Inputs inputs, Outputs outputs) {
  const Ints sizes = sizes_of(inputs[0]);
  const int64_t directions = sizes[1], steps = sizes[2], width = sizes[3], hidden = sizes_of(inputs[1])[2];
  const Reals x = to_reals(inputs[0]), r = to_reals(inputs[4]), extra = to_reals(inputs[5]);
  const Ints lengths = to_ints(inputs[3]);
  for (const int64_t length : lengths) Recurrence::check_length(length, steps);
  Reals y(outputs[0].get_size()), h = to_reals(inputs[1]), c = to_reals(inputs[2]);
  for (int64_t line = 0; line < sizes[0] * directions && !y.empty(); ++line) {
    const int64_t direction = line % directions, length = lengths[line / directions];
    const Cell cell(recurrence_of(call, direction), hidden, &r[direction * width * hidden],
                    &extra[direction * 3 * hidden]);

    for (int64_t i = 0; i < length; ++i) {
      const int64_t at = line * steps + (cell.is_reversed() ? length - 1 - i : i);
      cell.step(&x[at * width], &h[line * hidden], &c[line * hidden]);
      std::copy_n(&h[line * hidden], hidden, &y[at * hidden]);
    }
  }
  assign(outputs[0], y);
  assign(outputs[1], h);
  assign(outputs[2], c);
}

/// `in` is x, h, c (for an LSTM), lengths, w, r, b and optionally the peepholes.
Terms sequence(const Call& call, int64_t gates, Terms in) {
  if (gates != lstm_gates) in.insert(in.begin() + 2, in[1]);
  Attributes attributes = call.attributes();
  attributes.set("gates", gates);
  const Term &r = in[5], &b = in[6];
  const Term width = r.size(1), extra_shape = concat({r.size(0), r.size(2) * 3});
  Term extra = in.size() > 7 ? in[7] : r.like(0).expanded(extra_shape);
  if (gates == gru_gates && attributes.flag("linear_before_reset")) {
    extra = b.slice(1, width, b.size(1)).apply("Tile", {b.ints({1, 3})});
  }
  const Term projected = in[0].unsqueezed({1}).matmul(in[4], true) + b.slice(1, b.ints({0}), width).unsqueezed({1});
  return projected.apply_all("Recurrence", {in[1], in[2], in[3], r, extra}, attributes);
}

template <int64_t Gates>
Values decompose_sequence(const Call& call, Graph& graph, const Values& inputs) {
  const Terms outputs = sequence(call, Gates, terms_of(graph, inputs));
  return {outputs.begin(), outputs.begin() + call.output_count()};
}

template <int64_t Gates>
Values decompose_cell(const Call& call, Graph& graph, const Values& inputs) {
  constexpr int states = Gates == lstm_gates ? 2 : 1;
  Terms in = terms_of(graph, inputs);
  const Term r = in[states + 2];
  if (in.size() == states + 3) in.push_back(r.like(0).expanded(r.size(0) + r.size(1)));
  for (size_t i = 0; i < in.size(); ++i) in[i] = in[i].unsqueezed({i <= states ? 1 : 0});
  in.insert(in.begin() + states + 1, r.integer(1).expanded(in[0].size(0)));
  const Terms outputs = sequence(call, Gates, in);
  Values results;
  for (int i = 1; i <= states; ++i) results.push_back(outputs[i].squeezed({1}));
  return results;
}

Attributes recurrent_attributes(int64_t gates, bool is_sequence) {
  Attributes all{{"activations", std::string(gates == rnn_gates   ? "tanh"
                                             : gates == gru_gates ? "sigmoid,tanh"
                                                                  : "sigmoid,tanh,tanh")},
                 {"clip", 0.0},
                 {"hidden_size", int64_t{0}}};
  if (is_sequence) all.set("direction", std::string("forward"));
  if (gates == gru_gates) all.set("linear_before_reset", false);
  if (gates == lstm_gates) {
    all.set("weights_format", std::string("fico"));
    all.set("input_forget", false);
  }
  return all;
}

template <int64_t Gates>
Op layer(std::string_view name, bool is_sequence) {
  const int states = Gates == lstm_gates ? 2 : 1;
  const int inputs = states + (is_sequence ? 5 : 4);
  return {.name = name,
          .inputs = {is_sequence ? inputs : inputs - 1, inputs + states - 1},
          .outputs = states + (is_sequence ? 1 : 0),
          .attributes = recurrent_attributes(Gates, is_sequence),
          .decompose = is_sequence ? decompose_sequence<Gates> : decompose_cell<Gates>};
}

Op recurrence() {
  Attributes attributes = recurrent_attributes(lstm_gates, true);
  attributes.set("linear_before_reset", false);
  attributes.set("gates", lstm_gates);
  return {.name = "Recurrence",
          .inputs = {6},
          .outputs = 3,
          .attributes = attributes,
          .infer = infer_recurrence,
          .evaluate = evaluate_recurrence,
          .is_internal = true};
}

const Rows rows{
    recurrence(),
    layer<rnn_gates>("RNNCell", false),
    layer<rnn_gates>("RNNSequence", true),
    layer<gru_gates>("GRUCell", false),
    layer<gru_gates>("GRUSequence", true),
    layer<lstm_gates>("LSTMCell", false),
    layer<lstm_gates>("LSTMSequence", true),
};

}  // namespace

void Recurrence::check_length(int64_t length, int64_t steps) {
  require(length >= 0 && length <= steps, "a sequence has the length {}, but there are {} steps", length, steps);
}

Recurrence recurrence_of(const Call& call, int64_t direction) {
  const Attributes& attributes = call.attributes();
  attributes.choice<int>("weights_format", {"fico", "icof", "ifco", "ifoc", "iofc"});
  Recurrence layer{.gates = attributes.integer("gates"),
                   .is_reversed = direction == 1 || direction_of(attributes) == Direction::reverse,
                   .clip = attributes.real("clip") > 0 ? attributes.real("clip") : HUGE_VAL,
                   .gate_order = attributes.text("weights_format"),
                   .is_coupled = attributes.flag("input_forget"),
                   .is_linear_first = attributes.flag("linear_before_reset")};
  const int64_t count = layer.gates == rnn_gates ? 1 : layer.gates - 1;
  const std::vector<std::string_view> names = split(attributes.text("activations"), ',');
  require(std::ssize(names) >= count, "it needs {} activations, but lists {}", count, names.size());
  for (int64_t i = 0; i < count; ++i) {
    const Attributes name{
        {"activation", std::string(names[(std::ssize(names) == 2 * count ? direction * count : 0) + i])}};
    constexpr Formula formulas[] = {Formula::sigmoid, Formula::tanh, Formula::relu};
    layer.activations[i] = formulas[name.choice<int>("activation", {"sigmoid", "tanh", "relu"})];
  }
  return layer;
}

}  // namespace tannin::ir
