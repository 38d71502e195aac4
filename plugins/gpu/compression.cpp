#include "plugins/gpu/compression.hpp"

#include <algorithm>

#include "tannin/float16.hpp"

namespace tannin::gpu {
namespace {

/// How many rows of B share their scales, from each multiple of that number on; 0 if they follow no such rule.
int64_t rows_in_group(const ir::Compression& c, const Packing& matrix) {
  const int64_t k = matrix.inputs;
  const int64_t n = matrix.outputs;
  if (c.group == k * n) return k;
  if (c.inner != (matrix.outputs_first ? 1 : n)) return 0;
  if (c.group % k == 0) return k;
  return k % c.group == 0 && c.group % gemv_depth == 0 ? c.group : 0;
}

std::vector<float> floats_of(const ir::Constant& constant) {
  std::vector<float> values(constant.count());
  constant.read(0, values);
  return values;
}

}  // namespace

std::optional<CompressedMatrix> CompressedMatrix::of(const ir::Constant& constant, const Packing& matrix) {
  if (constant.compression() == nullptr || constant.count() == 0) return std::nullopt;
  const int64_t group = rows_in_group(*constant.compression(), matrix);
  return group == 0 ? std::nullopt : std::optional(CompressedMatrix(constant, matrix, group));
}

CompressedMatrix::CompressedMatrix(const ir::Constant& constant, const Packing& matrix, int64_t group)
    : compression_(*constant.compression()),
      matrix_(matrix),

      form_{.type = constant.stored_type(),
            .is_packed = true,
            .code_bits = compression_.codes.stored_type().bitwidth() <= 4 ? 4 : 8,
            .group = group} {
  const auto is_half = [](float value) { return static_cast<float>(float16(value)) == value; };
  if (std::ranges::all_of(grades(), is_half)) form_.grade_type = element::f16;
}

// The table starts on a whole quad of floats.
size_t CompressedMatrix::code_bytes() const {
  return narrow(ir::round_up(matrix_.inputs, 8) * matrix_.stride()) / 8 * size_t(form_.code_bits);
}

size_t CompressedMatrix::bytes() const {
  return code_bytes() + matrix_.inputs / form_.group * matrix_.stride() * 2 * form_.grade_type.size();
}

float CompressedMatrix::code_offset() const {
  return compression_.codes.stored_type().is_signed() ? static_cast<float>(1 << (form_.code_bits - 1)) : 0;
}

std::vector<float> CompressedMatrix::grades() const {
  const std::vector<float> scales = floats_of(compression_.scales);
  const std::vector<float> zeros = floats_of(compression_.zeros);
  const int64_t inner = compression_.inner;
  std::vector<float> table(matrix_.inputs / form_.group * matrix_.stride() * 2);
  for (int64_t k = 0; k < matrix_.inputs; k += form_.group) {
    for (int64_t n = 0; n < matrix_.outputs; ++n) {
      const int64_t element = matrix_.outputs_first ? n * matrix_.inputs + k : k * matrix_.outputs + n;
      const int64_t grade = element / (compression_.group * inner) * inner + element % inner;
      const int64_t place = 2 * (k / form_.group * matrix_.stride() + n) - n % 4;
      table[place] = scales[grade];
      table[place + 4] = zeros[grade] + code_offset();
    }
  }
  return table;
}

void CompressedMatrix::write(const Context& context, const runtime::Buffer& buffer) const {
  std::vector<float> codes;
  const auto as_byte = [offset = code_offset()](float code) { return std::byte{static_cast<uint8_t>(code + offset)}; };
  matrix_.write(context, buffer, form_.code_bits, [&](int64_t first, std::span<std::byte> destination) {
    codes.resize(destination.size());
    compression_.codes.read(first, codes);
    std::ranges::transform(codes, destination.begin(), as_byte);
  });
  std::vector<std::byte> table(bytes() - code_bytes());
  ir::store<float>(form_.grade_type, table.data(), 0, grades());
  context.write(buffer, Box::of_bytes(code_bytes(), table.size()), table.data());
}

}  // namespace tannin::gpu
