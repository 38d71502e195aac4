#include "plugins/cpu/weight_source.hpp"

#include <array>
#include <cstring>

namespace tannin::cpu {
namespace {

using simd::Format;

// From the second half of the memory to all of it. An f16 holds any byte exactly.
void widen_bytes(element::Type type, std::byte* memory, size_t count) {
  static const auto halves = [] {
    std::array<float16, 384> table;
    for (size_t i = 0; i < table.size(); ++i) table[i] = static_cast<float>(i) - 128;
    return table;
  }();
  const std::byte sign{static_cast<uint8_t>(type == element::i8 ? 128 : 0)};
  const int offset = type == element::i8 ? 0 : 128;
  for (size_t i = 0; i < count; ++i) {
    const int value = std::to_integer<int>(memory[count + i] ^ sign) + offset;
    std::memcpy(memory + i * sizeof(float16), &halves[value], sizeof(float16));
  }
}

// [runs][length] to words, with zeros for the runs that are missing.
template <typename T>
void interleave(const T* from, int64_t runs, int64_t length, uint32_t* to) {
  std::fill_n(to, length, 0);
  for (int64_t run = 0; run < runs; ++run, from += length) {
    for (int64_t i = 0; i < length; ++i) to[i] |= uint32_t{from[i]} << (run * 8 * sizeof(T));
  }
}

}  // namespace

WeightSource WeightSource::of_floats(const ir::Constant& constant, const WeightShape& shape, bool may_be_half) {
  const bool is_half = may_be_half && (constant.stored_type() == element::f16 || is_byte(constant.stored_type()));
  return {constant, shape, is_half ? Format::f16 : Format::f32};
}

WeightSource WeightSource::of_words(const ir::Constant& constant, const WeightShape& shape) {
  return {constant.rounded(constant.type()), shape, constant.type() == element::bf16 ? Format::bf16 : Format::i8};
}

int64_t WeightSource::per_word() const {
  return format_ == Format::f32 || format_ == Format::f16 ? 1 : 32 / static_cast<int64_t>(constant_.type().bitwidth());
}

Packing WeightSource::packing() const {
  WeightShape shape = shape_;
  if (shape.joins_taps) shape.inputs *= std::ssize(std::exchange(shape.tap_places, {0}));
  shape.inputs = ceil_div(shape.inputs, per_word());
  return {shape, format_};
}

void WeightSource::relocate(const Packing& packing, const std::byte* packed) const {
  const element::Type type = constant_.stored_type();
  if ((format_ == Format::f32 && type == element::f32) || (format_ == Format::f16 && type == element::f16)) {
    constant_.relocate(std::bind_front(&Packing::unpack, &packing, packed));
  }
}

const std::byte* WeightSource::read(const Packing& packing, Range rows, float* memory) const {
  auto* bytes = reinterpret_cast<std::byte*>(memory);
  if (per_word() > 1) return shape_.joins_taps ? read_joined(packing, rows, bytes) : read_words(packing, rows, bytes);
  const int64_t first = rows.first * packing.row_length();
  const size_t count = rows.size() * packing.row_length();
  if (format_ == Format::f32) {
    constant_.read(first, {memory, count});
  } else if (is_byte(constant_.stored_type())) {
    constant_.read_stored(first, {bytes + count, count});
    widen_bytes(constant_.stored_type(), bytes, count);
  } else {
    constant_.read_stored(first * packing.element_bytes(), {bytes, count * packing.element_bytes()});
  }
  return bytes;
}

// From [output][input][tap] to [output][tap][input].
const std::byte* WeightSource::read_joined(const Packing& packing, Range rows, std::byte* memory) const {
  const int64_t taps = std::ssize(shape_.tap_places);
  const size_t size = constant_.type().size();
  const size_t row_bytes = shape_.inputs * taps * size;
  const size_t padded_bytes = packing.row_length() * packing.element_bytes();
  constant_.read_stored(rows.first * row_bytes, {memory, rows.size() * row_bytes});
  std::byte* result = memory + rows.size() * padded_bytes;
  std::fill_n(result, rows.size() * padded_bytes, std::byte{0});
  for (int64_t row = 0; row < rows.size(); ++row)
    simd::transpose(size, memory + row * row_bytes, taps, shape_.inputs, taps, result + row * padded_bytes,
                    shape_.inputs);
  return result;
}

// In either order, the model's weights are [matrix][input][run], and the words [matrix][word][run].
const std::byte* WeightSource::read_words(const Packing& packing, Range rows, std::byte* memory) const {
  const int64_t words = packing.shape().inputs;
  const int64_t run = std::ssize(shape_.tap_places) * (shape_.inputs_first ? shape_.outputs : 1);
  const Range own = shape_.inputs_first ? rows : Range{rows.first * words, rows.last * words};
  const auto input_at = [&](int64_t word) { return word / words * shape_.inputs + word % words * per_word(); };
  const auto bytes_before = [&](int64_t word) { return ir::byte_size(constant_.type(), input_at(word) * run); };
  const size_t first = bytes_before(own.first);
  constant_.read_stored(first, {memory, bytes_before(own.last) - first});
  if (run == 1 && shape_.inputs % per_word() == 0) return memory;

  auto* result = reinterpret_cast<uint32_t*>(memory) + own.size() * run;
  const auto from = [&](const auto* elements) {
    int64_t input = own.first % words * per_word();
    for (int64_t word = 0; word < own.size(); ++word) {
      const int64_t runs = std::min(per_word(), shape_.inputs - input);
      interleave(std::exchange(elements, elements + runs * run), runs, run, result + word * run);
      input = input + runs == shape_.inputs ? 0 : input + runs;
    }
  };
  format_ == Format::bf16 ? from(reinterpret_cast<const uint16_t*>(memory))
                          : from(reinterpret_cast<const uint8_t*>(memory));
  return reinterpret_cast<std::byte*>(result);
}

}  // namespace tannin::cpu
