#include "plugins/gpu/compression.hpp"

#include <algorithm>
#include <cstring>

#include "tannin/float16.hpp"

namespace tannin::gpu {
namespace {

/// How many rows of B share their scales, from each multiple of that number on; 0 if they follow no such rule.
int64_t rows_in_group(const ir::Compression& c, const Packing::Matrix& matrix) {
  const auto [k, n, is_transposed] = matrix;
  if (c.group == k * n) return k;
  if (c.inner != (is_transposed ? 1 : n)) return 0;
  if (c.group % k == 0) return k;
  return k % c.group == 0 && c.group % gemv_depth == 0 ? c.group : 0;
}

std::vector<float> floats_of(const ir::Constant& constant) {
  std::vector<float> values(constant.count());
  constant.read(0, values);
  return values;
}

}  // namespace

std::optional<CompressedMatrix> CompressedMatrix::of(const ir::Constant& constant, const Packing& packing) {
  if (constant.compression() == nullptr || !packing.matrix || constant.count() == 0) return std::nullopt;
  const int64_t group = rows_in_group(*constant.compression(), *packing.matrix);
  return group == 0 ? std::nullopt : std::optional(CompressedMatrix(constant, *packing.matrix, group));
}

CompressedMatrix::CompressedMatrix(const ir::Constant& constant, const Packing::Matrix& matrix, int64_t group)
    : compression_(*constant.compression()),
      matrix_(matrix),
      stride_(ir::round_up(matrix.n, packed_run)),
      form_{.type = constant.stored_type(),
            .is_packed = true,
            .code_bits = compression_.codes.stored_type().bitwidth() <= 4 ? 4 : 8,
            .group = group} {
  const auto is_half = [](float value) { return static_cast<float>(float16(value)) == value; };
  if (std::ranges::all_of(grades(), is_half)) form_.grade_type = element::f16;
}

// The table starts on a whole quad of floats.
size_t CompressedMatrix::code_bytes() const {
  return narrow(ir::round_up(matrix_.k, 8) * stride_) / 8 * size_t(form_.code_bits);
}

size_t CompressedMatrix::bytes() const {
  return code_bytes() + matrix_.k / form_.group * stride_ * 2 * form_.grade_type.size();
}

float CompressedMatrix::code_offset() const {
  return compression_.codes.stored_type().is_signed() ? static_cast<float>(1 << (form_.code_bits - 1)) : 0;
}

std::vector<float> CompressedMatrix::grades() const {
  const std::vector<float> scales = floats_of(compression_.scales);
  const std::vector<float> zeros = floats_of(compression_.zeros);
  const int64_t inner = compression_.inner;
  std::vector<float> table(matrix_.k / form_.group * stride_ * 2);
  for (int64_t k = 0; k < matrix_.k; k += form_.group) {
    for (int64_t n = 0; n < matrix_.n; ++n) {
      const int64_t element = matrix_.is_transposed ? n * matrix_.k + k : k * matrix_.n + n;
      const int64_t grade = element / (compression_.group * inner) * inner + element % inner;
      const int64_t place = 2 * (k / form_.group * stride_ + n) - n % 4;
      table[place] = scales[grade];
      table[place + 4] = zeros[grade] + code_offset();
    }
  }
  return table;
}

void CompressedMatrix::pack(const Packing& packing, std::byte* memory) const {
  std::vector<uint8_t> codes(code_bytes() * 8 / form_.code_bits);
  std::vector<float> values;
  const float offset = code_offset();
  packing.scatter(codes.data(), [&](int64_t first, std::span<uint8_t> destination) {
    values.resize(destination.size());
    compression_.codes.read(first, values);
    std::ranges::transform(values, destination.begin(),
                           [&](float code) { return static_cast<uint8_t>(code + offset); });
  });
  for (size_t i = 0; form_.code_bits == 4 && i < codes.size() / 2; ++i) codes[i] = codes[2 * i] | codes[2 * i + 1] << 4;
  std::memcpy(memory, codes.data(), code_bytes());
  ir::store<float>(form_.grade_type, memory + code_bytes(), 0, grades());
}

}  // namespace tannin::gpu
