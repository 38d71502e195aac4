// Fourier transforms. A complex tensor has a last axis of two, which `axes` does not count.

#include <complex>
#include <numbers>

#include "ir/ops/reduction.hpp"
#include "ir/ops/signature.hpp"
#include "ir/ops/table.hpp"
#include "ir/ops/wide.hpp"
#include "ir/term.hpp"
#include "system/error.hpp"

namespace tannin::ir {
namespace {

using Complex = std::complex<double>;
using Signal = std::vector<Complex>;

// The operator is a call that rescues infinities.
Complex times(Complex a, Complex b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

/// Stockham's form of the fast transform, with a pass for each prime factor. `roots` are the roots of unity, and `room`
/// is as long as `x`.
void transform(Signal& x, const Signal& roots, Signal& room) {
  const int64_t length = std::ssize(x);
  for (int64_t done = 1, radix = 2; done < length; done *= radix, x.swap(room)) {
    while (length / done % radix != 0) ++radix;
    const int64_t part = length / radix;
    for (int64_t first = 0; first < part; first += done) {
      for (int64_t k = 0; k < radix; ++k) {
        for (int64_t i = 0; i < done; ++i) {
          Complex sum = x[first + i];
          for (int64_t j = 1, turn = k; j < radix; ++j, turn += turn + k < radix ? k : k - radix)
            sum += times(x[j * part + first + i], roots[turn * part]);
          room[first * radix + k * done + i] = times(sum, roots[first * k]);
        }
      }
    }
  }
}

// A size of -1 keeps the axis; any other cuts it, or pads it with zeros.
Facts infer_dft(const Call& call) {
  Dims dims = call.input(0).dims();
  require(dims.size() >= 2 && dims.back().may_be(2), "the input is {}, but must be complex", call.input(0));
  const std::optional<Ints> listed = call.input(1).ints();
  if (!listed && call.input_count() > 2) std::fill(dims.begin(), dims.end() - 1, Dim::any_size());
  const Ints axes = distinct_axes(listed.value_or(Ints()), std::ssize(dims) - 1);
  for (size_t i = 0; i < axes.size() && call.input_count() > 2; ++i) {
    const Dim size = integer_list(call, 2, std::ssize(axes), "the signal size")[i];
    if (!size.is(-1)) dims[axes[i]] = size.may_be(-1) ? Dim::any_size() : size;
  }
  return {{shared_real_type(call, {0}), dims}};
}

template <bool IsInverse>
void evaluate_dft(const Call& call, Inputs inputs, Outputs outputs) {
  if (outputs[0].get_size() == 0) return;
  Ints sizes = sizes_of(inputs[0]);
  Reals values = to_reals(inputs[0]);
  for (const int64_t axis : distinct_axes(call.ints(1), std::ssize(sizes) - 1)) {
    const auto [outer, old_length, inner] = extents_of(sizes, {axis, axis + 1});
    const int64_t length = sizes[axis] = sizes_of(outputs[0])[axis];
    Signal roots, x(length), room(length);
    for (int64_t k = 0; k < length; ++k)
      roots.push_back(std::polar(1.0, (IsInverse ? 2 : -2) * std::numbers::pi * k / length));
    Reals result(product(sizes));
    for (int64_t line = 0; line < outer * inner; line += 2) {
      const int64_t block = line / inner, column = line % inner;
      std::ranges::fill(x, 0);
      for (int64_t k = 0; k < std::min(length, old_length); ++k) {
        const int64_t at = (block * old_length + k) * inner + column;
        x[k] = Complex(values[at], values[at + 1]) / (IsInverse ? length : 1.0);
      }
      transform(x, roots, room);
      for (int64_t k = 0; k < length; ++k) {
        const int64_t at = (block * length + k) * inner + column;
        result[at] = x[k].real();
        result[at + 1] = x[k].imag();
      }
    }
    values = std::move(result);
  }
  assign(outputs[0], values);
}

// The last listed axis keeps only the half that does not follow from the other.
Values decompose_rdft(const Call& call, Graph& graph, const Values& inputs) {
  const Term x(graph, inputs[0]);
  const std::optional<Ints> axes = call.input(1).ints();
  if (!axes) return {};
  require(!axes->empty(), "it lists no axis");
  const int64_t last = normalize_axis(axes->back(), x.rank());
  Ints after(x.rank() + 1);
  after.back() = 1;
  const Term complex = x.unsqueezed({-1}).padded(x.ints(Ints(after.size())), x.ints(after));
  const Term full = complex.apply("DFT", {inputs.begin() + 1, inputs.end()});
  return {full.slice(last, x.ints({0}), full.size(last) / 2 + 1)};
}

// Each frequency but the first and the middle one stands for its mirror image too.
Values decompose_irdft(const Call& call, Graph& graph, const Values& inputs) {
  const Terms in = terms_of(graph, inputs);
  const std::optional<Ints> axes = call.input(1).ints();
  if (!axes) return {};
  require(!axes->empty(), "it lists no axis");
  const Term& x = in[0];
  const int64_t last = normalize_axis(axes->back(), x.rank() - 1);
  const Term sizes = in.size() > 2 ? in[2].to(element::i64) : x.ints(Ints(axes->size(), -1));
  const Term given = sizes.slice(0, -1, Dim::infinity);
  const Term length = given.apply("Less", {given.like(0)}).select((x.size(last) - 1) * 2, given);
  const Term twice = x.size(last).iota() * 2;
  const Term weights = twice.apply("LessEqual", {length}).to(x.type()) +
                       (twice.apply("Less", {length}).to(x.type()) * twice.apply("Sign").to(x.type()));
  const Term weighted = x * weights.unsqueezed(ints_between(1, x.rank() - last));
  return {weighted.apply("IDFT", {in[1], concat({sizes.slice(0, 0, -1), length})}).at(-1, 0)};
}

/// The position of each sample of each frame, as [frames, size].
Term frame_positions(const Term& frames, const Term& size, const Term& step) {
  return (frames.iota() * step).unsqueezed({1}) + size.iota();
}

/// A short window stands in the middle of its frame.
Term centred(const Term& window, const Term& size) {
  const Term missing = size - window.size(0);
  return window.padded(missing / 2, missing - missing / 2);
}

// (signal, window, frame size, frame step)
Values decompose_stft(const Call& call, Graph& graph, const Values& inputs) {
  const Terms in = terms_of(graph, inputs);
  const Term size = in[2].to(element::i64), step = in[3].to(element::i64);
  const Term positions = frame_positions((in[0].size(-1) - size) / step + 1, size, step);
  const Term spectra = (in[0].gather(positions, -1) * centred(in[1], size)).apply("RDFT", {size.ints({-1})});
  return {call.attributes().flag("transpose_frames") ? spectra.moved(-2, -3) : spectra};
}

// (spectra, window, frame size, frame step, length): overlap and add, over the sum of the squared windows.
Values decompose_istft(const Call& call, Graph& graph, const Values& inputs) {
  const Terms in = terms_of(graph, inputs);
  const Term size = in[2].to(element::i64).viewed({1}), step = in[3].to(element::i64);
  const Term count = in[0].size(-2), window = centred(in[1], size);
  Term frames = in[0].moved(-2, -3).apply("IRDFT", {size.ints({-1}), size}) * window;
  if (call.attributes().flag("normalized")) frames = frames * size.to(frames.type()).apply("Sqrt");
  const Term total = (count - 1) * step + size;
  const auto overlapped = [&](const Term& parts) {
    const Term flat = parts.reshaped({parts.sizes(0, -2), count * size});
    const Term positions = frame_positions(count, size, step).viewed({-1}).expanded(flat.shape());
    return flat.like(0)
        .expanded(concat({flat.sizes(0, -1), total}))
        .apply("ScatterElementsUpdate", {positions, flat, flat.integer(-1)}, {{"reduction", std::string("sum")}});
  };
  const Term weight = overlapped((window * window).expanded(concat({count, size})));
  const Term signal = weight.apply("Equal", {weight.like(0)}).select(weight, overlapped(frames) / weight);
  const Term margin = call.attributes().flag("center") ? size / 2 : size.ints({0});
  const Term length = in.size() > 4 ? in[4].to(element::i64).viewed({1}) : total - margin * 2;
  const Term none = size.ints(Ints(signal.rank() - 1));
  return {signal.padded(concat({none, -margin}), concat({none, length + margin - total}))};
}

const Rows rows{
    {.name = "DFT", .inputs = {2, 3}, .host_inputs = {1, 2}, .infer = infer_dft, .evaluate = evaluate_dft<false>},
    {.name = "IDFT", .inputs = {2, 3}, .host_inputs = {1, 2}, .infer = infer_dft, .evaluate = evaluate_dft<true>},
    {.name = "RDFT", .inputs = {2, 3}, .host_inputs = {1, 2}, .decompose = decompose_rdft},
    {.name = "IRDFT", .inputs = {2, 3}, .host_inputs = {1, 2}, .decompose = decompose_irdft},
    {.name = "STFT",
     .inputs = {4},
     .attributes = {{"transpose_frames", false}},
     .host_inputs = {2, 3},
     .decompose = decompose_stft},
    {.name = "ISTFT",
     .inputs = {4, 5},
     .attributes = {{"center", false}, {"normalized", false}},
     .host_inputs = {2, 3, 4},
     .decompose = decompose_istft},
};

}  // namespace
}  // namespace tannin::ir
