// Quantized ops, as their arithmetic on real numbers.

#include "frontend/onnx/ops/quantization.hpp"

#include "frontend/assembly.hpp"
#include "frontend/onnx/ops/windows.hpp"
#include "system/error.hpp"

namespace tannin::frontend::onnx {
namespace {

using S = const Step&;

/// A scale or zero point that is one number, one for each index of `axis`, or one for each block along it.
Term spread(const Term& parameter, const Term& x, int64_t axis, int64_t block = 0) {
  if (block > 0) return parameter.gather(x.size(axis).iota() / x.integer(block), axis);
  if (ir::product(parameter.dims()).is(1)) return parameter.viewed({});
  if (parameter.rank() != 1) return parameter;
  return parameter.unsqueezed(ir::ints_between(1, x.rank() - ir::normalize_axis(axis, x.rank())));
}

/// x - zero, where `zero` may be null.
Term centred(const Term& x, const Term& zero, int64_t axis, element::Type type = element::f32, int64_t block = 0) {
  return zero ? x.to(type) - spread(zero.to(type), x, axis, block) : x.to(type);
}

Term dequantized(const Term& x, const Term& scale, const Term& zero, int64_t axis, int64_t block = 0) {
  return centred(x, zero, axis, element::f32, block) * spread(scale.to(element::f32), x, axis, block);
}

/// Of the inputs (x, scale, zero point) from `first` on.
Term dequantized(S s, int first, int64_t axis = 1) {
  return dequantized(s[first], s[first + 1], s.optional(first + 2), axis);
}

// Convert saturates too, but not in every runtime that reads a saved model.
Term quantized(const Term& x, const Term& scale, const Term& zero, element::Type type, int64_t axis = 1,
               int64_t block = 0) {
  Term y = (x.to(scale.type()) / spread(scale, x, axis, block)).to(element::f32);
  if (type.is_integral()) y = y.apply("Round");
  if (zero) y = y + spread(zero.to(element::f32), x, axis, block);
  if (type.is_integral() && type.bitwidth() <= 16) {
    const int64_t levels = int64_t{1} << type.bitwidth();
    const int64_t lowest = type.is_signed() ? -levels / 2 : 0;
    y = y.apply("Clamp", {}, {{"min", static_cast<double>(lowest)}, {"max", static_cast<double>(lowest + levels - 1)}});
  }
  return saturated(y, type);
}

/// With the inputs (scale, zero point) from `first` on.
Term requantized(S s, const Term& y, int first) {
  return quantized(y, s[first].to(element::f32), s.optional(first + 1),
                   s.has(first + 1) ? s[first + 1].type() : s[0].type());
}

Term quantize(S s) {
  return quantized(s[0], s[1], s.optional(2), s.has(2) ? s[2].type() : s.type("output_dtype", element::u8),
                   s.integer("axis", 1), s.integer("block_size", 0));
}

// Whole blocks get an axis of their own, so that no scale is repeated.
Term dequantized_blocks(const Term& x, const Term& scale, const Term& zero, int64_t axis, int64_t block) {
  if (block <= 0 || !x.fact().is_static() || x.fact().sizes()[ir::normalize_axis(axis, x.rank())] % block != 0)
    return dequantized(x, scale, zero, axis, block);
  axis = ir::normalize_axis(axis, x.rank());
  Ints split = x.fact().sizes();
  split[axis] /= block;
  split.insert(split.begin() + axis + 1, block);
  const auto of_block = [&](const Term& parameter) { return parameter.to(element::f32).unsqueezed({axis + 1}); };
  const Term codes = x.viewed(split).to(element::f32);
  return ((zero ? codes - of_block(zero) : codes) * of_block(scale)).viewed(x.fact().sizes());
}

Term dequantize(S s) {
  return dequantized_blocks(s[0], s[1], s.optional(2), s.integer("axis", 1), s.integer("block_size", 0))
      .to(s.type("output_dtype", s[1].type()));
}

// The range of x, with 0 in it, is spread over a u8.
Terms quantize_dynamically(const Term& x) {
  const Term all = x.viewed({-1}), zero = x.like(0);
  const Term low = all.reduce("ReduceMin", {0}).apply("Minimum", {zero});
  const Term width = all.reduce("ReduceMax", {0}).apply("Maximum", {zero}) - low;
  const Term scale = width.apply("Equal", {zero}).select(x.like(1), width / 255);
  const Term zero_point = (-low / scale).apply("Round").to(element::u8);
  return {quantized(x, scale, zero_point, element::u8), scale, zero_point};
}

// Sums of products of bytes are exact in f32 only up to 2^24, so they are computed in i32.
Term integer_matmul(S s) { return centred_product(s[0], s.optional(2), s[1], s.optional(3), element::i32); }

Term integer_convolution(S s) {
  return convolution(s, centred(s[0], s.optional(2), 1, element::i32), centred(s[1], s.optional(3), 0, element::i32),
                     {});
}

// (x, scale, zero, weights, scale, zero, scale, zero, bias)
Term quantized_convolution(S s) {
  const Term bias = s.has(8) ? s[8].to(element::f32) * s[1] * s[4] : Term();
  return requantized(s, convolution(s, dequantized(s, 0), dequantized(s, 3, 0), bias), 6);
}

// ONNX Runtime's forms of standard ops, whose attributes they share.

constexpr int64_t standard_opset = 17;

// (x, scale, zero, scale, zero)
Translator on_codes(const std::string& op) {
  return [op](S s) {
    require(!s.flag("channels_last"),
            "channels_last is not supported. Use the model from before ONNX Runtime optimised it.");
    // A softmax without an axis takes the last, whichever opset it names.
    const int64_t opset = s.attribute("axis") != nullptr ? s.integer("opset", standard_opset) : standard_opset;
    return requantized(s, s.translated_as(op, {dequantized(s, 0)}, opset)[0], 3);
  };
}

// (scale, zero, and for each part: x, scale, zero)
Term quantized_concat(S s) {
  Terms parts{dequantized(s, 2)};
  for (int first = 5; first < s.input_count(); first += 3) parts.push_back(dequantized(s, first));
  return requantized(s, s.translated_as("Concat", parts, standard_opset)[0], 0);
}

// (a, scale, zero, b, scale, zero, bias, scale, zero). Without the last two, the result is f32.
Term quantized_gemm(S s) {
  Term y = s.translated_as("Gemm", {dequantized(s, 0), dequantized(s, 3, s.flag("transB") ? 0 : 1)}, standard_opset)[0];
  if (s.has(6)) y = y + s[6].to(element::f32) * s[1] * s[4] * s.real("alpha", 1);
  return s.has(7) ? requantized(s, y, 7) : y;
}

// (an LSTM's eight inputs with transposed weights, their scale and zero, those of the recurrent weights). It computes
// in f32, where ONNX Runtime rounds the data and each state to bytes.
Terms lstm_on_codes(S s) {
  Terms inputs;
  for (int i = 0; i < 8; ++i) inputs.push_back(s.optional(i));
  for (const int i : {1, 2}) {
    const auto by_gate = [&](int input) {
      return s[input].to(element::f32).reshaped({s[i].size(0), s.vector({-1, 1})});
    };
    inputs[i] = (s[i].transposed({0, 2, 1}).to(element::f32) - by_gate(7 + 2 * i)) * by_gate(6 + 2 * i);
  }
  return s.translated_as("LSTM", inputs, standard_opset);
}

// (a, b, a's scale, b's scale, a's zero, b's zero, bias)
Term integer_matmul_to_float(S s) {
  const Term y = centred_product(s[0], s.optional(4), s[1], s.optional(5)) * (s[2] * s[3]).to(element::f32);
  return s.has(6) ? y.to(s[2].type()) + s[6] : y.to(s[2].type());
}

// (a, b, b's scale, b's zero, bias)
Term dynamically_quantized_matmul(S s) {
  const Terms a = quantize_dynamically(s[0]);
  const Term y = centred_product(a[0], a[2], s[1], s.optional(3)) * (a[1] * s[2]);
  return s.has(4) ? y + s[4] : y;
}

/// A constant's bytes as [rows, fields of `bits`], with the low bits first.
Term unpacked(const Term& bytes, int64_t rows, int64_t bits) {
  require(bytes.fact().constant && bytes.type() == element::u8, "Its packed weights must be a constant of u8.");
  const ir::Constant& packed = *bytes.fact().constant;
  const Ints sizes{rows, packed.count() / rows * 8 / bits};
  require(packed.count() % rows == 0, "Its packed weights do not split into {} rows.", rows);
  if (bits == 8) return bytes.viewed(sizes);
  return {*bytes.graph, bytes.graph->add_constant(copy_constant(element::u4, sizes, packed.tensor().data()))};
}

// (a, weights [n, blocks, bytes], scales, zero points, group indices, bias)
Term low_bit_matmul(S s) {
  const int64_t n = s.count("N"), k = s.count("K"), block = s.count("block_size"), bits = s.count("bits", 4);
  require((bits == 4 || bits == 8) && !s.has(4), "Only 4 and 8 bits without group indices are supported.");
  const int64_t blocks = ir::ceil_div(k, block);
  const element::Type type = s[0].type();
  Term zeros = s.scalar(type, bits == 4 ? 8 : 128);
  if (s.has(3)) {
    zeros = (s[3].type() == element::u8 ? unpacked(s[3], n, bits).to(type).slice(1, 0, blocks) : s[3])
                .viewed({n, blocks, 1});
  }
  const Term weights =
      (unpacked(s[1], n, bits).viewed({n, blocks, block}).to(type) - zeros) * s[2].viewed({n, blocks, 1});
  const Term y = s[0].matmul(weights.viewed({n, -1}).slice(1, 0, k), true);
  return s.has(5) ? y + s[5] : y;
}

// (table [rows, width], indices, scales [rows, blocks], zero points). Bytes hold codes of `bits`.
Term gather_blocks(S s) {
  require(s[0].rank() == 2 && s[0].fact().is_static() && ir::normalize_axis(s.integer("gather_axis", 0), 2) == 0 &&
              ir::normalize_axis(s.integer("quantize_axis", 1), 2) == 1,
          "Only the rows of a matrix can be gathered, with blocks along them.");
  const int64_t rows = s[0].fact().sizes()[0], bits = s.count("bits", 4), block = s.count("block_size", 128);
  const bool is_packed = s[0].type() == element::u8;
  require(rows > 0 && (bits == 4 || bits == 8), "Only codes of 4 and 8 bits are supported.");
  const auto codes_of = [&](int input) { return is_packed ? unpacked(s[input], rows, bits) : s[input]; };
  const Term zeros = s.has(3) ? codes_of(3).to(element::f32).slice(1, s.vector({0}), s[2].size(1))
                              : s.scalar(element::f32, is_packed ? 1 << (bits - 1) : 0).expanded(s[2].shape());
  return dequantized_blocks(codes_of(0), s[2], zeros, 1, block).gather(s[1]).to(s[2].type());
}

const Translators rows{
    {"ConvInteger", integer_convolution},
    {"DequantizeLinear", dequantize},
    {"DynamicQuantizeLinear", [](S s) { return quantize_dynamically(s[0]); }},
    {"MatMulInteger", integer_matmul},
    {"QLinearConv", quantized_convolution},
    {"QLinearMatMul", [](S s) { return requantized(s, dequantized(s, 0, -2).matmul(dequantized(s, 3, -1)), 6); }},
    {"QuantizeLinear", quantize},
    {"com.microsoft.DequantizeLinear", dequantize},
    {"com.microsoft.DynamicQuantizeLSTM", lstm_on_codes},
    {"com.microsoft.DynamicQuantizeMatMul", dynamically_quantized_matmul},
    {"com.microsoft.GatherBlockQuantized", gather_blocks},
    {"com.microsoft.MatMulIntegerToFloat", integer_matmul_to_float},
    {"com.microsoft.MatMulNBits", low_bit_matmul},
    {"com.microsoft.QGemm", quantized_gemm},
    {"com.microsoft.QLinearAdd", [](S s) { return requantized(s, dequantized(s, 0) + dequantized(s, 3), 6); }},
    {"com.microsoft.QLinearAveragePool", on_codes("AveragePool")},
    {"com.microsoft.QLinearConcat", quantized_concat},
    {"com.microsoft.QLinearGlobalAveragePool", on_codes("GlobalAveragePool")},
    {"com.microsoft.QLinearLeakyRelu", on_codes("LeakyRelu")},
    {"com.microsoft.QLinearMul", [](S s) { return requantized(s, dequantized(s, 0) * dequantized(s, 3), 6); }},
    {"com.microsoft.QLinearSigmoid", on_codes("Sigmoid")},
    {"com.microsoft.QLinearSoftmax", on_codes("Softmax")},
    {"com.microsoft.QLinearWhere",
     [](S s) { return requantized(s, s[0].select(dequantized(s, 1), dequantized(s, 4)), 7); }},
    {"com.microsoft.QuantizeLinear", quantize},
};

}  // namespace

Term centred_product(const Term& a, const Term& a_zero, const Term& b, const Term& b_zero, element::Type type) {
  return centred(a, a_zero, -2, type).matmul(centred(b, b_zero, -1, type));
}

}  // namespace tannin::frontend::onnx
