// Recurrent layers, Fourier transforms and random numbers.

#include <bit>
#include <numbers>

#include "frontend/onnx/step.hpp"
#include "system/error.hpp"

namespace tannin::frontend::onnx {
namespace {

using ir::concat;
using S = const Step&;

// (x, w, r, b, lengths, h, c, peepholes). ONNX has time first unless `layout` is set, and two biases for each gate.
Terms recurrent(S s, std::string_view op, ir::Attributes attributes) {
  const bool is_batch_first = s.flag("layout"), is_lstm = op == "LSTMSequence";
  const auto batch_first = [&](const Term& x) { return is_batch_first ? x : x.transposed({1, 0, 2}); };
  const Term x = batch_first(s[0]), r = s[2];
  require(r.rank() == 3, "R is {}, but must have rank 3.", r.fact());
  const auto state = [&](int input) {
    return s.has(input) ? batch_first(s[input]) : x.like(0).expanded(concat({x.size(0), r.size(0), r.size(2)}));
  };
  const Terms biases = (s.has(3) ? s[3] : x.like(0).expanded(concat({r.size(0), r.size(1) * 2}))).split(1, 2);
  Term bias = biases[0] + biases[1];
  if (s.flag("linear_before_reset")) {
    const Terms sums = bias.split(1, 3);
    bias = concat({sums[0], sums[1], biases[0].split(1, 3)[2], biases[1].split(1, 3)[2]}, 1);
  }
  // An LSTM's gates go from the order iofc to fico.
  const auto ordered = [&](const Term& gates) {
    const Terms parts = is_lstm ? gates.split(1, 4) : Terms();
    return is_lstm ? concat({parts[2], parts[0], parts[3], parts[1]}, 1) : gates;
  };
  ir::Values inputs{state(5), s.has(4) ? s[4] : x.size(1).expanded(x.size(0)), ordered(s[1]), ordered(r),
                    ordered(bias)};
  if (is_lstm) inputs.insert(inputs.begin() + 1, state(6));
  if (is_lstm && s.has(7)) inputs.push_back(s[7]);
  attributes.set("direction", s.text("direction", "forward"));
  attributes.set("hidden_size", s.integer("hidden_size", r.dims().back().min()));
  attributes.set("clip", s.real("clip", 0));
  if (s.attribute("activations") != nullptr) attributes.set("activations", s.text("activations", ""));
  Terms outputs = x.apply_all(op, inputs, attributes);
  outputs[0] = outputs[0].transposed(is_batch_first ? Ints{0, 2, 1, 3} : Ints{2, 1, 0, 3});
  for (Term& last : std::span(outputs).subspan(1)) last = batch_first(last);
  return outputs;
}

/// ONNX gives a real signal a last axis of one.
Term as_complex(const Term& x) {
  const Term none = x.shape() * 0;
  return x.padded(none, concat({none.slice(0, 0, -1), 2 - x.size(-1)}));
}

Term transformed(const Term& x, const Term& axis, const Term& length, bool is_inverse, bool is_one_sided) {
  const ir::Values options{axis, length ? length.to(element::i64).viewed({1}) : x.ints({-1})};
  if (is_inverse && is_one_sided) return as_complex(x).apply("IRDFT", options).unsqueezed({-1});
  const Term full = as_complex(x).apply(is_inverse ? "IDFT" : "DFT", options);
  return is_one_sided ? full.apply("Slice", {x.ints({0}), full.shape().gather(axis) / 2 + 1, x.ints({1}), axis}) : full;
}

// A negative axis counts the last one too.
Term dft(S s) {
  const Term axis = s.list(2, "axis", {s.opset() < 20 ? 1 : -2}).viewed({1}).apply("FloorMod", {s[0].shape().shape()});
  return transformed(s[0], axis, s.optional(1), s.flag("inverse"), s.flag("onesided"));
}

// (signal [batch, samples, 1 or 2], step, window, frame length)
Term stft(S s) {
  const Term x = s[0].rank() == 2 ? s[0].unsqueezed({2}) : s[0], step = s[1].to(element::i64);
  const Term length = s.has(3) ? s[3].to(element::i64) : s[2].size(0);
  const Term starts = ((x.size(1) - length) / step + 1).iota() * step;
  const Term frames = x.gather(starts.unsqueezed({1}) + length.iota(), 1);
  return transformed(s.has(2) ? frames * s[2].unsqueezed({1}) : frames, s.vector({2}), {}, false,
                     s.flag("onesided", true));
}

// a - b cos(t) + c cos(2 t), as t goes once round.
Term cosine_window(S s, double a, double b, double c) {
  const Term period = s[0].to(element::f64) - (s.flag("periodic", true) ? 0 : 1);
  const Term angle = s[0].iota().to(element::f64) * (2 * std::numbers::pi) / period;
  return (a - angle.apply("Cos") * b + (angle * 2).apply("Cos") * c).to(s.type("output_datatype", element::f32));
}

Term hamming_window(S s) {
  if (s.opset() < 29) return cosine_window(s, 25.0 / 46, 21.0 / 46, 0);
  return cosine_window(s, s.real("alpha", 0.54), s.real("beta", 0.46), 0);
}

// (bands, DFT length, sample rate, lowest and highest frequency): triangles between whole bins, even on the mel scale.
Term mel_weights(S s) {
  Terms in = s.inputs();
  require(in.size() == 5, "It needs five inputs.");
  for (Term& input : in) input = input.to(element::f64);
  const auto mel = [](const Term& hertz) { return (hertz / 700 + 1).apply("Log"); };
  const Term points = (s[0] + 2).iota().to(element::f64) * (mel(in[4]) - mel(in[3])) / (in[0] + 2) + mel(in[3]);
  const Term edges = ((points.apply("Exp") - 1) * 700 * (in[1] + 1) / in[2]).apply("Floor");
  const Term low = edges.slice(0, 0, -2), peak = edges.slice(0, 1, -1), high = edges.slice(0, 2, ir::Dim::infinity);
  const Term bin = (s[1] / 2 + 1).iota().to(element::f64).unsqueezed({1});
  const Term slope = bin.apply("Less", {peak}).select((bin - low) / (peak - low), (high - bin) / (high - peak));
  return bin.apply("Equal", {peak})
      .select(bin.like(1), slope.apply("Relu"))
      .to(s.type("output_datatype", element::f32));
}

/// Each `stream` gives other numbers for the node's seed.
Term uniform(S s, const Term& shape, int64_t stream = 1) {
  const AttributeMessage* seed = s.attribute("seed");
  const int64_t key = seed == nullptr      ? 0
                      : seed->ints.empty() ? std::bit_cast<int64_t>(s.real("seed", 0))
                                           : seed->ints[0];
  return shape.apply("RandomUniform", {s.scalar(element::f32, 0), s.scalar(element::f32, 1)},
                     {{"global_seed", key}, {"op_seed", seed == nullptr ? 0 : stream}});
}

Term uniform_between(S s, const Term& shape, element::Type type) {
  return (uniform(s, shape) * (s.real("high", 1) - s.real("low", 0)) + s.real("low", 0)).to(s.type("dtype", type));
}

// Box and Muller's transform.
Term normal(S s, const Term& shape, element::Type type) {
  const Term radius = ((1 - uniform(s, shape)).apply("Log") * -2).apply("Sqrt");
  const Term unit = radius * (uniform(s, shape, 2) * (2 * std::numbers::pi)).apply("Cos");
  return (unit * s.real("scale", 1) + s.real("mean", 0)).to(s.type("dtype", type));
}

Terms dropout(S s) {
  const Term x = s[0];
  if (!s.has(2) || s[2].fact().ints() == Ints{0}) {
    return {x, s.scalar(s.opset() < 10 ? x.type() : element::boolean, 1).expanded(x.shape())};
  }
  const Term ratio = (s.has(1) ? s[1].to(element::f32) : s.scalar(element::f32, 0.5)) * s[2].to(element::f32);
  const Term kept = uniform(s, x.shape()).apply("GreaterEqual", {ratio});
  return {kept.select(x / (1 - ratio).to(x.type()), x.like(0)), kept};
}

Term multinomial(S s) {
  const Term sums = s[0].to(element::f32).apply("Softmax").apply("CumSum", {s[0].integer(1)});
  const Term draws =
      uniform(s, concat({s[0].size(0), s.vector({s.count("sample_size", 1)})})) * sums.slice(1, -1, ir::Dim::infinity);
  return sums.apply("SearchSorted", {draws}, {{"right_mode", true}, {"output_type", s.type("dtype", element::i32)}});
}

const Translators rows{
    {"Bernoulli",
     [](S s) {
       return uniform(s, s[0].shape()).apply("Less", {s[0].to(element::f32)}).to(s.type("dtype", s[0].type()));
     }},
    {"BlackmanWindow", [](S s) { return cosine_window(s, 0.42, 0.5, 0.08); }},
    {"DFT", dft},
    {"Dropout", dropout},
    {"GRU", [](S s) { return recurrent(s, "GRUSequence", {{"linear_before_reset", s.flag("linear_before_reset")}}); }},
    {"HammingWindow", hamming_window},
    {"HannWindow", [](S s) { return cosine_window(s, 0.5, 0.5, 0); }},
    {"LSTM", [](S s) { return recurrent(s, "LSTMSequence", {{"input_forget", s.flag("input_forget")}}); }},
    {"MelWeightMatrix", mel_weights},
    {"Multinomial", multinomial},
    {"RNN", [](S s) { return recurrent(s, "RNNSequence", {}); }},
    {"RandomNormal", [](S s) { return normal(s, s.vector(s.ints("shape")), element::f32); }},
    {"RandomNormalLike", [](S s) { return normal(s, s[0].shape(), s[0].type()); }},
    {"RandomUniform", [](S s) { return uniform_between(s, s.vector(s.ints("shape")), element::f32); }},
    {"RandomUniformLike", [](S s) { return uniform_between(s, s[0].shape(), s[0].type()); }},
    {"STFT", stft},
};

}  // namespace
}  // namespace tannin::frontend::onnx
